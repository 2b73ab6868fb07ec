"""Training examples: each a real head and a morph of it, treated alike in all else."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from bonaface.arrays import Pixels
from bonaface.detectors.morph.view import HEAD
from bonaface.face import Portrait, align
from bonaface.face.alignment import resample
from bonaface.media import read_photo
from bonaface.synthesis import Recipe, retouching
from bonaface.synthesis.delivery import encode, print_and_scan
from bonaface.synthesis.morphing import Blend, blend, blend_face
from bonaface.synthesis.recipe import FAMILIES, Density, Warp
from bonaface.training.morph import studios
from bonaface.training.morph.contributors import Contributors, framed
from bonaface.training.morph.reshaping import reshaped
from bonaface.training.morph.spectacles import with_clear_frames

AREA_STEP = 4


@dataclass(frozen=True, slots=True)
class Morph:
    real: Portrait
    made: Blend
    eye_distance: float
    """In the first contributor's own photo."""


@dataclass(frozen=True, slots=True)
class Example:
    heads: Pixels
    """The real head and the morph's."""
    area: Pixels
    """255 where the second is morphed, at every `AREA_STEP` pixels."""
    eye_distance: float


def make_morph(contributors: Contributors, random: np.random.Generator, *, latent: bool = False) -> Morph:
    pair = contributors.draw(random)
    first, second = studios.photographed(*pair, random)
    if random.random() < 0.45 and first is pair[0].portrait:
        # Warping a small photo softens it, a cue that a forger who works on large ones does not leave.
        first = framed(first, random.uniform(100, 130))
    if random.random() < 0.5:
        style = int(random.integers(2**32))
        first, second = (reshaped(each, np.random.default_rng(style)) for each in (first, second))
    recipe = FAMILIES["latent"] if latent else _recipe(first, second, random)
    mix = blend if recipe.splice == "none" or random.random() < 0.4 else blend_face
    made = mix(first, second, recipe, seed=random)
    # Some real photos are warped too, so that resampling alone is no cue.
    real = replace(made.portrait, pixels=made.carrier) if random.random() < 0.2 else first
    return Morph(real, made, pair[0].portrait.eye_distance)


def make_example(morph: Morph, random: np.random.Generator) -> Example:
    made, shared_seed = morph.made, int(random.integers(2**32))
    heads = [_finished(each, np.random.default_rng(shared_seed)) for each in (morph.real, made.portrait)]
    size = (HEAD.width // AREA_STEP, HEAD.height // AREA_STEP)
    area = resample(made.area, HEAD.matrix(made.portrait.eyes) / AREA_STEP, size)
    return Example(np.stack(heads), retouching.to_pixels(255 * area), morph.eye_distance)


def _recipe(first: Portrait, second: Portrait, random: np.random.Generator) -> Recipe:
    shares = [0.5, random.uniform(0.35, 0.65), random.uniform(0.14, 0.3), random.uniform(0.68, 0.92), 1]
    colour = float(random.choice(shares, p=[0.4, 0.16, 0.18, 0.22, 0.04]))
    # Passport morphs have no double teeth.
    smiling = max(first.mouth_openness, second.mouth_openness) > 0.06
    kept = {"mouth": 0.7 if smiling else 0.25, "nostrils": 0.2, "eyes": 0.05}
    warp = random.choice(["delaunay", "tps", "mls"], p=[0.76, 0.1, 0.14])
    # Without a splice, a morph that is nearly all the second face is that face's own photo.
    whole = colour < 0.7 and random.random() < 0.22
    return Recipe(
        warp=cast(Warp, warp),
        shape=0.5 if random.random() < 0.75 else random.uniform(0.15, 0.7),
        colour=colour,
        landmarks=cast(Density, random.choice(["sparse", "medium", "dense"], p=[0.2, 0.5, 0.3])),
        jitter=0 if random.random() < 0.85 else random.uniform(0, 0.012),
        refine=random.random() < 0.25,
        match_colour=random.random() < 0.88,
        splice="none" if whole else "poisson" if random.random() < 0.12 else "feathered",
        keep=tuple(part for part, chance in kept.items() if random.random() < chance),  # type: ignore[misc]
    )


def _finished(portrait: Portrait, random: np.random.Generator) -> Pixels:
    """The slow treatments; `augmenting` adds the quick ones afresh at every step."""
    pixels, unit = portrait.pixels, portrait.eye_distance
    if random.random() < 0.1:
        pixels = retouching.smooth_skin(pixels, portrait.points, unit, random.uniform(0.3, 0.9))
    if random.random() < 0.05:
        pixels = retouching.equalise(pixels)
    if random.random() < 0.08:
        pixels = print_and_scan(pixels, unit, random)
    head = align(replace(portrait, pixels=pixels), HEAD).pixels
    if random.random() < 0.12:
        head = with_clear_frames(head, random)
    if random.random() < 0.14:
        head = read_photo(encode(head, "jp2", random.uniform(5, 12))).pixels
    return head
