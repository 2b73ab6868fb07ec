"""Genuine and morphed documents, each set against a photo of its holder that it was not made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.differential.pair import Pair
from bonaface.face import Portrait, find_portrait, read_portrait
from bonaface.face.matcher import Embedder
from bonaface.files import write_atomically
from bonaface.models.packing import pack, unpack
from bonaface.synthesis import morph
from bonaface.synthesis.delivery import Delivery, deliver, recompress
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.retouching import to_pixels

WEIGHTS = (0.3, 0.4, 0.5, 0.6, 0.7)
ATTACKERS = ("applicant", "accomplice")
GENUINE = "genuine"

_RECIPES = [FAMILIES[name] for name in ("whole", "spliced", "tps", "careful")]
_DELIVERIES = (
    Delivery(),
    Delivery(),
    Delivery(passport_crop=True, kilobytes=20),
    Delivery(passport_crop=True, format="jp2", kilobytes=15),
    Delivery(passport_crop=True, print_scan=True),
)
_FOLDS = 5
_LOOK_ALIKES = 12
_DOCUMENTS_PER_PHOTO = 3


@dataclass(frozen=True, slots=True)
class Trials:
    """`Features` with a row per pair, and the truth about each."""

    document_embedding: Floats
    live_embedding: Floats
    demorphed_embedding: Floats
    shape_change: Floats
    absent_embedding: Floats
    """The contributor who is not at the camera; for a genuine document, its owner."""
    holder: NDArray[np.str_]
    """Who is at the camera: `GENUINE` or one of `ATTACKERS`. The applicant lent the hair and background."""
    weight: Floats
    """The accomplice's share of the morph."""
    split: NDArray[np.str_]
    circle: NDArray[np.int_]
    """No person, and so no morph, is in two circles."""
    document: NDArray[np.str_]
    """The document's file, from the parent of its circle's folder."""

    @property
    def attack(self) -> NDArray[np.bool_]:
        return np.asarray(self.holder != GENUINE)

    @property
    def fold(self) -> NDArray[np.int_]:
        return self.circle % _FOLDS

    @property
    def similarity(self) -> Floats:
        return np.asarray(np.sum(self.document_embedding * self.live_embedding, axis=1))

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]]) -> Self:
        return cls(*map(np.array, zip(*rows, strict=True)))

    def write(self, path: Path) -> None:
        write_atomically(path, pack(asdict(self)), private=True)

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        parts = [unpack(path.read_bytes()) for path in paths]
        return cls(*(np.concatenate([part[each.name] for part in parts]) for each in fields(cls)))


def make_trials(
    people: Sequence[Sequence[Portrait]],
    embedder: Embedder,
    folder: Path,
    *,
    split: str,
    circle: int,
    seed: int,
) -> Trials:
    """Morph a circle of people, each with two or more photos, among themselves.

    Fitting sees chip compression, scans and poor cameras too; the test split gets plain photos. Documents
    outside the train split are kept in `folder`, for the single-photo detector to score.
    """
    random = np.random.default_rng([seed, circle])
    varied = split != "test"
    rows: list[tuple[Any, ...]] = []
    for number, (source, weight, holders) in enumerate(_documents(people, embedder, random, varied=varied)):
        content = deliver(source, _pick(_DELIVERIES, random) if varied else Delivery(), seed=random)
        if (document := read_portrait(content)) is None:
            continue
        name = f"{folder.name}/{number}"
        if split != "train":
            write_atomically(folder.parent / name, content, private=True)
        for holder, (live, absent) in holders.items():
            pair = Pair(
                embedder, document, _as_webcam(live, random) if varied and random.random() < 0.5 else live
            )
            rows.append((*features_of(pair), absent, holder, weight, split, circle, name))
    return Trials.of(rows)


def features_of(pair: Pair) -> tuple[Floats, ...]:
    return pair.document_embedding, pair.live_embedding, pair.demorphed_embedding, pair.shape_change


def _documents(
    people: Sequence[Sequence[Portrait]], embedder: Embedder, random: np.random.Generator, *, varied: bool
) -> Iterator[tuple[Portrait, float, dict[str, tuple[Portrait, Floats]]]]:
    """Yield each document and its weight, and for each holder a live photo and the absent one's embedding."""
    photos = [photo for person in people for photo in person]
    lives = [person[place - 1] for person in people for place in range(len(person))]
    owners = np.repeat(np.arange(len(people)), [len(person) for person in people])
    embeddings = np.array([embedder.embed(photo) for photo in photos])
    for own, photo in enumerate(photos):
        for _ in range(_DOCUMENTS_PER_PHOTO if varied else 1):
            yield photo, 0.0, {GENUINE: (lives[own], embeddings[own])}
        # Alike to the matcher that is being fitted, which is the one that a forger would aim at.
        nearest = np.argsort(-embeddings @ embeddings[own])
        look_alikes = nearest[owners[nearest] != owners[own]][:_LOOK_ALIKES]
        for weight in random.choice(WEIGHTS, _DOCUMENTS_PER_PHOTO, replace=False) if varied else WEIGHTS:
            other = int(random.choice(look_alikes))
            recipe = replace(_pick(_RECIPES, random), shape=weight, colour=weight)
            holders = ((lives[own], embeddings[other]), (lives[other], embeddings[own]))
            document = morph(photo, photos[other], recipe, seed=random)
            yield document, weight, dict(zip(ATTACKERS, holders, strict=True))


def _pick(choices: Sequence[Any], random: np.random.Generator) -> Any:
    return choices[int(random.integers(len(choices)))]


def _as_webcam(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """The photo as a cheap camera might take it: small, noisy, tinted and lit from one side."""
    scale = min(random.uniform(40, 90) / portrait.eye_distance, 1)
    small = cv2.resize(portrait.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    slope = random.uniform(-0.4, 0.4)
    light = np.linspace(1 - slope, 1 + slope, small.shape[1])[:, None] * random.uniform(0.8, 1.05, 3)
    lit = 255 * (small / 255) ** random.uniform(0.75, 1.4) * light
    pixels = to_pixels(lit + random.normal(0, random.uniform(1, 5), small.shape))
    return find_portrait(recompress(pixels, int(random.integers(50, 95)))) or portrait
