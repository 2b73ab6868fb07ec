"""Quality measures in words that an officer knows."""

_PIXELS, _DEGREES, _SHARE, _EYES = "{:.0f} px", "{:.0f}\N{DEGREE SIGN}", "{:.0%}", "{:.2f} eye distances"

_WORDS = {
    "image_width": ("Width", _PIXELS),
    "image_height": ("Height", _PIXELS),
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
    "luminance_mean": ("Brightness", _SHARE),
    "skin_lightness": ("Skin lightness", "{:.0f} L*"),
    "skin_blueness": ("Blue cast", "{:.2f}"),
    "under_exposure": ("Lost in black", _SHARE),
    "over_exposure": ("Lost in white", _SHARE),
    "dynamic_range": ("Range of tones", "{:.0f} levels"),
    "illumination_uniformity": ("Evenness of light", _SHARE),
}


def describe(measure: str, value: float) -> tuple[str, str]:
    """Return a label, and the value with its unit."""
    label, layout = _WORDS.get(measure, (measure.replace("_", " ").capitalize(), "{:.2f}"))
    return label, layout.replace(":.", ":z.").format(value)
