"""Reading participants' answers, from this product or any other, as counts on the rating scale."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from bonaface.arrays import Floats
from bonaface.datasets import keyword, open_table
from bonaface.datasets.columns import Block, CategoryReader, Codes, blocks
from bonaface.datasets.labels import MORPH_WORDS
from bonaface.datasets.tables import parse_number
from bonaface.errors import TableError
from bonaface.study.folder import IMAGE_TYPES, PHASES, SCALE_POINTS, Task

COLUMNS = ("participant", "participant_group", "face_group", "image_type", "same_identity", "response")
MORPH_RATING = "morph_rating"
"""In a table of the single-photo task, this column takes the place of the last two."""
ARMS = ("trained", "control")
SIMULATED = "simulated"
"""A column, and also the start of each simulated participant's name, which outlasts a dropped column."""

MAX_CELLS = 10**6
"""Participants times face groups."""

_IMAGE_TYPES = dict.fromkeys(("baseline", "original", "control", "real", "bona_fide"), 0) | dict.fromkeys(
    sorted(MORPH_WORDS), 1
)
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), 0
)
_IDENTITIES = _TRUTH | {"same": 1, "match": 1, "different": 0, "mismatch": 0}
_PHASES = {name: at for at, name in enumerate(PHASES)} | {"": 0, "pre": 1, "post": 3}
_ARMS = {"": 0, "trained": 0, "training": 0, "control": 1}
_FIRST_SETS = {"": 0, "a": 0, "b": 1}

type _Reader = tuple[str, Callable[[str], int]]


@dataclass(frozen=True, slots=True)
class Responses:
    task: Task
    participants: tuple[str, ...]
    participant_groups: tuple[str, ...]
    membership: Codes
    """Each participant's place in `participant_groups`, or -1 if they named none."""
    face_groups: tuple[str, ...]
    conditions: tuple[str, ...]
    """The image types of the matching task, or the phases of the others."""
    counts: Floats
    """By participant, face group, condition, identity (different, same) and point of the scale.

    Of single faces, a morph counts as different and a real one as same.
    """
    rows: Codes
    """How many each participant has, with or without a response."""
    arms: Codes
    first_sets: Codes
    simulated: bool = False
    studies: frozenset[str] = frozenset()
    """The ids in the column `bonaface_study`, if there is one."""

    @property
    def answers(self) -> Codes:
        return np.asarray(self.counts.sum((1, 2, 3, 4)))

    @property
    def own_faces(self) -> dict[int, int]:
        """The face group of each participant group that has one, both by their places."""
        faces = [keyword(name) for name in self.face_groups]
        keys = map(keyword, self.participant_groups)
        return {group: faces.index(key) for group, key in enumerate(keys) if key in faces}

    @property
    def lacks_same_morphs(self) -> bool:
        """As in a matching study that was built from two photos a person."""
        return self.conditions == IMAGE_TYPES and not self.counts[:, :, 1, 1].any()

    @property
    def roc_counts(self) -> Floats:
        """`counts`, with the baseline's same-identity pairs in the place of morphs that the study lacks."""
        counts = self.counts.copy()
        if self.lacks_same_morphs:
            counts[:, :, 1, 1] = counts[:, :, 0, 1]
        return counts

    def group_of(self, who: int) -> str | None:
        return self.participant_groups[self.membership[who]] if self.membership[who] >= 0 else None

    def of(self, kept: Floats) -> Self:
        """The answers of the participants for whom `kept` is true."""
        places = np.flatnonzero(kept)
        return replace(
            self,
            participants=tuple(self.participants[at] for at in places),
            counts=self.counts[places],
            rows=self.rows[places],
            arms=self.arms[places],
            first_sets=self.first_sets[places],
        )._in_groups([self.group_of(int(at)) for at in places])

    def regrouped(self, groups: Mapping[str, str]) -> Self:
        """Rename participant groups, but for those that are already named as a face group."""
        faces = {*map(keyword, self.face_groups)}
        renamed = {keyword(old): new for old, new in groups.items() if keyword(old) not in faces}
        names = map(self.group_of, range(len(self.participants)))
        return self._in_groups([name and renamed.get(keyword(name), name) for name in names])

    def _in_groups(self, names: Sequence[str | None]) -> Self:
        spellings = {keyword(name): name for name in reversed(names) if name}
        places = {key: at for at, key in enumerate(sorted(spellings))}
        membership = np.array([places[keyword(name)] if name else -1 for name in names])
        return replace(
            self, participant_groups=tuple(spellings[key] for key in places), membership=membership
        )


def read_responses(path: Path) -> Responses:
    alone = MORPH_RATING in open_table(path, COLUMNS[:4]).columns
    table = open_table(path, COLUMNS[:4] if alone else COLUMNS)
    participants: dict[str, tuple[int, str]] = {}
    own_groups, face_groups = CategoryReader("participant_group"), CategoryReader("face_group")
    studies: set[str] = set()
    parts, simulated = [], False

    def participant(text: str) -> int:
        return participants.setdefault(text.casefold(), (len(participants), text))[0]

    readers = [("participant", participant), *(_single_face_readers() if alone else _pair_readers())]
    for block in blocks(table):
        for column in ("participant", "face_group"):
            if (empty := block.texts(column) == "").any():
                raise block.fault(empty, f"the {column} is empty")
        own_groups.add(block, block.texts("participant_group"))
        face_groups.add(block, block.texts("face_group"))
        parts.append([_codes(block, column, read) for column, read in readers])
        studies.update(filter(None, block.texts("bonaface_study").unique()))
        simulated |= any(_TRUTH.get(keyword(text)) for text in block.texts(SIMULATED).unique())
    if not parts:
        raise TableError(f"{path} has a header but no rows.")

    who, condition, same, point, *assigned = np.concatenate(parts, axis=1)
    names, own, faces = (
        tuple(name for _, name in participants.values()),
        own_groups.finish(),
        face_groups.finish(),
    )
    if len(names) * len(faces.names) > MAX_CELLS:
        raise TableError(f"{path} is past the limit of {MAX_CELLS:,} for participants times face groups.")

    def by_participant(codes: Codes, label: str, values: Sequence[str]) -> Codes:
        theirs = np.full(len(names), -1)
        np.maximum.at(theirs, who, codes)
        if len(odd := np.flatnonzero((codes >= 0) & (codes != theirs[who]))):
            person = who[odd[0]]
            raise TableError(
                f"{path}: the participant {names[person]!r} is in the {label} {values[codes[odd[0]]]!r} "
                f"and in {values[theirs[person]]!r}. Give each person a name of their own."
            )
        return theirs

    membership = by_participant(own.codes, "group", own.names)
    answered = point >= 0
    if not answered.any():
        raise TableError(f"{path} has no answers: every response is empty.")
    levels, present = PHASES if alone else IMAGE_TYPES, np.unique(condition)
    counts = np.zeros((len(names), len(faces.names), len(levels), 2, SCALE_POINTS), np.int32)
    np.add.at(counts, tuple(each[answered] for each in (who, faces.codes, condition, same, point)), 1)
    arms, first_sets = assigned or np.zeros((2, len(who)), np.int8)
    face_order = np.argsort([keyword(name) for name in faces.names])
    return Responses(
        task="matching" if not alone else "training" if present.any() else "detection",
        participants=names,
        participant_groups=own.names,
        membership=membership,
        face_groups=tuple(faces.names[at] for at in face_order),
        conditions=tuple(levels[at] for at in present),
        counts=counts[:, face_order][:, :, present],
        rows=np.bincount(who),
        arms=by_participant(arms, "arm", ARMS),
        first_sets=by_participant(first_sets, "first_set", "ab"),
        simulated=simulated or any(name.startswith(f"{SIMULATED}-") for name in participants),
        studies=frozenset(studies),
    ).regrouped({})


def _pair_readers() -> list[_Reader]:
    return [
        _one_of("image_type", _IMAGE_TYPES, "baseline or morph"),
        _one_of("same_identity", _IDENTITIES, "true or false"),
        _rating("response", "1 (sure same) to 5 (sure different)"),
    ]


def _single_face_readers() -> list[_Reader]:
    return [
        _one_of("phase", _PHASES, "before, training or after"),
        _one_of("image_type", {word: 1 - morph for word, morph in _IMAGE_TYPES.items()}, "baseline or morph"),
        _rating(MORPH_RATING, "1 (sure real) to 5 (sure morph)"),
        _one_of("arm", _ARMS, "trained or control"),
        _one_of("first_set", _FIRST_SETS, "a or b"),
    ]


def _codes(block: Block, column: str, read: Callable[[str], int]) -> Codes:
    return block.convert(block.texts(column), read, pl.Int32).to_numpy()


def _one_of(column: str, words: Mapping[str, int], usual: str) -> _Reader:
    def read(text: str) -> int:
        if keyword(text) not in words:
            raise ValueError(f"the {column} {text[:60]!r} is not known. Write {usual}")
        return words[keyword(text)]

    return column, read


def _rating(column: str, scale: str) -> _Reader:
    def read(text: str) -> int:
        """From 0, or -1 for no answer."""
        if (number := parse_number(text, column)) is None:
            return -1
        if number not in range(1, SCALE_POINTS + 1):
            raise ValueError(f"the {column} {text[:60]!r} is not on the scale from {scale}")
        return int(number) - 1

    return column, read
