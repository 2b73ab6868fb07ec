"""Quality measures in words that an officer knows."""

from collections.abc import Mapping

_PIXELS, _DEGREES, _SHARE, _EYES = "{:.0f} px", "{:.0f}\N{DEGREE SIGN}", "{:.0%}", "{:.2f} eye distances"

_WORDS = {
    "image_width": ("Width", _PIXELS),
    "image_height": ("Height", _PIXELS),
    "frame_size": ("Longer side of the picture", "{:.1f} faces"),
    "face_count": ("Faces", "{:.0f}"),
    "inter_eye_distance": ("Between the eyes", _PIXELS),
    "head_pose_yaw": ("Head turned (yaw)", _DEGREES),
    "head_pose_pitch": ("Chin raised (pitch)", _DEGREES),
    "head_pose_roll": ("Head tilted (roll)", _DEGREES),
    "mouth_opening": ("Mouth open", _EYES),
    "mouth_width": ("Mouth width", _EYES),
    "head_size": ("Eyes to chin, of the height", _SHARE),
    "margin_left": ("Room on the left", _EYES),
    "margin_right": ("Room on the right", _EYES),
    "margin_above": ("Room above", _EYES),
    "margin_below": ("Room below", _EYES),
    "under_exposure": ("Lost in black", _SHARE),
    "over_exposure": ("Lost in white", _SHARE),
    "dynamic_range": ("Range of tones", "{:.0f} levels"),
    "illumination_uniformity": ("Evenness of light", _SHARE),
    "glare_prevention": ("Face free of glare", _SHARE),
    "background_uniformity": ("Background that is plain", _SHARE),
    "eyes_visible": ("Eyes uncovered", _SHARE),
    "nose_occlusion_prevention": ("Nose uncovered", _SHARE),
    "mouth_occlusion_prevention": ("Mouth uncovered", _SHARE),
    "face_occlusion_prevention": ("Face uncovered", _SHARE),
    "no_head_coverings": ("Forehead uncovered", _SHARE),
    "distortion": ("Width, of the natural one", _SHARE),
    "red_eye": ("Red in the pupils", _SHARE),
    "eyes_open": ("Eyes open", "{:.2f}"),
    "sharpness": ("Sharpness", "{:.2f}"),
    "noise": ("Noise", "{:.2f}"),
    "compression_artifacts": ("Compression artifacts", "{:.2f}"),
}


def in_words(measures: Mapping[str, float]) -> dict[str, tuple[str, str]]:
    """Return a label, and the value with its unit, for each measure that an officer may see.

    The face's lightness and colour are never among them: they should not sway anyone.
    """
    return {
        name: (label, layout.replace(":.", ":z.").format(measures[name]))
        for name, (label, layout) in _WORDS.items()
        if name in measures
    }
