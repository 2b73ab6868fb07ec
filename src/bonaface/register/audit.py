"""Searching a register for each of its own faces, to find what should not be there."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations
from typing import Any

from bonaface.register.search import Hit, search
from bonaface.register.store import Photo, Register, read_register
from bonaface.register.thresholds import OperatingPoint


class Kind(StrEnum):
    BETWEEN = "between_two_people"
    ONE_FACE = "one_face_two_subjects"
    TWO_FACES = "two_faces_one_subject"


@dataclass(frozen=True, slots=True)
class Lead:
    """A photo, and the one or two that it was compared with."""

    kind: Kind
    photo: Photo
    others: tuple[Hit, ...]
    threshold: float
    strength: float
    """Orders the leads of one kind."""

    @property
    def photos(self) -> list[Photo]:
        return [self.photo, *(hit.photo for hit in self.others)]

    @property
    def reason(self) -> str:
        own, (first, *rest) = self.photo.subject, (hit.photo.subject for hit in self.others)
        if self.kind is Kind.BETWEEN:
            return f"A photo of '{own}' lies between '{first}' and '{rest[0]}', and may be a morph of them."
        if self.kind is Kind.ONE_FACE:
            return f"'{own}' and '{first}' appear to have one face."
        return f"Two photos of '{own}' appear to show different people."

    def to_dict(self) -> dict[str, Any]:
        others = [
            {"subject": hit.photo.subject, "path": hit.photo.path, "similarity": hit.similarity}
            for hit in self.others
        ]
        return {
            "kind": self.kind.value,
            "reason": self.reason,
            "subject": self.photo.subject,
            "path": self.photo.path,
            "others": others,
            "threshold": self.threshold,
        }


def audit_rows(folder: str | os.PathLike[str], point: OperatingPoint, rows: range) -> list[Lead]:
    """Return the leads of the photos in these rows. Other photos may give the same ones: see `distinct`."""
    leads: list[Lead] = []
    for row in rows:
        with read_register(folder) as register:
            if photo := register.photos_at([row]).get(row):
                leads += _leads_of(register, row, photo, point)
    return leads


def distinct(leads: Iterable[Lead]) -> list[Lead]:
    """Keep one lead for each matter, by kind, the strongest first.

    A morph makes each of its people look a little like the other, which needs no lead of its own.
    """
    kept: list[Lead] = []
    morphs: set[Photo] = set()
    linked: set[frozenset[str]] = set()
    for lead in sorted(leads, key=lambda lead: (list(Kind).index(lead.kind), -lead.strength)):
        pairs = {frozenset((one.subject, other.subject)) for one, other in combinations(lead.photos, 2)}
        if lead.kind is Kind.BETWEEN and morphs.isdisjoint(lead.photos):
            morphs.add(lead.photo)
            linked |= {pair for pair in pairs if len(pair) == 2}
            kept.append(lead)
        elif lead.kind is not Kind.BETWEEN and not pairs <= linked:
            linked |= pairs
            kept.append(lead)
    return kept


def _leads_of(register: Register, row: int, photo: Photo, point: OperatingPoint) -> Iterator[Lead]:
    found = search(register, register.gallery.embeddings[row], point, subject=photo.subject, without_row=row)
    if found.own and (worst := found.own[-1]).similarity < point.threshold:
        yield Lead(Kind.TWO_FACES, photo, (worst,), point.threshold, -worst.similarity)
    for hit in found.same_face:
        yield Lead(Kind.ONE_FACE, photo, (hit,), found.thresholds.same_face, hit.similarity)
    if (holder := found.holder) and (second := found.second_person):
        yield Lead(Kind.BETWEEN, photo, (holder, second), found.thresholds.second_person, found.gap)
