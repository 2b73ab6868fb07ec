"""Rewriting a quantised ONNX network such as SFace so that it gives the same output in half the time."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from bonaface.arrays import Floats


def fold(content: bytes, layers: Sequence[str] = ()) -> bytes:
    """Return the network with dequantised weights, no unused inputs, and `layers` as further outputs."""
    model = onnx.load_from_string(content)
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    nodes = []
    for node in graph.node:
        known = [constants[name] for name in node.input if name in constants]
        if node.op_type == "DequantizeLinear" and len(known) == 3 and _attribute(node, "block_size", 0):
            constants[node.output[0]] = _dequantised(node, *known)
        elif node.op_type == "Reshape" and len(known) == 2 and known[1].all():
            constants[node.output[0]] = known[0].reshape(known[1])
        elif node.op_type == "PRelu" and known and known[0].size > 1 and known[0].shape[1:] == (1, 1):
            nodes += _prelu_as_convolutions(node, constants)
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    inputs = [each for each in graph.input if each.name in used - constants.keys()]
    weights = [numpy_helper.from_array(values, name) for name, values in constants.items() if name in used]
    outputs = [
        *graph.output,
        *(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in layers),
    ]
    folded = helper.make_graph(nodes, graph.name, inputs, outputs, weights)
    return bytes(
        helper.make_model(folded, ir_version=10, opset_imports=model.opset_import).SerializeToString()
    )


def _attribute(node: NodeProto, name: str, default: int) -> int:
    return next((int(each.i) for each in node.attribute if each.name == name), default)


def _dequantised(node: NodeProto, values: Floats, scales: Floats, zeros: Floats) -> Floats:
    axis = _attribute(node, "axis", 1)
    blocks = np.arange(values.shape[axis]) // _attribute(node, "block_size", 0)
    return np.asarray((values.astype(scales.dtype) - zeros.take(blocks, axis)) * scales.take(blocks, axis))


def _prelu_as_convolutions(node: NodeProto, constants: dict[str, Floats]) -> list[NodeProto]:
    """PRelu(x) = a x + (1 - a) Relu(x). Around a PRelu, ONNX Runtime leaves its fast layout of channels."""
    (source, slopes), name = node.input, node.output[0]
    filters = constants[slopes][..., None]
    constants[f"{name}/a"], constants[f"{name}/1-a"] = filters, 1 - filters
    return [
        helper.make_node("Relu", [source], [f"{name}/relu"]),
        helper.make_node("Conv", [source, f"{name}/a"], [f"{name}/leak"], group=len(filters)),
        helper.make_node("Conv", [f"{name}/relu", f"{name}/1-a"], [f"{name}/rest"], group=len(filters)),
        helper.make_node("Add", [f"{name}/leak", f"{name}/rest"], [name]),
    ]
