"""Searching a register for a face: under other subjects, and as a blend of its holder with somebody else.

References: Ngan, Grother and Hanaoka, "Utility of 1:N Face Recognition Algorithms for Morph Detection",
NISTIR 8430, 2022.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bonaface.arrays import Floats
from bonaface.register.gallery import Gallery
from bonaface.register.store import Photo, Register
from bonaface.register.thresholds import OperatingPoint, Thresholds, tail_scale, thresholds_for
from bonaface.results import Candidate

SAME_PHOTO = 0.98
"""The similarity from which two embeddings come from one photo."""

_CANDIDATES = 5
_ROWS_READ = 100
_TYPICAL_FACES = 64
# Taking all of the holder out would also take out what an accomplice was chosen for: looking like them.
_HOLDER_SHARE = 0.6


class Hit(NamedTuple):
    """A subject's photo that is nearest to what was searched for."""

    row: int
    photo: Photo
    similarity: float
    """To the face itself."""
    score: float
    """To what was searched for: the face, or the rest of it."""


@dataclass(frozen=True, slots=True)
class Search:
    thresholds: Thresholds
    own: list[Hit]
    """Each enrolled photo of the claimed subject, best first."""
    others: list[Hit]
    """The nearest other subjects, best first."""
    holder: Hit | None
    """The claimed subject if the face matches them, or else the best of `same_face`."""
    nearest_to_rest: Hit | None
    """Who is most like what is left of the face without its holder, apart from the holder's doubles."""
    gap: float = 0.0
    """How much nearer the face is to each of these two than they are to each other."""

    @property
    def same_face(self) -> list[Hit]:
        """The other subjects under whom this face is enrolled. The second person in a blend is not one."""
        second = self.second_person and self.second_person.photo.subject
        hits = (hit for hit in self.others if hit.score >= self.thresholds.same_face)
        return [hit for hit in hits if hit.photo.subject != second]

    @property
    def second_person(self) -> Hit | None:
        hit = self.nearest_to_rest
        return hit if hit and hit.score >= self.thresholds.second_person else None

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The nearest few subjects, the claimed one and any second person, best first."""
        hits = filter(None, (self.second_person, *self.own[:1], *self.others[:_CANDIDATES]))
        found = {hit.photo.subject: Candidate(hit.photo.subject, hit.similarity) for hit in hits}
        return tuple(sorted(found.values(), key=lambda each: -each.similarity))


def search(
    register: Register,
    face: Floats,
    point: OperatingPoint,
    *,
    subject: str | None = None,
    without_row: int | None = None,
) -> Search:
    """Search for the unit vector `face`, which claims to be `subject`. `without_row` is passed over."""
    if not register.state.faces:
        return Search(Thresholds(point.threshold, point.threshold), [], [], None, None)
    probe = _Probe(register, register.gallery, face.astype(np.float32), point, without_row)
    own = probe.hits(register.photos_of(subject), probe.face) if subject else []
    nearby = register.photos_at(probe.gallery.nearest(probe.face, _ROWS_READ + len(own)))
    others = _best_of_each(probe.hits(nearby, probe.face), apart_from=own)
    thresholds, holders = probe.thresholds(others), []
    if own and own[0].similarity >= point.threshold:
        holders = own
    elif others and others[0].score >= thresholds.same_face:
        holders = probe.hits(register.photos_of(others[0].photo.subject), probe.face)
    if (rest := probe.without(holders)) is None:
        return Search(thresholds, own, others, next(iter(holders), None), None)

    # A second person is also near the face itself, so the register need not be scanned again.
    holder, thresholds = holders[0], probe.thresholds(others, rest)
    for hit in _best_of_each(probe.hits(nearby, rest), apart_from=own + holders):
        # One who matches the holder is the same face under another name, and no second person.
        if (apart := probe.gallery.similarity(holder.row, hit.row)) < point.threshold:
            return Search(
                thresholds, own, others, holder, hit, min(holder.similarity, hit.similarity) - apart
            )
    return Search(thresholds, own, others, holder, None)


@dataclass(frozen=True, slots=True)
class _Probe:
    """The face that is searched for, with the steps of its search."""

    register: Register
    gallery: Gallery
    face: Floats
    point: OperatingPoint
    without_row: int | None

    def without(self, holder: Iterable[Hit]) -> Floats | None:
        """What is left of the face without its holder. A copy of the photo itself leaves nothing to go by."""
        rows = [hit.row for hit in holder if self.point.threshold <= hit.similarity < SAME_PHOTO]
        if not rows:
            return None
        direction = _unit(self.gallery.embeddings[rows].sum(axis=0))
        return _unit(self.face - _HOLDER_SHARE * (self.face @ direction) * direction)

    def thresholds(self, others: list[Hit], rest: Floats | None = None) -> Thresholds:
        scores = self.gallery.cohort @ self.face
        are_strangers = scores < self.point.threshold
        return thresholds_for(
            self.point,
            self.register.state.faces,
            usual_scale=_usual_scale(self.gallery, self.point.threshold),
            strangers=scores[are_strangers],
            strangers_to_rest=(scores if rest is None else self.gallery.cohort @ rest)[are_strangers],
            neighbours=[hit.score for hit in others],
        )

    def hits(self, photos: Mapping[int, Photo], query: Floats) -> list[Hit]:
        rows = [row for row in photos if row != self.without_row]
        embeddings = self.gallery.embeddings[rows]
        similarities, scores = (np.clip(embeddings @ each, -1, 1).tolist() for each in (self.face, query))
        found = map(Hit, rows, (photos[row] for row in rows), similarities, scores, strict=True)
        return sorted(found, key=lambda hit: -hit.score)


@lru_cache(maxsize=2)
def _usual_scale(gallery: Gallery, threshold: float) -> float:
    scores = gallery.cohort[:: len(gallery.cohort) // _TYPICAL_FACES + 1] @ gallery.cohort.T
    return float(np.median([tail_scale(row[row < threshold]) for row in scores]))


def _best_of_each(hits: Iterable[Hit], *, apart_from: Iterable[Hit]) -> list[Hit]:
    known, best = {hit.photo.subject for hit in apart_from}, dict[str, Hit]()
    for hit in hits:
        if hit.photo.subject not in known:
            best.setdefault(hit.photo.subject, hit)
    return list(best.values())


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))
