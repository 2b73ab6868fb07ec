"""Setting a detector's threshold on a site's own genuine photos, and measuring what that costs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from bonaface.datasets import Entry
from bonaface.detectors import DetectorSource, load_detector
from bonaface.errors import InputError, UsageError
from bonaface.evaluation.data_sets import Progress, open_data_set
from bonaface.evaluation.measurement import Measurement
from bonaface.evaluation.simulated_attacks import Probe, make_attack, plan_attacks
from bonaface.evaluation.site_profile import save_threshold, starting_profile
from bonaface.evaluation.site_sample import ERRORS_EXPECTED, SiteSample
from bonaface.media import PhotoSource
from bonaface.metrics import estimates, samples_needed, threshold_for_bpcer
from bonaface.metrics.intervals import Estimate, Resampling, Sample
from bonaface.profiles import Profile, ProfileSource, SiteThreshold
from bonaface.results import Decision, Finding, Outcome
from bonaface.screening.screener import Screener

_SUSPICIOUSLY_MANY_FLAGGED = 0.9


@dataclass(frozen=True, slots=True)
class Setting:
    threshold: float
    false_alarms: Estimate
    misses: Estimate | None


@dataclass(frozen=True, slots=True)
class Calibration(Measurement):
    model: str
    target: float
    photos: int
    """How many were good enough to judge. The others would get a retake at any threshold."""
    left_out: int
    left_out_by_cause: Mapping[str, int]
    attacks: int
    attacks_are: str
    shipped: Setting
    calibrated: Setting
    notes: tuple[str, ...]
    profile: Profile = field(repr=False)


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
    ignore_columns: Sequence[str] = (),
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = lambda results, _: results,
) -> Calibration:
    """Choose the threshold that is expected to flag at most `false_alarm_rate` of new genuine photos.

    `source` is a folder or a manifest of genuine photos. The result's profile is the one already at `out`,
    with what `profile` sets and this detector's threshold. It is written to `out` if that is given.
    """
    if not 0 < false_alarm_rate < 1:
        raise UsageError(f"The false-alarm rate must lie between 0 and 1, not {false_alarm_rate}.")
    if detector == "matcher":
        raise UsageError("The matcher's threshold is set for a false match rate: use calibrate_matcher.")
    start, task = starting_profile(profile, out), load_detector(detector).task
    needs = ["live"] if task == "differential" else []
    site = SiteSample(workers, progress)
    captures = task == "liveness"
    ignore = ignore_columns if captures else None
    data_set = open_data_set(source, split=split, require=needs, captures=captures, ignore=ignore)
    entries = site.genuine_rows(data_set, source)
    _require_enough(len(entries), false_alarm_rate, site)

    find = partial(_finding, detector, start.model_copy(update={"thresholds": (), "one_class": None}))
    judged = site.measure(partial(_judge_genuine, find), entries)
    _require_enough(len(judged), false_alarm_rate, site)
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

    probes = plan_attacks([entry for entry, _ in judged], task, attacks, seed, site.run)
    findings = zip(probes, site.run(partial(_judge_attack, find), probes), strict=True)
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
        left_out=site.left_out.total(),
        left_out_by_cause=dict(site.left_out),
        attacks=len(made),
        attacks_are="simulated prints, screens and masks" if task == "liveness" else "morphs",
        shipped=shipped,
        calibrated=calibrated,
        notes=(*site.notes(), *_cautions(genuine, calibrated, false_alarm_rate)),
        profile=save_threshold(chosen, profile, out),
    )


def _require_enough(count: int, rate: float, site: SiteSample) -> None:
    if count < (needed := samples_needed(rate / ERRORS_EXPECTED)):
        reachable = ERRORS_EXPECTED / max(count, 1)
        shortage = (
            f"A false-alarm rate of {100 * rate:g}% needs at least {needed:,} genuine photos, "
            f"and there are {count:,}."
        )
        advice = [f"They are enough for {np.ceil(1000 * reachable) / 10:g}%."] * (reachable <= 0.2)
        raise UsageError(" ".join([shortage, *advice, *site.notes()]))


def _finding(
    detector: DetectorSource, profile: Profile, source: PhotoSource, live: Path | None
) -> Finding | None:
    """The finding of the model whose threshold is being set, or None if no threshold would decide it."""
    result = Screener(profile).run_detector(detector, source, live)
    if result.outcome is Outcome.ERROR:
        raise InputError(" ".join(result.reasons))
    (finding,) = result.findings.values()
    finding = (result.cues or {}).get("appearance", finding)
    # A doubtful score is of a good capture. Leaving those out would cut the middle from the sample.
    return finding if finding.decision is not Decision.UNDETERMINED or finding.doubtful else None


def _judge_genuine(find: Callable[..., Finding | None], entry: Entry) -> Finding | None:
    return find(entry.path, entry.live)


def _judge_attack(find: Callable[..., Finding | None], probe: Probe) -> Finding | None:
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
