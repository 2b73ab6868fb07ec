"""Setting a detector's threshold on a site's own genuine photos, and measuring what that costs."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bonaface.batch import ordered_map
from bonaface.batch.jobs import VIDEO_TIMEOUT_S, fetch_face_models
from bonaface.datasets import Entry, keyword
from bonaface.detectors import DetectorSource, load_detector
from bonaface.errors import InputError, UsageError
from bonaface.evaluation.data_sets import Progress, open_data_set
from bonaface.evaluation.serialising import as_json
from bonaface.evaluation.simulated_attacks import Probe, make_attack, plan_attacks
from bonaface.evaluation.single_finding import judge
from bonaface.files import way_to
from bonaface.media import PhotoSource
from bonaface.metrics import estimates, samples_needed, threshold_for_bpcer
from bonaface.metrics.intervals import Estimate, Resampling, Sample
from bonaface.profiles import Profile, ProfileSource, SiteThreshold, load_profile
from bonaface.results import Decision, Finding
from bonaface.screening.capture import DOUBTFUL

# The rule of three: among fewer, a rate as high as the target could well show no error at all.
_FALSE_ALARMS_EXPECTED = 3
_SUSPICIOUSLY_MANY_FLAGGED = 0.9


@dataclass(frozen=True, slots=True)
class Setting:
    threshold: float
    false_alarms: Estimate
    misses: Estimate | None


@dataclass(frozen=True, slots=True)
class Calibration:
    model: str
    target: float
    photos: int
    """How many were good enough to judge. The others would get a retake at any threshold."""
    left_out: int
    attacks: int
    attacks_are: str
    shipped: Setting
    calibrated: Setting
    notes: tuple[str, ...]
    profile: Profile = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return as_json(self)


def calibrate(
    source: str | os.PathLike[str],
    *,
    false_alarm_rate: float,
    out: str | os.PathLike[str] | None = None,
    detector: DetectorSource = "morph",
    profile: ProfileSource = None,
    attacks: int = 90,
    unfiltered: bool = False,
    split: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = lambda results, _: results,
) -> Calibration:
    """Choose the threshold that is expected to flag at most `false_alarm_rate` of new genuine photos.

    The result's profile is `profile`, or else the one already at `out`, with this detector's threshold set.
    """
    if not 0 < false_alarm_rate < 1:
        raise UsageError(f"The false-alarm rate must lie between 0 and 1, not {false_alarm_rate}.")
    base = _base_profile(profile, out)
    task = load_detector(detector).task
    listed = _unpicked(source, split, require=["live"] if task == "differential" else [])
    entries = [entry for entry in listed if not entry.is_attack]
    _require_enough(len(entries), false_alarm_rate, "there are")

    def run(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        answers = ordered_map(
            function,
            items,
            on_failure=lambda *_: None,
            workers=workers,
            timeout_s=VIDEO_TIMEOUT_S,
            prepare=fetch_face_models,
        )
        return list(progress(answers, lambda: items))

    find = partial(_finding, detector, base.model_copy(update={"thresholds": ()}))
    answers = zip(entries, run(partial(_judge_genuine, find), entries), strict=True)
    judged = list({answer[0]: (entry, answer[1]) for entry, answer in answers if answer}.values())
    _require_enough(len(judged), false_alarm_rate, "without copies and those too poor to judge there are")
    genuine = _sample([((entry.subject, ""), finding) for entry, finding in judged], seed)
    first = judged[0][1]
    flagged = estimates.bpcer(genuine, first.threshold)
    if flagged >= _SUSPICIOUSLY_MANY_FLAGGED and not unfiltered:
        raise UsageError(
            f"The shipped threshold flags {flagged:.0%} of these photos, as if they were picked for their "
            "high scores or are attacks. A threshold set on such photos lets attacks through. If they really "
            "are an unfiltered sample of genuine photos, say so with --unfiltered."
        )
    threshold = threshold_for_bpcer(genuine.scores, target=false_alarm_rate, cautious=True)
    if threshold > 1:
        raise UsageError(
            "Too many of these photos get the highest score for any threshold to reach that rate."
        )

    probes = plan_attacks([entry for entry, _ in judged], task, attacks, seed, run)
    findings = zip(probes, run(partial(_judge_attack, find), probes), strict=True)
    made = [(probe.subjects, finding) for probe, finding in findings if finding]
    attack = _sample(made, seed) if made else None
    shipped, calibrated = (
        Setting(each, estimates.bpcer(genuine, each), estimates.apcer(attack, each) if attack else None)
        for each in (first.threshold, threshold)
    )
    chosen_on = f"{len(genuine)} genuine photos in {Path(source).resolve().name}"
    chosen = SiteThreshold(
        model=first.model, threshold=threshold, false_alarm_rate=false_alarm_rate, chosen_on=chosen_on
    )
    return Calibration(
        model=first.model,
        target=false_alarm_rate,
        photos=len(genuine),
        left_out=len(listed) - len(genuine),
        attacks=len(made),
        attacks_are="simulated prints, screens and masks" if task == "liveness" else "morphs",
        shipped=shipped,
        calibrated=calibrated,
        notes=tuple(_cautions(genuine, calibrated, false_alarm_rate)),
        profile=_save(base, chosen, out),
    )


def _base_profile(profile: ProfileSource, out: str | os.PathLike[str] | None) -> Profile:
    if out is None or not Path(out).exists():
        return load_profile(profile)
    try:
        earlier = load_profile(Path(out))
    except UsageError:
        raise UsageError(f"{out} exists and is not a profile. Choose another name.") from None
    if profile is None:
        return earlier
    base = load_profile(profile)
    return base if base.thresholds else base.model_copy(update={"thresholds": earlier.thresholds})


def _unpicked(source: str | os.PathLike[str], split: str | None, require: Sequence[str]) -> list[Entry]:
    entries = list(open_data_set(source, split=split, require=require))
    if any(keyword(entry.cells.get("origin", "")) == "review_queue" for entry in entries):
        raise UsageError(
            f"{source} was exported from the review queue, which holds only high scores: it is for 'train'. "
            "Calibration needs an unfiltered sample, such as all genuine photos of one week."
        )
    return entries


def _require_enough(count: int, rate: float, which: str) -> None:
    if count < (needed := samples_needed(rate / _FALSE_ALARMS_EXPECTED)):
        reachable = _FALSE_ALARMS_EXPECTED / max(count, 1)
        raise UsageError(
            f"A false-alarm rate of {100 * rate:g}% needs at least {needed:,} genuine photos, "
            f"and {which} {count:,}."
            + (f" They are enough for {np.ceil(1000 * reachable) / 10:g}%." if reachable <= 0.2 else "")
        )


def _finding(detector: DetectorSource, profile: Profile, source: PhotoSource, live: Path | None) -> Finding:
    """The finding of the model whose threshold is being set. One that no threshold decides is refused."""
    judged = judge(source, live, detector, profile)
    finding = judged.cues.get("appearance", judged.finding)
    # A doubtful score is of a good capture. Leaving those out would cut the middle from the sample.
    if finding.decision is Decision.UNDETERMINED and finding.reason != DOUBTFUL:
        raise InputError("Too poor to judge.")
    return finding


def _judge_genuine(find: Callable[..., Finding], entry: Entry) -> tuple[object, Finding]:
    """The finding, after a key that copies of one file share."""
    finding = find(entry.path, entry.live)
    if not entry.path.is_file():
        return entry.path, finding
    with entry.path.open("rb") as file:
        return (hashlib.file_digest(file, "sha256").digest(), finding.score), finding


def _judge_attack(find: Callable[..., Finding], probe: Probe) -> Finding:
    return find(make_attack(probe), probe.first.live)


def _sample(findings: Sequence[tuple[tuple[str, str], Finding]], seed: int) -> Sample:
    names = np.array([subjects for subjects, _ in findings])
    numbers = np.where(names == "", -1, np.unique(names, return_inverse=True)[1].reshape(names.shape))
    scores = np.array([finding.score for _, finding in findings])
    return Resampling(numbers[:, 0], numbers[:, 1], seed=seed).sample(scores, scores.argsort())


def _cautions(genuine: Sample, calibrated: Setting, rate: float) -> Iterator[str]:
    yield "This holds only for an unfiltered sample: photos picked for high scores push the threshold up."
    if genuine.subjects < samples_needed(rate):
        yield f"The photos are of only {genuine.subjects:,} people, so others may be flagged more often."
    if calibrated.misses is None:
        yield "No attack could be made from these photos and judged, so the threshold's cost is unknown."
    elif calibrated.misses > 0.5:
        yield "At this threshold most attacks pass. Allow more false alarms, or train on the site's photos."
    else:
        yield "These attacks are made as the detector's training attacks were. Other tools' pass more often."


def _save(base: Profile, chosen: SiteThreshold, out: str | os.PathLike[str] | None) -> Profile:
    name = chosen.model.partition("@")[0]
    thresholds = (*(each for each in base.thresholds if each.model.partition("@")[0] != name), chosen)
    profile = base.model_copy(update={"name": Path(out or "site").stem, "thresholds": thresholds})
    if out is not None:
        folders = {"matcher": profile.matcher, "one_class": profile.one_class}
        moved = {key: way_to(folder, Path(out).parent) for key, folder in folders.items() if folder}
        profile.model_copy(update=moved).write(Path(out))
    return profile
