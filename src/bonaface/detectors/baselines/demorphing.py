"""De-morphing by a network: from a document photo and a live face, restore the photo's other contributor.

A genuine photo comes back as the person who is present, and a morph as somebody else. So the score is how
little the restored face resembles the live one.
"""

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels, Points
from bonaface.face import Framing, Portrait, align, mesh
from bonaface.face.matcher import Matcher, load_matcher
from bonaface.models.runtime import OnnxModel

MATCHER = "sface"
SIDE = 112
"""The network's pictures are half as large as the stored ones, so that blending two leaves no blur."""

_FRAMING = Framing(2 * SIDE, 2 * SIDE, eye_distance=72, eye_height=100)
_STORED = np.dtype([("pixels", np.uint8, (2 * SIDE, 2 * SIDE, 3)), ("landmarks", np.float32, (478, 3))])
_ANCHORS = [
    *(mesh.OUTLINE + mesh.LEFT_BROW + mesh.RIGHT_BROW + mesh.NOSE_BRIDGE + mesh.NOSTRILS),
    *(mesh.LEFT_EYE[::2] + mesh.RIGHT_EYE[::2] + mesh.OUTER_LIPS[::2]),
]
_GRID = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
_REACH = 4.0
"""How far, in pixels, one landmark's movement is felt."""


def stored_faces(*portraits: Portrait) -> Floats:
    """The aligned faces with their landmarks, as one array."""
    faces = [align(portrait, _FRAMING) for portrait in portraits]
    return np.array([(face.pixels, face.landmarks) for face in faces], _STORED)


def portraits_of(stored: Floats) -> list[Portrait]:
    return [Portrait(np.array(face["pixels"]), np.array(face["landmarks"])) for face in stored]


def halved(face: Portrait) -> Portrait:
    return Portrait(
        cv2.resize(face.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA), face.landmarks / 2 - 0.25
    )


def network_input(photo: Portrait, live: Portrait) -> Floats:
    """Eight channels: the photo, the live face in the photo's shape and colours, and how far it was moved."""
    photo, live = halved(photo), halved(live)
    shift = _dense_shift(photo.points[_ANCHORS], live.points[_ANCHORS])
    moved = cv2.remap(live.pixels, _GRID + shift, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.dstack([photo.pixels, in_colours_of(photo.pixels, moved), shift]).transpose(2, 0, 1)


def in_colours_of(model: Pixels, face: Pixels) -> Floats:
    """`face` with the mean and spread of colour that the middle of `model` has."""
    (mean, spread), (own_mean, own_spread) = (cv2.meanStdDev(each[36:96, 32:80]) for each in (model, face))
    return np.asarray((face - own_mean.T) * ((spread + 1) / (own_spread + 1)).T + mean.T, np.float32)


class Demorpher:
    """Called with `stored_faces(photo, live)`, it returns a margin that is higher for a morph."""

    def __init__(self, onnx: bytes) -> None:
        self._network = OnnxModel(onnx, "The de-morphing network")
        self.matcher: Matcher = load_matcher(MATCHER)

    def __call__(self, stored: Floats) -> float:
        photo, live = portraits_of(stored)
        return 8 * (0.5 - self.similarity(self.restore(photo, live), live))

    def restore(self, photo: Portrait, live: Portrait) -> Portrait:
        pixels = self._network(np.ascontiguousarray(network_input(photo, live)[None]))[0][0].transpose(
            1, 2, 0
        )
        return Portrait(np.ascontiguousarray(pixels.clip(0, 255).round(), np.uint8), halved(photo).landmarks)

    def similarity(self, one: Portrait, other: Portrait) -> float:
        return float(self.matcher.embed(one) @ self.matcher.embed(other))


def _dense_shift(start: Points, end: Points) -> Floats:
    """At each pixel, the weighted mean of the nearest landmarks' movements."""
    coarse = _GRID[2::4, 2::4] - 0.5
    across, down = (coarse[..., axis, None] - start[:, axis] for axis in (0, 1))
    weights = 1 / np.square(across * across + down * down + _REACH**2) ** 2
    shift = weights @ (end - start) / weights.sum(-1, keepdims=True)
    return np.asarray(cv2.resize(shift.astype(np.float32), (SIDE, SIDE)))
