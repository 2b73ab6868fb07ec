"""What SigLIP 2's image encoder makes of a face and its surroundings.

References: Tschannen et al., "SigLIP 2: Multilingual Vision-Language Encoders with Improved Semantic
Understanding, Localization, and Dense Features", 2025.
"""

from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.face import Portrait
from bonaface.face.landmarks import region_of
from bonaface.models.catalogue import IMAGE_ENCODER
from bonaface.models.runtime import OnnxModel
from bonaface.models.store import read_converted
from bonaface.quality.framing import without_bars

# Raise this with any change to the view, the taps or the conversion: what was fitted no longer fits.
_VERSION = 1
IDENTITY = f"{IMAGE_ENCODER.name}@{IMAGE_ENCODER.sha256[:12]}-v{_VERSION}"

GRID = (14, 12)
"""The patches down and across. Two columns fewer than in training save time, and suit an upright phone."""
_SIZE = (GRID[1] * 16, GRID[0] * 16)
_TAPS = (4, 8)
_HEIGHT_IN_FACES = 2.8
FEATURES = 768 * (1 + len(_TAPS))


@dataclass(frozen=True, slots=True, eq=False)
class Encoding:
    view: Pixels
    """The part of the photo that was encoded."""
    embedding: Floats
    """What the view shows, as a unit vector in the space that pictures share with sentences."""
    patches: Floats
    """A row for each patch, from early and middle layers, which still know its texture."""

    @property
    def texture(self) -> Floats:
        return np.asarray(self.patches.mean(0))

    @property
    def features(self) -> Floats:
        return np.concatenate([self.embedding, self.texture])


# The score, the heat map and a camera's model all read one frame, and encoding it is nearly all their cost.
_encodings: WeakKeyDictionary[Portrait, Encoding] = WeakKeyDictionary()


def encode(portrait: Portrait) -> Encoding:
    if (encoding := _encodings.get(portrait)) is None:
        view = view_of(portrait)
        shrinks = len(view) > _SIZE[1]
        small = cv2.resize(view, _SIZE, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
        embedding, *states = load_encoder()(small.astype(np.float32))
        encoding = Encoding(view, embedding.ravel() / np.linalg.norm(embedding), np.dstack(states)[0])
        _encodings[portrait] = encoding
    return encoding


def view_of(portrait: Portrait) -> Pixels:
    """Return the face with its surroundings. The view stays within the photo: padding looks like an edge."""
    portrait = without_bars(portrait)
    face, photo = region_of(portrait.landmarks), np.array(portrait.pixels.shape[1::-1])
    extent = np.clip(np.array(_SIZE) / _SIZE[1] * face.side * _HEIGHT_IN_FACES, 1, photo).astype(int)
    left, top = np.clip(face.centre - extent / 2, 0, photo - extent).astype(int)
    return portrait.pixels[top : top + extent[1], left : left + extent[0]]


@cache
def load_encoder() -> OnnxModel:
    """Open the encoder. The first call on a machine fetches and converts it."""
    return OnnxModel(read_converted(IMAGE_ENCODER, _convert, version=_VERSION), "The image encoder")


def _convert(content: bytes) -> bytes:
    from bonaface.detectors.appearance.encoder_conversion import convert

    return convert(content, size=_SIZE, taps=_TAPS)
