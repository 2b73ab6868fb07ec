"""The profile that a calibration starts from and writes. No setting of an existing one is ever dropped."""

import os
from pathlib import Path
from typing import Any

from bonaface.errors import UsageError
from bonaface.files import check_output, way_to
from bonaface.profiles import Profile, ProfileSource, SiteThreshold, load_profile


def starting_profile(profile: ProfileSource, out: str | os.PathLike[str] | None) -> Profile:
    """The profile already at `out`, if any, with all that `profile` sets. `out` must be writable."""
    given = load_profile(profile)
    if out is None:
        return given
    check_output(out := Path(out), replaces=load_profile, kind="a profile")
    if not (out.exists() and out.stat().st_size):
        return given.model_copy(update={"name": out.stem})
    earlier, plain = load_profile(out), Profile()
    changes = {name: value for name, value in given if name != "name" and value != getattr(plain, name)}
    if profile == plain.name:
        changes["quality"] = plain.quality
    for name in ("matcher", "one_class"):
        if (old := getattr(earlier, name)) and _resolved(new := changes.get(name, old)) != _resolved(old):
            raise UsageError(
                f"{out} has the {name} {old}, and this would replace it by {new}. Choose another --out."
            )
    return earlier.model_copy(update=changes | _with_thresholds(earlier, *given.thresholds))


def save_threshold(
    chosen: SiteThreshold, profile: ProfileSource, out: str | os.PathLike[str] | None
) -> Profile:
    """Return `starting_profile` with the `chosen` threshold, and write it to `out` if that is given."""
    # Read again: another detector may have been calibrated into this file in the meantime.
    start = starting_profile(profile, out)
    calibrated = start.model_copy(update=_with_thresholds(start, chosen))
    if out is None:
        return calibrated.model_copy(update={"name": "site"})
    target = Path(out).resolve()
    moved = {name: way_to(folder, target.parent) for name, folder in _folders(calibrated).items()}
    calibrated.model_copy(update=moved).write(target)
    return calibrated


def _with_thresholds(profile: Profile, *newer: SiteThreshold) -> dict[str, Any]:
    """Only a threshold for the very same weights is replaced: others may still be in use somewhere."""
    return {"thresholds": tuple({each.model: each for each in (*profile.thresholds, *newer)}.values())}


def _folders(profile: Profile) -> dict[str, Path]:
    return {name: value for name, value in profile if isinstance(value, Path)}


def _resolved(model: str | Path) -> str | Path:
    return model.resolve() if isinstance(model, Path) else model
