"""The finding of a search of the register."""

import os
from dataclasses import replace

from bonaface.face.matcher import Matcher, load_matcher
from bonaface.profiles import Profile
from bonaface.quality.limits import MATCHING_LIMITS
from bonaface.register.search import SAME_PHOTO, Search, search
from bonaface.register.store import read_register
from bonaface.register.thresholds import OperatingPoint
from bonaface.results import Decision, Finding
from bonaface.screening.case import Case
from bonaface.screening.document import Document, held_to

_MOST_NAMED = 3


def operating_point(matcher: Matcher, profile: Profile) -> OperatingPoint:
    """The matcher's threshold under this profile, with the false match rate that it was chosen for."""
    threshold = matcher.threshold_in(profile)
    chosen = next((each for each in profile.thresholds if each.model == matcher.identity), matcher.card)
    assert chosen
    return OperatingPoint(threshold, chosen.false_alarm_rate)


def examine_register(
    case: Case, document: Document, folder: str | os.PathLike[str], subject: str | None
) -> None:
    """Add the finding `register` and the candidates of a photo that claims to show `subject` to the case."""
    matcher = load_matcher(case.profile.matcher)
    point = operating_point(matcher, case.profile)
    if advice := case.profile.renewal_advice(matcher.identity):
        case.notes.append(advice)
    face = matcher.embed(document.portrait) if document.portrait else None
    with read_register(folder) as register:
        register.require_matcher(matcher.identity)
        found = None if face is None else search(register, face, point, subject=subject)

    score, threshold = _score(found, point) if found else (None, point.threshold)
    recognisable = held_to(document.quality, MATCHING_LIMITS).acceptable
    finding = Finding.at_threshold(score, threshold, matcher.identity, reliable=recognisable)
    case.details["candidates"] = found.candidates if found and recognisable else ()
    if found and finding.decision is Decision.ATTACK:
        finding = replace(finding, reason=" ".join(_reasons(found, point)))
    case.findings["register"] = finding
    if found and subject and not found.own:
        case.notes.append("The subject is not enrolled, so the photo was searched as a newcomer's.")
    if found and found.own and found.own[0].similarity >= SAME_PHOTO:
        case.notes.append("This photo is enrolled under the subject already, so matching it proves nothing.")


def _is_someone_else(found: Search, point: OperatingPoint) -> bool:
    return bool(found.own) and found.own[0].similarity < point.threshold


def _score(found: Search, point: OperatingPoint) -> tuple[float, float]:
    """The lead that comes nearest to its threshold, or goes farthest past it, and that threshold."""
    same_face, second_person = found.thresholds
    if _is_someone_else(found, point):
        return 1.0, same_face
    leads = [(found.others[0].score if found.others else 0.0, same_face)]
    if found.nearest_to_rest:
        leads.append((found.nearest_to_rest.score, second_person))
    score, threshold = max(leads, key=lambda lead: lead[0] - lead[1])
    return max(score, 0.0), threshold


def _reasons(found: Search, point: OperatingPoint) -> list[str]:
    reasons, second = [], found.second_person
    if _is_someone_else(found, point):
        reasons.append(f"The photo does not match the enrolled face of '{found.own[0].photo.subject}'.")
    names = [hit.photo.subject for hit in found.same_face]
    if names:
        listed = ", ".join(f"'{name}'" for name in names[:_MOST_NAMED])
        more = " and others" if len(names) > _MOST_NAMED else ""
        reasons.append(f"This face appears to be enrolled under another subject: {listed}{more}.")
    if second and found.holder:
        reasons.append(
            f"Beside '{found.holder.photo.subject}', the photo appears to hold a second person: "
            f"'{second.photo.subject}'."
        )
    return reasons
