"""The detector's network, the first 11 blocks of a ConvNeXt-Tiny: building, exporting and reopening it."""

import re

import numpy as np
import onnx
import timm
import torch
from onnx.numpy_helper import to_array
from timm.layers import LayerNorm2d
from torch import nn

from bonaface.errors import ModelError
from bonaface.training.networks import export_onnx, quantise_products

FILE = "convnext.onnx"
SIZE = (176, 224)
"""The width and height at which it reads a head."""


def build(start: bytes | None = None) -> nn.Module:
    """Return the network, with one logit per cell: from ImageNet's weights, or from an exported one."""
    convnext = timm.create_model("convnext_tiny.fb_in1k", pretrained=start is None, drop_path_rate=0.1)
    names = ["stem", "stages.0", "stages.1", "stages.2.downsample"]
    names += [f"stages.2.blocks.{number}" for number in range(5)]
    network = nn.Sequential(*map(convnext.get_submodule, names), LayerNorm2d(384), nn.Conv2d(384, 1, 1))
    for name, parameter in network.named_parameters():
        # The depthwise filters are few, but their gradient is a third of a step on a CPU.
        parameter.requires_grad = "conv_dw" not in name
    if start is not None:
        _restore(network, start)
        network[:2].requires_grad_(False)  # The first stage has been learnt, and would cost 40% more time.
    return network


def drawn_back(network: nn.Module, start: bytes, share: float) -> nn.Module:
    """Move each weight `share` of the way back to the exported network that training began with.

    References: Wortsman et al., "Robust fine-tuning of zero-shot models", 2022.
    """
    with torch.no_grad():
        for learnt, earlier in zip(network.cpu().parameters(), build(start).parameters(), strict=True):
            learnt.lerp_(earlier, share)
    return network


def export(network: nn.Module) -> bytes:
    """Convert to ONNX, with the matrix products in int8."""
    example = np.zeros((1, 3, SIZE[1], SIZE[0]), np.float32)
    return quantise_products(export_onnx(network, example, any_size=True))


def _restore(network: nn.Module, content: bytes) -> None:
    graph = onnx.load_from_string(content).graph
    stored = {each.name: to_array(each) for each in graph.initializer}
    state = {name: stored[name] for name in network.state_dict() if name in stored}
    for node in graph.node:
        # The exporter calls a node of the layer "1.blocks.0" "/1/blocks/blocks.0/Mul".
        layer = re.sub(r"/([^/]+)(?=/\1\.)", "", node.name).rpartition("/")[0].strip("/").replace("/", ".")
        if node.op_type == "MatMulInteger":
            matrix = node.input[1]
            state[f"{layer}.weight"] = (stored[matrix] * stored[matrix.replace("_quantized", "_scale")]).T
        elif node.op_type == "Mul" and np.ndim(stored.get(node.input[1], 0)) == 4:
            state[f"{layer}.gamma"] = stored[node.input[1]].ravel()
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    except RuntimeError as error:
        raise ModelError(f"The model to start from is another network than this one: {error}") from error
