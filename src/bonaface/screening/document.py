"""The findings of a document photo alone."""

from dataclasses import dataclass, replace

from bonaface.detectors import Explainer, load_detector
from bonaface.detectors.findings import findings_that_read
from bonaface.face import Framing, Portrait, align
from bonaface.face.cards import Ghost, read_card
from bonaface.media import PhotoSource
from bonaface.quality import LIMITS, Limits, assess, judge, limits_of
from bonaface.quality.assessment import failures
from bonaface.quality.geometry import draw_geometry
from bonaface.results import Decision, Finding, Quality
from bonaface.screening.case import Case

SHOWN = Framing(288, 368, eye_distance=112, eye_height=168)

_DOUBTFUL = "It is unclear whether the photo was altered. Use a new photo, sharp and without retouching."
_GHOST_OF_ANOTHER = "The document's second portrait shows someone else: the main one may have been replaced."
_ILLEGIBLE_GHOST = "The document's second portrait is too small or too faint to compare with the main one."


@dataclass(frozen=True, slots=True)
class Document:
    portrait: Portrait | None
    quality: Quality
    """Against the profile's limits."""
    can_be_judged: bool
    """A stricter profile asks for a retake, but must not hide a morph that the detector can see."""


def held_to(quality: Quality, limits: Limits) -> Quality:
    """Judge the same measures by other limits."""
    return judge(quality.measures, limits)


def read_document(case: Case, photo: PhotoSource) -> Portrait | None:
    """Return the main portrait of a photo or a card, and add what its ghost portraits show to the case."""
    card = read_card(photo)
    if Ghost.SOMEONE_ELSE in card.ghosts:
        case.suspicions.append(_GHOST_OF_ANOTHER)
    if Ghost.ILLEGIBLE in card.ghosts:
        case.notes.append(_ILLEGIBLE_GHOST)
    return card.portrait


def examine_document(case: Case, photo: PhotoSource, picture: str | None = None) -> Document:
    """Read a photo, and add its quality and findings to the case. `picture` names it in reasons."""
    portrait = read_document(case, photo)
    limits = limits_of(case.profile)
    quality = assess(portrait, limits)
    document = Document(portrait, quality, portrait is not None and _can_be_judged(quality, limits))
    case.details["quality"] = document.quality
    case.add_problems(picture, document.quality.problems.values())
    case.note_turn(picture, portrait)
    for name in findings_that_read("photo"):
        if name in case.detectors:
            case.findings[name] = _finding(case, name, document)
    if case.explain and portrait and "face" not in case.pictures:
        case.pictures["face"] = align(portrait, SHOWN).pixels
    if case.explain and portrait and any(each.measure == "head_size" for each in limits):
        case.pictures["geometry"] = draw_geometry(portrait, quality)
    return document


def _can_be_judged(quality: Quality, limits: Limits) -> bool:
    """Whether each measure meets the default's limit or else the profile's own."""
    return failures(quality.measures, limits).keys().isdisjoint(failures(quality.measures, LIMITS["default"]))


def _finding(case: Case, name: str, document: Document) -> Finding:
    detector, portrait, score = load_detector(case.detectors[name]), document.portrait, None
    threshold = case.threshold(detector.identity, detector.threshold)
    if portrait and case.explain and isinstance(detector, Explainer):
        score, case.pictures["face"], case.pictures["heat_map"] = detector.explain(portrait, threshold)
    elif portrait:
        score = detector.score(portrait)
    finding = Finding.at_threshold(score, threshold, detector.identity, reliable=document.can_be_judged)
    if finding.decision is Decision.ATTACK and (describe := getattr(detector, "describe", None)):
        return replace(finding, detail=describe(portrait, score))
    doubts = getattr(detector, "doubts", None)
    if finding.decision is Decision.BONA_FIDE and doubts and doubts(score, threshold):
        return replace(finding, decision=Decision.UNDETERMINED, reason=_DOUBTFUL, doubtful=True)
    return finding
