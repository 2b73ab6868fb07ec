"""SigLIP 2's image tower, from its published float32 weights to an int8 ONNX graph."""

import math
from collections.abc import Collection
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bonaface.arrays import Floats

_WIDTH, _HIDDEN, _HEADS, _LAYERS, _PATCH, _TRAINED_GRID = 768, 3072, 12, 12, 16, 14
_CONTRIB = "com.microsoft"
# With more than 7 bits, products overflow on x86 processors that lack VNNI.
_LARGEST_WEIGHT = 63
_DEEPEST_GELU = 0.17


def convert(content: bytes, *, size: tuple[int, int], taps: Collection[int]) -> bytes:
    """Return an ONNX model for one RGB picture in [0, 255], whose `size` is its width and height.

    Its outputs are the embedding, then the patches' normalised states after each number of layers in `taps`.
    """
    graph = _Graph(_tensors(content))
    states, tapped = graph.patches("pixels", size[1] // _PATCH, size[0] // _PATCH), []
    for number in range(_LAYERS):
        layer = f"encoder.layers.{number}"
        states = graph.node("Add", states, graph.attention(graph.norm(states, f"{layer}.layer_norm1"), layer))
        states = graph.node("Add", states, graph.mlp(graph.norm(states, f"{layer}.layer_norm2"), layer))
        if number + 1 in taps:
            tapped.append(graph.node("LayerNormalization", states, np.ones(_WIDTH, np.float32)))
    pooled = graph.pool(graph.norm(states, "post_layernorm"))
    embedding = graph.node("Add", pooled, graph.mlp(graph.norm(pooled, "head.layernorm"), "head"))
    inputs = [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [*size[::-1], 3])]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in (embedding, *tapped)]
    whole = helper.make_graph(graph.nodes, "siglip2", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(whole, opset_imports=versions, ir_version=9).SerializeToString())


def _tensors(content: bytes) -> dict[str, Floats]:
    """The fetched part of the safetensors file has no header. Its tensors lie in the order of their names."""
    square, norm = (_WIDTH, _WIDTH), (_WIDTH,)
    mlp = {"mlp.fc1.": (_HIDDEN, _WIDTH), "mlp.fc2.": (_WIDTH, _HIDDEN)}
    projections = {f"self_attn.{name}_proj.": square for name in ("q", "k", "v", "out")}
    layer = mlp | projections | {"layer_norm1.": norm, "layer_norm2.": norm}
    head = mlp | {
        "attention.in_proj_": (3 * _WIDTH, _WIDTH),
        "attention.out_proj.": square,
        "layernorm.": norm,
    }
    parts: dict[str, tuple[int, ...]] = {
        f"encoder.layers.{n}.{name}": shape for n in range(_LAYERS) for name, shape in layer.items()
    }
    parts |= {f"head.{name}": shape for name, shape in head.items()}
    parts |= {"embeddings.patch_embedding.": (_WIDTH, 3, _PATCH, _PATCH), "post_layernorm.": norm}
    shapes = {f"{name}weight": shape for name, shape in parts.items()}
    shapes |= {f"{name}bias": shape[:1] for name, shape in parts.items()}
    shapes |= {"embeddings.position_embedding.weight": (_TRAINED_GRID, _TRAINED_GRID, _WIDTH)}
    shapes |= {"head.probe": (1, 1, _WIDTH)}
    names = sorted(shapes)
    flat = np.split(
        np.frombuffer(content, "<f4"), np.cumsum([math.prod(shapes[name]) for name in names[:-1]])
    )
    return {name: values.reshape(shapes[name]) for name, values in zip(names, flat, strict=True)}


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: dict[str, Floats]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._tensors = tensors

    def node(self, operator: str, *inputs: str | Floats, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [result := f"n{len(self.nodes)}"], **attributes))
        return result

    def patches(self, pixels: str, rows: int, columns: int) -> str:
        weight, bias = self._part("embeddings.patch_embedding.")
        trained = np.moveaxis(self._tensors["embeddings.position_embedding.weight"], 2, 0)
        places = np.dstack(
            [cv2.resize(each, (columns, rows), interpolation=cv2.INTER_CUBIC) for each in trained]
        )
        tiles = self.node("Reshape", pixels, np.array([rows, _PATCH, columns, _PATCH * 3]))
        tiles = self.node(
            "Reshape", self.node("Transpose", tiles, perm=[0, 2, 1, 3]), np.array([1, -1, _WIDTH])
        )
        scaled = self.node(
            "Sub", self.node("Div", tiles, np.array(127.5, np.float32)), np.ones(1, np.float32)
        )
        product = self.node("MatMul", scaled, weight.transpose(2, 3, 1, 0).reshape(-1, _WIDTH))
        return self.node("Add", product, places.reshape(-1, _WIDTH) + bias)

    def norm(self, states: str, name: str) -> str:
        return self.node("LayerNormalization", states, *self._part(f"{name}."), epsilon=1e-6)

    def attention(self, states: str, layer: str) -> str:
        inputs = [self._linear(states, *self._part(f"{layer}.self_attn.{name}_proj.")) for name in "qkv"]
        mixed = self.node("MultiHeadAttention", *inputs, num_heads=_HEADS, domain=_CONTRIB)
        return self._linear(mixed, *self._part(f"{layer}.self_attn.out_proj."))

    def pool(self, states: str) -> str:
        """One learnt query attends to all patches."""
        weights, biases = (np.split(each, 3) for each in self._part("head.attention.in_proj_"))
        query = self._tensors["head.probe"] @ weights[0].T + biases[0]
        keys, values = (self._linear(states, weights[place], biases[place]) for place in (1, 2))
        mixed = self.node("MultiHeadAttention", query, keys, values, num_heads=_HEADS, domain=_CONTRIB)
        return self._linear(mixed, *self._part("head.attention.out_proj."))

    def mlp(self, states: str, layer: str) -> str:
        hidden = self.node(
            "FastGelu", self._linear(states, *self._part(f"{layer}.mlp.fc1.")), domain=_CONTRIB
        )
        # A few patches have huge values here. On one scale for all, the others would round to nothing.
        peaks = self.node("ReduceMax", hidden, np.array([-1]))
        peaks = self.node("Max", peaks, np.array(_DEEPEST_GELU, np.float32))
        weight, bias = self._part(f"{layer}.mlp.fc2.")
        product = self._linear(self.node("Div", hidden, peaks), weight, np.zeros_like(bias))
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def _linear(self, states: str, weight: Floats, bias: Floats) -> str:
        scales = np.abs(weight).max(1) / _LARGEST_WEIGHT
        rounded = np.round(weight.T / scales).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", states, rounded, scales, "", bias, domain=_CONTRIB)

    def _part(self, prefix: str) -> tuple[Floats, Floats]:
        return self._tensors[f"{prefix}weight"], self._tensors[f"{prefix}bias"]

    def _constant(self, values: Floats) -> str:
        self.constants.append(numpy_helper.from_array(values, name := f"c{len(self.constants)}"))
        return name
