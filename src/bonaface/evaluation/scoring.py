"""Running one detector over a data set, into a score file."""

import math
import os
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bonaface.batch import Output, Record, run_job, settings_of
from bonaface.batch.inputs import judged_capture
from bonaface.batch.jobs import VIDEO_TIMEOUT_S
from bonaface.batch.result_file import open_output
from bonaface.datasets import Entry, labels
from bonaface.detectors import DetectorSource, load_detector
from bonaface.errors import InputError, UsageError
from bonaface.evaluation.custom_detectors import (
    OwnDetector,
    from_function,
    load_own_detector,
    names_own_detector,
)
from bonaface.evaluation.data_sets import DataSet, Progress, open_data_set
from bonaface.files import check_output, way_to
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.results import Finding, Result
from bonaface.screening.screener import Screener

MATCHER = "matcher"

_ANY_DETECTOR = ("score", "error", "model")
_OUR_DETECTORS = ("task", "threshold", "decision", "outcome", "reasons")
_OF_PAIRS = ("similarity", "same_person")
_MOST_NAMED = 12


@dataclass(slots=True)
class ScoringSummary:
    source: str
    rows: int = 0
    failed: int = 0
    first_error: str = ""
    classes: Counter[str] = field(default_factory=Counter)
    """Rows by species, or by label where there is none."""
    notes: list[str] = field(default_factory=list)


def score(
    source: str | os.PathLike[str],
    detector: DetectorSource | Callable[..., float | None],
    out: str | os.PathLike[str],
    *,
    profile: ProfileSource = None,
    split: str | None = None,
    protocol: str | None = None,
    ignore_columns: Sequence[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    timeout_s: float | None = None,
    progress: Progress = lambda results, _: results,
) -> ScoringSummary:
    """Write a row per input to the score file `out`. The options are those of `bonaface score`.

    A function as `detector` takes RGB pixels, returns a score that is higher for an attack, and runs in this
    process. With any other detector, the same call takes up a run that was cut off.
    """
    out = Path(out)
    check_output(out, suffixes=[".csv"], replaces=bool)  # Its journal tells whether a file is this run's.
    scorer = _scorer(detector, load_profile(profile))
    ignore = ignore_columns if scorer.of_captures else None
    inputs = open_data_set(source, split=split, protocol=protocol, labelled=False, ignore=ignore)
    if scorer.needs_live and "live" not in inputs.columns:
        raise UsageError(f"This detector compares two captures, and {source} has no 'live' column.")
    way_back = way_to(inputs.folder, out.parent)
    replaced = [name for name in inputs.columns if name in (*_ANY_DETECTOR, *_OUR_DETECTORS, *_OF_PAIRS)]
    kept = [name for name in inputs.columns if name not in (*replaced, "relative_to")]
    placed = ["relative_to"] if way_back != Path() or "relative_to" in inputs.columns else []
    selection = {"source": way_back.as_posix(), "split": split or "", "protocol": protocol or ""}
    output = Output(out, scorer.settings | selection, [*kept, *scorer.columns, *placed], [os.fspath(source)])
    if scorer.forgets and out.exists() and not output.journal.exists():
        raise UsageError(
            f"{out} exists, and a function's run never replaces a finished one. Choose another name."
        )
    row = partial(_row, kept, way_back)
    if callable(detector):
        records = _run_here(partial(row, scorer.work), inputs, output)
    else:
        records = run_job(
            partial(row, scorer.work),
            inputs,
            on_failure=lambda entry, cause: row(lambda _: _failure(cause), entry),
            output=output,
            workers=workers,
            cluster=cluster,
            timeout_s=timeout_s or VIDEO_TIMEOUT_S,
        )
    summary = _sum_up(progress(records, lambda: inputs), inputs)
    if replaced:
        summary.notes.append(f"These columns of the manifest were not copied: {', '.join(replaced)}.")
    if scorer.columns == _ANY_DETECTOR and "live" in inputs.columns and not scorer.needs_live:
        summary.notes.append("This detector takes one picture, so it judged 'path' and never saw 'live'.")
    if scorer.forgets:
        output.journal.unlink()
    return summary


@dataclass(frozen=True, slots=True)
class _Scorer:
    work: Callable[[Entry], Record]
    settings: dict[str, str]
    columns: tuple[str, ...] = _ANY_DETECTOR
    needs_live: bool = False
    of_captures: bool = False
    forgets: bool = False
    """Nothing tells when a function's weights change, so a later run must not recall a finished one."""


def _scorer(detector: DetectorSource | Callable[..., float | None], profile: Profile) -> _Scorer:
    if detector == MATCHER:
        settings = settings_of("score", profile=profile, model=_matcher_identity(profile))
        columns = (*_ANY_DETECTOR, *_OUR_DETECTORS, *_OF_PAIRS)
        return _Scorer(partial(_matcher_cells, profile), settings, columns, needs_live=True)
    if callable(detector):
        own, forgets = from_function(detector), False
        work = partial(_own_cells, own)
    elif names_own_detector(name := os.fspath(detector)):
        own, forgets = (
            load_own_detector(name, run := secrets.token_hex(8)),
            not name.lower().endswith(".onnx"),
        )
        work = partial(_named_own_cells, name, run)
    else:
        task = load_detector(detector).task
        of_pairs = task == "differential"
        return _Scorer(
            partial(_our_cells, detector, task, profile),
            settings_of("score", profile=profile, detector=detector),
            (*_ANY_DETECTOR, *_OUR_DETECTORS, *(_OF_PAIRS if of_pairs else ())),
            needs_live=of_pairs,
            of_captures=task == "liveness",
        )
    return _Scorer(work, settings_of("score", model=own.identity), needs_live=own.takes_live, forgets=forgets)


def _our_cells(detector: DetectorSource, task: str, profile: Profile, entry: Entry) -> Record:
    source = judged_capture(entry) if task == "liveness" else entry.path
    result = Screener(profile).run_detector(detector, source, entry.live)
    return _cells(result, result.findings.get(task), task)


def _matcher_identity(profile: Profile) -> str:
    from bonaface.face.matcher import load_matcher

    return load_matcher(profile.matcher).identity


def _matcher_cells(profile: Profile, entry: Entry) -> Record:
    """The score is (1 - similarity) / 2, so that it lies in [0, 1] and is higher for an impostor."""
    from bonaface.media.video import is_video
    from bonaface.screening.capture import read_capture

    if entry.live is None:
        raise InputError("The row names no live capture.")
    frames = read_capture(entry.live, profile)[0] if is_video(entry.live) else None
    if frames == ():
        raise InputError("No face was found in the live capture.")
    result = Screener(profile).compare(entry.path, frames[0].pixels if frames else entry.live)
    if (match := result.match) is None:
        return _cells(result, None, MATCHER)
    distance = None if match.similarity is None else min(max((1 - match.similarity) / 2, 0), 1)
    # A pair exactly at the threshold matches, whereas a score at its threshold is flagged.
    threshold = math.nextafter((1 - match.threshold) / 2, 1)
    reliable = match.same_person is not None
    return _cells(result, Finding.at_threshold(distance, threshold, match.model, reliable=reliable), MATCHER)


def _cells(result: Result, finding: Finding | None, task: str) -> Record:
    reasons = " ".join(result.reasons)
    if finding is None:
        raise InputError(reasons)
    return {
        "score": finding.score,
        "error": reasons if finding.score is None else None,
        "model": finding.model,
        "task": task,
        "threshold": finding.threshold,
        "decision": finding.decision.value,
        "outcome": result.outcome.value,
        "reasons": None if finding.score is None else reasons,
    } | {name: getattr(result.match, name) for name in _OF_PAIRS if result.match}


def _own_cells(detector: OwnDetector, entry: Entry) -> Record:
    return {"score": detector.score(entry), "model": detector.identity}


def _named_own_cells(name: str, run: str, entry: Entry) -> Record:
    return _own_cells(load_own_detector(name, run), entry)


def _failure(cause: str) -> Record:
    return {"error": cause, "outcome": "error"}


def _row(columns: list[str], way_back: Path, work: Callable[[Entry], Record], entry: Entry) -> Record:
    cells: Record = {name: entry.cells[name] for name in columns}
    for name, path in (("path", entry.path), ("live", entry.live)):
        if path and "\\" not in path.as_posix():
            cells[name] = cells[name].replace("\\", "/")
    label = cells.get("label", "")
    if (is_attack := labels.known_label(label)) is not None and not labels.species_named(label):
        cells["label"] = "attack" if is_attack else "bona_fide"
    cells["relative_to"] = (way_back / entry.cells.get("relative_to", "")).as_posix()
    try:
        return cells | work(entry)
    except InputError as error:
        return cells | _failure(str(error))


def _run_here(row: Callable[[Entry], Record], inputs: DataSet, output: Output) -> Iterator[Record]:
    with open_output(output) as file:
        for number, entry in enumerate(inputs):
            file.add(str(number), record := row(entry))
            yield record
        file.finish()


def _sum_up(records: Iterable[Record], inputs: DataSet) -> ScoringSummary:
    summary, splits, unclear = ScoringSummary(inputs.kind), set[str](), ""
    column = next((name for name in labels.LABEL_COLUMNS if name in inputs.columns), "label")
    for record in records:
        summary.rows += 1
        if record.get("error"):
            summary.failed += 1
            summary.first_error = summary.first_error or f"{record['path']}: {record['error']}"
        try:
            is_attack = labels.is_attack(record.get(column, ""), column)
            kind = (record.get("species") or "attack") if is_attack else "bona fide"
        except ValueError as error:
            kind, unclear = "without a clear label", unclear or f"{record['path']}: {error}"
        has_room = kind in summary.classes or len(summary.classes) < _MOST_NAMED
        summary.classes[kind if has_room else "other"] += 1
        if len(splits) < _MOST_NAMED:
            splits.add(record.get("split") or "")
    if unclear:
        summary.notes.append(f"'bonaface evaluate' will need a clear label in each row. {unclear}.")
    if len(splits := splits - {""}) > 1:
        summary.notes.append(f"The file mixes the splits {', '.join(sorted(splits))}. --split keeps one.")
    return summary
