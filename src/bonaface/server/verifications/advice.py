"""What to tell an applicant to change. It follows from a picture's quality alone, never from a detector."""

import math
from typing import Literal

from bonaface.face import Portrait
from bonaface.results import Quality

Advice = Literal[
    "no_face",
    "one_face",
    "closer",
    "centre",
    "more_light",
    "less_light",
    "uncover",
    "face_camera",
    "close_mouth",
    "hold_still",
    "unreadable",
    "missed",
    "unclear",
]

# By how a measure's name starts. The first that fits is given, as mending it often mends the later ones.
_FOR_MEASURES: dict[Advice, tuple[str, ...]] = {
    "one_face": ("face_count",),
    "closer": ("inter_eye_distance", "image_"),
    "centre": ("margin_", "head_size", "frame_size"),
    "more_light": ("under_exposure", "dynamic_range"),
    "less_light": ("over_exposure", "glare"),
    "face_camera": ("head_pose", "eyes_open"),
    "uncover": ("eyes_visible", "nose_occlusion", "mouth_occlusion"),
    "no_face": ("human_face",),
}
# The moves are read from frames that are 240 pixels wide, and counted from the first pose.
_LEAST_EYE_DISTANCE = 0.14
_MOST_OFF_CENTRE = 0.25
_MOST_TURNED = 22
_MOST_MOUTH_OPENNESS = 0.15


def advice_on(quality: Quality) -> Advice | None:
    """None means that the picture will do."""
    if not quality.measures:
        return "no_face"
    for advice, measures in _FOR_MEASURES.items():
        if any(problem.startswith(measures) for problem in quality.problems):
            return advice
    if quality.acceptable:
        return None
    return "more_light" if list(quality.problems) == ["noise"] else "hold_still"


def advice_on_pose(portrait: Portrait) -> Advice | None:
    """Whether the prompts can be followed from here."""
    height, width = portrait.pixels.shape[:2]
    seen = min(width, height * 3 / 4)  # The page's frames are the middle of the picture, 3 to 4.
    if portrait.eye_distance < _LEAST_EYE_DISTANCE * seen:
        return "closer"
    if abs(portrait.eyes[:, 0].mean() - width / 2) > _MOST_OFF_CENTRE * seen:
        return "centre"
    if math.hypot(*portrait.pose[:2]) > _MOST_TURNED:
        return "face_camera"
    return "close_mouth" if portrait.mouth_openness > _MOST_MOUTH_OPENNESS else None
