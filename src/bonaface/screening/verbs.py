"""The package's functions: each makes a `Screener`, which documents the arguments, for one call."""

from __future__ import annotations  # Or `inspect.signature` would fail on the names imported for typing.

import os
from typing import TYPE_CHECKING

from bonaface.screening.screener import Screener

if TYPE_CHECKING:
    from bonaface.arrays import Floats
    from bonaface.detectors import DetectorSource
    from bonaface.media import PhotoSource
    from bonaface.presentation.challenge import Challenge
    from bonaface.profiles import ProfileSource
    from bonaface.results import Result


def check(
    photo: PhotoSource,
    live: PhotoSource | None = None,
    *,
    previous: PhotoSource | None = None,
    subject: str | None = None,
    register: str | os.PathLike[str] | None = None,
    profile: ProfileSource = None,
    detector: DetectorSource | None = None,
    explain: bool = False,
) -> Result:
    """Check a photo for morphing, and against a `live` capture, a `previous` photo or a `register`."""
    screener = Screener(profile, detector, register=register)
    return screener.check(photo, live, previous=previous, subject=subject, explain=explain)


def compare(
    first: PhotoSource,
    second: PhotoSource,
    *,
    profile: ProfileSource = None,
    matcher: str | os.PathLike[str] | None = None,
) -> Result:
    """Tell whether two photos show one person. This looks for neither morphs nor prints: `check` does."""
    return Screener(profile).compare(first, second, matcher=matcher)


def liveness(
    source: PhotoSource,
    *,
    profile: ProfileSource = None,
    detector: DetectorSource | None = None,
    explain: bool = False,
    challenge: Challenge | None = None,
) -> Result:
    """Tell a live face from a print, a screen or a mask, in a photo, a video or a folder of frames."""
    return Screener(profile, liveness_detector=detector).liveness(
        source, explain=explain, challenge=challenge
    )


def embed(photo: PhotoSource, *, profile: ProfileSource = None) -> Floats | None:
    """Return a photo's main face as a unit vector, or None. Two faces' dot product is their similarity."""
    return Screener(profile).embed(photo)
