"""The network, and its fitting.

References: Qin et al., "MobileNetV4: Universal Models for the Mobile Ecosystem", 2024.
"""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from bonaface.arrays import Floats, Pixels
from bonaface.quality.visibility import OUTPUTS, VIEW
from bonaface.training.networks import Stateful, export_onnx, resume, save_checkpoint

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
BATCH = 32

Example = Callable[[np.random.Generator], tuple[Pixels, Floats, Floats]]


class CoverNetwork(nn.Module):
    """An ImageNet network's first stages, frozen, and a copy of its later ones that learns `OUTPUTS`."""

    def __init__(self) -> None:
        super().__init__()
        self.imagenet = timm.create_model(BACKBONE, pretrained=True).eval()
        self.middle, self.late = (copy.deepcopy(self.imagenet.blocks[stage]) for stage in (2, 3))
        self.imagenet.requires_grad_(False)
        self.cover_map = nn.Conv2d(96, 1, 1)
        cells = VIEW.width // 32 * (VIEW.height // 32)
        self.head = nn.Sequential(
            nn.Conv2d(128, 48, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(48 * cells, len(OUTPUTS)),
        )
        self.mean, self.std = (
            255 * torch.tensor(self.imagenet.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std")
        )

    def early(self, views: Tensor) -> Tensor:
        """From batch x height x width x RGB, 0 to 255."""
        pixels = (views.permute(0, 3, 1, 2) - self.mean) / self.std
        features: Tensor = self.imagenet.blocks[:2](self.imagenet.bn1(self.imagenet.conv_stem(pixels)))
        return features

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of `OUTPUTS`, and of the map of cover that helps in training."""
        middle = self.middle(self.early(views))
        return self.head(self.late(middle)), self.cover_map(middle)[:, 0]


def fit(example: Example, steps: int, checkpoint: Path) -> CoverNetwork:
    """Train on `steps` batches of fresh examples, going on from `checkpoint` if it exists."""
    torch.manual_seed(0)
    network = CoverNetwork().to(memory_format=torch.channels_last).train()
    network.imagenet.eval()
    learning = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(learning, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1.2e-3, total_steps=steps, pct_start=0.1)
    parts: dict[str, Stateful] = {"network": network, "optimiser": optimiser, "schedule": schedule}
    losses = []
    for step in range(resume(checkpoint, str(steps), parts), steps):
        random = np.random.default_rng(step)
        batch = zip(*(example(random) for _ in range(BATCH)), strict=True)
        views, truth, cover = (torch.from_numpy(np.stack(each)).float() for each in batch)
        logits, cover_logits = network(views)
        known = (~truth.isnan()).float()
        loss = functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num().clamp(0, 1), known)
        losses.append(loss.item())
        loss = loss + 0.3 * functional.binary_cross_entropy_with_logits(cover_logits, cover.clamp(0, 1))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(learning, 1)
        optimiser.step()
        schedule.step()
        if (step + 1) % 100 == 0 or step + 1 == steps:
            save_checkpoint(checkpoint, step + 1, str(steps), parts)
            print(f"step {step + 1} of {steps}: loss {np.mean(losses[-100:]):.4f}", flush=True)
    return network.eval()


class _Shipped(nn.Module):
    def __init__(self, network: CoverNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor) -> Tensor:
        return torch.sigmoid(self.network(views)[0])


def export(network: CoverNetwork) -> bytes:
    """Return an ONNX model from views to `OUTPUTS`. Its weights are stored in half precision."""
    example = np.zeros((1, VIEW.height, VIEW.width, 3), np.float32)
    model = onnx.load_from_string(export_onnx(_Shipped(network), example))
    for tensor in model.graph.initializer:
        if len(tensor.dims) > 1:
            name, half = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return bytes(model.SerializeToString())
