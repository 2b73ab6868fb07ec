"""Face matching: a portrait in, a unit vector out. Two faces' similarity is their vectors' dot product.

References: Zhong et al., "SFace: Sigmoid-Constrained Hypersphere Loss for Robust Face Recognition", 2021;
King, "High Quality Face Recognition with Deep Metric Learning", 2017; Deng et al., "ArcFace: Additive Angular
Margin Loss for Deep Face Recognition", 2019.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import ModelError, UsageError
from bonaface.face import mesh
from bonaface.face.alignment import fit_similarity, resample
from bonaface.face.matcher_card import FETCHED, MATCHER_CARD, MATCHER_FILE, Kind, MatcherCard, identity_of
from bonaface.face.portrait import Portrait
from bonaface.media import read_photo
from bonaface.metrics import auc
from bonaface.metrics.pairs import Similarities
from bonaface.models.card import SHIPPED, read_checked, sha256
from bonaface.models.runtime import OnnxModel
from bonaface.models.store import models_folder, read_converted
from bonaface.profiles import Profile

type MatcherSource = str | os.PathLike[str] | None

DEFAULT_MATCHER = "sface"
MATCHER_NAMES = tuple(FETCHED)

_SFACE_LAYERS = ("conv_9_relu", "conv_12_relu")
# Public-domain portraits of Grace Hopper (US Navy) and Eileen Collins (NASA), on ArcFace's template.
_PROBES = Path(__file__).with_name("matcher_probes.jpg")
# Any face recognition network is far above this AUC, and far below this similarity of strangers.
_LEAST_AUC, _BLIND_SIMILARITY = 0.85, 0.98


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


class Matcher:
    """A face recognition network with its alignment and, if it has a card, its threshold.

    Threads may share one. `file` is the network's own file, where it is not one of the catalogue.
    """

    def __init__(self, onnx: bytes, card: MatcherCard | None = None, *, file: Path | None = None) -> None:
        self.card, self.file = card, file
        self.identity = card.identity if card else identity_of(sha256(onnx))
        self._network = OnnxModel(onnx, "The matcher")
        if len(self._network.session.get_inputs()) > 1:  # Some exports list their weights as inputs.
            self._network = OnnxModel(_fold(onnx), "The matcher")
        shapes = [each.shape for each in self._network.session.get_inputs()]
        if len(shapes) != 1 or len(shapes[0]) != 4:
            raise ModelError(f"A matcher takes one batch of RGB faces, but this model takes {shapes}.")
        self._channels_last = shapes[0][3] == 3
        self._direction = np.array(card.removed_direction if card else ())
        self.kind: Kind = card.method if card else self._find_kind()
        self._chip = _DLIB_CHIP if self.kind == "dlib" else _ARCFACE_CHIP

    @property
    def own_threshold(self) -> float | None:
        """None for a bare ONNX file."""
        return self.card.threshold if self.card else None

    @property
    def threshold(self) -> float:
        """The least similarity at which two faces count as one person. A bare ONNX file has none."""
        if self.card is None:
            raise UsageError(
                f"The matcher {self.file} has no threshold. Set one on your own photos with "
                "'bonaface calibrate --detector matcher' or 'bonaface refit', and give the profile from it."
            )
        return self.card.threshold

    def threshold_in(self, profile: Profile) -> float:
        """The threshold that `profile` holds for this matcher, or else the matcher's own."""
        chosen = profile.threshold_for(self.identity, math.nan)
        return self.threshold if math.isnan(chosen) else chosen

    def cut(self, portrait: Portrait, *, mirrored: bool = False) -> Pixels:
        """The face as the network sees it."""
        points = np.array([portrait.points[list(group)].mean(0) for group in self._chip.landmarks])
        places = np.array(self._chip.places)
        matrix = fit_similarity(points, places)
        if mirrored:
            matrix[0] = [0, 0, 2 * places[:, 0].mean()] - matrix[0]
        return resample(portrait.pixels, matrix, (self._chip.side, self._chip.side))

    def describe(self, chip: Pixels) -> Floats:
        """The descriptor of a face from `cut`: its embedding before that is scaled to length 1."""
        return self.look_inside(chip)[0]

    def look_inside(self, chip: Pixels) -> tuple[Floats, list[Floats]]:
        """The descriptor, and the activations of two middle layers. Only SFace shows those."""
        descriptor, *layers = self._run(chip, self.kind)
        if self._direction.size:
            if self._direction.shape != descriptor.shape:
                raise ModelError(f"The removed_direction in {MATCHER_CARD} does not fit the network.")
            descriptor -= (descriptor @ self._direction) * self._direction
        return descriptor, layers if self.kind == "sface" else []

    def embed(self, portrait: Portrait) -> Floats:
        """The face as a unit vector."""
        return unit(self.describe(self.cut(portrait)))

    def require_telling_apart(self, found: Similarities) -> None:
        """Raise `ModelError` if the similarities `found` among some people show no face recognition."""
        strangers, mates = found.impostors, found.mates
        if len(strangers) and len(mates):
            blind = auc(strangers, mates) < _LEAST_AUC
        else:
            blind = len(strangers) > 0 and float(np.median(strangers)) > _BLIND_SIMILARITY
        if blind:
            raise ModelError(
                f"The matcher {self.file or self.kind} cannot tell these people apart, so its figures would "
                "mean nothing. Check the subjects' names, and that it takes 112 x 112 RGB faces on ArcFace's "
                "template, as raw values or in [-1, 1]."
            )

    def _run(self, chip: Floats, kind: Kind) -> list[Floats]:
        values = chip / 127.5 - 1 if kind == "arcface" else chip
        batch = (values if self._channels_last else values.transpose(2, 0, 1))[None]
        output, *others = self._network(np.ascontiguousarray(batch, np.float32))
        if not 0 < np.linalg.norm(output) < np.inf:
            raise ModelError("The matcher's output is zero or not a number.")
        return [output.ravel().astype(np.float64), *others]

    def _find_kind(self) -> Kind:
        """Exports differ in whether they scale their own input: take the way that tells two people apart."""
        faces = np.array(np.hsplit(read_photo(_PROBES).pixels, 2))
        again = 255 * (faces[:, :, ::-1] / 255) ** 1.5

        def separation(kind: Kind) -> float:
            first, second = (
                unit(np.array([self._run(face, kind)[0] for face in each])) for each in (faces, again)
            )
            return float(np.sum(first * (second - second[::-1])))

        return "arcface" if separation("arcface") >= separation("arcface-raw") else "arcface-raw"


def unit(vectors: Floats) -> Floats:
    """Scale a vector, or each row, to length 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def load_matcher(source: MatcherSource = None) -> Matcher:
    """Open a matcher: "sface" (the default), "dlib", a folder from `bonaface refit`, or an ONNX file.

    The file's network takes 112 x 112 RGB faces on ArcFace's template, as raw values or in [-1, 1].
    Each matcher is opened once, so this is cheap to call for every photo.
    """
    source = DEFAULT_MATCHER if source is None else source
    path = SHIPPED / source if source in MATCHER_NAMES else Path(source).absolute()
    file = path / MATCHER_CARD if path.is_dir() else path
    if not file.is_file():
        raise UsageError(
            f"'{source}' is not a matcher: give {', '.join(MATCHER_NAMES)}, a folder from 'bonaface refit' "
            "or an ONNX file."
        )
    return _open(path, file.stat().st_mtime_ns, models_folder())


@cache
def _open(path: Path, _changed_at: int, _models: Path) -> Matcher:
    if not path.is_dir():
        return Matcher(path.read_bytes(), file=path)
    card = MatcherCard.read(path / MATCHER_CARD)
    if card.method in FETCHED:
        return Matcher(fetched_network(card.method), card)
    file, digest = path / MATCHER_FILE, card.files.get(MATCHER_FILE, "")
    return Matcher(read_checked(file, digest, remedy="Run 'bonaface refit' again."), card, file=file)


def fetched_network(name: str) -> bytes:
    """The ONNX model of a matcher in the catalogue, which is fetched and converted on first use."""
    if name == "dlib":
        return read_converted(FETCHED[name], _convert_dlib)
    return read_converted(FETCHED[name], partial(_fold, layers=_SFACE_LAYERS), version=2)


# Both import the onnx package, which would slow every start.
def _fold(content: bytes, layers: Sequence[str] = ()) -> bytes:
    from bonaface.face.matcher_folding import fold

    return fold(content, layers)


def _convert_dlib(content: bytes) -> bytes:
    from bonaface.face.matcher_dlib import convert

    return convert(content)
