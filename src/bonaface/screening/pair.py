"""Comparing two faces: two photos, or a document photo and a live capture."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from bonaface.detectors import Detector, DetectorSource, load_detector
from bonaface.detectors.differential.copies import is_copy
from bonaface.detectors.differential.detector import FUSED, NAMES, DifferentialDetector, load_folder
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.errors import InputError
from bonaface.face import Portrait, align, read_portrait
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.media import PhotoSource
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.quality import LIMITS, Limit, assess
from bonaface.quality.captures import CAPTURE_LIMITS
from bonaface.quality.limits import ONE_FACE, Limits, judge, pose_limits
from bonaface.results import (
    CheckResult,
    CompareResult,
    Evidence,
    Finding,
    LivenessResult,
    Match,
    Outcome,
    Quality,
)
from bonaface.screening.document import SHOWN
from bonaface.screening.outcome import decide

# Far looser than the limits for finding a morph. Past them, faces start to look alike to a matcher.
MATCHING_LIMITS = (
    ONE_FACE,
    Limit("inter_eye_distance", "The face has too few pixels to recognise. Move closer.", 24),
    Limit("sharpness", "The face is too blurred to recognise. Focus on the eyes.", 0.25),
    Limit("dynamic_range", "The face is too dark or faint to recognise. Light it from the front.", 20),
    *pose_limits(50, 45, 180),
)
_DOCUMENT, _CAPTURE = "Document photo", "Live capture"
_COPY = "The live capture is a copy of the document photo, so it proves nothing."


def compare(first: PhotoSource, second: PhotoSource, *, profile: ProfileSource = None) -> CompareResult:
    """Tell whether two photos show one person. This looks for neither morphs nor prints: `check` does.

    A photo is a path, a file's bytes, a Pillow image or an RGB uint8 array. One that cannot be read gives
    the outcome `error`.
    """
    settings = load_profile(profile)
    portraits: dict[str, Portrait | None] = {}
    for name, photo in (("First photo", first), ("Second photo", second)):
        try:
            portraits[name] = read_portrait(photo)
        except InputError as error:
            return CompareResult(outcome=Outcome.ERROR, reasons=(f"{name}: {error}",))
    qualities = {name: assess(portrait, MATCHING_LIMITS) for name, portrait in portraits.items()}
    problems = [problem for name, quality in qualities.items() for problem in _about(name, quality)]
    one, other = portraits.values()
    matcher = load_matcher(settings.matcher)
    similarity = Pair(Face(matcher, one), Face(matcher, other)).similarity if one and other else None
    match = _match(similarity, matcher, settings, reliable=not problems)
    if settings.quality != "default":
        problems += _about("First photo", assess(one, LIMITS[settings.quality]))
    outcome, reasons = decide({}, match=match, problems=problems)
    return CompareResult(outcome=outcome, reasons=reasons, match=match)


def add_live(
    result: CheckResult,
    document: Portrait | None,
    live: PhotoSource,
    *,
    profile: Profile,
    explain: bool,
    detector: DetectorSource | None = None,
) -> CheckResult:
    """Extend a single-photo `result` by a live photo or clip: the match, the differential and liveness.

    A trained `detector` stands in for the shipped one of its task.
    """
    from bonaface.screening.capture import examine

    chosen = {load_detector(detector).task: detector} if detector else {}
    capture = examine(live, profile, detector=chosen.get("liveness"))
    if capture.result.outcome is Outcome.ERROR:
        return replace(result, outcome=Outcome.ERROR, reasons=(f"{_CAPTURE}: {capture.result.reasons[0]}",))
    differential = chosen.get("differential", FUSED)
    judged = judge_pair(
        document, capture.portraits, differential, profile, single=result, seen=capture.result
    )
    if not (explain and document and capture.portraits):
        return judged
    return replace(judged, evidence=_with_pictures(judged, document, capture.portraits[0]))


def judge_pair(
    document: Portrait | None,
    frames: Sequence[Portrait],
    detector: DetectorSource,
    profile: Profile,
    *,
    single: CheckResult | None = None,
    seen: LivenessResult | None = None,
) -> CheckResult:
    """Judge a document against a capture's frames, the best first.

    The outcome also takes in the document's `single` check and what was `seen` of liveness, where given.
    """
    model = _differential(detector, profile)
    matcher = model.matcher if isinstance(model, DifferentialDetector) else load_matcher(profile.matcher)
    single = single or CheckResult(outcome=Outcome.RETAKE, reasons=())
    of_document = single.quality or assess(document, LIMITS[profile.quality])
    of_capture = (seen and seen.quality) or assess(next(iter(frames), None), CAPTURE_LIMITS)
    face = document and Face(matcher, document)
    pairs = [Pair(face, Face(matcher, frame)) for frame in frames] if face else []

    faults = [
        *_about(_DOCUMENT, _held_to(of_document, MATCHING_LIMITS)),
        *_about(_CAPTURE, _held_to(of_capture, MATCHING_LIMITS)),
    ]
    # Every frame must match, or a clip could borrow its signs of life from somebody else.
    similarity = min((pair.similarity for pair in pairs), default=None)
    match = _match(similarity, matcher, profile, reliable=not faults)
    copied = any(is_copy(pair.document.portrait, pair.live.portrait) for pair in pairs)
    comparable = bool(match.same_person) and not copied
    finding = Finding.at_threshold(
        median(_score(model, pair, single.morph) for pair in pairs) if pairs else None,
        profile.threshold_for(model.identity, model.threshold),
        model.identity,
        reliable=comparable and of_capture.acceptable and _held_to(of_document, LIMITS["default"]).acceptable,
    )

    suspicions = [_COPY] if copied else []
    problems = _about(_DOCUMENT, of_document) + _about(_CAPTURE, of_capture)
    if seen:  # The capture's own verdict stands whole, with whatever it noticed beyond its finding.
        noticed = [f"{_CAPTURE}: {reason}" for reason in seen.reasons]
        (suspicions if seen.outcome is Outcome.REVIEW else problems).extend(noticed)
    findings = {"morph": single.morph, "differential": finding if comparable else None}
    counted = {name: each for name, each in findings.items() if each}
    outcome, reasons = decide(counted, match=match, suspicions=suspicions, problems=problems or faults)
    return replace(
        single,
        outcome=outcome,
        reasons=reasons,
        quality=of_document,
        match=match,
        differential=finding,
        liveness=seen.liveness if seen else None,
    )


def _differential(source: DetectorSource, profile: Profile) -> Detector:
    """A shipped detector's name stands for its counterpart that was fitted for the profile's matcher."""
    if profile.matcher and isinstance(source, str) and source in NAMES:
        return load_folder(profile.matcher, source)
    return load_detector(source)


def _score(model: Detector, pair: Pair, known: Finding | None) -> float:
    if isinstance(model, DifferentialDetector):
        return model.score_pair(pair, known)
    return model.score(pair.document.portrait, pair.live.portrait)


def _held_to(quality: Quality, limits: Limits) -> Quality:
    return judge(quality.measures, limits) if quality.measures else quality


def _match(similarity: float | None, matcher: Matcher, profile: Profile, *, reliable: bool) -> Match:
    threshold = profile.threshold_for(matcher.identity, matcher.threshold)
    same_person = similarity >= threshold if similarity is not None and reliable else None
    return Match(similarity, threshold, same_person, matcher.identity)


def _about(name: str, quality: Quality) -> list[str]:
    return [f"{name}: {advice}" for advice in quality.problems.values()]


def _with_pictures(result: CheckResult, document: Portrait, live: Portrait) -> Evidence:
    from bonaface.detectors.differential.demorphing import demorph

    same_person = result.match and result.match.same_person
    return replace(
        result.evidence or Evidence(),
        live_face=align(live, SHOWN).pixels,
        demorphed_face=demorph(document, live, SHOWN).pixels if same_person else None,
    )
