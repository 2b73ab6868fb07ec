"""A pool of training examples: each a real head and a morph of it, treated alike in all else."""

import os
from collections import Counter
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
from bonaface.synthesis.partners import Partners, likeness_features
from bonaface.training.corpus import Sitter

AREA_STEP = 4
EXAMPLE = np.dtype(
    [
        ("heads", np.uint8, (2, HEAD.height, HEAD.width, 3)),
        ("area", np.uint8, (HEAD.height // AREA_STEP, HEAD.width // AREA_STEP)),
        ("eye_distance", np.float32),
        ("source", "U32"),
    ]
)


def build_pool(sitters: Sequence[Sitter], count: int, seed: int, folder: Path) -> Floats:
    """Write `count` examples into `folder`, unless they are there, and return them mapped into memory."""
    path = folder / f"pool-{sha256(repr(([each.path for each in sitters], count, seed)).encode())[:12]}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        pool = np.lib.format.open_memmap(draft, "w+", EXAMPLE, (count,))
        portraits = [_cropped(sitter.portrait) for sitter in sitters]
        features = [likeness_features(portrait) for portrait in portraits]
        partners = Partners([each.subject for each in sitters], [each.source for each in sitters], features)
        mirrors = [find_portrait(cv2.flip(portrait.pixels, 1)) for portrait in portraits]
        chosen = np.random.default_rng(seed).choice(len(sitters), count, p=_chances(sitters))

        def make(place: int) -> None:
            random, index = np.random.default_rng([seed, place]), chosen[place]
            first = portraits[index]
            partner = partners.choose(index, random, among=int(random.choice([4, 12, 30])))
            # A blend with one's own mirror image keeps the network from learning who is in the corpus.
            mirrored = mirrors[index] if random.random() < 0.1 else None
            second = mirrored or portraits[index if partner is None else partner]
            pool[place] = (*_example(first, second, random), first.eye_distance, sitters[index].source)

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            for _ in track(threads.map(make, range(count)), "Making morphs", count):
                pass
        pool.flush()
        draft.rename(path)
    return np.asarray(np.load(path, mmap_mode="r"))


def _chances(sitters: Sequence[Sitter]) -> Floats:
    """Favour detailed photos, and sources that have few."""
    sizes = Counter(sitter.source for sitter in sitters)
    weights = np.array(
        [min(each.portrait.eye_distance, 150) * sizes[each.source] ** -0.4 for each in sitters]
    )
    return np.asarray(weights / weights.sum())


def _cropped(portrait: Portrait) -> Portrait:
    """Cut away what the network never sees, without resampling."""
    centre, unit = portrait.eyes.mean(0), portrait.eye_distance
    return cut(portrait, centre - np.array([1.6, 1.8]) * unit, centre + np.array([1.6, 2.2]) * unit)[0]


def _recipe(random: np.random.Generator) -> Recipe:
    """Moving least squares and Poisson splicing are never drawn: they are kept back to validate on."""
    colour = 0.5 if random.random() < 0.6 else random.uniform(0.33, 0.67)
    chances = {"mouth": 0.45, "nostrils": 0.25, "eyes": 0.08}
    smooth = random.random() < 0.15
    return Recipe(
        warp="tps" if smooth else "delaunay",
        shape=colour if random.random() < 0.7 else random.uniform(0.1, 0.7),
        colour=colour,
        landmarks=random.choice(["sparse", "medium"] if smooth else ["sparse", "medium", "dense"]),
        jitter=0 if random.random() < 0.7 else random.uniform(0, 0.012),
        refine=random.random() < 0.5,
        match_colour=random.random() < 0.8,
        splice="none" if random.random() < 0.42 else "feathered",
        keep=tuple(part for part, chance in chances.items() if random.random() < chance),  # type: ignore[misc]
    )


def _example(first: Portrait, second: Portrait, random: np.random.Generator) -> tuple[Pixels, Pixels]:
    if random.random() < (0.4 if first.eye_distance > 130 else 0.65):
        # Warping a small photo softens it, a cue that a forger who works on large ones does not leave.
        unit = random.uniform(100, 135)
        first = align(first, Framing(round(3.2 * unit), round(4 * unit), unit, 1.8 * unit))
    recipe = _recipe(random)
    if max(first.mouth_openness, second.mouth_openness) > 0.06 and random.random() < 0.8:
        recipe = replace(recipe, keep=(*recipe.keep, "mouth"))  # Passport morphs have no double teeth.
    made = blend(first, second, recipe, seed=random)
    # Half of the real photos are warped too, so that resampling is no cue.
    real = replace(made.portrait, pixels=made.carrier) if random.random() < 0.5 else first
    shared_seed = int(random.integers(2**32))
    heads = [_finished(each, np.random.default_rng(shared_seed)) for each in (real, made.portrait)]
    area = resample(made.area, HEAD.matrix(made.portrait.eyes) / AREA_STEP, EXAMPLE["area"].shape[::-1])
    return np.stack(heads), retouching.to_pixels(255 * area)


def _finished(portrait: Portrait, random: np.random.Generator) -> Pixels:
    """The slow treatments; `augmenting` adds the quick ones afresh at every step."""
    pixels, unit = portrait.pixels, portrait.eye_distance
    if random.random() < 0.2:
        pixels = retouching.smooth_skin(pixels, portrait.points, unit, random.uniform(0.3, 0.9))
    if random.random() < 0.05:
        pixels = retouching.equalise(pixels)
    if random.random() < 0.12:
        pixels = print_and_scan(pixels, unit, random)
    head = align(replace(portrait, pixels=pixels), HEAD).pixels
    if random.random() < 0.18:
        head = read_photo(encode(head, "jp2", random.uniform(5, 12))).pixels
    return head
