"""A pool of training examples: each a real head and a morph of it, treated alike in all else."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.morph.view import HEAD
from bonaface.face import Framing, Portrait, align, find_portrait
from bonaface.face.alignment import cut, resample
from bonaface.media import read_photo
from bonaface.models.card import sha256
from bonaface.synthesis import Recipe, blend, retouching
from bonaface.synthesis.delivery import encode, print_and_scan
from bonaface.synthesis.morphing import Blend
from bonaface.synthesis.partners import Partners, likeness_features
from bonaface.synthesis.recipe import FAMILIES
from bonaface.training.corpus import Sitter
from bonaface.training.morph import studios
from bonaface.training.morph.balance import chances

AREA_STEP = 4
EXAMPLE = np.dtype(
    [
        ("heads", np.uint8, (2, HEAD.height, HEAD.width, 3)),
        ("area", np.uint8, (HEAD.height // AREA_STEP, HEAD.width // AREA_STEP)),
        ("eye_distance", np.float32),
        ("source", "U32"),
    ]
)
# A latent morph costs as much as 300 others, so each is finished in several ways.
_USES_OF_A_LATENT_MORPH = 6


def build_pool(sitters: Sequence[Sitter], count: int, seed: int, folder: Path, *, latent: int = 0) -> Floats:
    """Return examples of `count` landmark and `latent` latent morphs, mapped into memory.

    They are written into `folder`, unless they are there.
    """
    settings = repr(([(each.path, each.gender) for each in sitters], count, latent, seed))
    path = folder / f"pool-{sha256(settings.encode())[:12]}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        pool = np.lib.format.open_memmap(draft, "w+", EXAMPLE, (count + latent * _USES_OF_A_LATENT_MORPH,))
        _fill(pool, sitters, count, latent, seed)
        pool.flush()
        draft.rename(path)
    return np.asarray(np.load(path, mmap_mode="r"))


def _fill(pool: Floats, sitters: Sequence[Sitter], count: int, latent: int, seed: int) -> None:
    portraits = [_cropped(sitter.portrait) for sitter in sitters]
    partners = Partners(
        [each.subject for each in sitters],
        [(each.source, each.gender) for each in sitters],
        [likeness_features(portrait) for portrait in portraits],
    )
    chosen = np.random.default_rng(seed).choice(len(sitters), count + latent, p=chances(sitters))

    def make(number: int) -> None:
        random, index = np.random.default_rng([seed, number]), chosen[number]
        first = portraits[index]
        partner = partners.choose(index, random, among=int(random.choice([3, 8, 24])))
        # A blend with one's own mirror image keeps the network from learning who is in the corpus.
        mirrored = find_portrait(cv2.flip(first.pixels, 1)) if random.random() < 0.06 else None
        real, second = _photographed(
            first, mirrored or portraits[index if partner is None else partner], random
        )
        is_landmark = number < count
        recipe = _recipe(real, second, random) if is_landmark else FAMILIES["latent"]
        made = blend(real, second, recipe, seed=random)
        for place in [number] if is_landmark else range(number, len(pool), latent):
            pool[place] = (*_example(real, made, random), first.eye_distance, sitters[index].source)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for _ in track(threads.map(make, range(count)), "Making morphs", count):
            pass
    for number in track(range(count, count + latent), "Making latent morphs"):
        make(number)


def _cropped(portrait: Portrait) -> Portrait:
    """Cut away what the network never sees, such as bars beside the photo, without resampling."""
    centre, unit = portrait.eyes.mean(0), portrait.eye_distance
    return cut(portrait, centre - np.array([1.5, 1.7]) * unit, centre + np.array([1.5, 2]) * unit)[0]


def _photographed(first: Portrait, second: Portrait, random: np.random.Generator) -> list[Portrait]:
    """The two contributors as a forger gets them: as they are, or from one simulated studio."""
    choice, style = random.random(), int(random.integers(2**32))
    if choice < 0.45:
        studio = studios.retouched if choice < 0.38 else studios.flash_lit
        unit = random.uniform(76, 112)
        # Half of the pairs are treated exactly alike.
        styles = [np.random.default_rng(style + step) for step in (0, int(random.integers(2)))]
        return [studio(_framed(each, unit), draw) for each, draw in zip((first, second), styles, strict=True)]
    if random.random() < 0.45:
        # Warping a small photo softens it, a cue that a forger who works on large ones does not leave.
        first = _framed(first, random.uniform(100, 130))
    return [first, second]


def _framed(portrait: Portrait, unit: float) -> Portrait:
    return align(portrait, Framing(round(3 * unit), round(3.7 * unit), unit, 1.7 * unit))


def _recipe(first: Portrait, second: Portrait, random: np.random.Generator) -> Recipe:
    """Moving least squares and Poisson splicing are never drawn: they are kept back to validate on."""
    shares = [0.5, random.uniform(0.35, 0.65), random.uniform(0.15, 0.35), random.uniform(0.65, 0.92), 1]
    colour = float(random.choice(shares, p=[0.5, 0.2, 0.08, 0.18, 0.04]))
    # Passport morphs have no double teeth.
    smiling = max(first.mouth_openness, second.mouth_openness) > 0.06
    kept = {"mouth": 0.8 if smiling else 0.3, "nostrils": 0.2, "eyes": 0.06}
    smooth = random.random() < 0.12
    return Recipe(
        warp="tps" if smooth else "delaunay",
        shape=0.5 if random.random() < 0.7 else random.uniform(0.1, 0.7),
        colour=colour,
        landmarks=random.choice(["sparse", "medium"] if smooth else ["sparse", "medium", "medium", "dense"]),
        jitter=0 if random.random() < 0.8 else random.uniform(0, 0.012),
        refine=random.random() < 0.3,
        match_colour=random.random() < 0.85,
        # Without a splice, a morph that is nearly all the second face is that face's own photo.
        splice="none" if colour < 0.7 and random.random() < 0.25 else "feathered",
        keep=tuple(part for part, chance in kept.items() if random.random() < chance),  # type: ignore[misc]
    )


def _example(first: Portrait, made: Blend, random: np.random.Generator) -> tuple[Pixels, Pixels]:
    """The real head and the morph's, and where the second is morphed."""
    # Many real photos are warped too, so that resampling is no cue.
    real = replace(made.portrait, pixels=made.carrier) if random.random() < 0.35 else first
    shared_seed = int(random.integers(2**32))
    heads = [_finished(each, np.random.default_rng(shared_seed)) for each in (real, made.portrait)]
    area = resample(made.area, HEAD.matrix(made.portrait.eyes) / AREA_STEP, EXAMPLE["area"].shape[::-1])
    return np.stack(heads), retouching.to_pixels(255 * area)


def _finished(portrait: Portrait, random: np.random.Generator) -> Pixels:
    """The slow treatments; `augmenting` adds the quick ones afresh at every step."""
    pixels, unit = portrait.pixels, portrait.eye_distance
    if random.random() < 0.12:
        pixels = retouching.smooth_skin(pixels, portrait.points, unit, random.uniform(0.3, 0.9))
    if random.random() < 0.05:
        pixels = retouching.equalise(pixels)
    if random.random() < 0.08:
        pixels = print_and_scan(pixels, unit, random)
    head = align(replace(portrait, pixels=pixels), HEAD).pixels
    if random.random() < 0.12:
        head = read_photo(encode(head, "jp2", random.uniform(5, 12))).pixels
    return head
