"""A crowd of genuine photos in labelled groups, to choose and measure a match threshold on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry
from bonaface.errors import ModelError, TableError
from bonaface.face.matcher import Matcher
from bonaface.files import write_atomically
from bonaface.metrics import samples_needed
from bonaface.metrics.pairs import Similarities, pair_similarities, threshold_for_fmr
from bonaface.models.card import sha256
from bonaface.models.packing import pack, unpack
from bonaface.training.differential.folds import digest_of, look_at

GROUP_COLUMNS = ("source", "gender", "sex", "ethnicity", "age_group")
EVERYBODY = "all"
_MOST_PHOTOS = 4000
_ERRORS_TO_TRUST = 10
"""A group bears on the threshold once this many false matches are due in it."""


@dataclass(frozen=True, slots=True)
class Crowd:
    entries: Sequence[Entry]
    embeddings: Floats
    """A row for each entry."""

    def groups(self) -> dict[str, Floats]:
        """Which entries are in each group: everybody, then each value of a group column."""
        groups = {EVERYBODY: np.ones(len(self.entries), bool)}
        for column in GROUP_COLUMNS:
            values = np.array([entry.cells.get(column, "").casefold() for entry in self.entries])
            groups |= {f"{column}: {value}": values == value for value in filter(None, np.unique(values))}
        return groups

    def similarities(self) -> dict[str, Similarities]:
        """Compare all photos with each other, within each group."""
        subjects = np.unique([entry.subject for entry in self.entries], return_inverse=True)[1]
        return {
            name: pair_similarities(self.embeddings[members], subjects[members])
            for name, members in self.groups().items()
            if members.any()
        }


def gather_crowd(entries: Sequence[Entry], matcher: Matcher, work: Path) -> Crowd:
    """Embed the genuine photos of named people that show a face, unless `work` has their embeddings."""
    genuine = (entry for entry in entries if entry.subject and not entry.is_attack)
    photos = {path: entry for entry in genuine for path in (entry.path, entry.live) if path}
    paths = list(photos)[:: len(photos) // _MOST_PHOTOS + 1]
    key = (matcher.identity, matcher.kind, [digest_of(path) for path in paths])
    if not (kept := work / f"{sha256(repr(key).encode())[:16]}.npz").exists():
        found = {place: matcher.embed(face) for place, face in enumerate(map(look_at, paths)) if face}
        arrays = {"places": np.array(list(found), int), "embeddings": np.array(list(found.values()))}
        write_atomically(kept, pack(arrays), private=True)
    stored = unpack(kept.read_bytes())
    seen = [replace(photos[paths[place]], path=paths[place], live=None) for place in stored["places"]]
    return Crowd(seen, stored["embeddings"])


def choose_threshold(groups: Mapping[str, Similarities], false_match_rate: float) -> float:
    """The threshold that holds the rate for everybody, and within each group that has enough pairs."""
    needed = samples_needed(false_match_rate)
    if EVERYBODY not in groups or len(groups[EVERYBODY].impostors) < needed:
        raise TableError(
            f"A false match rate of {false_match_rate:g} takes {needed:,} pairs of different people. "
            "Give more photos with --people."
        )
    trusted = {
        name: group
        for name, group in groups.items()
        if name == EVERYBODY or len(group.impostors) >= _ERRORS_TO_TRUST * needed
    }
    if (threshold := threshold_for_fmr(trusted, target=false_match_rate)) >= 1:
        raise ModelError(
            "This matcher gives different people the same embedding, or one photo has two subjects."
        )
    return threshold
