"""The detector's two networks: a ConvNeXt for the whole head, and a quick ResNet for finer detail."""

from collections.abc import Callable
from dataclasses import dataclass

import timm
from timm.layers import LayerNorm2d
from torch import nn

from bonaface.arrays import Floats, Size
from bonaface.detectors.morph.view import network_inputs
from bonaface.training.networks import export_onnx, quantise, quantise_products


@dataclass(frozen=True, slots=True, kw_only=True)
class Member:
    name: str
    build: Callable[[bool], nn.Module]
    """Makes a network with one logit per cell, from ImageNet's weights or from none."""
    learning_rate: float
    pace: float
    """Its steps, as a multiple of the run's. The quicker network takes more."""
    phases: tuple[tuple[float, int, int], ...]
    """Until this share of the steps, patches of this side, and this many pairs. Small patches give the most
    examples a second; large ones then wean the network off their edges, which a whole head does not have."""
    widths: tuple[int, int]
    """It learns from heads of any width between these."""
    sizes: tuple[Size, ...]
    """It reads a head at each of these: a small one shows more context, a large one more detail."""

    @property
    def file(self) -> str:
        return f"{self.name}.onnx"

    def export(self, network: nn.Module, examples: Floats) -> bytes:
        """Convert to int8 ONNX, with ranges taken from these examples of the pool."""
        heads = (head for pair in examples["heads"] for head in pair)
        batches = [batch for head in heads for batch in network_inputs(head, self.sizes)]
        model = export_onnx(network, batches[0], any_size=True)
        if self.name == "convnext":
            return quantise_products(model)
        # The logits stay in floating point: in 256 steps, the highest would be clipped and tie.
        return quantise(model, batches, keep_float=["/7/Conv"])


def _resnet(pretrained: bool) -> nn.Module:
    resnet = timm.create_model("resnet18.tv_in1k", pretrained=pretrained)
    names = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3")
    return nn.Sequential(*map(resnet.get_submodule, names), nn.Conv2d(256, 1, 1))


def _convnext(pretrained: bool) -> nn.Module:
    convnext = timm.create_model("convnext_tiny.fb_in1k", pretrained=pretrained, drop_path_rate=0.1)
    names = ["stem", "stages.0", "stages.1", "stages.2.downsample"]
    names += [f"stages.2.blocks.{number}" for number in range(5)]
    network = nn.Sequential(*map(convnext.get_submodule, names), LayerNorm2d(384), nn.Conv2d(384, 1, 1))
    for name, parameter in network.named_parameters():
        # The depthwise filters are few, but their gradient is a third of a step on a CPU.
        parameter.requires_grad = "conv_dw" not in name
    return network


MEMBERS = (
    Member(
        name="resnet",
        build=_resnet,
        learning_rate=4e-4,
        pace=1.8,
        phases=((0.29, 64, 32), (0.37, 96, 16), (1, 144, 8)),
        widths=(160, 288),
        sizes=((256, 320),),
    ),
    Member(
        name="convnext",
        build=_convnext,
        learning_rate=2e-4,
        pace=1,
        phases=((0.2, 96, 6), (0.6, 128, 6), (1, 144, 6)),
        widths=(144, 200),
        sizes=((176, 224),),
    ),
)
