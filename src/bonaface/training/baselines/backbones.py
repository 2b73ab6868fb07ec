"""Pretrained networks from timm, and the classifier that is built on one."""

import logging
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from bonaface.detectors.baselines.classifiers import NETWORK_VIEW
from bonaface.errors import ModelError

_HIDDEN_UNITS = 512


class Normalise(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(1, -1, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.deviation


class _Whole(nn.Module):
    """A backbone that is not a plain chain of blocks, such as a transformer."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Any:
        return self.network(pixels)[-1]


class Backbone(nn.Module):
    """From pixels to a feature map, as a chain of `blocks` so that a frozen start can be run once."""

    def __init__(self, name: str, *, pretrained: bool = True) -> None:
        super().__init__()
        source = f"local-dir:{name}" if pretrained and Path(name, "config.json").is_file() else name
        logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the classifier that we leave out.
        try:
            network: Any = timm.create_model(
                source, pretrained=pretrained, features_only=True, out_indices=(-1,)
            )
            settings = network.pretrained_cfg
            chain = list(network.values()) if isinstance(network, nn.ModuleDict) else [_Whole(network)]
            self.blocks = nn.Sequential(Normalise(settings["mean"], settings["std"]), *chain).eval()
            with torch.no_grad():
                found = self.blocks(torch.zeros(1, 3, NETWORK_VIEW.height, NETWORK_VIEW.width)).shape[1]
        except Exception as error:  # timm, PyTorch and the hub's client share no base class.
            raise ModelError(f"The backbone '{name}' cannot be used: {error}") from error
        self.architecture: str = settings["architecture"]
        self.channels: int = network.feature_info.channels()[-1]
        if found != self.channels:
            raise ModelError(f"The backbone '{name}' cannot be used: its feature map has the channels last.")

    def forward(self, pixels: Tensor) -> Any:
        return self.blocks(pixels).mean((2, 3))

    def freeze_all_but(self, count: int) -> int:
        """Leave the last `count` layers with weights trainable, and return how many blocks have none."""
        self.requires_grad_(False)
        layers = [each for each in self.modules() if list(each.parameters(recurse=False))]
        for layer in layers[max(len(layers) - count, 0) :]:
            for weights in layer.parameters(recurse=False):
                weights.requires_grad = True
        tuned = [any(each.requires_grad for each in block.parameters()) for block in self.blocks]
        return [*tuned, True].index(True)


class Classifier(nn.Module):
    """A backbone, average pooling, and a head of 512 units that gives the logits of bona fide and attack."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.hidden = nn.Linear(backbone.channels, _HIDDEN_UNITS)
        self.rectify = nn.ReLU()
        self.logits = nn.Linear(_HIDDEN_UNITS, 2)

    def forward(self, values: Tensor, first_block: int = 0) -> Any:
        for block in list(self.backbone.blocks)[first_block:]:
            values = block(values)
        return self.logits(self.rectify(self.hidden(self.pool(values))))


class MarginMap(nn.Module):
    """What is exported: the head, linearised at the pooled features, at each place of the feature map."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, pixels: Tensor) -> Tensor:
        hidden, logits = self.classifier.hidden, self.classifier.logits
        features = self.classifier.backbone.blocks(pixels)
        active = (hidden(features.mean((2, 3))) > 0) * (logits.weight[1] - logits.weight[0])
        slope = active @ hidden.weight
        offset = active @ hidden.bias + logits.bias[1] - logits.bias[0]
        margins: Tensor = (features * slope[:, :, None, None]).sum(1) + offset[:, None, None]
        return margins
