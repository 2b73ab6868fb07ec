"""Would these morphs get through these matchers? From photos."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.batch import ordered_map
from bonaface.datasets import Entry
from bonaface.datasets.manifests import locate
from bonaface.errors import InputError, TableError, UsageError
from bonaface.evaluation.data_sets import Progress, open_data_set
from bonaface.evaluation.vulnerability import (
    MAX_ATTEMPTS,
    Comparisons,
    Morphs,
    Vulnerability,
    measure,
    padded,
)
from bonaface.face import read_portrait
from bonaface.face.matcher import DEFAULT_MATCHER, load_matcher
from bonaface.metrics.pairs import Similarities

# About 12 million pairs, which is ample for any false match rate in use.
_MOST_NON_MATED_PHOTOS = 5000
_MOST_MATED_PHOTOS = 30


def vulnerability_of_photos(
    manifest: str | os.PathLike[str],
    *,
    matchers: Sequence[str | os.PathLike[str]] | None = None,
    fmr: float | None = None,
    attempts: int = 10,
    split: str | None = None,
    workers: int | None = None,
    progress: Progress = lambda results, _: results,
) -> Vulnerability:
    """Compare each morph with up to `attempts` genuine photos of each of its contributors.

    A matcher is as for `load_matcher`, and by default "sface". With `fmr`, thresholds are
    set on the manifest's own pairs of different people; without it, each matcher uses its own.
    """
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise UsageError(f"The number of attempts must lie between 1 and {MAX_ATTEMPTS}.")
    source = open_data_set(manifest, split=split, require=["label", "subject"])
    names = tuple(dict.fromkeys(os.fspath(each) for each in matchers or [DEFAULT_MATCHER]))
    loaded = [load_matcher(name) for name in names]
    morphs, genuine, probes = _sort_photos(source)
    origins = {entry.path: _origins(entry, source.folder) for entry in source}
    paths = list(dict.fromkeys([*morphs, *genuine]))
    answers = ordered_map(
        partial(_embed, names),
        paths,
        on_failure=lambda _, cause: cause,
        workers=workers,
    )
    found = dict(zip(paths, progress(answers, lambda: paths), strict=True))
    failed = {str(path): cause for path, cause in found.items() if isinstance(cause, str)}
    vectors = {path: each for path, each in found.items() if not isinstance(each, str)}

    trials: dict[Path, list[list[Path]]] = {}
    for path, entry in morphs.items():
        usable = [
            [
                each
                for each in probes.get(who, ())
                if each in vectors and not origins[path] & {each, *origins.get(each, ())}
            ]
            for who in entry.subjects
        ]
        if not all(usable):
            failed.setdefault(str(path), "A contributor has no other usable photo to compare the morph with.")
        elif path in vectors:
            trials[path] = [photos[:attempts] for photos in usable]
    if not trials:
        raise UsageError(f"No morph could be compared. {': '.join(next(iter(failed.items())))}")

    people = {path: who for path, who in genuine.items() if path in vectors}
    comparisons = {}
    for place, (name, matcher) in enumerate(zip(names, loaded, strict=True)):
        own = {path: each[place] for path, each in vectors.items()}
        rows = [
            [own[path] @ own[probe] for probe in photos] for path, both in trials.items() for photos in both
        ]
        mated, non_mated = _genuine_scores(people, own)
        matcher.require_telling_apart(Similarities(non_mated, mated))
        comparisons[name] = Comparisons(padded(rows), matcher.own_threshold, mated, non_mated)
    entries = [morphs[path] for path in trials]
    subjects = np.unique([entry.subjects for entry in entries], return_inverse=True)[1].reshape(-1, 2)
    species = [entry.species or "unspecified" for entry in entries]
    described = Morphs(2 * np.arange(len(entries)), subjects[:, 0], subjects[:, 1], species)
    notes = [f"{len(failed):,} photos could not be used, and are in no rate."] if failed else []
    if not {"live", "first_photo"} & {*source.columns}:
        notes.append(
            "The attempts may include the photos that a morph was made from, which raises every rate. "
            "List other photos under 'live', or name those under 'first_photo' and 'second_photo'."
        )
    return measure(comparisons, described, fmr=fmr, notes=notes, failed=failed)


def _sort_photos(
    entries: Iterable[Entry],
) -> tuple[dict[Path, Entry], dict[Path, str], dict[str, list[Path]]]:
    """The morphs, the person in each genuine photo, and each person's attempts: live photos if any."""
    morphs: dict[Path, Entry] = {}
    documents, lives = {}, {}
    for entry in entries:
        if not entry.is_attack:
            documents[entry.path] = entry.subject
        elif not entry.second_subject:
            raise TableError(f"The morph {entry.path} needs a second_subject.")
        else:
            morphs.setdefault(entry.path, entry)
        if entry.live:
            lives[entry.live] = entry.subject
    if not morphs:
        raise TableError("The manifest has no morphs: no row is labelled attack.")
    return morphs, documents | lives, _by_person(documents) | _by_person(lives)


def _by_person(photos: Mapping[Path, str]) -> dict[str, list[Path]]:
    people: dict[str, list[Path]] = {}
    for path, who in photos.items():
        people.setdefault(who, []).append(path)
    return people


def _origins(entry: Entry, folder: Path) -> set[Path]:
    """The photos that a morph was made from, or that a genuine photo is a copy of."""
    written = (entry.cells.get(name) for name in ("first_photo", "second_photo"))
    return {locate(folder, each) for each in written if each}


def _genuine_scores(people: Mapping[Path, str], vectors: Mapping[Path, Floats]) -> tuple[Floats, Floats]:
    pairs = (combinations(photos[:_MOST_MATED_PHOTOS], 2) for photos in _by_person(people).values())
    mated = [vectors[first] @ vectors[second] for of_one in pairs for first, second in of_one]
    paths = list(people)[:: 1 + len(people) // _MOST_NON_MATED_PHOTOS]
    matrix, who = np.array([vectors[path] for path in paths]), np.array([people[path] for path in paths])
    return np.array(mated), (matrix @ matrix.T)[np.triu(who[:, None] != who)]


def _embed(matchers: Sequence[str], path: Path) -> list[Floats] | str:
    if (portrait := read_portrait(path)) is None:
        raise InputError("No face was found.")
    return [load_matcher(name).embed(portrait) for name in matchers]
