"""The people of a manifest, with the labels that its owner gave them. No label comes from a face."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from bonaface.datasets import Entry, keyword, read_manifest
from bonaface.datasets.tables import parse_number
from bonaface.errors import InputError, TableError, UsageError
from bonaface.synthesis.single import read_contributor

type Progress = Callable[[Sequence[Entry]], Iterable[Entry]]

EVERYONE = "all"
"""The group, gender or age band of everyone, where the manifest has no such column."""

_COLUMNS = {
    "group": ("face_group", "group", "ethnicity", "race"),
    "gender": ("gender", "sex"),
    "age": ("age_band", "age_group", "age"),
}
_GENDERS = {"f": "female", "woman": "female", "m": "male", "man": "male"}


@dataclass(frozen=True, slots=True)
class Person:
    subject: str
    group: str
    gender: str
    age_band: str
    """Empty where the age is not known. Such a person has no partner of their age."""
    photos: tuple[Path, ...]
    """The usable ones, the most frontal and neutral first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    group_column: str | None = None
    groups: Sequence[str] = ()
    """Use only these. By default, all."""
    genders: Sequence[str] = ()
    band_years: int = 10


def read_people(
    source: Path, selection: Selection, progress: Progress = iter
) -> tuple[list[Person], list[str]]:
    """Return the people of a manifest, or of a folder with a subfolder each, and notes on the rest."""
    entries = _real_photos(source)
    columns = _label_columns(source, entries[0], selection)
    notes = [
        f"There is no {label} column, so partners are not matched for {label}."
        for label, column in columns.items()
        if not column
    ]
    groups = _labels(source, entries, columns["group"], selection.groups)
    genders = _labels(source, entries, columns["gender"], selection.genders, _gender)
    bands = _age_bands(source, entries, columns["age"], selection.band_years)
    subjects = [each for each in groups if groups[each] and genders.get(each)]
    for label, lacking, consequence in (
        ("group", [each for each, group in groups.items() if not group], "are left out"),
        ("gender", [each for each, gender in genders.items() if not gender], "are left out"),
        ("age", [each for each in subjects if not bands[each]], "appear in same-identity trials only"),
    ):
        if lacking:
            notes.append(f"People with no {label} ({len(lacking)}, such as {lacking[0]!r}) {consequence}.")
    if not subjects:
        raise UsageError(f"Nobody in {source} has both a group and a gender among those asked for.")
    chosen = set(subjects)
    photos, faults = _usable_photos([each for each in entries if each.subject in chosen], progress)
    people = [
        Person(each, groups[each], genders[each], bands[each], photos.get(each, ())) for each in subjects
    ]
    return people, faults + notes


def _real_photos(source: Path) -> list[Entry]:
    if source.is_dir():
        paths = sorted(source.glob("[!.]*/[!.]*"))
        entries = [Entry(path, subject=path.parent.name) for path in paths if path.is_file()]
    else:
        entries = [each for each in read_manifest(source, require=["subject"]) if not each.is_attack]
    if not entries:
        raise UsageError(
            f"{source} has no real photos. Give a manifest, or a folder with a subfolder per person."
        )
    return entries


def _label_columns(source: Path, entry: Entry, selection: Selection) -> dict[str, str]:
    columns = {label: next(filter(entry.cells.__contains__, names), "") for label, names in _COLUMNS.items()}
    if selection.group_column:
        columns["group"] = keyword(selection.group_column)
        if columns["group"] not in entry.cells:
            raise TableError(f"{source} has no {selection.group_column!r} column.")
    return columns


def _gender(text: str) -> str:
    return _GENDERS.get(keyword(text), text)


def _labels(
    source: Path,
    entries: Sequence[Entry],
    column: str,
    wanted: Sequence[str] = (),
    spell: Callable[[str], str] = str,
) -> dict[str, str]:
    """Each wanted subject's label, as it was first spelled. It needs to stand in only one of their rows."""
    labels = dict.fromkeys((entry.subject for entry in entries), "")
    spellings: dict[str, str] = {}
    for entry in entries:
        if text := spell(entry.cells[column]) if column else EVERYONE:
            text = spellings.setdefault(keyword(text), text)
            if (earlier := labels[entry.subject]) not in ("", text):
                raise TableError(
                    f"{source}: {entry.subject!r} has the {column} {earlier!r} and also {text!r}."
                )
            labels[entry.subject] = text
    keys = {keyword(spell(name)): name for name in wanted}
    if unknown := [name for key, name in keys.items() if key not in spellings]:
        raise UsageError(
            f"Nobody in {source} is labelled {unknown[0]!r}. There are: {', '.join(spellings.values())}."
        )
    return {subject: text for subject, text in labels.items() if not keys or keyword(text) in keys}


def _age_bands(source: Path, entries: Sequence[Entry], column: str, years: int) -> dict[str, str]:
    """Numbers under `age` are put in bands. A column of anything else names the bands itself."""
    ages: dict[str, list[float]] = {entry.subject: [] for entry in entries}
    words = []
    for entry in entries if column == "age" else ():
        try:
            if (age := parse_number(entry.cells[column], column)) is not None:
                ages[entry.subject].append(age)
        except ValueError:
            words.append(entry.cells[column])
    if not any(ages.values()):
        return _labels(source, entries, column)
    if words:
        raise TableError(f"{source}: the age {words[0][:60]!r} is not a number, as the other ages are.")
    starts = {subject: int(median_low(known) // years * years) for subject, known in ages.items() if known}
    return dict.fromkeys(ages, "") | {subject: f"{at}-{at + years - 1}" for subject, at in starts.items()}


def _usable_photos(
    entries: Sequence[Entry], progress: Progress
) -> tuple[dict[str, tuple[Path, ...]], list[str]]:
    ranked: dict[str, list[tuple[float, Path]]] = defaultdict(list)
    seen: dict[bytes, Path] = {}
    faults = []
    for entry in progress(entries):
        try:
            portrait = read_contributor(entry.path)
        except InputError as error:
            faults.append(f"Left out {error}")
            continue
        digest = hashlib.sha256(portrait.pixels.tobytes()).digest()
        if digest in seen:
            faults.append(f"Left out {entry.path}: It is the same picture as {seen[digest]}.")
            continue
        seen[digest] = entry.path
        # Parted lips double the teeth in a morph, about as badly as 10 degrees of turn double the nose.
        ranked[entry.subject].append(
            (math.hypot(*portrait.pose[:2]) + 100 * portrait.mouth_openness, entry.path)
        )
    return {subject: tuple(path for _, path in sorted(found)) for subject, found in ranked.items()}, faults
