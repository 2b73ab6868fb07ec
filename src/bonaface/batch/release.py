"""Naming the code and models behind a result, without the wait of loading them."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bonaface import __version__

if TYPE_CHECKING:
    from bonaface.detectors import DetectorSource
    from bonaface.profiles import ProfileSource


@cache
def release() -> str:
    """The version, and a digest of the shipped models' cards, which hold their thresholds and hashes."""
    from bonaface.models.card import SHIPPED

    return f"{__version__}@{_digest(*sorted(SHIPPED.rglob('*.json')))}"


def settings_of(
    command: str, *, profile: "ProfileSource" = None, detector: "DetectorSource | None" = None, **more: str
) -> dict[str, str]:
    """All that a run's results depend on, apart from its input files."""
    from bonaface.profiles import load_profile

    chosen = load_profile(profile)
    folders = [Path(folder) for folder in (detector, chosen.matcher, chosen.one_class) if folder]
    return {
        "command": command,
        "release": release(),
        "profile": chosen.model_dump_json(),
        "detector": Path(detector or "").name,
        "models": _digest(*(card for folder in folders for card in sorted(folder.glob("*.json")))),
    } | more


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
