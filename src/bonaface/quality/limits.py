"""Limits on the quality measures, each with what to change when it is not met."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bonaface.profiles import Profile, SiteLimit


@dataclass(frozen=True, slots=True)
class Limit:
    """Bounds on a measure. The advice may quote them, as `{low:g}` and `{high:g}`."""

    measure: str
    advice: str
    low: float = -math.inf
    high: float = math.inf


type Limits = Sequence[Limit]


def pose_limits(yaw: float, pitch: float, roll: float) -> Limits:
    """Limit each angle of the head to so many degrees either way."""
    return (
        Limit("head_pose_yaw", "The head is turned. Face the camera.", -yaw, yaw),
        Limit("head_pose_pitch", "The chin is raised or lowered. Hold the head level.", -pitch, pitch),
        Limit("head_pose_roll", "The head or the photo is tilted. Hold both upright.", -roll, roll),
    )


def _margins(advice: str, low: float) -> Limits:
    return [Limit(f"margin_{side}", advice, low) for side in ("left", "right", "above", "below")]


_BLUE = (
    "The skin is blue. Red and blue are probably swapped (an array must be RGB, not OpenCV's BGR), or the "
    "light is strongly coloured."
)
_NEGATIVE = "The picture is a negative: light and dark are exchanged. Use the positive."
_EYES_COVERED = "The eyes are covered. Take off dark glasses, and keep hands and hair away from the eyes."
_MASKED = "The nose or the mouth is covered. Take off a mask or scarf, and keep hands away from the face."
_NO_PERSON = "This is no clear photograph of a person. Use a real photo of a face that nothing covers."

ONE_FACE = Limit("face_count", "There is more than one face. Use a photo of one person.", high=1)

CLEAR_FACE: Limits = (
    ONE_FACE,
    Limit("negative_evidence", _NEGATIVE, high=2),
    Limit("skin_blueness", _BLUE, high=0.12),
    Limit("human_face", _NO_PERSON, 0.85),
    Limit("eyes_visible", _EYES_COVERED, 0.75),
    Limit("nose_occlusion_prevention", _MASKED, 0.75),
    Limit("mouth_occlusion_prevention", _MASKED, 0.75),
)
"""What every check needs, of a document photo and of a capture alike."""

MATCHING_LIMITS: Limits = (
    *CLEAR_FACE,
    Limit("inter_eye_distance", "The face has too few pixels to recognise. Move closer.", 24),
    Limit("sharpness", "The face is too blurred to recognise. Focus on the eyes.", 0.25),
    Limit("dynamic_range", "The face is too dark or faint to recognise. Light it from the front.", 20),
    *pose_limits(50, 45, 180),
)
"""Far looser than the limits for finding a morph. Past them, faces start to look alike to a matcher."""

_EYES_CLOSED = "The eyes are not open. Open them and look at the camera."
_GLARE = "Glare hides part of the face. Turn off the flash, and tilt the card or the lamp away."
_BLURRED = "The photo is blurred or enlarged. Focus on the eyes and use the original file."
_DEFAULT = (
    *CLEAR_FACE,
    Limit("glare_prevention", _GLARE, 0.9),
    Limit("inter_eye_distance", "The face has too few pixels. Move closer or use the original file.", 54),
    Limit("sharpness", _BLURRED, 0.46),
    Limit("noise", "The photo is grainy. Take it in better light, and do not sharpen it.", high=0.6),
    Limit("compression_artifacts", "The photo is compressed into blocks. Use the original file.", high=2),
    Limit("under_exposure", "Parts of the face are lost in black. Add light.", high=0.3),
    Limit("over_exposure", "Parts of the face are lost in white. Use less light or no flash.", high=0.4),
    Limit("dynamic_range", "The face is too dark or faint to show detail. Light it from the front.", 30),
    Limit("eyes_open", _EYES_CLOSED, 0.1),
    Limit("eyes_not_shut", _EYES_CLOSED, 0.5),
    *pose_limits(30, 30, 35),
    *_margins("Part of the face is cut off. Show the whole head.", -0.1),
)

_NOT_NEUTRAL = "The expression is not neutral. Close the mouth and do not smile."
_HAT = "Something covers the forehead. Take off a hat; wear a religious head covering clear of the face."
_ENROLMENT = (
    # 35 x 45 mm at 300 dots an inch is 413 x 531 pixels, and a scan may be cut a little short.
    Limit("image_width", "The photo is too small. It must be at least {low:g} pixels wide.", 405),
    Limit("image_height", "The photo is too small. It must be at least {low:g} pixels high.", 520),
    Limit("inter_eye_distance", "The face needs {low:g} pixels between the eyes. Move closer.", 80),
    Limit("sharpness", _BLURRED, 0.53),
    *pose_limits(10, 15, 10),
    Limit("eyes_open", _EYES_CLOSED, 0.18),
    Limit("mouth_closed", _NOT_NEUTRAL, 0.65),
    Limit("expression_neutrality", _NOT_NEUTRAL, 0.35),
    Limit("no_head_coverings", _HAT, 0.7),
    Limit("face_occlusion_prevention", "Part of the face is covered. Show all of it.", 0.8),
    Limit("illumination_uniformity", "One side of the face is in shadow. Light both sides evenly.", 0.8),
    Limit("background_uniformity", "The background is not plain. Use one of a single colour.", 0.8),
    Limit("natural_colour", "The colours are not natural. Take a colour photo in white light.", 0.5),
    Limit("red_eye", "The eyes are red. Take the photo without a flash.", high=0.5),
    Limit("distortion", "The photo is squeezed or stretched. Crop it instead of resizing it.", 0.87, 1.15),
    Limit("head_size", "The head is too small in the frame. Move closer or crop the photo.", 0.22),
    Limit("head_size", "The head is too large in the frame. Move back.", high=0.55),
    *_margins("The head is too close to the edge. Centre it and leave room around it.", 0.1),
    # The landmarks end on the forehead, well below the crown.
    Limit("margin_above", "The top of the head is cut off. Leave room above it.", 0.6),
)

LIMITS: dict[str, Limits] = {"default": _DEFAULT, "enrolment": (*_DEFAULT, *_ENROLMENT)}


def limits_of(profile: Profile) -> Limits:
    """Return a profile's limits on a document photo."""
    return adjusted(LIMITS[profile.quality], profile.limits)


def adjusted(limits: Limits, changes: Iterable[SiteLimit]) -> Limits:
    """Return `limits` with each bound that `changes` give in place of the built-in one."""
    for change in changes:
        for side, bound in change.model_dump(exclude={"measure"}, exclude_none=True).items():
            limits = _with_bound(limits, change.measure, side, bound)
    return limits


def _with_bound(limits: Limits, measure: str, side: str, bound: float) -> Limits:
    def binds(limit: Limit) -> bool:
        return limit.measure == measure and math.isfinite(getattr(limit, side))

    if not any(map(binds, limits)):
        words = "at least {low:g}" if side == "low" else "at most {high:g}"
        plain = f"The photo's {measure.replace('_', ' ')} must be {words}."
        advice = next((each.advice for each in LIMITS["enrolment"] if binds(each)), plain)
        return (*limits, Limit(measure, advice, **{side: bound}))
    return [replace(each, **{side: bound}) if binds(each) else each for each in limits]  # type: ignore[arg-type]
