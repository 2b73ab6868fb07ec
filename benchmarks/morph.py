"""Making one morph.

From two decoded photos with their landmarks to the morph's pixels, on one core. The peer gets the same
points. For a face alone it warps, blends and feathers only the face; bonaface also matches the colours.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np

from benchmarks import DATA, Row, seconds
from bonaface.face import Portrait, align, read_portrait
from bonaface.synthesis import Recipe, morph
from bonaface.synthesis.delivery import PASSPORT
from bonaface.synthesis.morphing import _SPARSE
from bonaface.synthesis.recipe import FAMILIES


def peer_module(name: str) -> SimpleNamespace:
    """Importing the package itself needs its landmark finder, stasm, which is not timed."""
    if (package := find_spec("facemorpher")) is None:
        raise ModuleNotFoundError(name="facemorpher")
    return SimpleNamespace(**run_path(str(Path(package.origin).with_name(f"{name}.py"))))


warper, blender = peer_module("warper"), peer_module("blender")


def their_morph(first: Portrait, second: Portrait, *, whole: bool) -> np.ndarray:
    size = first.pixels.shape[:2]
    frame = [(x, y) for x in (1, size[1] - 3) for y in (1, size[0] - 3)] if whole else np.empty((0, 2))
    points = [np.vstack([each.points[_SPARSE], frame]).astype(np.int32) for each in (first, second)]
    middle = (points[0] + points[1]) // 2
    faces = [
        warper.warp_image(each.pixels, own, middle, size)
        for each, own in zip((first, second), points, strict=True)
    ]
    mixed = blender.weighted_average(*faces)
    return (
        mixed
        if whole
        else blender.alpha_feathering(mixed, first.pixels, blender.mask_from_points(size, middle))
    )


def run() -> Iterator[Row]:
    large = [read_portrait(DATA / "london" / "full_size" / f"{name}.jpg") for name in ("001", "039")]
    small = [align(each, PASSPORT) for each in large]
    for size, pair in (("413 x 531", small), ("1350 px", large)):
        for job, recipe in (
            ("Whole frame", FAMILIES["whole"]),
            ("Face alone, spliced", Recipe(landmarks="sparse")),
        ):
            theirs = partial(their_morph, *pair, whole=recipe.splice == "none")
            ours = seconds(partial(morph, *pair, recipe), repeats=9)
            yield Row(f"{job}, {size}", ours, "facemorpher", seconds(theirs, repeats=3), 5)
    for family in ("tps", "careful"):
        yield Row(f"`--family {family}`, 413 x 531", seconds(partial(morph, *small, FAMILIES[family])))
