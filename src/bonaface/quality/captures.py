"""What a live capture needs to be judged. A webcam in an ordinary room meets these limits."""

from bonaface.quality.limits import CLEAR_FACE, Limit, Limits, pose_limits

_CUT_OFF = "Part of the face is cut off. Move back, and show the whole head."

CAPTURE_LIMITS: Limits = (
    *CLEAR_FACE,
    Limit("inter_eye_distance", "The face is too small. Move closer to the camera.", 28),
    Limit("sharpness", "The capture is blurred. Hold still, and let the camera focus.", 0.32),
    Limit("noise", "The capture is grainy. Take it in better light.", high=1.2),
    Limit("under_exposure", "The face is too dark. Add light from the front.", high=0.4),
    Limit("over_exposure", "The face is lost in white. Use less light or no flash.", high=0.6),
    Limit("dynamic_range", "The face is too dark or faint to show detail. Light it from the front.", 36),
    *pose_limits(45, 40, 45),
    *(Limit(f"margin_{side}", _CUT_OFF, -0.35) for side in ("left", "right", "above", "below")),
    # A face that fills the picture leaves no room for the edge, hand or bezel that gives an attack away.
    Limit("frame_size", "The picture shows little but the face. Move back, and do not crop it.", 1.4),
)
