"""Fitting a matcher's threshold and the differential detectors on pairs of genuine photos."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry, read_manifest
from bonaface.detectors import morph
from bonaface.detectors.differential.detector import FUSED, SINGLE_PHOTO, DifferentialCard, Head
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.errors import UsageError
from bonaface.face.matcher import (
    MATCHER_CARD,
    MATCHER_FILE,
    SHIPPED_MATCHER,
    Embedder,
    MatcherCard,
    converted_dlib,
)
from bonaface.files import write_atomically
from bonaface.metrics.odds import log_odds, probability
from bonaface.models.card import CARD_FILE, sha256
from bonaface.models.catalogue import MATCHER
from bonaface.models.packing import ARRAYS_FILE, Arrays, pack
from bonaface.profiles import Profile
from bonaface.training.differential import figures, fitting, match_threshold
from bonaface.training.differential.folds import face_in, gather_trials, read_people, split_of
from bonaface.training.differential.trials import GENUINE, Trials, features_of

PROFILE_FILE = "profile.json"
_LEAST_ACCEPTED = 10
_PEOPLE_TO_PROBE = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    pairs: Path
    out: Path
    work: Path
    """Where morphs and embeddings are kept. A second run finds them there."""
    matcher: str | None = None
    people: Path | None = None
    measure: Sequence[Path] = ()
    false_match_rate: float = 0.001
    false_alarm_rate: float = 0.01
    seed: int = 0


@dataclass(frozen=True, slots=True)
class _Fit:
    embedder: Embedder
    matcher: MatcherCard
    weights: Arrays
    heads: Mapping[str, Head]


def refit(job: Job, tell: Callable[[str], None]) -> Iterator[str]:
    """Write the models to `job.out`, then yield their figures as Markdown. `tell` hears the progress."""
    _refuse_to_overwrite(job.out)
    people = read_people(job.pairs, job.false_alarm_rate)
    crowd = read_manifest(job.people or job.pairs, require=("subject",))
    others = {path: read_manifest(path, require=("live", "label", "subject")) for path in job.measure}
    if job.matcher:
        network = match_threshold.read_network(job.matcher)
        probes = [person for person in people if person.split != "test"][:_PEOPLE_TO_PROBE]
        embedder = match_threshold.open_arcface(
            network, [list(map(face_in, each.photos[:2])) for each in probes]
        )
    else:
        network = converted_dlib()
        embedder = Embedder(network, "dlib", MATCHER.sha256)

    tell("Reading the photos")
    for photo in (photo for person in people for photo in person.photos):
        face_in(photo)  # A bad one must stop the run now, not after minutes of morphing.

    tell("Choosing the matcher's threshold")
    groups = match_threshold.similarities_by_group(
        [each for each in crowd if split_of(each) != "test"], embedder
    )
    matcher = MatcherCard(
        kind=embedder.kind,
        sha256=embedder.digest,
        threshold=match_threshold.choose_threshold(groups, job.false_match_rate),
        false_match_rate=job.false_match_rate,
        chosen_on=f"{len(groups[match_threshold.EVERYBODY].impostors):,} pairs of different people from "
        f"{(job.people or job.pairs).name}; the strictest of its large groups",
    )

    trials = gather_trials(people, embedder, job.work, seed=job.seed, tell=tell)
    tell("Fitting the detectors")
    known = trials[trials.split != "test"]
    terms = fitting.held_out_cues(known, job.seed) | {SINGLE_PHOTO: _single_photo(known, job.work)}
    rows = _worth_fitting(known, matcher.threshold)
    heads = fitting.fit_heads(known[rows], {name: terms[name][rows] for name in terms}, job.false_alarm_rate)
    fit = _Fit(embedder, matcher, fitting.fit_cues(known, job.seed), heads)
    _save(fit, job, network, sum(person.split != "test" for person in people))

    tell("Measuring")
    held_out = trials[trials.split == "test"]
    if held_out.attack.any():
        yield from _test_figures(fit, job, held_out)
    yield from _matcher_figures(fit, "the test split", [each for each in crowd if split_of(each) == "test"])
    for path, entries in others.items():
        listed = _trials_of(entries, embedder)
        if len(np.unique(listed.attack)) == 2:
            yield f"### All pairs of {path.name}"
            yield figures.detection_table(listed, _scored(fit, listed, Path()))
        yield from _matcher_figures(fit, path.name, entries)


def _refuse_to_overwrite(folder: Path) -> None:
    """Only an earlier refit may be replaced."""
    with suppress(UsageError):
        DifferentialCard.read(folder / CARD_FILE)
        return
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Give --out a folder.")
    for name in (CARD_FILE, ARRAYS_FILE, MATCHER_CARD, MATCHER_FILE, PROFILE_FILE):
        if (folder / name).exists():
            raise UsageError(
                f"{folder} has a {name} that 'bonaface refit' did not write. Choose a new folder."
            )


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
    scores = {name: morph.load().score(face_in(folder / name)) for name in names}
    return log_odds(np.array([scores.get(name, np.nan) for name in trials.document]))


def _save(fit: _Fit, job: Job, network: bytes, people: int) -> None:
    weights = pack(fit.weights)
    if job.matcher:
        write_atomically(job.out / MATCHER_FILE, network)
    write_atomically(job.out / ARRAYS_FILE, weights)
    shipped = job.out.resolve() == SHIPPED_MATCHER.resolve()
    DifferentialCard(
        name=FUSED,
        task="differential",
        method="fusion",
        threshold=fit.heads[FUSED].threshold,
        false_alarm_rate=job.false_alarm_rate,
        chosen_on=f"genuine pairs of {job.pairs.name} outside its test split, cross-validated by person",
        trained_on=f"{people} people of {job.pairs.name}, and morphs of them with weights from 0.3 to 0.7",
        licence="Apache-2.0" if shipped else "unspecified",
        files={ARRAYS_FILE: sha256(weights)},
        matcher=fit.embedder.identity,
        morph_model=morph.load().identity,
        heads=dict(fit.heads),
    ).write(job.out / CARD_FILE)
    fit.matcher.write(job.out / MATCHER_CARD)
    if not shipped and not (job.out / PROFILE_FILE).exists():
        Profile(name=job.out.resolve().name, matcher=Path()).write(job.out / PROFILE_FILE)


def _scored(fit: _Fit, trials: Trials, folder: Path) -> figures.Scored:
    terms = fitting.cues_of(fit.weights, trials) | {SINGLE_PHOTO: _single_photo(trials, folder)}
    scored = {name: (probability(head.margin(terms)), head.threshold) for name, head in fit.heads.items()}
    return scored | {"morph": (probability(terms[SINGLE_PHOTO]), morph.load().threshold)}


def _test_figures(fit: _Fit, job: Job, trials: Trials) -> Iterator[str]:
    scored = _scored(fit, trials, job.work)
    accepted = trials.similarity >= fit.matcher.threshold
    counted = accepted | ~trials.attack
    if trials.attack[counted].any():
        yield "### The test split, with the morphs that the matcher accepts"
        chosen = {name: (scores[counted], threshold) for name, (scores, threshold) in scored.items()}
        yield figures.detection_table(trials[counted], chosen)
    yield f"### `{FUSED}` on the test split, by blend weight"
    yield figures.weight_table(trials, scored[FUSED][0], accepted)


def _matcher_figures(fit: _Fit, title: str, entries: Sequence[Entry]) -> Iterator[str]:
    if groups := match_threshold.similarities_by_group(entries, fit.embedder):
        yield f"### The matcher on {title}, at its threshold of {fit.matcher.threshold:.3f}"
        yield figures.matching_table(groups, fit.matcher.threshold, fit.matcher.false_match_rate)


def _trials_of(entries: Sequence[Entry], embedder: Embedder) -> Trials:
    face = lru_cache(maxsize=64)(lambda photo: Face(embedder, face_in(photo)))
    rows = []
    for entry in entries:
        kind = (entry.species or "attack") if entry.is_attack else GENUINE
        truth = (np.nan, kind, (entry.subject, entry.second_subject or entry.subject), np.nan)
        pair = Pair(face(entry.path), face(entry.live))
        rows.append((*features_of(pair), *truth, "test", 0, str(entry.path)))
    return Trials.of(rows)
