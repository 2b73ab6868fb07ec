"""The options of a check, held once. Each step is imported when run, so a batch's parent stays light."""

from __future__ import annotations  # Or `inspect.signature` would fail on the names imported for typing.

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bonaface.detectors import DetectorSource, load_detector
from bonaface.detectors.findings import FINDINGS, detector_names, findings_that_read
from bonaface.errors import UsageError
from bonaface.results import Result
from bonaface.screening.case import CAPTURE, DOCUMENT, NEW, PREVIOUS, Case

if TYPE_CHECKING:
    from bonaface.arrays import Floats
    from bonaface.face.matcher import Matcher
    from bonaface.media import PhotoSource
    from bonaface.presentation.challenge import AnyChallenge
    from bonaface.presentation.clip import Clip
    from bonaface.profiles import Profile, ProfileSource
    from bonaface.screening.document import Document

_NO_LIVENESS = "Liveness was not checked: a print or a screen of the holder would pass."


class Screener:
    """Checks photos and captures with one set of options. Threads may share it, and it can go to a worker.

    `profile` is a built-in profile's name or a profile file. `detector` is a trained model's folder, which
    stands in for the shipped detector of its task. `liveness_detector` judges live captures; with None or
    "none", `check` leaves their liveness to the caller. `register` is the folder of a register, in which
    `check` searches for each photo.

    A photo is a path, a file's bytes, a Pillow image or an RGB uint8 array. A capture may also be a video, or
    a folder of frames. One that cannot be read gives the outcome `error`. `explain` adds `Result.evidence`.
    """

    def __init__(
        self,
        profile: ProfileSource = None,
        detector: DetectorSource | None = None,
        *,
        liveness_detector: DetectorSource | None = "liveness",
        register: str | os.PathLike[str] | None = None,
    ) -> None:
        self.detector, self.register = detector, register
        self.register_revision()  # A wrong folder is refused now.
        self.liveness_detector = None if liveness_detector == "none" else liveness_detector
        if profile not in (None, "default"):
            from bonaface.profiles import load_profile

            self.profile = load_profile(profile)  # Now, so that a file that changes cannot mix results.

    @cached_property
    def profile(self) -> Profile:
        from bonaface.profiles import Profile

        return Profile()

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that make an equal screener."""
        return {
            "profile": self.profile,
            "detector": self.detector,
            "liveness_detector": self.liveness_detector,
            "register": self.register,
        }

    def register_revision(self) -> str | None:
        """A text that changes whenever the register's faces do, or None without a register."""
        if self.register is None:
            return None
        from bonaface.register.store import read_register

        with read_register(self.register) as register:
            return register.state.revision

    def check(
        self,
        photo: PhotoSource,
        live: PhotoSource | Clip | None = None,
        *,
        previous: PhotoSource | None = None,
        subject: str | None = None,
        explain: bool = False,
        challenge: AnyChallenge | None = None,
        too_early: bool = False,
    ) -> Result:
        """Check a document photo for morphing and, given a `live` capture, against the person.

        `previous` is the holder's earlier photo, for a renewal. `subject` is who they claim to be in the
        register. `challenge` and `too_early` are as for `liveness`.
        """
        if live is None and self.detector:
            tasks = findings_that_read("photo") + ([] if previous is None else findings_that_read("pair"))
            _require_task(self.detector, *tasks)
        case = self._case(explain, with_liveness=challenge is not None)
        if live is not None and "liveness" not in case.detectors:
            case.notes.append(_NO_LIVENESS)
        subject = case.details["subject"] = None if subject is None else str(subject).strip() or None
        document = _examine(case, photo, live, previous, challenge, too_early)
        if document and self.register is not None:
            from bonaface.screening.register_search import examine_register

            examine_register(case, document, self.register, subject)
        return case.result()

    def liveness(
        self,
        source: PhotoSource | Clip,
        *,
        explain: bool = False,
        challenge: AnyChallenge | None = None,
        too_early: bool = False,
    ) -> Result:
        """Tell a live face from a print, a screen or a mask.

        With a `challenge`, only a video that follows its prompts can pass. `too_early` says that the video
        arrived sooner than they could have been followed.
        """
        case = self._case(explain, with_liveness=True)
        _examine_alone(case, source, challenge, too_early)
        return case.result()

    def compare(
        self,
        first: PhotoSource,
        second: PhotoSource,
        *,
        matcher: str | os.PathLike[str] | None = None,
        explain: bool = False,
    ) -> Result:
        """Tell whether two photos show one person. This looks for neither morphs nor prints: `check` does.

        `matcher` is a matcher's name or a folder from `bonaface refit`, in place of the profile's.
        """
        from bonaface.screening.document import read_document
        from bonaface.screening.pair import examine_match

        case, portraits = Case(self.profile, {}, explain), {}
        for picture, photo in (("First photo", first), ("Second photo", second)):
            with case.reading(picture):
                portraits[picture] = read_document(case, photo)
        if not case.errors:
            examine_match(case, portraits, self._matcher(matcher))
        return case.result()

    def embed(self, photo: PhotoSource) -> Floats | None:
        """Return the main face as a unit vector, or None without a face.

        The dot product of two is their `match.similarity`. An unreadable photo raises `InputError`.
        """
        from bonaface.face.cards import read_card

        portrait = read_card(photo).portrait
        return self._matcher().embed(portrait) if portrait else None

    def run_detector(
        self, detector: DetectorSource, source: PhotoSource, live: PhotoSource | Clip | None = None
    ) -> Result:
        """Run one detector as `check` or `liveness` would, and no other.

        `source` is a capture for a liveness detector, and otherwise the photo. Only a differential detector
        reads `live`.
        """
        task = load_detector(detector).task
        case, reads = Case(self.profile, {task: detector}), FINDINGS[task].reads
        if reads == "capture":
            _examine_alone(case, source)
        elif reads == "pair" and live is None:
            case.errors.append("The row names no live capture.")
        else:
            _examine(case, source, live if reads == "pair" else None)
        return case.result()

    def _case(self, explain: bool, *, with_liveness: bool) -> Case:
        """`with_liveness` is for requests that make no sense without it."""
        detectors: dict[str, DetectorSource] = {name: name for name in detector_names()}
        if self.liveness_detector not in (None, "liveness"):
            detectors["liveness"] = _require_task(self.liveness_detector or "", "liveness")
        elif self.liveness_detector is None and not with_liveness:
            del detectors["liveness"]
        if self.detector:
            detectors[load_detector(self.detector).task] = self.detector
        return Case(self.profile, detectors, explain)

    def _matcher(self, source: str | os.PathLike[str] | None = None) -> Matcher:
        from bonaface.face.matcher import load_matcher

        return load_matcher(source or self.profile.matcher)


def _examine(
    case: Case,
    photo: PhotoSource,
    live: PhotoSource | Clip | None,
    previous: PhotoSource | None = None,
    challenge: AnyChallenge | None = None,
    too_early: bool = False,
) -> Document | None:
    """Return the photo as it was read, unless it cannot be."""
    from bonaface.screening.document import examine_document

    case.details |= {"path": _path_of(photo), "live": _path_of(live), "previous": _path_of(previous)}
    picture = NEW if previous is not None else None if live is None else DOCUMENT
    with case.reading(None if previous is None else NEW):
        document = examine_document(case, photo, picture)
    if case.errors:
        return None
    if live is not None:
        _examine_live(case, document, live, challenge, too_early)
    if previous is not None:
        from bonaface.screening.renewal import examine_renewal

        with case.reading(PREVIOUS):
            examine_renewal(case, document, previous, with_live=live is not None)
    return document


def _examine_live(
    case: Case, document: Document, live: PhotoSource | Clip, challenge: AnyChallenge | None, too_early: bool
) -> None:
    from bonaface.screening.capture import examine_capture
    from bonaface.screening.liveness import examine_liveness
    from bonaface.screening.pair import examine_pair

    with case.reading(CAPTURE):
        capture = examine_capture(case, live, CAPTURE)
        examine_pair(case, document, capture)
        examine_liveness(case, capture, CAPTURE, challenge=challenge, too_early=too_early)


def _examine_alone(
    case: Case, source: PhotoSource | Clip, challenge: AnyChallenge | None = None, too_early: bool = False
) -> None:
    from bonaface.screening.capture import examine_capture
    from bonaface.screening.liveness import examine_liveness

    case.details["path"] = _path_of(source)
    with case.reading():
        examine_liveness(case, examine_capture(case, source), challenge=challenge, too_early=too_early)


def _require_task(detector: DetectorSource, *tasks: str) -> DetectorSource:
    if (task := load_detector(detector).task) not in tasks:
        raise UsageError(f"'{detector}' is a {task} detector. This job needs a {tasks[0]} detector.")
    return detector


def _path_of(source: object) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None
