"""One-class against two-class models: `python -m benchmarks.one_class_accuracy`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import get_args

import numpy as np

from benchmarks import DATA
from bonaface.arrays import Floats
from bonaface.detectors.appearance import one_class
from bonaface.detectors.appearance.camera_model import Features, features_of
from bonaface.face import Portrait
from bonaface.metrics import equal_error_rate
from bonaface.synthesis.recapture import SPECIES, Simulator, isolate
from bonaface.training.liveness.examples import simulated_captures
from bonaface.training.liveness.sources import labelled_frames, read_people
from bonaface.training.markdown import markdown

_COUNT = 10
_TWO_CLASS = "two-class-svm"
_KINDS: tuple[Features, ...] = get_args(Features)

Rows = dict[Features, Floats]
"""Each kind of features, with a row for each capture."""


@dataclass(frozen=True, slots=True)
class Sample:
    live: Rows
    attacks: dict[str, Rows]


def main() -> None:
    """Print EERs as Markdown. Models are fitted on the validation people and tried on the test people."""
    known, others = (
        Simulator(list(map(isolate, read_people([DATA / "portraits/portraits.csv"], split)[::3])))
        for split in ("validation", "test")
    )
    fitted, tried = _simulate(known, seed=2), _simulate(others, seed=3)
    columns = [("Species known", fitted, tried, False), ("Left out", fitted, tried, True)]
    columns += [("Known, other light", fitted, _simulate(others, seed=3, light=_in_lamplight), False)]
    columns += [("NUAA, train to test", _nuaa("train"), _nuaa("test"), False)]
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
    simulator: Simulator, *, seed: int, light: Callable[[Portrait], Portrait] = lambda same: same
) -> Sample:
    def rows(species: str | None, count: int) -> Rows:
        return _rows(map(light, simulated_captures(simulator, species, count, seed=seed)))

    return Sample(rows(None, 6 * _COUNT), {species: rows(species, _COUNT) for species in SPECIES})


def _in_lamplight(capture: Portrait) -> Portrait:
    """Dim, warm light from one side."""
    fall_off = np.linspace(0.9, 0.3, capture.pixels.shape[1])[:, None] * [1, 0.82, 0.55]
    return replace(capture, pixels=(capture.pixels * fall_off).astype(np.uint8))


def _nuaa(split: str) -> Sample:
    frames = list(islice(labelled_frames(DATA / "nuaa", split), 0, None, 5))
    live, attacks = (_rows(frame for frame, label in frames if label == attack) for attack in (False, True))
    return Sample(live, {"attack": attacks})


if __name__ == "__main__":
    main()
