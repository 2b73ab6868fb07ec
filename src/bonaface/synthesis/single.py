"""Morphing two photo files into a third."""

from pathlib import Path

from bonaface.errors import InputError
from bonaface.face import Portrait, read_portrait
from bonaface.synthesis.delivery import Delivery, deliver
from bonaface.synthesis.morphing import morph
from bonaface.synthesis.points import read_points
from bonaface.synthesis.recipe import Recipe


def read_contributor(path: Path) -> Portrait:
    try:
        portrait = read_portrait(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if portrait is None or portrait.other_faces:
        raise InputError(f"{path}: {'There is more than one face' if portrait else 'No face was found'}.")
    return portrait


def morph_files(
    photos: tuple[Path, Path],
    recipe: Recipe,
    delivery: Delivery,
    *,
    point_files: tuple[Path, Path] | None = None,
    seed: int = 0,
) -> bytes:
    """Return the content of the morph's file."""
    first, second = map(read_contributor, photos)
    points = []
    for path, portrait in zip(point_files or (), (first, second), strict=False):
        if portrait.turned:
            raise InputError(f"The photo for {path} is not upright. Turn it, and mark its points again.")
        height, width = (side * portrait.reduction for side in portrait.pixels.shape[:2])
        points.append((read_points(path, (width, height)) + 0.5) / portrait.reduction - 0.5)
    made = morph(first, second, recipe, points=(points[0], points[1]) if points else None, seed=seed)
    return deliver(made, delivery, seed=seed)
