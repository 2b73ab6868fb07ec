"""dlib's face recognition ResNet as an ONNX model, read from its `.dat` file without dlib.

The file is known by its hash, so the layout of its layers is known too: only their values are read.

References: King, "High Quality Face Recognition with Deep Metric Learning", 2017.
"""

import math
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bonaface.arrays import Floats

SIDE = 150
# Channels and number of residual blocks. Each stage after the first halves the picture in its first block.
_STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))


class _Reader:
    """Steps through dlib's serialisation, in which the layers come input first."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._at = 0

    def skip_to(self, layer: bytes) -> None:
        self._at = self._content.index(layer, self._at) + len(layer)

    def integer(self) -> int:
        """One byte holds the sign and the length, and the magnitude follows."""
        control, start = self._content[self._at], self._at + 1
        self._at = start + (control & 0x0F)
        magnitude = int.from_bytes(self._content[start : self._at], "little")
        return -magnitude if control & 0x80 else magnitude

    def real(self) -> float:
        return math.ldexp(self.integer(), self.integer())

    def tensor(self) -> Floats:
        _version, *shape = (self.integer() for _ in range(5))
        values = np.frombuffer(self._content, "<f4", math.prod(shape), self._at)
        self._at += values.nbytes
        return values


class _Graph:
    def __init__(self, reader: _Reader) -> None:
        self.reader = reader
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Floats, **attributes: Any) -> str:
        """Append one operation and return the name of its output."""
        output = f"{operator}{len(self.nodes)}"
        names = [each if isinstance(each, str) else f"{output}_{place}" for place, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(each, name))
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolve(self, source: str, channels: int, *, kernel: int = 3, stride: int = 1) -> str:
        """The file's next convolution, with the affine layer after it folded in."""
        self.reader.skip_to(b"con_4")
        values = self.reader.tensor()
        self.reader.skip_to(b"affine_")
        gain, shift = self.reader.tensor().reshape(2, channels)
        filters = values[:-channels].reshape(channels, -1, kernel, kernel) * gain[:, None, None, None]
        bias = values[-channels:] * gain + shift
        padding = kernel // 2 if stride == 1 else 0
        return self.add("Conv", source, filters, bias, strides=[stride] * 2, pads=[padding] * 4)

    def pad(self, source: str, *, channels: int = 0, side: int = 0) -> str:
        """dlib adds tensors of unequal shape as if the smaller went on with zeros."""
        ends = np.array([0, 0, 0, 0, 0, channels, side, side], np.int64)
        return self.add("Pad", source, ends) if ends.any() else source


def convert(content: bytes) -> bytes:
    """Return an ONNX model from N x 3 x 150 x 150 RGB values in [0, 255] to N x 128 descriptors."""
    reader = _Reader(content)
    graph = _Graph(reader)
    reader.skip_to(b"input_rgb_image_sized")
    mean = np.array([reader.real() for _ in "RGB"], np.float32).reshape(3, 1, 1)
    top = graph.add("Mul", graph.add("Sub", "faces", mean), np.array(1 / 256, np.float32))
    top = graph.add("Relu", graph.convolve(top, 32, kernel=7, stride=2))
    top = graph.add("MaxPool", top, kernel_shape=[3, 3], strides=[2, 2])
    width, side = 32, 35
    for stage, (channels, blocks) in enumerate(_STAGES):
        for block in range(blocks):
            halves = stage > 0 and block == 0
            branch = graph.add("Relu", graph.convolve(top, channels, stride=2 if halves else 1))
            branch = graph.convolve(branch, channels)
            if halves:
                top = graph.add("AveragePool", top, kernel_shape=[2, 2], strides=[2, 2])
                top = graph.pad(top, channels=channels - width)
                branch = graph.pad(branch, side=side // 2 - (side - 1) // 2)
                width, side = channels, side // 2
            top = graph.add("Relu", graph.add("Add", branch, top))
    reader.skip_to(b"fc_2")
    dimensions, _inputs = reader.integer(), reader.integer()
    top = graph.add("Flatten", graph.add("GlobalAveragePool", top))
    top = graph.add("MatMul", top, reader.tensor().reshape(width, dimensions))

    faces = helper.make_tensor_value_info("faces", TensorProto.FLOAT, ["batch", 3, SIDE, SIDE])
    descriptors = helper.make_tensor_value_info(top, TensorProto.FLOAT, ["batch", dimensions])
    body = helper.make_graph(graph.nodes, "dlib-resnet", [faces], [descriptors], graph.constants)
    model = helper.make_model(body, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())
