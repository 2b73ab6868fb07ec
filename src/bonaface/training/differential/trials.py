"""Genuine and morphed documents, each set against a photo of its holder that it was not made from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.face import Portrait, find_portrait, read_portrait
from bonaface.face.matcher import Matcher, unit
from bonaface.files import write_atomically
from bonaface.models.packing import pack, unpack
from bonaface.synthesis import morph
from bonaface.synthesis.cards import overprint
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
_UNEVEN_COLOURS = (0.15, 0.85)
_LOOK_ALIKES = 6
_GENUINE_PER_PHOTO, _MORPHS_PER_PHOTO = 2, 3


@dataclass(frozen=True, slots=True)
class Trials:
    """`Features` with a row per pair, and the truth about each."""

    similarity: Floats
    document_descriptor: Floats
    live_descriptor: Floats
    demorphed_embedding: Floats
    shape_change: Floats
    texture_change: Floats
    absent_embedding: Floats
    """The contributor who is not at the camera; for a genuine document, its owner."""
    holder: NDArray[np.str_]
    """Who is at the camera: `GENUINE` or one of `ATTACKERS`. The applicant lent the hair and background."""
    people: NDArray[np.str_]
    """Two names a row: the holder's and the absent contributor's."""
    weight: Floats
    """The accomplice's share of the morph's colour."""
    split: NDArray[np.str_]
    fold: NDArray[np.int_]
    """No person, and so no morph, is in two folds."""
    document: NDArray[np.str_]
    """The document's file, from the parent of its fold's folder."""

    @property
    def attack(self) -> NDArray[np.bool_]:
        return np.asarray(self.holder != GENUINE)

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
    lives: list[Face]
    """That photo as it is and, for fitting, as a cheap camera would take it."""


def make_trials(
    people: Sequence[Sequence[Portrait]],
    matcher: Matcher,
    folder: Path,
    *,
    split: str,
    fold: int,
    seed: int,
) -> Trials:
    """Morph a fold of people, each with two or more photos, among themselves.

    Fitting sees uneven blends, chip compression, scans and poor cameras too; the test split gets even blends
    and plain photos. Documents outside the train split are kept in `folder`, for the single-photo detector.
    """
    random = np.random.default_rng([seed, fold])
    varied = split != "test"
    faces = [[Face(matcher, photo) for photo in person] for person in people]

    def as_captured(live: Face) -> list[Face]:
        return [live, Face(matcher, _as_webcam(live.portrait, random))] if varied else [live]

    sittings = [
        _Sitting(f"{fold}/{number}", face, as_captured(person[place - 1]))
        for number, person in enumerate(faces)
        for place, face in enumerate(person)
    ]
    rows: list[tuple[Any, ...]] = []
    for number, (source, weight, holders) in enumerate(_documents(sittings, random, varied=varied)):
        content = _issued(source, random) if varied else deliver(source, Delivery())
        if (portrait := read_portrait(content)) is None:
            continue
        document, name = Face(matcher, portrait), f"{folder.name}/{number}"
        if split != "train":
            write_atomically(folder.parent / name, content, private=True)
        for holder, (present, absent) in holders.items():
            live = (
                present.lives[number % len(present.lives)]
                if holder == GENUINE
                else _pick(present.lives, random)
            )
            truth = (unit(absent.source.descriptor), holder, (present.person, absent.person), weight)
            rows.append((*features_of(Pair(document, live)), *truth, split, fold, name))
    return Trials.of(rows)


def features_of(pair: Pair) -> tuple[float | Floats, ...]:
    descriptors = pair.document_descriptor, pair.live_descriptor
    return pair.similarity, *descriptors, pair.demorphed_embedding, pair.shape_change, pair.texture_change


def _documents(
    sittings: Sequence[_Sitting], random: np.random.Generator, *, varied: bool
) -> Iterator[tuple[Portrait, float, dict[str, tuple[_Sitting, _Sitting]]]]:
    """Yield each document and its weight, and for each of its holders who is present and who is absent."""
    embeddings = np.array([sitting.source.embedding for sitting in sittings])
    for own in sittings:
        for _ in range(_GENUINE_PER_PHOTO if varied else 1):
            yield own.source.portrait, 0.0, {GENUINE: (own, own)}
        # Alike to the matcher that is being fitted, which is the one that a forger would aim at.
        nearest = (sittings[place] for place in np.argsort(-embeddings @ own.source.embedding))
        look_alikes = [each for each in nearest if each.person != own.person][:_LOOK_ALIKES]
        for weight in random.choice(WEIGHTS, _MORPHS_PER_PHOTO, replace=False) if varied else WEIGHTS:
            other = _pick(look_alikes, random)
            colour = random.uniform(*_UNEVEN_COLOURS) if varied and random.random() < 0.5 else weight
            recipe = replace(_pick(_RECIPES, random), shape=weight, colour=colour)
            document = morph(own.source.portrait, other.source.portrait, recipe, seed=random)
            yield document, colour, dict(zip(ATTACKERS, ((own, other), (other, own)), strict=True))


def _pick[Choice](choices: Sequence[Choice], random: np.random.Generator) -> Choice:
    return choices[int(random.integers(len(choices)))]


def _issued(portrait: Portrait, random: np.random.Generator) -> bytes:
    """The photo's file, perhaps as an identity card shows it: grey, or under security lines."""
    pixels = portrait.pixels
    if random.random() < 0.1:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if random.random() < 0.1:
        pixels = overprint(pixels, portrait.eye_distance, random.uniform(0.1, 0.4), random)
    return deliver(Portrait(pixels, portrait.landmarks), _pick(_DELIVERIES, random), seed=random)


def _as_webcam(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """The photo as a cheap camera might take it: small, noisy, tinted and lit from one side."""
    scale = min(random.uniform(40, 90) / portrait.eye_distance, 1)
    small = cv2.resize(portrait.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    slope = random.uniform(-0.4, 0.4)
    light = np.linspace(1 - slope, 1 + slope, small.shape[1])[:, None] * random.uniform(0.8, 1.05, 3)
    lit = 255 * (small / 255) ** random.uniform(0.75, 1.4) * light
    pixels = to_pixels(lit + random.normal(0, random.uniform(1, 5), small.shape))
    return find_portrait(recompress(pixels, int(random.integers(50, 95)))) or portrait
