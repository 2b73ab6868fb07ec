"""Setting the matcher's threshold on a site's own photos, for the group whose strangers look most alike."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry, keyword
from bonaface.errors import UsageError
from bonaface.evaluation.data_sets import DataSet, Progress, open_data_set
from bonaface.evaluation.measurement import Measurement
from bonaface.evaluation.site_profile import save_threshold, starting_profile
from bonaface.evaluation.site_sample import ERRORS_EXPECTED, SiteSample
from bonaface.face.matcher import MATCHER_NAMES, MatcherSource, load_matcher
from bonaface.metrics import samples_needed
from bonaface.metrics.intervals import Integers
from bonaface.metrics.pairs import Similarities, pair_similarities, threshold_for_fmr
from bonaface.profiles import Profile, ProfileSource, SiteThreshold, load_profile
from bonaface.quality import assess
from bonaface.quality.limits import MATCHING_LIMITS
from bonaface.screening.capture import read_capture

USUAL_RATE = 0.001
GROUP_COLUMNS = ("source", "origin", "country", "nationality", "ethnicity", "group", "gender", "sex")
EVERYBODY = "everybody"

# About 12 million pairs, which is ample for any false match rate in use.
_MOST_PHOTOS = 5000
# Near enough to tell one person from two, for a network that has no threshold yet.
_ARCFACE_THRESHOLD = 0.4


@dataclass(frozen=True, slots=True)
class MatchRates:
    """Shares of the pairs of strangers that match, and of one person's pairs that do not."""

    false_matches: float
    false_non_matches: float | None


@dataclass(frozen=True, slots=True)
class MatchSetting:
    threshold: float
    groups: Mapping[str, MatchRates]


@dataclass(frozen=True, slots=True)
class MatchCalibration(Measurement):
    model: str
    target: float
    photos: int
    people: int
    left_out: int
    left_out_by_cause: Mapping[str, int]
    stranger_pairs: Mapping[str, int]
    """In each group that has enough of them to bear on the threshold."""
    shipped: MatchSetting | None
    """None for a bare ONNX file, which has no threshold of its own."""
    calibrated: MatchSetting
    notes: tuple[str, ...]
    profile: Profile = field(repr=False)


def calibrate_matcher(
    source: str | os.PathLike[str],
    *,
    false_match_rate: float = USUAL_RATE,
    out: str | os.PathLike[str] | None = None,
    profile: ProfileSource = None,
    matcher: MatcherSource = None,
    by: Sequence[str] = (),
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = lambda results, _: results,
) -> MatchCalibration:
    """Choose the similarity that at most `false_match_rate` of strangers reach, in every group of people.

    `source` is a manifest of genuine photos with their `subject`, or a folder. The groups are the values of
    the columns `by`, or else of those in `GROUP_COLUMNS`. `out` and `profile` are as for `calibrate`.
    A `matcher`, as for `load_matcher`, becomes the profile's.
    """
    if not 0 < false_match_rate < 1:
        raise UsageError(f"The false match rate must lie between 0 and 1, not {false_match_rate}.")
    if matcher is not None:
        source_of = matcher if matcher in MATCHER_NAMES else Path(matcher).absolute()
        profile = load_profile(profile).model_copy(update={"matcher": source_of})
    start = starting_profile(profile, out)
    model, site = load_matcher(start.matcher), SiteSample(workers, progress)
    shipped = model.own_threshold
    rough = _ARCFACE_THRESHOLD if shipped is None else shipped
    data_set = open_data_set(source, split=split)
    columns = _group_columns(data_set, by)
    photos = _single_photos(site.genuine_rows(data_set, source))
    drawn = np.sort(np.random.default_rng(seed).permutation(len(photos))[:_MOST_PHOTOS])
    measured = site.measure(partial(_embed, start), [photos[place] for place in drawn])
    entries, embeddings = [entry for entry, _ in measured], np.array([vector for _, vector in measured])

    needed = samples_needed(false_match_rate / ERRORS_EXPECTED)
    subjects = _subjects(entries, embeddings, rough, in_folders=data_set.kind == "folder")
    groups = dict(_groups(entries, embeddings, subjects, columns)) if entries else {}
    if (pairs := len(groups[EVERYBODY].impostors) if groups else 0) < needed:
        enough = np.ceil(np.sqrt(2 * needed + 0.25) + 0.5)
        shortage = (
            f"A false match rate of {100 * false_match_rate:g}% needs at least {needed:,} pairs of different "
            f"people, as from {enough:,.0f} people, and there are {pairs:,}."
        )
        raise UsageError(" ".join([shortage, *site.notes()]))
    model.require_telling_apart(groups[EVERYBODY])
    small = [name for name, group in groups.items() if len(group.impostors) < needed]
    groups = {name: group for name, group in groups.items() if name not in small}
    lowest = threshold_for_fmr(groups, target=false_match_rate, cautious=True)
    if lowest > (1 + rough) / 2:
        raise UsageError(_unnamed_repeats(entries, embeddings, subjects))

    notes = [*site.notes(), *_cautions(groups, small, len(photos))]
    threshold = max(lowest, 0.0)
    if shipped is not None and false_match_rate <= USUAL_RATE and lowest < shipped:
        threshold = shipped
        notes.append(
            f"The threshold stays as shipped. {lowest:.3f} would hold the rate on these photos, but not for "
            "people of origins that they lack."
        )
    people = len(set(subjects.tolist()))
    chosen = SiteThreshold(
        model=model.identity,
        threshold=threshold,
        false_alarm_rate=false_match_rate,
        chosen_on=f"{pairs:,} pairs of {people:,} people in {Path(source).resolve().name}",
    )
    return MatchCalibration(
        model=model.identity,
        target=false_match_rate,
        photos=len(entries),
        people=people,
        left_out=site.left_out.total(),
        left_out_by_cause=dict(site.left_out),
        stranger_pairs={name: len(group.impostors) for name, group in groups.items()},
        shipped=None if shipped is None else _setting(shipped, groups),
        calibrated=_setting(threshold, groups),
        notes=tuple(notes),
        profile=save_threshold(chosen, profile, out),
    )


def _group_columns(data_set: DataSet, by: Sequence[str]) -> list[str]:
    if missing := [name for name in by if keyword(name) not in data_set.columns]:
        raise UsageError(f"There is no column {missing[0]!r} to group by.")
    return [*map(keyword, by)] or [name for name in GROUP_COLUMNS if name in data_set.columns]


def _single_photos(rows: Sequence[Entry]) -> list[Entry]:
    """An entry for each document photo and each live capture. A row without a subject is one person."""
    photos = {
        path: replace(row, path=path, live=None, subject=row.subject or (str(row.path) if row.live else ""))
        for row in rows
        for path in (row.path, row.live)
        if path
    }
    return list(photos.values())


def _embed(profile: Profile, entry: Entry) -> Floats | None:
    portrait = next(iter(read_capture(entry.path, profile)[0]), None)
    if portrait is None or not assess(portrait, MATCHING_LIMITS).acceptable:
        return None
    return load_matcher(profile.matcher).embed(portrait)


def _subjects(
    entries: Sequence[Entry], embeddings: Floats, threshold: float, *, in_folders: bool
) -> Integers:
    """Number the people. Subfolders, which might be days or sites, are people only if their photos match."""

    def numbered(names: Sequence[str]) -> Integers:
        return np.unique(names, return_inverse=True)[1]

    if in_folders and entries:
        folders = numbered([str(entry.path.parent) for entry in entries])
        within = pair_similarities(embeddings, folders).mates
        if folders.any() and len(within) and np.median(within) >= threshold:
            return folders
    return numbered([entry.subject.casefold() or str(entry.path) for entry in entries])


def _groups(
    entries: Sequence[Entry], embeddings: Floats, subjects: Integers, columns: Sequence[str]
) -> Iterator[tuple[str, Similarities]]:
    yield EVERYBODY, pair_similarities(embeddings, subjects)
    for column in columns:
        values = np.array([entry.cells[column].casefold() for entry in entries])
        for value in filter(None, np.unique(values)):
            members = values == value
            yield f"{column}: {value}", pair_similarities(embeddings[members], subjects[members])


def _unnamed_repeats(entries: Sequence[Entry], embeddings: Floats, subjects: Integers) -> str:
    table = np.where(subjects[:, None] < subjects, embeddings @ embeddings.T, -1)
    first, second = (entries[place].path for place in divmod(int(table.argmax()), len(table)))
    return (
        f"Too many of these strangers seem to be one person, such as {first} and {second}. A threshold set "
        "on them would refuse genuine pairs. Name each photo's person in a manifest's 'subject' column."
    )


def _setting(threshold: float, groups: Mapping[str, Similarities]) -> MatchSetting:
    def rates(group: Similarities) -> MatchRates:
        refused = float((group.mates < threshold).mean()) if len(group.mates) else None
        return MatchRates(float((group.impostors >= threshold).mean()), refused)

    return MatchSetting(threshold, {name: rates(group) for name, group in groups.items()})


def _cautions(groups: Mapping[str, Similarities], small: Sequence[str], photos: int) -> Iterator[str]:
    if photos > _MOST_PHOTOS:
        yield f"{_MOST_PHOTOS:,} of the {photos:,} photos were drawn at random, which is ample."
    if small:
        names = "; ".join(small[:10]) + "; ..." * (len(small) > 10)
        yield f"These groups are too small to check the rate in: {names}."
    elif len(groups) == 1:
        yield "The photos name no groups, and a minority may match more often than the pool. See --by."
    if not len(groups[EVERYBODY].mates):
        yield "Nobody has two photos, so it is unknown how many genuine pairs this threshold refuses."
