"""The report of a register's audit: the photos of each lead, side by side."""

from collections.abc import Sequence
from pathlib import Path

from bonaface.batch import ordered_map
from bonaface.batch.enrolling import digest_of
from bonaface.face import align
from bonaface.face.cards import read_card
from bonaface.register.audit import Kind, Lead
from bonaface.register.store import Photo
from bonaface.reports.page import write_report
from bonaface.reports.pictures import photo_uri
from bonaface.screening.document import SHOWN

MAX_SHOWN = 100
"""Leads of each kind."""

_TITLES = {
    Kind.BETWEEN: "Photos between two people",
    Kind.ONE_FACE: "One face under two subjects",
    Kind.TWO_FACES: "Two faces under one subject",
}


def write_audit(path: Path, leads: Sequence[Lead], *, workers: int | None = None) -> None:
    groups = {title: [lead for lead in leads if lead.kind is kind] for kind, title in _TITLES.items()}
    shown = (lead for group in groups.values() for lead in group[:MAX_SHOWN])
    photos = list({photo for lead in shown for photo in lead.photos})
    faces = ordered_map(_face_uri, photos, on_failure=lambda *_: None, workers=workers)
    pictures = dict(zip(photos, faces, strict=True))
    write_report(path, "audit.html", title="Register audit", groups=groups, most=MAX_SHOWN, pictures=pictures)


def _face_uri(photo: Photo) -> str | None:
    """None if the file is gone, or is no longer what was enrolled: it might show somebody else."""
    portrait = read_card(photo.path).portrait if digest_of(photo.path) == photo.digest else None
    return photo_uri(align(portrait, SHOWN).pixels) if portrait else None
