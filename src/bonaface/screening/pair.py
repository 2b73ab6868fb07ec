"""Comparing two faces: two photos, or a document photo and a live capture."""

from dataclasses import replace
from statistics import median

from bonaface import differential
from bonaface.differential.copies import is_copy
from bonaface.differential.pair import Pair
from bonaface.errors import InputError
from bonaface.face import Portrait, align, read_portrait
from bonaface.face.matcher import SHIPPED_MATCHER, Matcher, load_matcher
from bonaface.media import PhotoSource
from bonaface.profiles import Profile, ProfileSource, load_profile
from bonaface.quality import LIMITS, Limit, assess
from bonaface.quality.limits import ONE_FACE, judge, pose_limits
from bonaface.results import CheckResult, CompareResult, Decision, Evidence, Finding, Match, Outcome, Quality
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
_COPY = "The live capture is a copy of the document photo, so it proves nothing."


def compare(first: PhotoSource, second: PhotoSource, *, profile: ProfileSource = None) -> CompareResult:
    """Tell whether two photos show one person. This looks for neither morphs nor prints: `check` does.

    A photo is a path, a file's bytes, a Pillow image or an RGB uint8 array. One that cannot be read gives
    the outcome `error`.
    """
    settings = load_profile(profile)
    matcher = load_matcher(settings.matcher)
    portraits: dict[str, Portrait | None] = {}
    for name, photo in (("First photo", first), ("Second photo", second)):
        try:
            portraits[name] = read_portrait(photo)
        except InputError as error:
            return CompareResult(outcome=Outcome.ERROR, reasons=(f"{name}: {error}",))
    qualities = {name: assess(portrait, MATCHING_LIMITS) for name, portrait in portraits.items()}
    problems = [problem for name, quality in qualities.items() for problem in _about(name, quality)]
    one, other = portraits.values()
    similarity = Pair(matcher, one, other).similarity if one and other else None
    match = _match(similarity, matcher, settings, reliable=not problems)
    if settings.quality != "default":
        problems += _about("First photo", assess(one, LIMITS[settings.quality]))
    outcome, reasons = decide({}, match=match, problems=problems)
    return CompareResult(outcome=outcome, reasons=reasons, match=match)


def add_live(
    result: CheckResult, document: Portrait | None, live: PhotoSource, *, profile: Profile, explain: bool
) -> CheckResult:
    """Extend a single-photo `result` by a live photo or clip: the match, the differential and liveness."""
    from bonaface.screening.capture import examine

    detector = differential.load_folder(profile.matcher or SHIPPED_MATCHER)
    capture = examine(live, profile)
    seen = capture.result
    if seen.liveness is None:
        return replace(result, outcome=Outcome.ERROR, reasons=(f"Live capture: {seen.reasons[0]}",))
    assert result.morph is not None
    assert result.quality is not None

    pairs = [Pair(detector.matcher, document, frame) for frame in capture.portraits] if document else []
    faults = [
        *(_about("Document photo", judge(result.quality.measures, MATCHING_LIMITS)) if document else ()),
        *_about("Live capture", assess(next(iter(capture.portraits), None), MATCHING_LIMITS)),
    ]
    # Every frame must match, or a clip could borrow its signs of life from somebody else.
    similarity = min((pair.similarity for pair in pairs), default=None)
    match = _match(similarity, detector.matcher, profile, reliable=not faults)
    copied = any(is_copy(pair.document, pair.live) for pair in pairs)
    comparable = bool(match.same_person) and not copied
    finding = Finding.at_threshold(
        median(detector.score_pair(pair, result.morph) for pair in pairs) if pairs else None,
        profile.threshold_for(detector.identity, detector.threshold),
        detector.identity,
        reliable=comparable and result.morph.decision is not Decision.UNDETERMINED,
    )

    # The capture's own verdict stands whole, with whatever it noticed beyond its finding.
    of_capture = [f"Live capture: {reason}" for reason in seen.reasons]
    suspicions = [*([_COPY] if copied else ()), *(of_capture if seen.outcome is Outcome.REVIEW else ())]
    problems = _about("Document photo", result.quality) + (
        of_capture if seen.outcome is Outcome.RETAKE else []
    )
    findings = {"morph": result.morph} | ({"differential": finding} if comparable else {})
    outcome, reasons = decide(findings, match=match, suspicions=suspicions, problems=problems or faults)
    return replace(
        result,
        outcome=outcome,
        reasons=reasons,
        match=match,
        differential=finding,
        liveness=seen.liveness,
        evidence=_with_pictures(result.evidence, pairs[0], comparable)
        if explain and pairs
        else result.evidence,
    )


def _match(similarity: float | None, matcher: Matcher, profile: Profile, *, reliable: bool) -> Match:
    threshold = profile.threshold_for(matcher.identity, matcher.threshold)
    same_person = similarity >= threshold if similarity is not None and reliable else None
    return Match(similarity, threshold, same_person, matcher.identity)


def _about(name: str, quality: Quality) -> list[str]:
    return [f"{name}: {advice}" for advice in quality.problems.values()]


def _with_pictures(evidence: Evidence | None, pair: Pair, comparable: bool) -> Evidence:
    from bonaface.differential.demorphing import demorph

    return replace(
        evidence or Evidence(),
        live_face=align(pair.live, SHOWN).pixels,
        demorphed_face=demorph(pair.document, pair.live, SHOWN).pixels if comparable else None,
    )
