"""Reading participants' answers, from this product or any other, as counts on the rating scale."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from bonaface.arrays import Floats
from bonaface.datasets import keyword, open_table
from bonaface.datasets.columns import Block, CategoryReader, Codes, blocks
from bonaface.datasets.labels import MORPH_WORDS
from bonaface.datasets.tables import parse_number
from bonaface.errors import TableError
from bonaface.study.folder import IMAGE_TYPES, SCALE_POINTS

COLUMNS = ("participant", "participant_group", "face_group", "image_type", "same_identity", "response")
SIMULATED = "simulated"
"""A column, and also the start of each simulated participant's name, which outlasts a dropped column."""

MAX_CELLS = 10**6
"""Participants times face groups."""

_IMAGE_TYPES = dict.fromkeys(("baseline", "original", "control"), 0) | dict.fromkeys(sorted(MORPH_WORDS), 1)
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), 0
)
_IDENTITIES = _TRUTH | {"same": 1, "match": 1, "different": 0, "mismatch": 0}


@dataclass(frozen=True, slots=True)
class Responses:
    participants: tuple[str, ...]
    participant_groups: tuple[str, ...]
    membership: Codes
    """Each participant's place in `participant_groups`, or -1 if they named none."""
    face_groups: tuple[str, ...]
    image_types: tuple[str, ...]
    counts: Floats
    """By participant, face group, image type, identity (different, same) and point of the scale."""
    simulated: bool = False
    unanswered: int = 0
    studies: frozenset[str] = frozenset()
    """The ids in the column `bonaface_study`, if there is one."""


def read_responses(path: Path) -> Responses:
    table = open_table(path, COLUMNS)
    participants: dict[str, tuple[int, str]] = {}
    own_groups, face_groups = CategoryReader("participant_group"), CategoryReader("face_group")
    studies: set[str] = set()
    parts, simulated = [], False

    def participant(text: str) -> int:
        return participants.setdefault(text.casefold(), (len(participants), text))[0]

    readers = {
        "participant": participant,
        "image_type": _one_of("image_type", _IMAGE_TYPES, "baseline or morph"),
        "same_identity": _one_of("same_identity", _IDENTITIES, "true or false"),
        "response": _point_of_scale,
    }
    for block in blocks(table):
        for column in ("participant", "face_group"):
            if (empty := block.texts(column) == "").any():
                raise block.fault(empty, f"the {column} is empty")
        own_groups.add(block, block.texts("participant_group"))
        face_groups.add(block, block.texts("face_group"))
        parts.append([_codes(block, column, read) for column, read in readers.items()])
        studies.update(filter(None, block.texts("bonaface_study").unique()))
        simulated |= any(_TRUTH.get(keyword(text)) for text in block.texts(SIMULATED).unique())
    if not parts:
        raise TableError(f"{path} has a header but no rows.")

    who, image_type, same, point = np.concatenate(parts, axis=1)
    names, own, faces = (
        tuple(name for _, name in participants.values()),
        own_groups.finish(),
        face_groups.finish(),
    )
    if len(names) * len(faces.names) > MAX_CELLS:
        raise TableError(f"{path} is past the limit of {MAX_CELLS:,} for participants times face groups.")
    membership = np.full(len(names), -1)
    np.maximum.at(membership, who, own.codes)
    if len(odd := np.flatnonzero((own.codes >= 0) & (own.codes != membership[who]))):
        person = who[odd[0]]
        raise TableError(
            f"{path}: the participant {names[person]!r} is in the group {own.names[own.codes[odd[0]]]!r} "
            f"and in {own.names[membership[person]]!r}. Give each person a name of their own."
        )
    answered = point >= 0
    if not answered.any():
        raise TableError(f"{path} has no answers: every response is empty.")
    counts = np.zeros((len(names), len(faces.names), len(IMAGE_TYPES), 2, SCALE_POINTS), np.int32)
    np.add.at(counts, tuple(each[answered] for each in (who, faces.codes, image_type, same, point)), 1)
    own_order, face_order = (np.argsort([keyword(name) for name in each.names]) for each in (own, faces))
    types = np.unique(image_type)
    return Responses(
        participants=names,
        participant_groups=tuple(own.names[at] for at in own_order),
        membership=np.append(np.argsort(own_order), -1)[membership],
        face_groups=tuple(faces.names[at] for at in face_order),
        image_types=tuple(IMAGE_TYPES[at] for at in types),
        counts=counts[:, face_order][:, :, types],
        simulated=simulated or any(name.startswith(f"{SIMULATED}-") for name in participants),
        unanswered=int((~answered).sum()),
        studies=frozenset(studies),
    )


def _codes(block: Block, column: str, read: Callable[[str], int]) -> Codes:
    return block.convert(block.texts(column), read, pl.Int32).to_numpy()


def _one_of(column: str, words: Mapping[str, int], usual: str) -> Callable[[str], int]:
    def read(text: str) -> int:
        if keyword(text) not in words:
            raise ValueError(f"the {column} {text[:60]!r} is not known. Write {usual}")
        return words[keyword(text)]

    return read


def _point_of_scale(text: str) -> int:
    """From 0, or -1 for no answer."""
    if (number := parse_number(text, "response")) is None:
        return -1
    if number not in range(1, SCALE_POINTS + 1):
        raise ValueError(
            f"the response {text[:60]!r} is not on the scale from 1 (sure same) to 5 (sure different)"
        )
    return int(number) - 1
