"""The people to fit on, dealt into folds. Morphs stay within a fold, so a fold can be held out."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bonaface.datasets import Entry, read_manifest
from bonaface.errors import InputError, TableError
from bonaface.face import Portrait, read_portrait
from bonaface.face.matcher import Matcher
from bonaface.metrics import samples_needed
from bonaface.models.card import sha256
from bonaface.training.differential.trials import Trials, make_trials

SPLITS = ("train", "validation", "test")
_FOLD_SIZE = 64
_LEAST_FOLDS = 4
_LEAST_PEOPLE = 24
_LEAST_VALIDATION = 6
_TRIALS_VERSION = 2


@dataclass(frozen=True, slots=True)
class Person:
    photos: tuple[Path, ...]
    split: str


def read_people(manifest: Path, false_alarm_rate: float) -> list[Person]:
    """Read a manifest of genuine pairs. Anybody without a `split` counts as validation."""
    photos: dict[str, dict[Path, None]] = {}
    splits: dict[str, str] = {}
    for entry in read_manifest(manifest, require=("live", "subject")):
        if entry.is_attack or entry.live is None:
            continue
        if splits.setdefault(entry.subject, split_of(entry)) != split_of(entry):
            raise TableError(f"In {manifest}, the subject '{entry.subject}' is in two splits.")
        if entry.path == entry.live:
            raise TableError(f"In {manifest}, {entry.path.name} is paired with itself.")
        photos.setdefault(entry.subject, {}).update({entry.path: None, entry.live: None})
    counts = Counter(splits.values())
    if counts["train"] + counts["validation"] < _LEAST_PEOPLE or counts["validation"] < _LEAST_VALIDATION:
        raise TableError(
            f"{manifest} needs at least {_LEAST_PEOPLE} people outside the test split, "
            f"{_LEAST_VALIDATION} of them in the validation split if it has a 'split' column."
        )
    fitted_on = sum(len(photos[subject]) for subject, split in splits.items() if split != "test")
    if fitted_on < (needed := samples_needed(false_alarm_rate)):
        raise TableError(
            f"A false-alarm rate of {false_alarm_rate:g} takes {needed:,} photos outside the test split, and "
            f"{manifest} has {fitted_on:,}. Add people, or raise --false-alarm-rate."
        )
    return [Person(tuple(photos[subject]), split) for subject, split in splits.items()]


def split_of(entry: Entry) -> str:
    split = entry.split or "validation"
    if split not in SPLITS:
        raise TableError(f"The split of {entry.path} is '{split}', not one of: {', '.join(SPLITS)}.")
    return split


def gather_trials(
    people: Sequence[Person], matcher: Matcher, folder: Path, *, seed: int, tell: Callable[[str], None]
) -> Trials:
    """Make each fold's trials, unless `folder` has them already for these very photos and this matcher."""
    folds = _deal(people, seed)
    paths = []
    for number, fold in enumerate(folds):
        digests = [[digest_of(photo) for photo in person.photos] for person in fold]
        key = (_TRIALS_VERSION, matcher.identity, matcher.kind, seed, number, fold[0].split, digests)
        paths.append(folder / sha256(repr(key).encode())[:16] / "trials.npz")
    missing = [number for number, path in enumerate(paths) if not path.exists()]
    for photo in (photo for number in missing for person in folds[number] for photo in person.photos):
        face_in(photo)  # A bad one must stop the run now, not after minutes of morphing.
    for number in missing:
        fold, path = folds[number], paths[number]
        tell(f"Morphing fold {number + 1} of {len(folds)} ({len(fold)} people)")
        faces = [[face_in(photo) for photo in person.photos] for person in fold]
        make_trials(faces, matcher, path.parent, split=fold[0].split, fold=number, seed=seed).write(path)
    return Trials.read(paths)


def _deal(people: Sequence[Person], seed: int) -> list[list[Person]]:
    random = np.random.default_rng(seed)
    fitted_on = sum(person.split != "test" for person in people)
    folds: list[list[Person]] = []
    for split in SPLITS:
        members = [person for person in people if person.split == split]
        members = [members[place] for place in random.permutation(len(members))]
        size = min(_FOLD_SIZE, fitted_on / _LEAST_FOLDS)
        count = min(math.ceil(len(members) / size), len(members) // 2)  # A morph takes two.
        folds += [members[start::count] for start in range(count)]
    return folds


def face_in(photo: Path) -> Portrait:
    if (portrait := look_at(photo)) is None:
        raise TableError(f"{photo} shows no face. Take its row out of the manifest.")
    return portrait


def look_at(photo: Path) -> Portrait | None:
    try:
        return read_portrait(photo)
    except InputError as error:
        raise TableError(f"{photo}: {error}") from error


def digest_of(photo: Path) -> str:
    try:
        return sha256(photo.read_bytes())
    except OSError as error:
        raise TableError(f"{photo} cannot be read: {error.strerror}.") from error
