"""Fit the blink model, and measure it on people that it was not fitted on.

    python -m bonaface.training.blinks ../shared/data/blinks

The folder holds ZJU Eyeblink clips, named PERSON_VIEW.avi, and `blinks.csv` with path, start_s and end_s.
"""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit

from bonaface.arrays import Floats
from bonaface.presentation.blinks import MODEL_FILE, BlinkModel, eyelid_closure, features, find_blinks
from bonaface.presentation.tracking import track
from bonaface.results import Blink

_PEOPLE_FITTED_ON = 5
_WEIGHT_DECAY = 0.05
_EYELID_NOISE = 0.02


@dataclass(frozen=True, slots=True)
class Example:
    person: str
    times_s: Floats
    openness: Floats
    blinks: tuple[Blink, ...]


def read_examples(folder: Path) -> list[Example]:
    marked: dict[str, list[Blink]] = {}
    with (folder / "blinks.csv").open(encoding="utf-8-sig", newline="") as table:
        for row in csv.DictReader(table):
            marked.setdefault(row["path"], []).append(Blink(float(row["start_s"]), float(row["end_s"])))
    timelines = {path.name: track(path).timeline for path in sorted(folder.glob("*.avi"))}
    return [
        Example(name.partition("_")[0], timeline.times_s, timeline.eyes, tuple(marked.get(name, ())))
        for name, timeline in timelines.items()
    ]


def fit(examples: Sequence[Example]) -> BlinkModel:
    """Maximise the likelihood of the marked states, on each clip as it is, slower and noisier."""
    random = np.random.default_rng(0)
    noisy = [replace(each, openness=random.normal(each.openness, _EYELID_NOISE)) for each in examples]
    chains = [_chain(each) for each in (*examples, *noisy, *map(at_half_rate, examples))]
    start = np.zeros(chains[0][0].shape[1] + 1)
    *weights, switch_cost = minimize(loss, start, (chains,), "L-BFGS-B", jac=True).x.round(4).tolist()
    return BlinkModel(
        trained_on=f"{len({each.person for each in examples})} people of ZJU Eyeblink (Pan et al. 2007), "
        "with the blink times from blinkingmatters.com",
        licence="Apache-2.0; fitted on data for research use",
        weights=tuple(weights),
        switch_cost=switch_cost,
    )


def at_half_rate(example: Example) -> Example:
    return replace(example, times_s=example.times_s[::2], openness=example.openness[::2])


def _chain(example: Example) -> tuple[Floats, Floats]:
    seen = ~np.isnan(example.openness)
    steps, closure = eyelid_closure(example.times_s[seen], example.openness[seen])
    closed = np.zeros(len(steps))
    for blink in example.blinks:
        # The marks run from first to last movement, which would join two quick blinks into one.
        during = np.where((steps >= blink.start_s) & (steps <= blink.end_s), closure, 0)
        closed[during > during.max() / 3] = 1
    return features(closure), closed


def loss(parameters: Floats, chains: Sequence[tuple[Floats, Floats]]) -> tuple[float, Floats]:
    """The negative log-likelihood and its gradient, by the forward-backward algorithm on log odds."""
    weights, cost = parameters[:-1], parameters[-1]
    total, gradient = _WEIGHT_DECAY * parameters @ parameters / 2, _WEIGHT_DECAY * parameters
    for rows, closed in chains:
        evidence = rows @ weights
        forward, backward = _odds(evidence, cost), _odds(evidence[::-1], cost)[::-1]
        switches = np.abs(np.diff(closed)).sum()
        log_partition = np.logaddexp(0, forward[:-1] - cost).sum() + np.logaddexp(0, forward[-1])
        total += log_partition - evidence @ closed + cost * switches
        switching = np.logaddexp(forward[:-1], backward[1:]) - cost
        staying = np.logaddexp(0, forward[:-1] + backward[1:])
        gradient[:-1] += rows.T @ (expit(forward + backward - evidence) - closed)
        gradient[-1] += switches - expit(switching - staying).sum()
    return float(total), gradient


def _odds(evidence: Floats, cost: float) -> Floats:
    """The log odds of the closed state at each step, given the steps up to it."""
    switch = math.exp(-cost)

    def step(earlier: float, value: float) -> float:
        ratio = math.exp(min(earlier, 700))
        return value + math.log((ratio + switch) / (ratio * switch + 1))

    return np.array(list(accumulate(evidence.tolist(), step)))


def tally(examples: Sequence[Example], model: BlinkModel) -> Floats:
    """Count the hits, the blinks found and those marked. A hit overlaps a marked blink that no other has."""
    counts = np.zeros(3, int)
    for example in examples:
        found = find_blinks(example.times_s, example.openness, model)
        left = list(example.blinks)
        for blink in found:
            for marked in left:
                if blink.start_s <= marked.end_s and marked.start_s <= blink.end_s:
                    left.remove(marked)
                    break
        counts += len(example.blinks) - len(left), len(found), len(example.blinks)
    return counts


def _show(title: str, counts: Floats) -> None:
    hits, found, marked = counts
    typer.echo(f"{title}: F1 {2 * hits / (found + marked):.3f} ({hits} of {marked}, {found - hits} false)")


def main(folder: Path, out: Path = MODEL_FILE) -> None:
    examples = read_examples(folder)
    people = sorted({each.person for each in examples})
    model = fit([each for each in examples if each.person in people[:_PEOPLE_FITTED_ON]])
    model.write(out)
    others = [each for each in examples if each.person in people[_PEOPLE_FITTED_ON:]]
    _show("The people not fitted on", tally(others, model))
    _show("The same at 15 frames a second", tally([at_half_rate(each) for each in others], model))
    folds = [
        tally([e for e in examples if e.person == person], fit([e for e in examples if e.person != person]))
        for person in people
    ]
    _show("Leaving out one person at a time", np.sum(folds, axis=0))


if __name__ == "__main__":
    typer.run(main)
