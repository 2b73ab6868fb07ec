"""All that is collected about one applicant before the decision."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from bonaface.detectors.findings import FINDINGS
from bonaface.errors import InputError, OutdatedModelError
from bonaface.results import Decision, Evidence, Finding, Match, Result
from bonaface.screening.outcome import decide

if TYPE_CHECKING:
    from bonaface.detectors import DetectorSource
    from bonaface.detectors.differential.pair import Face
    from bonaface.face import Portrait
    from bonaface.face.matcher import Matcher
    from bonaface.profiles import Profile

DOCUMENT, CAPTURE = "Document photo", "Live capture"
NEW, PREVIOUS = "New photo", "Previous photo"


@dataclass(slots=True)
class Case:
    profile: Profile
    detectors: Mapping[str, DetectorSource]
    """The detector of each finding that is wanted."""
    explain: bool = False

    findings: dict[str, Finding] = field(default_factory=dict)
    match: Match | None = None
    errors: list[str] = field(default_factory=list)
    suspicions: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the `Result`. They have no say in the outcome."""
    pictures: dict[str, Any] = field(default_factory=dict)
    """Fields of `Evidence`."""
    faces: dict[tuple[Matcher, Portrait], Face] = field(default_factory=dict)
    """What each matcher has seen, so that its network runs once for a face that is in several pairs."""

    def threshold(self, model: str, default: float) -> float:
        """Return the profile's threshold for a model, and note one that was chosen for other weights."""
        if advice := self.profile.renewal_advice(model):
            self.notes.append(advice)
        return self.profile.threshold_for(model, default)

    def add_problems(self, picture: str | None, advice: Iterable[str]) -> None:
        """Ask for a retake. `picture` names the one that is meant, where there are two."""
        self.problems += (_about(picture, each) for each in advice)

    def note_turn(self, picture: str | None, portrait: Portrait | None) -> None:
        """Say so if a face was judged another way up than its file shows it."""
        if portrait and portrait.turned:
            turned = f"The picture was turned {portrait.turned} degrees clockwise to set the face upright."
            self.notes.append(_about(picture, turned))

    def finding_about(self, picture: str, name: str) -> Finding:
        """Return a finding whose reasons say which picture is meant."""
        finding, kind = self.findings[name], FINDINGS[name]
        if finding.decision is Decision.BONA_FIDE:
            return finding
        usual = kind.if_attack if finding.decision is Decision.ATTACK else kind.if_undetermined
        detail = finding.detail and _about(picture, finding.detail)
        return replace(finding, reason=_about(picture, finding.reason or usual), detail=detail)

    def outdated(self, name: str, error: OutdatedModelError) -> Finding:
        """Return the finding of a model that cannot work until it is renewed. It never passes."""
        self.notes.append(str(error))
        return Finding(None, 1.0, Decision.UNDETERMINED, name, str(error))

    @contextmanager
    def reading(self, picture: str | None = None) -> Iterator[None]:
        """End the block at an unreadable input, and keep what has been collected."""
        try:
            yield
        except InputError as error:
            self.errors.append(_about(picture, str(error)))

    def result(self) -> Result:
        """Decide."""
        outcome, reasons = decide(
            self.findings,
            match=self.match,
            errors=self.errors,
            suspicions=self.suspicions,
            problems=self.problems,
        )
        return Result(
            outcome=outcome,
            reasons=reasons,
            findings=self.findings,
            match=self.match,
            notes=tuple(dict.fromkeys(self.notes)) or None,
            evidence=Evidence(**self.pictures) if self.pictures else None,
            **self.details,
        )


def _about(picture: str | None, sentence: str) -> str:
    return f"{picture}: {sentence}" if picture else sentence
