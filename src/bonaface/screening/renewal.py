"""The findings of a renewal: a new photo beside the holder's previous one. Either may be the morph."""

from dataclasses import replace

from bonaface.media import PhotoSource
from bonaface.quality import LIMITS
from bonaface.results import Decision, Finding
from bonaface.screening.capture import Capture, usable_frames
from bonaface.screening.case import NEW, PREVIOUS, Case
from bonaface.screening.document import Document, examine_document, held_to
from bonaface.screening.pair import examine_pair

_SAME_PHOTO = "The new photo is the previous photo, handed in again."
_DIFFERENT_PEOPLE = "The new and the previous photo do not match: they appear to show different people."
_NOT_COMPARED = "The new and the previous photo could not be compared."
_SECOND_PERSON = "{}: Compared with the other photo, it appears to hold a second person."
_PICTURES = ("face", "heat_map")
_UNCLEAR = f"{PREVIOUS}: It is unclear whether it was morphed. Give a better scan or file of it."
_TOO_POOR = "It cannot be judged ({}). Give a better scan or file of it."


def examine_renewal(case: Case, new: Document, source: PhotoSource, *, with_live: bool) -> None:
    """Add the previous photo's findings to a case that holds the new photo's, and compare the two.

    A live capture is the better witness, so `with_live` leaves `match` and `differential` to it.
    """
    case.findings["morph"] = case.finding_about(NEW, "morph")
    earlier = Case(case.profile, case.detectors, case.explain, faces=case.faces)
    previous = examine_document(earlier, source, PREVIOUS)
    case.details["previous_quality"] = previous.quality
    case.suspicions += (f"{PREVIOUS}: {each}" for each in earlier.suspicions)
    case.notes += earlier.notes
    case.pictures |= {
        f"previous_{name}": earlier.pictures[name] for name in _PICTURES if name in earlier.pictures
    }
    if not previous.can_be_judged:  # It cannot be taken again, so a stricter profile does not bind it.
        faults = held_to(previous.quality, LIMITS["default"]).problems
        case.add_problems(PREVIOUS, [_TOO_POOR.format(", ".join(faults).replace("_", " "))])
    morph = earlier.finding_about(PREVIOUS, "morph")
    case.findings["previous_morph"] = replace(morph, reason=_UNCLEAR) if morph.doubtful else morph

    forwards, backwards = _compared(case, new, previous), _compared(earlier, previous, new)
    case.notes += forwards.notes
    case.suspicions += [_SAME_PHOTO] if forwards.suspicions else []
    case.findings["previous_differential"] = _differential(backwards, PREVIOUS)
    assert forwards.match
    if not with_live:
        case.match, case.findings["differential"] = forwards.match, _differential(forwards, NEW)
        return
    case.details["previous_match"] = forwards.match
    case.suspicions += [_DIFFERENT_PEOPLE] if forwards.match.same_person is False else []


def _compared(case: Case, suspect: Document, witness: Document) -> Case:
    """Judge one photo against the other, as against a live capture. `case` holds the suspect's findings."""
    pair = Case(case.profile, case.detectors, findings={"morph": case.findings["morph"]}, faces=case.faces)
    portraits, quality = usable_frames([witness.portrait] if witness.portrait else [])
    # A witness will do if it is good enough either as a capture or as a document photo.
    quality = replace(quality, acceptable=quality.acceptable or witness.can_be_judged)
    examine_pair(pair, suspect, Capture(portraits, quality))
    return pair


def _differential(pair: Case, picture: str) -> Finding:
    finding = pair.findings["differential"]
    if finding.decision is Decision.ATTACK:
        return replace(finding, reason=_SECOND_PERSON.format(picture))
    if finding.decision is Decision.UNDETERMINED:
        return replace(finding, reason=finding.reason or _NOT_COMPARED)
    return finding
