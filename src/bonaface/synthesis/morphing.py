"""One morph: align, warp both faces to a shared shape, blend, and splice into the first.

References: Ferrara, Franco and Maltoni, "The Magic Passport", 2014; Makrushin, Neubert and Dittmann,
"Automatic Generation and Detection of Visually Faultless Facial Morphs", 2017.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points, Size
from bonaface.errors import UsageError
from bonaface.face import Portrait, mesh
from bonaface.face.alignment import cut, fit_similarity, resample, transform
from bonaface.face.regions import mask_of, soften
from bonaface.synthesis import latent, retouching
from bonaface.synthesis.recipe import Recipe
from bonaface.synthesis.warping import WARPS, pixel_grid

_MARGIN = 0.35
"""Around a spliced face, in distances between the eyes: room for its outline to move."""
_JAW = [127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356]
_SPARSE = [
    *_JAW,
    *mesh.LEFT_BROW,
    *mesh.RIGHT_BROW,
    *[168, 197, 5, 4, 98, 97, 2, 326, 327],
    *[33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380],
    *[61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87],
]
_IRISES = [468, 469, 471, 473, 474, 476]
_FEATURES = mesh.OUTLINE + mesh.LEFT_EYE + mesh.RIGHT_EYE + mesh.OUTER_LIPS + mesh.NOSTRILS + _IRISES
_DENSITIES = {
    "sparse": _SPARSE,
    "medium": sorted({*_SPARSE, *_FEATURES}),
    "dense": [*range(mesh.MESH_POINTS), *_IRISES],
}


@dataclass(frozen=True, slots=True)
class Blend:
    portrait: Portrait
    carrier: Pixels
    """The first contributor alone, warped to the morph's shape."""
    area: Floats
    """1 where the second contributor is mixed in, 0 where not."""


def morph(
    first: Portrait,
    second: Portrait,
    recipe: Recipe | None = None,
    *,
    points: tuple[Points, Points] | None = None,
    seed: int | np.random.Generator = 0,
) -> Portrait:
    """Morph two faces in the first one's frame. `points` are matching landmarks to use instead of ours."""
    recipe = recipe or Recipe()
    if recipe.splice == "none" or points is not None:
        made = blend(first, second, recipe, points=points, seed=seed).portrait
    else:
        made = _spliced(first, second, recipe, seed)[0]
    pixels = made.pixels
    for finish in recipe.finish:
        pixels = retouching.FINISHES[finish](pixels, made.points, first.eye_distance)
    return Portrait(pixels, made.landmarks)


def blend(
    first: Portrait,
    second: Portrait,
    recipe: Recipe,
    *,
    points: tuple[Points, Points] | None = None,
    seed: int | np.random.Generator = 0,
    pins: int = 3,
) -> Blend:
    """As `morph` before the finish, and say where the second face went. `pins` hold each edge in place."""
    size = (first.pixels.shape[1], first.pixels.shape[0])
    into_first = fit_similarity(second.points[_SPARSE], first.points[_SPARSE])
    own, other = first.pixels, resample(second.pixels, into_first, size)
    shape = first.points
    if recipe.warp != "none":
        shape = shape + recipe.shape * (transform(second.points, into_first) - shape)
        chosen = _DENSITIES[recipe.landmarks]
        ours, theirs = points or (first.points[chosen], second.points[chosen])
        if len(ours) != len(theirs):
            raise UsageError(
                f"The two photos need the same landmarks, but have {len(ours)} and {len(theirs)}."
            )
        error = np.random.default_rng(seed).normal(0, recipe.jitter * first.eye_distance, theirs.shape)
        edges = _edge_points(size, pins)
        ours, theirs = np.vstack([ours, edges]), np.vstack([transform(theirs, into_first) + error, edges])
        own, other = _warp(own, other, ours, theirs, recipe, first.eye_distance)

    area = _area(shape, own.shape, recipe) * _overlap(second, into_first, size, first.eye_distance)
    if recipe.match_colour:
        other = retouching.match_colour(other, own, shape, locally=recipe.splice == "feathered")
    if recipe.space == "latent":
        mixed = latent.interpolate(own, other, recipe.colour, area, first.eye_distance)
    else:
        mixed = cv2.addWeighted(own, 1 - recipe.colour, other, recipe.colour, 0)
    if recipe.splice == "poisson":
        mixed = retouching.clone_seamlessly(mixed, own, mask_of("face", shape, own.shape))
    mixed = cv2.blendLinear(mixed, own, area, 1 - area)
    landmarks = np.column_stack([shape, first.landmarks[:, 2]]).astype(np.float32)
    return Blend(Portrait(mixed, landmarks), own, area)


def blend_face(
    first: Portrait, second: Portrait, recipe: Recipe, *, seed: int | np.random.Generator = 0
) -> Blend:
    """As `blend`, for a splice: only the face and a margin are warped, and all else stays as it was."""
    made, part, place = _spliced(first, second, recipe, seed)
    carrier, area = first.pixels.copy(), np.zeros(first.pixels.shape[:2], np.float32)
    carrier[place], area[place] = part.carrier, part.area
    return Blend(made, carrier, area)


def _spliced(
    first: Portrait, second: Portrait, recipe: Recipe, seed: int | np.random.Generator
) -> tuple[Portrait, Blend, tuple[slice, slice]]:
    """The whole morph, the blend of its face and a margin, and where that lies."""
    margin = _MARGIN * first.eye_distance
    face, place = cut(first, first.box[:2] - margin, first.box[2:] + margin)
    part = blend(face, second, recipe, seed=seed, pins=13)
    made = Portrait(first.pixels.copy(), part.portrait.landmarks + (first.landmarks - face.landmarks))
    made.pixels[place] = part.portrait.pixels
    return made, part, place


def _edge_points(size: Size, count: int) -> Points:
    steps = np.linspace(0, 1, count)
    edges = [(x, y) for x in steps for y in steps if {x, y} & {0, 1}]
    return np.asarray(np.add(size, 1) * edges - 1)


def _warp(
    own: Pixels, other: Pixels, ours: Points, theirs: Points, recipe: Recipe, eye_distance: float
) -> tuple[Pixels, Pixels]:
    size = (own.shape[1], own.shape[0])
    maps = WARPS[recipe.warp](ours + recipe.shape * (theirs - ours), [ours, theirs], size)
    own, warped = _remap(own, maps[0]), _remap(other, maps[1])
    if recipe.refine:
        followed = pixel_grid(size) + _flow(own, warped, eye_distance)
        warped = _remap(
            other, cv2.remap(maps[1], followed, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        )
    return own, warped


def _remap(pixels: Pixels, places: Floats) -> Pixels:
    return np.asarray(cv2.remap(pixels, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE))


def _flow(fixed: Pixels, moving: Pixels, eye_distance: float) -> Floats:
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(max(round(np.log2(eye_distance / 56)), 0))
    flow = solver.calc(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (fixed, moving)), None)  # type: ignore[call-overload]
    # Only small corrections: a large one is a false match.
    return soften(np.clip(flow, -0.04 * eye_distance, 0.04 * eye_distance), 0.03 * eye_distance)


def _area(shape: Points, extent: tuple[int, ...], recipe: Recipe) -> Floats:
    def mask(part: str) -> Floats:
        if part == "hair":
            return 1 - mask_of("face", shape, extent, grow=-0.1, feather=0.05)
        return mask_of(part, shape, extent, grow=0.12 if recipe.only else 0.05, feather=0.03)

    area: Floats = np.ones(extent[:2], np.float32) if recipe.splice == "none" else 1 - mask("hair")
    if recipe.only:
        area *= np.max([mask(part) for part in recipe.only], axis=0)
    for part in recipe.keep:
        area *= 1 - mask(part)
    return area


def _overlap(second: Portrait, into_first: Floats, size: Size, eye_distance: float) -> Floats:
    """Fade the second photo out where its frame ends."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * second.pixels.shape[1::-1]
    inside = np.zeros(size[::-1], np.float32)
    cv2.fillConvexPoly(inside, np.round(transform(corners, into_first)).astype(np.int32), 1)
    return np.asarray(np.clip(2 * soften(inside, 0.05 * eye_distance) - 1, 0, 1))
