"""The analysed portraits of a manifest, held in memory for training."""

import csv
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bonaface.face import Portrait, read_portrait


@dataclass(frozen=True, slots=True)
class Sitter:
    """One real portrait with the manifest's facts about it."""

    path: Path
    portrait: Portrait
    subject: str
    source: str
    split: str


def read_corpus(manifest: Path, splits: Collection[str]) -> list[Sitter]:
    """Analyse the rows in these splits. Photos with no face, or with several, are left out."""
    sitters = []
    for row in csv.DictReader(manifest.read_text().splitlines()):
        if row["split"] in splits:
            path = manifest.parent / row["path"]
            if (portrait := read_portrait(path)) and not portrait.rivals:
                sitters.append(Sitter(path, portrait, row["subject"], row.get("source", ""), row["split"]))
    return sitters
