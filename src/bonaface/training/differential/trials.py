"""Genuine and morphed documents, each set against a photo of its holder that it was not made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.face import Portrait, find_portrait, read_portrait
from bonaface.face.matcher import Embedder, unit
from bonaface.files import write_atomically
from bonaface.models.packing import pack, unpack
from bonaface.synthesis import morph
from bonaface.synthesis.delivery import Delivery, deliver, recompress
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.retouching import to_pixels

WEIGHTS = (0.3, 0.4, 0.5, 0.6, 0.7)
ATTACKERS = ("applicant", "accomplice")
GENUINE = "genuine"

Choice = TypeVar("Choice")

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

    similarity: Floats
    document_descriptor: Floats
    live_descriptor: Floats
    demorphed_embedding: Floats
    shape_change: Floats
    absent_embedding: Floats
    """The contributor who is not at the camera; for a genuine document, its owner."""
    holder: NDArray[np.str_]
    """Who is at the camera: `GENUINE` or one of `ATTACKERS`. The applicant lent the hair and background."""
    people: NDArray[np.str_]
    """Two names a row: the holder's and the absent contributor's."""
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


class _Sitting(NamedTuple):
    """A photo that documents are made from, and another of that person to stand for the live capture."""

    person: str
    source: Face
    live: Face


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
    faces = [[Face(embedder, photo) for photo in person] for person in people]
    sittings = [
        _Sitting(f"{circle}/{number}", face, person[place - 1])
        for number, person in enumerate(faces)
        for place, face in enumerate(person)
    ]
    rows: list[tuple[Any, ...]] = []
    for number, (source, weight, holders) in enumerate(_documents(sittings, random, varied=varied)):
        content = deliver(source, _pick(_DELIVERIES, random) if varied else Delivery(), seed=random)
        if (portrait := read_portrait(content)) is None:
            continue
        document, name = Face(embedder, portrait), f"{folder.name}/{number}"
        if split != "train":
            write_atomically(folder.parent / name, content, private=True)
        for holder, (present, absent) in holders.items():
            live = present.live
            if varied and random.random() < 0.5:
                live = Face(embedder, _as_webcam(live.portrait, random))
            truth = (unit(absent.source.descriptor), holder, (present.person, absent.person), weight)
            rows.append((*features_of(Pair(document, live)), *truth, split, circle, name))
    return Trials.of(rows)


def features_of(pair: Pair) -> tuple[float | Floats, ...]:
    descriptors = pair.document_descriptor, pair.live_descriptor
    return pair.similarity, *descriptors, pair.demorphed_embedding, pair.shape_change


def _documents(
    sittings: Sequence[_Sitting], random: np.random.Generator, *, varied: bool
) -> Iterator[tuple[Portrait, float, dict[str, tuple[_Sitting, _Sitting]]]]:
    """Yield each document and its weight, and for each of its holders who is present and who is absent."""
    embeddings = np.array([sitting.source.embedding for sitting in sittings])
    for own in sittings:
        for _ in range(_DOCUMENTS_PER_PHOTO if varied else 1):
            yield own.source.portrait, 0.0, {GENUINE: (own, own)}
        # Alike to the matcher that is being fitted, which is the one that a forger would aim at.
        nearest = (sittings[place] for place in np.argsort(-embeddings @ own.source.embedding))
        look_alikes = [each for each in nearest if each.person != own.person][:_LOOK_ALIKES]
        for weight in random.choice(WEIGHTS, _DOCUMENTS_PER_PHOTO, replace=False) if varied else WEIGHTS:
            other = _pick(look_alikes, random)
            recipe = replace(_pick(_RECIPES, random), shape=weight, colour=weight)
            document = morph(own.source.portrait, other.source.portrait, recipe, seed=random)
            yield document, weight, dict(zip(ATTACKERS, ((own, other), (other, own)), strict=True))


def _pick(choices: Sequence[Choice], random: np.random.Generator) -> Choice:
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
