"""The analysed portraits of a manifest, held in memory for training."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bonaface.datasets import keyword, read_manifest
from bonaface.face import Portrait, read_portrait


@dataclass(frozen=True, slots=True)
class Sitter:
    """One real portrait with the manifest's facts about it."""

    path: Path
    portrait: Portrait
    subject: str
    source: str
    split: str
    gender: str = ""


def read_corpus(manifest: Path, splits: Collection[str]) -> list[Sitter]:
    """Analyse the rows in these splits. Photos with no face, or with several, are left out."""
    sitters = []
    for entry in read_manifest(manifest, require=["subject", "split"]):
        if (
            entry.split in splits
            and not entry.is_attack
            and (portrait := read_portrait(entry.path))
            and not portrait.other_faces
        ):
            source, gender = entry.cells.get("source", ""), keyword(entry.cells.get("gender", ""))
            sitters.append(Sitter(entry.path, portrait, entry.subject, source, entry.split, gender))
    return sitters
