"""Pictures of what a fine-tuned network looks at: Grad-CAM from Captum, and LRP from Zennit."""

import operator
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from captum.attr import LayerGradCam
from matplotlib.figure import Figure
from torch import Tensor, fx, nn
from zennit.attribution import Gradient
from zennit.canonizers import SequentialMergeBatchNorm
from zennit.composites import EpsilonPlusFlat
from zennit.layer import Sum

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.baselines import TrainedCard
from bonaface.detectors.baselines.classifiers import ARCHITECTURE_FILE, STATE_FILE, as_batch, network_view
from bonaface.errors import ModelError, UsageError
from bonaface.evaluation.data_sets import face_in
from bonaface.files import write_atomically
from bonaface.metrics.odds import probability
from bonaface.models.card import CARD_FILE
from bonaface.models.packing import unpack
from bonaface.training.baselines.backbones import Backbone, Classifier

MAX_PHOTOS = 50

_WITH_RULES = (
    nn.Conv2d,
    nn.BatchNorm2d,
    nn.Linear,
    nn.ReLU,
    nn.MaxPool2d,
    nn.AvgPool2d,
    nn.AdaptiveAvgPool2d,
)
_WITHOUT_EFFECT = (nn.Identity, nn.Flatten, nn.Dropout)


class Explainer:
    """Both maps explain the margin: the attack logit less the bona fide one."""

    def __init__(self, folder: Path) -> None:
        self.card = TrainedCard.read(folder / CARD_FILE)
        if STATE_FILE not in self.card.files:
            raise UsageError(
                f"{folder} holds {self.card.method}; only a fine-tuned network can be explained."
            )
        architecture = self.card.weights(folder, ARCHITECTURE_FILE).decode(errors="replace")
        if architecture not in timm.list_models():  # timm would take other text for an address to fetch.
            raise ModelError(f"{folder} needs an architecture that this version of timm lacks.")
        network = Classifier(Backbone(architecture, pretrained=False))
        state = unpack(self.card.weights(folder, STATE_FILE))
        try:
            network.load_state_dict({name: torch.from_numpy(values) for name, values in state.items()})
        except RuntimeError as error:
            raise ModelError(
                f"The weights in {folder} do not fit this version of timm's {architecture}."
            ) from error
        for layer in network.modules():
            if isinstance(layer, nn.ReLU):
                layer.inplace = False  # Both libraries hook the values that it would overwrite.
        self._normalise, *self._blocks = network.backbone.blocks
        head = [network.pool, network.hidden, network.rectify, _difference(network.logits)]
        self._network = nn.Sequential(*self._blocks, *head).eval()

    def margin(self, view: Pixels) -> float:
        with torch.no_grad():
            return float(self._network(self._input(view)))

    def grad_cam(self, view: Pixels) -> Floats:
        """Evidence for an attack, at the resolution of the last feature map."""
        method = LayerGradCam(self._network, self._blocks[-1])
        return np.asarray(
            method.attribute(self._input(view), target=0, relu_attributions=True).detach()[0, 0]
        )

    def relevance(self, view: Pixels) -> Floats | None:
        """Each pixel's share in the margin. None if the backbone has layers that LRP has no rule for."""
        leaves = [layer for layer in self._network.modules() if not list(layer.children())]
        if any(type(layer) not in _WITH_RULES + _WITHOUT_EFFECT for layer in leaves):
            return None
        rules = EpsilonPlusFlat(canonizers=[SequentialMergeBatchNorm()])
        with Gradient(_with_sum_layers(self._network), rules) as method:
            _, relevance = method(self._input(view), lambda margin: margin)
        return np.asarray(relevance.detach()[0].sum(0))

    def _input(self, view: Pixels) -> Any:
        return self._normalise(torch.from_numpy(as_batch(view)))


def draw_explanations(folder: Path, photos: Sequence[Path], out: Path) -> None:
    """Write a PNG with a row for each photo: the face with its score, Grad-CAM, and LRP."""
    if len(photos) > MAX_PHOTOS:
        raise UsageError(f"One picture holds at most {MAX_PHOTOS} photos.")
    explainer = Explainer(folder)
    figure = Figure(figsize=(8.4, 3.1 * len(photos)), layout="constrained")
    for photo, row in zip(photos, figure.subplots(len(photos), 3, squeeze=False), strict=True):
        view = network_view(face_in(photo))
        score = probability(explainer.margin(view))
        relevance = explainer.relevance(view)
        titles = [
            f"{photo.name[-36:]}\nscore {score:.3f}, threshold {explainer.card.threshold:.3f}",
            "Grad-CAM\nbright speaks for an attack",
            "LRP has no rules for this backbone"
            if relevance is None
            else "LRP\nred for an attack, blue against",
        ]
        for axes, title in zip(row, titles, strict=True):
            axes.set_title(title, fontsize=9, parse_math=False)
            axes.set_axis_off()
        row[0].imshow(view)
        row[1].imshow(view)
        row[1].imshow(
            cv2.resize(explainer.grad_cam(view), view.shape[1::-1]), cmap="inferno", alpha=0.6, vmin=0
        )
        if relevance is not None:
            limit = np.quantile(np.abs(relevance), 0.999) or 1.0
            row[2].imshow(relevance, cmap="bwr", vmin=-limit, vmax=limit)
    stream = BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    write_atomically(out, stream.getvalue(), private=True)


def _difference(logits: nn.Linear) -> nn.Linear:
    margin = nn.Linear(logits.in_features, 1)
    margin.load_state_dict({name: values.diff(dim=0) for name, values in logits.state_dict().items()})
    return margin


class _Add(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sum = Sum()

    def forward(self, first: Tensor, second: Tensor) -> Any:
        return self.sum(torch.stack([first, second], -1))


def _with_sum_layers(network: nn.Module) -> nn.Module:
    """Make each residual addition a layer. A bare one would hand all relevance to both of its branches."""
    traced = fx.symbolic_trace(network)
    for node in traced.graph.nodes:
        if node.target in (operator.add, operator.iadd):
            traced.add_submodule(node.name, _Add())
            node.op, node.target = "call_module", node.name
    traced.recompile()
    return traced
