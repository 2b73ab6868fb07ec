"""Profiles: how strict the quality limits are, and a site's own thresholds and models."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal, TypeAlias

from bonaface.errors import UsageError
from bonaface.json_files import Fraction, JsonFile


class SiteThreshold(JsonFile):
    """A threshold holds only for the model that it was chosen for."""

    model: str
    threshold: Fraction
    false_alarm_rate: Fraction
    chosen_on: str


class Profile(JsonFile):
    format_version: Literal[1] = 1
    name: str = "default"
    quality: Literal["default", "enrolment"] = "default"
    thresholds: tuple[SiteThreshold, ...] = ()
    matcher: Literal["sface", "dlib"] | Path | None = None
    """A matcher's name, its ONNX file, or a folder from `bonaface refit` with the heads fitted for it."""
    one_class: Path | None = None
    """A folder with a one-class liveness model of the site's camera."""

    def threshold_for(self, model: str, default: float) -> float:
        """Return the site's threshold for `model` (as "name@digest"), or else `default`."""
        return next((each.threshold for each in self.thresholds if each.model == model), default)

    def renewal_advice(self, model: str) -> str | None:
        """Say how to renew the site's threshold if it was chosen for other weights of `model`."""
        name = model.partition("@")[0]
        calibrated = [each.model for each in self.thresholds if each.model.partition("@")[0] == name]
        if not calibrated or model in calibrated:
            return None
        return (
            f"The profile '{self.name}' was calibrated for {calibrated[-1]}, so {model} uses its own "
            f"threshold. To renew the site's, run 'bonaface calibrate' again with --detector {name}."
        )


ProfileSource: TypeAlias = Profile | str | os.PathLike[str] | None

_BUILT_IN = {"default": Profile(), "enrolment": Profile(name="enrolment", quality="enrolment")}


def load_profile(source: ProfileSource) -> Profile:
    """Return a built-in profile by name, or read a file. Folders in it are relative to that file."""
    if isinstance(source, Profile):
        return source
    if source is None or source in _BUILT_IN:
        return _BUILT_IN[str(source or "default")]
    path = Path(source)
    if not path.is_file():
        raise UsageError(f"'{path}' is neither a profile file nor one of: {', '.join(_BUILT_IN)}.")
    profile = Profile.read(path)
    folders = {"matcher": profile.matcher, "one_class": profile.one_class}
    base = path.resolve().parent
    if isinstance(profile.matcher, str) and not (base / profile.matcher / "matcher.json").is_file():
        del folders["matcher"]  # A name, unless a folder from `refit` happens to be called so.
    return profile.model_copy(update={name: base / folder for name, folder in folders.items() if folder})
