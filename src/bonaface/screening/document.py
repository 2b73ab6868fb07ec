"""Checking a document photo."""

import os
from dataclasses import replace

from bonaface.detectors import DetectorSource, Explainer, load_detector
from bonaface.errors import InputError, UsageError
from bonaface.face import Framing, Portrait, align, read_portrait
from bonaface.media import PhotoSource
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.quality import LIMITS, assess
from bonaface.quality.limits import judge
from bonaface.results import CheckResult, Evidence, Finding, Outcome
from bonaface.screening.outcome import decide

SHOWN = Framing(288, 368, eye_distance=112, eye_height=168)


def check(
    photo: PhotoSource,
    live: PhotoSource | None = None,
    *,
    profile: ProfileSource = None,
    detector: DetectorSource | None = None,
    explain: bool = False,
) -> CheckResult:
    """Check a document photo for morphing and, given a `live` photo or clip, against the person.

    A photo is a path, a file's bytes, a Pillow image or an RGB uint8 array. One that cannot be read gives
    the outcome `error`. `detector` is a folder from `bonaface train`. `explain` adds pictures as `evidence`.
    """
    settings = load_profile(profile)
    path = path_of(photo)
    try:
        portrait = read_portrait(photo)
    except InputError as error:
        return CheckResult(path=path, live=path_of(live), outcome=Outcome.ERROR, reasons=(str(error),))
    for_capture = live is not None and detector and load_detector(detector).task != "morph"
    single = check_portrait(portrait, settings, detector=None if for_capture else detector, explain=explain)
    result = replace(single, path=path, live=path_of(live))
    if live is None:
        return result
    from bonaface.screening.pair import add_live

    return add_live(result, portrait, live, profile=settings, explain=explain, detector=detector)


def check_portrait(
    portrait: Portrait | None,
    profile: Profile,
    *,
    detector: DetectorSource | None = None,
    explain: bool = False,
) -> CheckResult:
    """The single-photo check, on a photo that is already analysed."""
    model = load_detector(detector or "morph")
    if model.task != "morph":
        raise UsageError(f"'{detector}' is a {model.task} detector; this check needs one for single morphs.")
    threshold = profile.threshold_for(model.identity, model.threshold)
    score = evidence = None
    if portrait and explain and isinstance(model, Explainer):
        score, face, heat_map = model.explain(portrait, threshold)
        evidence = Evidence(face, heat_map)
    elif portrait:
        score = model.score(portrait)
        evidence = Evidence(align(portrait, SHOWN).pixels) if explain else None
    quality = assess(portrait, LIMITS[profile.quality])
    # A stricter profile asks for a retake, but must not hide a morph that the detector can see.
    reliable = portrait is not None and judge(quality.measures, LIMITS["default"]).acceptable
    morph = Finding.at_threshold(score, threshold, model.identity, reliable=reliable)
    outcome, reasons = decide({"morph": morph}, problems=list(quality.problems.values()))
    return CheckResult(outcome=outcome, reasons=reasons, quality=quality, morph=morph, evidence=evidence)


def path_of(source: object) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
