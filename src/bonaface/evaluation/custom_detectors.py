"""A user's own detector: an ONNX file with a description beside it, or a Python function."""

import importlib
import inspect
import math
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import Field

from bonaface.arrays import Pixels
from bonaface.datasets import Entry
from bonaface.errors import InputError, ModelError, UsageError
from bonaface.face import find_portrait
from bonaface.face.detection import Region
from bonaface.json_files import JsonFile
from bonaface.media import read_photo
from bonaface.media.video import is_video, read_frames
from bonaface.metrics.odds import probability
from bonaface.models.card import sha256
from bonaface.models.runtime import OnnxModel

_SECONDS_BETWEEN_FRAMES = 0.5

_Side = Annotated[int, Field(ge=1, le=4096)]
_Positive = Annotated[float, Field(gt=0)]


class OnnxSettings(JsonFile):
    """How to feed a network, whose values are (pixel / `divide_by` - `mean`) / `std`, and how to read it."""

    format_version: Literal[1] = 1
    width: _Side
    height: _Side
    face_crop: Annotated[float, Field(ge=0.5, le=10)] | None
    """The side of a square around the face, in faces. None feeds the whole photo."""
    channels: Literal["rgb", "bgr"] = "rgb"
    divide_by: _Positive = 255
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[_Positive, _Positive, _Positive] = (1, 1, 1)
    activation: Literal["none", "sigmoid", "softmax"]
    index: Annotated[int, Field(ge=0)] = 0
    higher_is: Literal["attack", "bona-fide"]


@dataclass(frozen=True, slots=True)
class OwnDetector:
    identity: str
    function: Callable[..., Any]
    takes_live: bool = False

    def score(self, entry: Entry) -> float:
        """A video's score is the median over two frames a second."""
        if self.takes_live:
            if entry.live is None:
                raise InputError("The row names no live capture.")
            return self._call(read_photo(entry.path).pixels, read_photo(entry.live).pixels)
        if not is_video(entry.path):
            return self._call(read_photo(entry.path).pixels)
        scores, due, failure = [], 0.0, InputError("The video has no frames.")
        for frame in read_frames(entry.path):
            if frame.time_s >= due:
                due = frame.time_s + _SECONDS_BETWEEN_FRAMES
                try:
                    scores.append(self._call(frame.pixels))
                except InputError as error:
                    failure = error
        if not scores:
            raise failure
        return median(scores)

    def _call(self, *pixels: Pixels) -> float:
        try:
            answer = self.function(*(np.array(each) for each in pixels))
            score = math.nan if answer is None else float(np.asarray(answer).item())
        except InputError, ModelError:
            raise
        except Exception as error:
            raise InputError(f"The detector failed ({type(error).__name__}: {error}).") from error
        if not math.isfinite(score):
            raise InputError("The detector gave no score.")
        return score


def names_own_detector(name: str) -> bool:
    return name.lower().endswith(".onnx") or (":" in name and name.rpartition(":")[2].isidentifier())


def from_function(function: Callable[..., Any], identity: str | None = None) -> OwnDetector:
    """A function with two required parameters is given the live photo too."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    required = [each for each in parameters if each.default is each.empty and each.kind < each.VAR_POSITIONAL]
    return OwnDetector(identity or getattr(function, "__name__", "function"), function, len(required) == 2)


@cache
def load_own_detector(name: str, _run: str) -> OwnDetector:
    """Load "FILE.onnx", "FILE.py:FUNCTION" or "MODULE:FUNCTION", once in each run."""
    if name.lower().endswith(".onnx"):
        return _load_onnx(Path(name))
    module, _, attribute = name.rpartition(":")
    folder = Path(module).resolve().parent if module.endswith(".py") else Path.cwd()
    sys.path.insert(0, str(folder))
    try:
        if module.endswith(".py"):
            function = runpy.run_path(module)[attribute]
        else:
            function = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise UsageError(
            f"The detector {name} cannot be loaded ({type(error).__name__}: {error})."
        ) from error
    if not callable(function):
        raise UsageError(f"The detector {name} is not a function.")
    return from_function(function, f"{Path(module).name}:{attribute}{_code_digest(function)}")


def _code_digest(function: Callable[..., Any]) -> str:
    """It keeps a cut run from being taken up after the function's file was edited."""
    try:
        return f"@{sha256(Path(inspect.getfile(function)).read_bytes())[:12]}"
    except TypeError, OSError:
        return ""


def _load_onnx(path: Path) -> OwnDetector:
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    if not (beside := path.with_suffix(".json")).is_file():
        raise UsageError(
            f"{path} needs a description of its input in {beside}, such as: "
            '{"width": 224, "height": 224, "face_crop": 1.3, "activation": "sigmoid", "higher_is": "attack"}'
        )
    description, content = OnnxSettings.read(beside), path.read_bytes()
    network = OnnxModel(content, str(path))
    digest = sha256(content + description.model_dump_json().encode())
    return OwnDetector(f"{path.stem}@{digest[:12]}", partial(_run_onnx, network, description))


def _run_onnx(network: OnnxModel, description: OnnxSettings, pixels: Pixels) -> float:
    size = (description.width, description.height)
    if description.face_crop:
        if (portrait := find_portrait(pixels)) is None:
            raise InputError("No face was found.")
        (left, top), (right, bottom) = portrait.box.reshape(2, 2)
        centre = np.array([left + right, top + bottom]) / 2
        side = max(right - left, bottom - top) * description.face_crop
        pixels, _ = Region(centre, side, 0.0).cut(pixels, max(size))
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    ordered = pixels[..., ::-1] if description.channels == "bgr" else pixels
    values = ((ordered / description.divide_by - description.mean) / description.std).astype(np.float32)
    channels_last = network.session.get_inputs()[0].shape[-1:] == [3]
    batch = np.ascontiguousarray((values if channels_last else values.transpose(2, 0, 1))[None])
    output = np.ravel(network(batch)[0]).astype(np.float64)
    if description.index >= len(output):
        raise ModelError(f"{network.name} gives {len(output)} values, so has no index {description.index}.")
    score, of_attack = output[description.index], description.higher_is == "attack"
    if description.activation == "softmax":
        if len(output) < 2:
            raise ModelError(f"{network.name} gives one value, so its activation cannot be softmax.")
        score -= np.logaddexp.reduce(np.delete(output, description.index))
    if description.activation == "none":
        return float(score if of_attack else 1 - score)
    return float(probability(score if of_attack else -score))
