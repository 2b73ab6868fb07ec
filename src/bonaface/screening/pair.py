"""The findings of two faces: the match, and what a live capture shows about a document photo."""

from collections.abc import Mapping
from pathlib import Path
from statistics import median

from bonaface.detectors import Detector, Restorer, load_detector
from bonaface.detectors.differential.copies import is_copy
from bonaface.detectors.differential.detector import NAMES, DifferentialDetector, load_for
from bonaface.detectors.differential.pair import Face, Pair
from bonaface.detectors.findings import findings_that_read
from bonaface.errors import OutdatedModelError
from bonaface.face import Portrait, align
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.quality import assess, limits_of
from bonaface.quality.limits import MATCHING_LIMITS
from bonaface.results import Finding, Match
from bonaface.screening.capture import Capture
from bonaface.screening.case import CAPTURE, DOCUMENT, Case
from bonaface.screening.document import SHOWN, Document, held_to

_COPY = "The live capture is a copy of the document photo, so it proves nothing."


def examine_match(case: Case, portraits: Mapping[str, Portrait | None], matcher: Matcher) -> None:
    """Add the match of two named photos to the case. A stricter profile binds the first."""
    for picture, portrait in portraits.items():
        case.add_problems(picture, assess(portrait, MATCHING_LIMITS).problems.values())
        case.note_turn(picture, portrait)
    (first, one), (_, other) = portraits.items()
    similarity = Pair(Face(matcher, one), Face(matcher, other)).similarity if one and other else None
    case.match = _match(case, similarity, matcher, reliable=not case.problems)
    if case.profile.quality != "default" or case.profile.limits:
        case.add_problems(first, assess(one, limits_of(case.profile)).problems.values())
    if case.explain and one and other:
        case.pictures |= {"face": align(one, SHOWN).pixels, "live_face": align(other, SHOWN).pixels}


def examine_pair(case: Case, document: Document, capture: Capture) -> None:
    """Add the match and the differential findings of a document and a capture to the case."""
    detectors = _pair_detectors(case)
    # A folder from `refit` that is given as the detector brings its matcher along.
    folders = (each.matcher_source for each in detectors.values() if isinstance(each, DifferentialDetector))
    matcher = load_matcher(next((each for each in folders if isinstance(each, Path)), case.profile.matcher))

    def face_of(matcher: Matcher, portrait: Portrait) -> Face:
        return case.faces.setdefault((matcher, portrait), Face(matcher, portrait))

    def pairs_by(matcher: Matcher) -> list[Pair]:
        face = document.portrait and face_of(matcher, document.portrait)
        return [Pair(face, face_of(matcher, frame)) for frame in capture.portraits] if face else []

    pairs = pairs_by(matcher)

    recognisable = True
    for picture, quality in ((DOCUMENT, document.quality), (CAPTURE, capture.quality)):
        faults = held_to(quality, MATCHING_LIMITS).problems
        recognisable &= not faults
        case.add_problems(picture, faults.values() if quality.acceptable else ())
    # Every frame must match, or a clip could borrow its signs of life from somebody else.
    similarity = min((pair.similarity for pair in pairs), default=None)
    match = case.match = _match(case, similarity, matcher, reliable=recognisable)
    if copied := any(is_copy(pair.document.portrait, pair.live.portrait) for pair in pairs):
        case.suspicions.insert(0, _COPY)

    comparable = bool(match.same_person) and not copied
    for name, detector in detectors.items():
        seen = pairs_by(detector.matcher) if isinstance(detector, DifferentialDetector) else pairs
        case.findings[name] = Finding.at_threshold(
            median(_score(detector, pair, case.findings.get("morph")) for pair in seen) if seen else None,
            case.threshold(detector.identity, detector.threshold),
            detector.identity,
            reliable=comparable and capture.quality.acceptable and document.can_be_judged,
        )
    if case.explain and document.portrait and capture.portraits:
        case.pictures["live_face"] = align(capture.portraits[0], SHOWN).pixels
        restorer = next((each for each in detectors.values() if isinstance(each, Restorer)), None)
        if match.same_person and restorer:
            case.pictures["demorphed_face"] = restorer.restore(document.portrait, capture.portraits[0])
        elif match.same_person:
            from bonaface.detectors.differential.demorphing import demorph

            case.pictures["demorphed_face"] = demorph(document.portrait, capture.portraits[0], SHOWN).pixels


def _pair_detectors(case: Case) -> dict[str, Detector]:
    """A shipped detector's name stands for its counterpart that was fitted for the profile's matcher."""
    detectors, matcher = dict[str, Detector](), case.profile.matcher
    for name in findings_that_read("pair"):
        if source := case.detectors.get(name):
            try:
                detectors[name] = load_for(matcher, str(source)) if source in NAMES else load_detector(source)
            except OutdatedModelError as error:
                case.findings[name] = case.outdated(name, error)
    return detectors


def _score(detector: Detector, pair: Pair, morph: Finding | None) -> float:
    if isinstance(detector, DifferentialDetector):
        return detector.score_pair(pair, morph)
    return detector.score(pair.document.portrait, pair.live.portrait)


def _match(case: Case, similarity: float | None, matcher: Matcher, *, reliable: bool) -> Match:
    threshold = case.threshold(matcher.identity, matcher.threshold_in(case.profile))
    same_person = similarity >= threshold if similarity is not None and reliable else None
    return Match(similarity, threshold, same_person, matcher.identity)
