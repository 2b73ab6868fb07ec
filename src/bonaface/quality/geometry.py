"""The head's geometry, drawn on the photo for an officer."""

import cv2
import numpy as np

from bonaface.arrays import Pixels, Points
from bonaface.face import Portrait, mesh
from bonaface.results import Quality

_LONGEST_SIDE = 480
_MET, _MISSED, _OUTLINE = (0, 200, 110), (255, 120, 0), (20, 20, 20)


def draw_geometry(portrait: Portrait, quality: Quality) -> Pixels:
    """Return the whole photo with the face's frame, its axis, the eye line and the span from eyes to chin.

    Each is green, or orange where a limit on it is not met.
    """
    scale = _LONGEST_SIDE / max(portrait.pixels.shape[:2])
    picture = cv2.resize(portrait.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def draw(points: Points, *measures: str) -> None:
        colour = _MISSED if any(word in name for name in quality.problems for word in measures) else _MET
        path = np.round(np.asarray(points) * scale).astype(np.int32)
        for ink, width in ((_OUTLINE, 3), (colour, 2)):
            cv2.polylines(picture, [path], False, ink, width, cv2.LINE_AA)

    left, top, right, bottom = portrait.box
    frame = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    draw(np.array(frame), "margin", "crop", "distortion")
    draw(portrait.points[[mesh.FOREHEAD, mesh.NOSE_TIP, mesh.CHIN]], "yaw", "pitch")
    draw(portrait.eyes, "inter_eye_distance", "roll")
    tick, eyes = portrait.eye_distance / 10, portrait.eyes[:, 1].mean()
    beside = min(right + 2 * tick, portrait.pixels.shape[1] - tick)
    draw(
        np.array([(beside - tick, eyes), (beside, eyes), (beside, bottom), (beside - tick, bottom)]),
        "head_size",
    )
    return picture
