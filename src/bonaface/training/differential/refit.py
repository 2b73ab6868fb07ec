"""Fitting a matcher's threshold and the differential detectors on pairs of genuine photos."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry, read_manifest
from bonaface.detectors import morph
from bonaface.detectors.differential.detector import (
    FUSED,
    SHIPPED_FOLDER,
    SINGLE_PHOTO,
    DifferentialCard,
    Head,
)
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.face.matcher_card import FETCHED, MATCHER_CARD, MATCHER_FILE, MatcherCard
from bonaface.files import check_output, check_output_folder, write_atomically
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.packing import ARRAYS_FILE, Arrays, pack
from bonaface.profiles import Profile
from bonaface.quality import LIMITS, assess
from bonaface.training.differential import figures, fitting
from bonaface.training.differential.crowd import EVERYBODY, Crowd, choose_threshold, gather_crowd
from bonaface.training.differential.folds import face_in, gather_trials, read_people, split_of
from bonaface.training.differential.hub import locate_matcher
from bonaface.training.differential.trials import GENUINE, Trials, features_of

PROFILE_FILE = "profile.json"
USUAL_FALSE_MATCH_RATE = 0.001
_LEAST_ACCEPTED = 10
_LEAST_IN_GROUP, _MOST_SCORED = 30, 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    pairs: Path
    out: Path
    work: Path
    """Where morphs and embeddings are kept. A second run finds them there."""
    matcher: str | None = None
    people: Sequence[Path] = ()
    measure: Sequence[Path] = ()
    false_match_rate: float = USUAL_FALSE_MATCH_RATE
    false_alarm_rate: float = 0.01
    svm: bool = False
    seed: int = 0


@dataclass(frozen=True, slots=True)
class _Fit:
    matcher: Matcher
    card: MatcherCard
    weights: Arrays
    heads: Mapping[str, Head]


def refit(job: Job, tell: Callable[[str], None]) -> Iterator[str]:
    """Write the models to `job.out`, then yield their figures as Markdown. `tell` hears the progress."""
    _check_out(job.out)
    people = read_people(job.pairs, job.false_alarm_rate)
    listed = [
        each for path in job.people or [job.pairs] for each in read_manifest(path, require=("subject",))
    ]
    others = {path: read_manifest(path, require=("live", "label", "subject")) for path in job.measure}
    matcher = load_matcher(locate_matcher(job.matcher))

    tell("Choosing the matcher's threshold")
    crowd = gather_crowd([each for each in listed if split_of(each) != "test"], matcher, job.work)
    card = _matcher_card(matcher, crowd, job)

    trials = gather_trials(people, matcher, job.work, seed=job.seed, tell=tell)
    tell("Fitting the detectors")
    known = trials[trials.split != "test"]
    terms = fitting.held_out_cues(known, job.seed, svm=job.svm) | {
        SINGLE_PHOTO: _single_photo(known, job.work)
    }
    rows = _worth_fitting(known, card.threshold)
    heads = fitting.fit_heads(
        known[rows],
        {name: terms[name][rows] for name in terms},
        job.false_alarm_rate,
        genuine_by_group=_single_photo_by_group(crowd),
    )
    fit = _Fit(matcher, card, fitting.fit_cues(known, job.seed, svm=job.svm), heads)
    _save(fit, job, sum(person.split != "test" for person in people))

    tell("Measuring")
    held_out = trials[trials.split == "test"]
    counted = held_out[(held_out.similarity >= card.threshold) | ~held_out.attack]
    if counted.attack.any():
        yield "### The test split, with the morphs that the matcher accepts"
        yield figures.detection_table(counted, _scored(fit, counted, job.work))
    tested = [each for each in listed if split_of(each) == "test"]
    yield from _matcher_figures(fit, "the test split", gather_crowd(tested, matcher, job.work))
    for path, entries in others.items():
        pairs = _trials_of(entries, matcher)
        if len(np.unique(pairs.attack)) == 2:
            yield f"### All pairs of {path.name}"
            yield figures.detection_table(pairs, _scored(fit, pairs, Path()))
        yield from _matcher_figures(fit, path.name, gather_crowd(entries, matcher, job.work))


def _check_out(folder: Path) -> None:
    """Only an earlier refit may be replaced. Other files, such as the photos, may lie beside it."""
    check_output_folder(folder, replaces=bool)
    for name in (CARD_FILE, ARRAYS_FILE, MATCHER_CARD, MATCHER_FILE, PROFILE_FILE):
        check_output(
            folder / name,
            replaces=lambda _: DifferentialCard.read(folder / CARD_FILE),
            kind="from 'bonaface refit'",
        )


def _matcher_card(matcher: Matcher, crowd: Crowd, job: Job) -> MatcherCard:
    """At the usual rate, a shipped threshold is never lowered: it holds for origins that a site lacks."""
    groups = crowd.similarities()
    if EVERYBODY in groups:
        matcher.require_telling_apart(groups[EVERYBODY])
    threshold = choose_threshold(groups, job.false_match_rate)
    if matcher.kind in FETCHED and job.false_match_rate <= USUAL_FALSE_MATCH_RATE:
        shipped = load_matcher(matcher.kind)
        if shipped.card and shipped.identity == matcher.identity and shipped.threshold >= threshold:
            return shipped.card
    names = ", ".join(path.name for path in job.people or [job.pairs])
    chosen = {
        "threshold": threshold,
        "false_alarm_rate": job.false_match_rate,
        "chosen_on": f"{len(groups[EVERYBODY].impostors):,} pairs of different people from {names}; "
        "the strictest of its large groups",
    }
    if matcher.card:
        return matcher.card.model_copy(update=chosen)
    files = {MATCHER_FILE: sha256(matcher.file.read_bytes())} if matcher.file else {}
    return MatcherCard.model_validate(chosen | {"method": matcher.kind, "files": files})


def _worth_fitting(trials: Trials, threshold: float) -> Floats:
    """The pairs that the matcher accepts, as only those reach a detector; all, if it accepts too few."""
    accepted = trials.similarity >= threshold
    parts = [trials.split == "validation", *(trials.fold == fold for fold in np.unique(trials.fold))]
    fewest = min(
        np.sum(accepted & part & (trials.attack == label)) for part in parts for label in (False, True)
    )
    return accepted if fewest >= _LEAST_ACCEPTED else np.ones_like(accepted)


def _single_photo(trials: Trials, folder: Path) -> Floats:
    """The single-photo margins. The train split has none: that model may have learnt those people."""
    names = np.unique(trials.document[trials.split != "train"])
    scores = {name: morph.load("morph").score(face_in(folder / name)) for name in names}
    return log_odds(np.array([scores.get(name, np.nan) for name in trials.document]))


def _single_photo_by_group(crowd: Crowd) -> list[Floats]:
    """The single-photo margins of the validation photos that can be judged, in each sizeable group."""
    unseen = np.flatnonzero([split_of(entry) == "validation" for entry in crowd.entries])
    margins = np.full(len(crowd.entries), np.nan)
    for place in unseen[:: len(unseen) // _MOST_SCORED + 1].tolist():
        portrait = face_in(crowd.entries[place].path)
        if assess(portrait, LIMITS["default"]).acceptable:
            margins[place] = log_odds(morph.load("morph").score(portrait))
    groups = (margins[members & ~np.isnan(margins)] for members in crowd.groups().values())
    return [group for group in groups if len(group) >= _LEAST_IN_GROUP]


def _save(fit: _Fit, job: Job, people: int) -> None:
    weights = pack(fit.weights)
    if fit.matcher.file:
        write_atomically(job.out / MATCHER_FILE, fit.matcher.file.read_bytes())
    # An SVM's support vectors are differences between photos of real people.
    write_atomically(job.out / ARRAYS_FILE, weights, private=job.svm)
    shipped = job.out.resolve() == SHIPPED_FOLDER.resolve()
    DifferentialCard(
        name=FUSED,
        task="differential",
        method="fusion",
        threshold=fit.heads[FUSED].threshold,
        false_alarm_rate=job.false_alarm_rate,
        chosen_on=f"genuine pairs of {job.pairs.name} outside its test split, cross-validated by person",
        trained_on=f"{people} people of {job.pairs.name}, and morphs of look-alikes among them",
        licence="Apache-2.0" if shipped else "unspecified",
        files={ARRAYS_FILE: sha256(weights)},
        matcher=fit.card.identity,
        morph_model=morph.load("morph").identity,
        heads=dict(fit.heads),
    ).write(job.out / CARD_FILE)
    if shipped:  # It goes with the default matcher, whose card is shipped on its own.
        return
    fit.card.write(job.out / MATCHER_CARD)
    if not (job.out / PROFILE_FILE).exists():
        Profile(name=job.out.resolve().name, matcher=Path()).write(job.out / PROFILE_FILE)


def _scored(fit: _Fit, trials: Trials, folder: Path) -> figures.Scored:
    terms = fitting.cues_of(fit.weights, trials) | {SINGLE_PHOTO: _single_photo(trials, folder)}
    scored = {name: (probability(head.margin(terms)), head.threshold) for name, head in fit.heads.items()}
    return scored | {"morph": (probability(terms[SINGLE_PHOTO]), morph.load("morph").threshold)}


def _matcher_figures(fit: _Fit, title: str, crowd: Crowd) -> Iterator[str]:
    if groups := crowd.similarities():
        yield f"### The matcher on {title}, at its threshold of {fit.card.threshold:.3f}"
        yield figures.matching_table(groups, fit.card.threshold)


def _trials_of(entries: Sequence[Entry], matcher: Matcher) -> Trials:
    face = lru_cache(maxsize=64)(lambda photo: Face(matcher, face_in(photo)))
    rows = []
    for entry in entries:
        kind = (entry.species or "attack") if entry.is_attack else GENUINE
        truth = (np.nan, kind, (entry.subject, entry.second_subject or entry.subject), np.nan)
        pair = Pair(face(entry.path), face(entry.live))
        rows.append((*features_of(pair), *truth, "test", 0, str(entry.path)))
    return Trials.of(rows)
