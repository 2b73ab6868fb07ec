"""Face matching: a portrait in, a unit vector out. Two faces' similarity is their vectors' dot product.

References: King, "High Quality Face Recognition with Deep Metric Learning", 2017; Deng et al., "ArcFace:
Additive Angular Margin Loss for Deep Face Recognition", 2019.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bonaface.arrays import Floats, Pixels
from bonaface.errors import ModelError
from bonaface.face import mesh
from bonaface.face.alignment import fit_similarity, resample
from bonaface.face.portrait import Portrait
from bonaface.files import write_atomically
from bonaface.json_files import Fraction, JsonFile
from bonaface.models.card import SHIPPED, read_checked, sha256
from bonaface.models.catalogue import MATCHER
from bonaface.models.runtime import OnnxModel
from bonaface.models.store import models_folder, read_weights

MATCHER_CARD, MATCHER_FILE = "matcher.json", "matcher.onnx"
SHIPPED_MATCHER = SHIPPED / "differential"

Kind = Literal["dlib", "arcface", "arcface-raw"]
"""How a network wants its faces. ArcFace takes values in [-1, 1] or, if it scales them itself, raw."""


@dataclass(frozen=True, slots=True)
class _Chip:
    """The square that a network was trained on: where the centre of each group of landmarks lies in it."""

    side: int
    landmarks: Sequence[Sequence[int]]
    places: Sequence[tuple[float, float]]


_DLIB_CHIP = _Chip(
    150,
    [[point] for point in (*mesh.LEFT_CORNERS, *mesh.RIGHT_CORNERS, mesh.NOSE_BASE)],
    [(37.2, 45.8), (58.4, 46.9), (88.9, 46.9), (110.1, 45.8), (73.4, 85.5)],
)
_ARCFACE_CHIP = _Chip(
    112,
    [mesh.LEFT_CORNERS, mesh.RIGHT_CORNERS, [mesh.NOSE_TIP], *([point] for point in mesh.MOUTH_CORNERS)],
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)],
)


class MatcherCard(JsonFile):
    """`matcher.json`: a matcher's network, and the threshold that was chosen for it."""

    format_version: Literal[1] = 1
    kind: Kind
    sha256: str
    threshold: Annotated[float, Field(ge=-1, le=1)]
    false_match_rate: Fraction
    chosen_on: str


class Embedder:
    """A face recognition network with its alignment. Threads may share one."""

    def __init__(self, onnx: bytes, kind: Kind, digest: str) -> None:
        self.kind, self.digest = kind, digest
        self.identity = identity_of(digest)
        self._network = OnnxModel(onnx, "The matcher")
        self._chip = _DLIB_CHIP if kind == "dlib" else _ARCFACE_CHIP
        shapes = [each.shape for each in self._network.session.get_inputs()]
        if len(shapes) != 1 or len(shapes[0]) != 4:
            raise ModelError(f"A matcher takes one batch of RGB faces, but this model takes {shapes}.")
        self._channels_last = shapes[0][3] == 3

    def cut(self, portrait: Portrait, *, mirrored: bool = False) -> Pixels:
        """The face as the network sees it."""
        points = np.array([portrait.points[list(group)].mean(0) for group in self._chip.landmarks])
        places = np.array(self._chip.places)
        matrix = fit_similarity(points, places)
        if mirrored:
            matrix[0] = [0, 0, 2 * places[:, 0].mean()] - matrix[0]
        return resample(portrait.pixels, matrix, (self._chip.side, self._chip.side))

    def describe(self, chip: Pixels) -> Floats:
        """The network's own output for a face from `cut`."""
        values = chip.astype(np.float32)
        if self.kind == "arcface":
            values = values / 127.5 - 1
        batch = (values if self._channels_last else values.transpose(2, 0, 1))[None]
        descriptor = self._network(np.ascontiguousarray(batch))[0].ravel().astype(np.float64)
        if not 0 < np.linalg.norm(descriptor) < np.inf:
            raise ModelError("The matcher's output is zero or not a number.")
        return descriptor

    def embed(self, portrait: Portrait) -> Floats:
        """The face as a unit vector."""
        return unit(self.describe(self.cut(portrait)))


class Matcher(Embedder):
    """An embedder with the least similarity at which two faces count as one person."""

    def __init__(self, onnx: bytes, card: MatcherCard) -> None:
        super().__init__(onnx, card.kind, card.sha256)
        self.threshold = card.threshold


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def identity_of(digest: str) -> str:
    return f"matcher@{digest[:12]}"


def load_matcher(source: str | os.PathLike[str] | None = None) -> Matcher:
    """Return dlib's matcher, or the one in a folder written by `bonaface refit`."""
    folder = SHIPPED_MATCHER if source is None else Path(source)
    return _open(folder, MatcherCard.read(folder / MATCHER_CARD), models_folder())


@cache
def _open(folder: Path, card: MatcherCard, _models: Path) -> Matcher:
    if card.kind == "dlib":
        return Matcher(converted_dlib(), card)
    return Matcher(
        read_checked(folder / MATCHER_FILE, card.sha256, remedy="Run 'bonaface refit' again."), card
    )


def converted_dlib() -> bytes:
    """dlib's network as ONNX. The copy kept in the models folder is named by its hash, so damage shows."""
    folder, stem = models_folder(), f"matcher-{MATCHER.sha256[:12]}-v1"
    for path in folder.glob(f"{stem}-*.onnx"):
        with suppress(OSError):
            content = path.read_bytes()
            if path.stem == f"{stem}-{sha256(content)[:16]}":
                return content
    from bonaface.face.matcher_conversion import convert

    content = convert(read_weights(MATCHER))
    with suppress(OSError):  # A read-only models folder only costs the conversion each time.
        write_atomically(folder / f"{stem}-{sha256(content)[:16]}.onnx", content)
    return content
