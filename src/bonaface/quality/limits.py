"""Limits on the quality measures, each with what to change when it is not met."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from bonaface.face import Portrait
from bonaface.quality.measures import measure
from bonaface.results import Quality

_NO_FACE = "No face was found. Use a photo of one whole face, with no mask, dark glasses or hand over it."
NO_FACE = Quality(False, {}, {"face_count": _NO_FACE})


@dataclass(frozen=True, slots=True)
class Limit:
    measure: str
    advice: str
    low: float = -math.inf
    high: float = math.inf


Limits: TypeAlias = Sequence[Limit]


def pose_limits(yaw: float, pitch: float, roll: float) -> Limits:
    return (
        Limit("head_pose_yaw", "The head is turned. Face the camera.", -yaw, yaw),
        Limit("head_pose_pitch", "The chin is raised or lowered. Hold the head level.", -pitch, pitch),
        Limit("head_pose_roll", "The head or the photo is tilted. Hold both upright.", -roll, roll),
    )


def _margins(advice: str, low: float) -> Limits:
    return [Limit(f"margin_{side}", advice, low) for side in ("left", "right", "above", "below")]


ONE_FACE = Limit("face_count", "There is more than one face. Use a photo of one person.", high=1)
_BLUE = (
    "The skin is blue. Red and blue are probably swapped (an array must be RGB, not OpenCV's BGR), or the "
    "light is strongly coloured."
)
_NEGATIVE = "The picture is a negative: light and dark are exchanged. Use the positive."

CLEAR_FACE: Limits = (
    ONE_FACE,
    Limit("negative_evidence", _NEGATIVE, high=2),
    Limit("skin_blueness", _BLUE, high=0.12),
)
"""What every check needs, of a document photo and of a capture alike."""

# Far looser than the limits for finding a morph. Past them, faces start to look alike to a matcher.
MATCHING_LIMITS: Limits = (
    *CLEAR_FACE,
    Limit("inter_eye_distance", "The face has too few pixels to recognise. Move closer.", 24),
    Limit("sharpness", "The face is too blurred to recognise. Focus on the eyes.", 0.25),
    Limit("dynamic_range", "The face is too dark or faint to recognise. Light it from the front.", 20),
    *pose_limits(50, 45, 180),
)

_EYES_CLOSED = "The eyes are not open. Open them and look at the camera."

_DEFAULT = (
    *CLEAR_FACE,
    Limit("inter_eye_distance", "The face has too few pixels. Move closer or use the original file.", 54),
    Limit(
        "sharpness", "The photo is blurred or enlarged. Focus on the eyes and use the original file.", 0.53
    ),
    Limit("noise", "The photo is grainy. Take it in better light, and do not sharpen it.", high=0.6),
    Limit("compression_artifacts", "The photo is compressed into blocks. Use the original file.", high=2),
    Limit("under_exposure", "Parts of the face are lost in black. Add light.", high=0.3),
    Limit("over_exposure", "Parts of the face are lost in white. Use less light or no flash.", high=0.4),
    Limit("dynamic_range", "The face is too dark or faint to show detail. Light it from the front.", 30),
    Limit("eyes_open", _EYES_CLOSED, 0.1),
    *pose_limits(30, 30, 35),
    *_margins("Part of the face is cut off. Show the whole head.", -0.1),
)
_TOO_SMALL = "The photo is too small. It needs at least 600 x 600 pixels."
_NOT_NEUTRAL = "The expression is not neutral. Close the mouth and do not smile."
_ENROLMENT = (
    Limit("image_width", _TOO_SMALL, 600),
    Limit("image_height", _TOO_SMALL, 600),
    Limit("inter_eye_distance", "The face needs 90 pixels between the eyes. Move closer.", 90),
    *pose_limits(10, 10, 10),
    Limit("eyes_open", _EYES_CLOSED, 0.18),
    Limit("mouth_opening", _NOT_NEUTRAL, high=0.06),
    Limit("mouth_width", _NOT_NEUTRAL, high=0.97),
    Limit("illumination_uniformity", "One side of the face is in shadow. Light both sides evenly.", 0.8),
    Limit("head_size", "The head is too small in the frame. Move closer or crop the photo.", 0.22),
    Limit("head_size", "The head is too large in the frame. Move back.", high=0.55),
    *_margins("The head is too close to the edge. Centre it and leave room around it.", 0.1),
)

LIMITS: dict[str, Limits] = {"default": _DEFAULT, "enrolment": (*_DEFAULT, *_ENROLMENT)}


# A fault, and the measures that it upsets. Advice on those would mislead.
_UPSETS = {"negative_evidence": {"skin_blueness"}}


def assess(portrait: Portrait | None, limits: Limits) -> Quality:
    """Measure a portrait and judge it. None stands for a picture without a face."""
    return NO_FACE if portrait is None else judge(measure(portrait), limits)


def judge(measures: Mapping[str, float], limits: Limits) -> Quality:
    """Hold measures to limits. One that is not a number fails."""
    failed = {
        each.measure: each.advice for each in limits if not each.low <= measures[each.measure] <= each.high
    }
    upset = {name for fault in failed for name in _UPSETS.get(fault, ())}
    return Quality(
        not failed, measures, {name: advice for name, advice in failed.items() if name not in upset}
    )
