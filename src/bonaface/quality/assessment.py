"""Holding a photo to limits: what to change, and a checklist in plain words."""

from collections.abc import Mapping

from bonaface.face import Portrait
from bonaface.quality.limits import Limit, Limits
from bonaface.quality.measures import measure
from bonaface.results import Quality

_NO_FACE = "No face was found. Use a photo of one whole face, with no mask, dark glasses or hand over it."
NO_FACE = Quality(False, {}, {"face_count": _NO_FACE})

REQUIREMENTS: dict[str, tuple[str, ...]] = {
    "A photograph of a person": ("human_face",),
    "One person": ("face_count", "single_face_present"),
    "Eyes uncovered": ("eyes_visible",),
    "Nose and mouth uncovered": ("nose_occlusion_prevention", "mouth_occlusion_prevention"),
    "Whole face free, up to the forehead": ("face_occlusion_prevention", "no_head_coverings"),
    "Eyes open": ("eyes_open", "eyes_not_shut"),
    "No red eyes": ("red_eye",),
    "Neutral expression, mouth closed": (
        "expression_neutrality",
        "mouth_closed",
        "mouth_opening",
        "mouth_width",
    ),
    "Facing the camera, head level": ("head_pose_yaw", "head_pose_pitch", "head_pose_roll"),
    "Head of the right size": ("head_size",),
    "Head within the frame": (
        *(f"margin_{side}" for side in ("left", "right", "above", "below")),
        "frame_size",
        *(
            f"{edge}_of_the_face_image"
            for edge in ("leftward_crop", "rightward_crop", "margin_above", "margin_below")
        ),
    ),
    "Not squeezed or stretched": ("distortion",),
    "Enough pixels": ("image_width", "image_height", "inter_eye_distance"),
    "Sharp": ("sharpness",),
    "Free of grain and blocks": ("noise", "compression_artifacts"),
    "Well exposed": (
        *("under_exposure", "under_exposure_prevention", "over_exposure", "over_exposure_prevention"),
        *("dynamic_range", "luminance_mean", "luminance_variance"),
    ),
    "No glare": ("glare_prevention",),
    "Evenly lit": ("illumination_uniformity",),
    "Natural colours": ("natural_colour", "skin_blueness", "negative_evidence"),
    "Plain background": ("background_uniformity",),
}
"""The checklist's lines, with the measures behind each."""

_EYES = {"sharpness", "noise", "eyes_open", "eyes_not_shut", "red_eye"}
_MOUTH = {"expression_neutrality", "mouth_closed", "distortion", "natural_colour", "skin_blueness"}
_COVER = {"eyes_visible", "nose_occlusion_prevention", "mouth_occlusion_prevention"}
_ANY_COVER = {"face_occlusion_prevention", "under_exposure", "over_exposure", "illumination_uniformity"}
# A fault, and the measures that it upsets: advice on those would mislead. Graver faults come first.
_UPSETS = {
    "negative_evidence": {"human_face", "glare_prevention", *_COVER, *_ANY_COVER, *_EYES, *_MOUTH},
    "human_face": (_COVER | _EYES | _MOUTH) - {"sharpness", "noise", "skin_blueness"},
    "eyes_visible": _EYES | _ANY_COVER,
    "nose_occlusion_prevention": _MOUTH | _ANY_COVER,
    "mouth_occlusion_prevention": _MOUTH | _ANY_COVER,
    "glare_prevention": (_EYES | _MOUTH | _COVER) - {"sharpness", "mouth_occlusion_prevention"},
    "skin_blueness": {"natural_colour"},
}


def assess(portrait: Portrait | None, limits: Limits) -> Quality:
    """Measure a portrait and judge it. None stands for a picture without a face."""
    if portrait is None:
        return NO_FACE
    measures = measure(portrait)
    if any(each.measure not in measures for each in limits):
        from bonaface.quality.compliance import measure_compliance

        measures |= measure_compliance(portrait, measures)
    return judge(measures, limits)


def judge(measures: Mapping[str, float], limits: Limits) -> Quality:
    """Hold measures to limits. No measures stand for a picture without a face."""
    if not measures:
        return NO_FACE
    failed, upset = failures(measures, limits), set[str]()
    for fault, others in _UPSETS.items():
        if fault in failed and fault not in upset:
            upset |= others
    problems = {
        name: each.advice.format(low=each.low, high=each.high)
        for name, each in failed.items()
        if name not in upset
    }
    checked = {each.measure for each in limits} - upset
    checklist = {
        words: problems.keys().isdisjoint(names)
        for words, names in REQUIREMENTS.items()
        if not checked.isdisjoint(names)
        and (upset.isdisjoint(names) or not problems.keys().isdisjoint(names))
    }
    return Quality(not failed, measures, problems, checklist)


def failures(measures: Mapping[str, float], limits: Limits) -> dict[str, Limit]:
    """Return the limits that are not met, by measure. A measure that is not a number fails."""
    return {each.measure: each for each in limits if not each.low <= measures[each.measure] <= each.high}
