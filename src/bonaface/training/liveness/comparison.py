"""One-class against two-class models: `python -m bonaface.training.liveness.comparison --help`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
import typer

from bonaface.arrays import Floats
from bonaface.detectors.appearance import one_class
from bonaface.detectors.appearance.camera_model import Features, features_of
from bonaface.face import Portrait
from bonaface.metrics import equal_error_rate
from bonaface.synthesis.recapture import SPECIES, Simulator
from bonaface.training.liveness.examples import simulated_captures
from bonaface.training.liveness.sources import Portraits, Scenes, real_captures, unseen_people
from bonaface.training.markdown import markdown

_TWO_CLASS = "two-class-svm"
_KINDS: tuple[Features, ...] = get_args(Features)

Rows = dict[Features, Floats]
"""Each kind of features, with a row for each capture."""


@dataclass(frozen=True, slots=True)
class Sample:
    live: Rows
    attacks: dict[str, Rows]


def compare(
    portraits: Portraits,
    scenes: Scenes = None,
    real: Annotated[Path | None, typer.Option(help="Real captures with a train and a test split.")] = None,
    count: Annotated[int, typer.Option(min=2, help="Simulated captures of each species.")] = 50,
) -> None:
    """Print EERs as Markdown. Models are fitted on the validation people and tried on the test people."""
    known, others = (unseen_people(portraits, split, scenes) for split in ("validation", "test"))
    fitted, tried = _simulate(known, count, seed=2), _simulate(others, count, seed=3)
    relit = _simulate(others, count, seed=3, light=_in_lamplight)
    columns = [("Species known", fitted, tried, False), ("Left out", fitted, tried, True)]
    columns += [("Known, other light", fitted, relit, False), ("Left out, other light", fitted, relit, True)]
    if real:
        columns.append((f"{real.name}, train to test", _read(real, "train"), _read(real, "test"), False))
    rows = []
    for kind in _KINDS:
        for method in (*get_args(one_class.Method), _TWO_CLASS):
            rates = (
                mean_eer(kind, method, first, second, leave_out=out) for _, first, second, out in columns
            )
            rows.append([kind, method, *(f"{rate:.1%}" for rate in rates)])
    print(markdown(["Features", "Model", *(heading for heading, *_ in columns)], rows), end="")


def mean_eer(kind: Features, method: str, fitted: Sample, tried: Sample, *, leave_out: bool) -> float:
    """The mean over the species. With `leave_out`, each is hidden from the model that is tried on it."""

    def scorers() -> Iterator[Callable[[Floats], Floats]]:
        live = fitted.live[kind]
        if method != _TWO_CLASS:
            arrays = one_class.fit("autoencoder" if method == "autoencoder" else "one-class-svm", live)
            yield from [partial(one_class.anomaly, arrays)] * len(tried.attacks)
            return
        for hidden in tried.attacks:
            seen = [rows[kind] for name, rows in fitted.attacks.items() if not leave_out or name != hidden]
            yield _two_class(live, np.concatenate(seen))

    trials = zip(scorers(), tried.attacks.values(), strict=True)
    return float(
        np.mean([equal_error_rate(score(tried.live[kind]), score(rows[kind])) for score, rows in trials])
    )


def _two_class(live: Floats, attacks: Floats) -> Callable[[Floats], Floats]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    labels = np.repeat([0, 1], [len(live), len(attacks)])
    svm = make_pipeline(StandardScaler(), SVC(class_weight="balanced")).fit(
        np.vstack([live, attacks]), labels
    )
    return lambda rows: svm.decision_function(rows)


def _rows(captures: Iterable[Portrait]) -> Rows:
    measured = [[features_of(kind, capture) for kind in _KINDS] for capture in captures]
    return dict(zip(_KINDS, map(np.array, zip(*measured, strict=True)), strict=True))


def _simulate(
    simulator: Simulator, count: int, *, seed: int, light: Callable[[Portrait], Portrait] = lambda same: same
) -> Sample:
    def rows(species: str | None, count: int) -> Rows:
        return _rows(map(light, simulated_captures(simulator, species, count, seed=seed)))

    return Sample(rows(None, 4 * count), {species: rows(species, count) for species in SPECIES})


def _in_lamplight(capture: Portrait) -> Portrait:
    """Dim, warm light from one side."""
    fall_off = np.linspace(0.9, 0.3, capture.pixels.shape[1])[:, None] * [1, 0.82, 0.55]
    return replace(capture, pixels=(capture.pixels * fall_off).astype(np.uint8))


def _read(source: Path, split: str) -> Sample:
    live, attacks = (_rows(real_captures(source, split, attack=attack)) for attack in (False, True))
    return Sample(live, {"attack": attacks})


if __name__ == "__main__":
    typer.run(compare)
