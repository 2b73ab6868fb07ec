"""What the differential cues read from a document photo and a live capture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bonaface.arrays import Floats
from bonaface.detectors.differential.demorphing import demorph
from bonaface.face import Framing, Portrait, mesh
from bonaface.face.matcher import Matcher, unit

_DEMORPHED = Framing(176, 200, eye_distance=56, eye_height=80)
# The irises and the inside of the mouth move too freely to say anything about who it is.
_SHAPE = sorted(
    {*mesh.OUTLINE[::2], *mesh.LEFT_EYE[::4], *mesh.RIGHT_EYE[::4], *mesh.LEFT_BROW, *mesh.RIGHT_BROW}
    | {*mesh.NOSE_BRIDGE, *mesh.NOSTRILS, *mesh.OUTER_LIPS[::2]}
)


class Features(Protocol):
    """Vectors of one pair or, with a row each, of many."""

    @property
    def similarity(self) -> float | Floats: ...

    @property
    def document_descriptor(self) -> Floats: ...

    @property
    def live_descriptor(self) -> Floats: ...

    @property
    def demorphed_embedding(self) -> Floats: ...

    @property
    def shape_change(self) -> Floats: ...

    @property
    def texture_change(self) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """A portrait as a matcher sees it. The network runs once for each view, when that is first needed."""

    matcher: Matcher
    portrait: Portrait

    @property
    def embedding(self) -> Floats:
        return unit(self._plain[0])

    @cached_property
    def descriptor(self) -> Floats:
        """The mean output for the face and its mirror image, which is steadier than either."""
        mirrored = self.matcher.describe(self.matcher.cut(self.portrait, mirrored=True))
        return np.asarray((self._plain[0] + mirrored) / 2)

    @cached_property
    def texture(self) -> Floats:
        """The mean and the spread of each channel of the matcher's middle layers, if it shows them."""
        parts = [each(layer[0], axis=(1, 2)) for layer in self._plain[1] for each in (np.mean, np.std)]
        return np.array(parts, np.float32).ravel()

    @cached_property
    def _plain(self) -> tuple[Floats, list[Floats]]:
        return self.matcher.look_inside(self.matcher.cut(self.portrait))


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """The `Features` of two faces."""

    document: Face
    live: Face

    @property
    def similarity(self) -> float:
        return float(np.clip(self.document.embedding @ self.live.embedding, -1, 1))

    @property
    def document_descriptor(self) -> Floats:
        return self.document.descriptor

    @property
    def live_descriptor(self) -> Floats:
        return self.live.descriptor

    @property
    def demorphed_embedding(self) -> Floats:
        return self.document.matcher.embed(demorph(self.document.portrait, self.live.portrait, _DEMORPHED))

    @property
    def shape_change(self) -> Floats:
        """How far each landmark lies from its place on the live face, with pose and size taken out."""
        return np.ravel(_frontal_shape(self.document.portrait) - _frontal_shape(self.live.portrait))

    @property
    def texture_change(self) -> Floats:
        return np.asarray(self.document.texture - self.live.texture)


def _frontal_shape(portrait: Portrait) -> Floats:
    marks = portrait.landmarks.astype(np.float64)
    left, right = [*mesh.LEFT_CORNERS, mesh.LEFT_EDGE], [*mesh.RIGHT_CORNERS, mesh.RIGHT_EDGE]
    across = marks[right].sum(0) - marks[left].sum(0)
    down = marks[mesh.CHIN] - marks[mesh.FOREHEAD]
    down -= across * (down @ across) / (across @ across)
    shape = marks[_SHAPE] @ np.column_stack([across / np.linalg.norm(across), down / np.linalg.norm(down)])
    shape -= shape.mean(0)
    return np.asarray(shape / np.linalg.norm(shape))
