"""What the differential cues read from a document photo and a live capture."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bonaface.arrays import Floats
from bonaface.face import Framing, Portrait, mesh
from bonaface.face.matcher import Embedder

_DEMORPHED = Framing(176, 200, eye_distance=56, eye_height=80)
# The irises and the inside of the mouth move too freely to say anything about who it is.
_SHAPE = sorted(
    {*mesh.OUTLINE[::2], *mesh.LEFT_EYE[::4], *mesh.RIGHT_EYE[::4], *mesh.LEFT_BROW, *mesh.RIGHT_BROW}
    | {*mesh.NOSE_BRIDGE, *mesh.NOSTRILS, *mesh.OUTER_LIPS[::2]}
)


class Features(Protocol):
    """Vectors of one pair or, with a row each, of many."""

    @property
    def document_embedding(self) -> Floats: ...

    @property
    def live_embedding(self) -> Floats: ...

    @property
    def demorphed_embedding(self) -> Floats: ...

    @property
    def shape_change(self) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """The `Features` of two portraits, each worked out when first read."""

    embedder: Embedder
    document: Portrait
    live: Portrait

    @cached_property
    def document_embedding(self) -> Floats:
        return self.embedder.embed(self.document)

    @cached_property
    def live_embedding(self) -> Floats:
        return self.embedder.embed(self.live)

    @property
    def similarity(self) -> float:
        return float(np.clip(self.document_embedding @ self.live_embedding, -1, 1))

    @cached_property
    def demorphed_embedding(self) -> Floats:
        from bonaface.differential.demorphing import demorph  # Its warp loads SciPy.

        return self.embedder.embed(demorph(self.document, self.live, _DEMORPHED))

    @cached_property
    def shape_change(self) -> Floats:
        """How far each landmark lies from its place on the live face, with pose and size taken out."""
        return np.ravel(_frontal_shape(self.document) - _frontal_shape(self.live))


def _frontal_shape(portrait: Portrait) -> Floats:
    marks = portrait.landmarks.astype(np.float64)
    across = marks[[*mesh.RIGHT_CORNERS, mesh.RIGHT_EDGE]].sum(0) - marks[
        [*mesh.LEFT_CORNERS, mesh.LEFT_EDGE]
    ].sum(0)
    down = marks[mesh.CHIN] - marks[mesh.FOREHEAD]
    down -= across * (down @ across) / (across @ across)
    shape = marks[_SHAPE] @ np.column_stack([across / np.linalg.norm(across), down / np.linalg.norm(down)])
    shape -= shape.mean(0)
    return np.asarray(shape / np.linalg.norm(shape))
