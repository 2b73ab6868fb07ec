"""Profiles: how strict the quality limits are, and a site's own thresholds and models."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from bonaface.errors import UsageError
from bonaface.json_files import Fraction, JsonFile

# The quality measures that may be limited. The lightness of the skin is not among them.
# fmt: off
Measure = Literal[
    "image_width", "image_height", "face_count", "single_face_present", "inter_eye_distance", "head_size",
    "head_pose_yaw", "head_pose_pitch", "head_pose_roll", "margin_left", "margin_right", "margin_above",
    "margin_below", "leftward_crop_of_the_face_image", "rightward_crop_of_the_face_image",
    "margin_above_of_the_face_image", "margin_below_of_the_face_image", "distortion", "frame_size",
    "sharpness", "noise", "compression_artifacts", "luminance_mean", "luminance_variance", "dynamic_range",
    "under_exposure", "under_exposure_prevention", "over_exposure", "over_exposure_prevention",
    "illumination_uniformity", "glare_prevention", "background_uniformity", "natural_colour", "skin_blueness",
    "negative_evidence", "red_eye", "human_face", "eyes_visible", "nose_occlusion_prevention",
    "mouth_occlusion_prevention", "face_occlusion_prevention", "no_head_coverings", "eyes_open",
    "eyes_not_shut", "mouth_opening", "mouth_width", "mouth_closed", "expression_neutrality",
]
# fmt: on


class SiteThreshold(JsonFile):
    """A threshold holds only for the model that it was chosen for."""

    model: str
    threshold: Fraction
    false_alarm_rate: Fraction
    chosen_on: str


class SiteLimit(JsonFile):
    """Bounds on a quality measure. One that is left out stays as the built-in limits have it."""

    measure: Measure
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("give 'low', 'high' or both")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("'low' is above 'high'")
        return self


class Profile(JsonFile):
    format_version: Literal[1] = 1
    name: str = "default"
    quality: Literal["default", "enrolment"] = "default"
    limits: tuple[SiteLimit, ...] = ()
    """Changes to the limits on a document photo that `quality` names."""
    capture_limits: tuple[SiteLimit, ...] = ()
    """Changes to the limits on a live capture."""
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


type ProfileSource = Profile | str | os.PathLike[str] | None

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
