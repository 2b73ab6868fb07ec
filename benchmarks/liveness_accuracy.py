"""The figures of docs/models/liveness.md: `python -m benchmarks.liveness_accuracy [PART...]`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

import bonaface
from benchmarks import DATA
from bonaface.arrays import Pixels
from bonaface.datasets import read_manifest
from bonaface.evaluation.data_sets import open_data_set
from bonaface.face import Portrait, read_portrait
from bonaface.face.detection import Region
from bonaface.face.landmarks import region_of
from bonaface.metrics import equal_error_rate
from bonaface.presentation.cues import motion_cue
from bonaface.presentation.tracking import track
from bonaface.quality.framing import without_bars
from bonaface.quality.measures import measure
from bonaface.results import Result
from bonaface.synthesis.recapture import SPECIES, Simulator, isolate
from bonaface.training.liveness.examples import simulated_captures
from bonaface.training.markdown import markdown

Trials = Iterator[tuple[str, Result]]
"""Each result with the name of its row."""

_OUTCOMES = ("pass", "retake", "review")
_DECISIONS = ("bona_fide", "undetermined", "attack")
_PEOPLE, _DARKEST = 30, 12


def phones() -> Trials:
    captures = [(entry.path, entry.species) for entry in read_manifest(DATA / "phones/phones.csv")]
    captures += [(path, "replay" * ("attack" in path.parts)) for path in sorted(DATA.glob("videos/*/*"))]
    captures += [(path, path.stem.replace("bona_fide", "")) for path in sorted(DATA.glob("phone_stills/*"))]
    for path, species in captures:
        result = bonaface.liveness(path)
        lightness = result.quality.measures["skin_lightness"]
        yield species or f"live, skin L* {'under 60' if lightness < 60 else '60 or more'}", result


def nuaa() -> Trials:
    for entry in open_data_set(DATA / "nuaa", split="test"):
        yield "print" if entry.is_attack else "live", bonaface.liveness(entry.path)


def populations() -> Trials:
    """Test people, as they are and through the simulator's cameras."""
    sources = defaultdict(list)
    for manifest in ("portraits/portraits.csv", "populations/populations.csv"):
        for entry in read_manifest(DATA / manifest):
            if entry.split == "test":
                sources[entry.cells["source"]].append(entry.path)
    people = {name: list(_faces(sources[name])) for name in ("us_official", "nigeria", "thailand")}
    # From the same studios as the others, so that skin tone is not confused with the camera.
    people["us_official, darkest"] = sorted(people["us_official"], key=_lightness)[:_DARKEST]
    for source, faces in people.items():
        # Bars that went through the simulated camera would look like a screen's edge.
        simulator = Simulator([isolate(without_bars(face)) for face in faces[:_PEOPLE]])
        yield from ((f"live, {source}, studio", bonaface.liveness(face.pixels)) for face in faces[:_PEOPLE])
        for species, count in ((None, _PEOPLE), *((name, 4) for name in SPECIES)):
            row = f"{'attack' if species else 'live'}, {source}, simulated"
            captures = simulated_captures(simulator, species, count, seed=3)
            yield from ((row, bonaface.liveness(capture.pixels)) for capture in captures)


def alterations() -> Trials:
    changes = {
        "as taken": lambda face: face.pixels,
        "black bars": _with_bars,
        "portrait blur": _blurred_behind,
    }
    for face in _faces([*sorted(DATA.glob("phones/bona_fide/*.jpg")), *_nuaa_sample(attack=False)]):
        yield from ((f"live, {name}", bonaface.liveness(change(face))) for name, change in changes.items())
    for face in _faces(_nuaa_sample(attack=True)):
        yield from ((f"print, cut to {n} faces", bonaface.liveness(_cropped(face, n))) for n in (1.2, 1.5))


def _nuaa_sample(*, attack: bool) -> list[Path]:
    paths = [entry.path for entry in open_data_set(DATA / "nuaa", split="test") if entry.is_attack == attack]
    return paths[::10]


def _faces(paths: Iterable[Path]) -> Iterator[Portrait]:
    return filter(None, map(read_portrait, paths))


def _lightness(face: Portrait) -> float:
    return measure(face)["skin_lightness"]


def _with_bars(face: Portrait) -> Pixels:
    bar = face.pixels.shape[1] // 2
    return np.pad(face.pixels, [(0, 0), (bar, bar), (0, 0)])


def _blurred_behind(face: Portrait) -> Pixels:
    region, matte = region_of(face.landmarks), isolate(face).layers[..., 3]
    back = Region(region.centre, region.side * 2.7, region.angle).cut(face.pixels, len(matte))[1]
    matte = cv2.warpAffine(
        matte, back, face.pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    ) / np.float32(255)
    return cv2.blendLinear(
        face.pixels, cv2.GaussianBlur(face.pixels, (0, 0), region.side / 25), matte, 1 - matte
    )


def _cropped(face: Portrait, faces: float) -> Pixels:
    region = region_of(face.landmarks)
    left, top = np.maximum(region.centre - region.side * faces / 2, 0).astype(int)
    side = round(region.side * faces)
    return face.pixels[top : top + side, left : left + side]


def print_outcomes(trials: Trials) -> None:
    counts, scores = defaultdict(Counter), ([], [])
    for row, result in trials:
        counts[row][result.outcome] += 1
        if (score := result.cues["appearance"].score) is not None:
            scores[not row.startswith("live")].append(score)
    _print_counts(counts, _OUTCOMES)
    print(f"EER of the appearance cue: {equal_error_rate(*scores):.1%}", flush=True)


def print_motion() -> None:
    patterns = ("phones/attack/*", "phones/bona_fide/*video*", "videos/*/*", "nuaa_runs/*/*", "blinks/*.avi")
    counts = defaultdict(Counter)
    for path in sorted(path for pattern in patterns for path in DATA.glob(pattern)):
        counts[path.parent.relative_to(DATA).as_posix()][motion_cue(track(path)).decision] += 1
    _print_counts(counts, _DECISIONS)


def _print_counts(counts: dict[str, Counter], columns: tuple[str, ...]) -> None:
    rows = ([row, str(each.total()), *(str(each[name]) for name in columns)] for row, each in counts.items())
    print(markdown(["Captures", "Count", *columns], sorted(rows)), flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (phones, nuaa, populations, alterations)}
    for name in sys.argv[1:] or (*parts, "motion"):
        print(f"\n## {name}\n")
        print_motion() if name == "motion" else print_outcomes(parts[name]())
