"""Fit the blink model: `python -m bonaface.training.blinks FOLDER --out model.json`.

The folder holds ZJU Eyeblink clips, named PERSON_VIEW.avi, and `blinks.csv` with path, start_s and end_s.
"""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit

from bonaface.arrays import Floats
from bonaface.files import check_output
from bonaface.presentation.blinks import BlinkModel, eyelid_closure, features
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


def split(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Return the clips of the people to fit on, and those of the others."""
    people = sorted({each.person for each in examples})[:_PEOPLE_FITTED_ON]
    return [e for e in examples if e.person in people], [e for e in examples if e.person not in people]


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


def main(folder: Path, out: Annotated[Path, typer.Option(help="The model's .json file.")]) -> None:
    """Fit the model on the first five people of a folder."""
    check_output(out, suffixes=[".json"], replaces=BlinkModel.read, kind="a blink model")
    fit(split(read_examples(folder))[0]).write(out)


if __name__ == "__main__":
    typer.run(main)
