"""The appearance network and its training loop."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from bonaface.detectors.appearance.network import SIZE
from bonaface.training.liveness.examples import Material
from bonaface.training.networks import (
    Stateful,
    best_device,
    export_onnx,
    fast_precision,
    resume,
    save_checkpoint,
)

BACKBONE = "mobilenetv3_large_100.ra_in1k"
_FROZEN_BLOCKS = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    steps: int
    learning_rate: float
    batch: int = 32
    seed: int = 0


class _Strided(nn.Module):
    """The same result as `layer`. On a CPU, a strided depthwise layer's gradient is ten times slower."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        layer = self.layer
        stride = 1 if self.training else 2
        whole = nn.functional.conv2d(maps, layer.weight, None, stride, layer.padding, 1, layer.groups)
        return whole[..., ::2, ::2].contiguous(memory_format=torch.channels_last) if self.training else whole


class Network(nn.Module):
    """RGB views in [0, 255] to a grid of logits and the pooled features."""

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        whole = timm.create_model(BACKBONE, pretrained=pretrained)
        blocks = [block for stage in whole.blocks for block in stage]
        self.early = nn.Sequential(whole.conv_stem, whole.bn1, *blocks[:_FROZEN_BLOCKS])
        self.late = nn.Sequential(*blocks[_FROZEN_BLOCKS:])
        self.head = nn.Conv2d(whole.num_features, 1, 1)
        # Filters learnt from real photos carry over to real attacks; the simulator's would not.
        self.early.requires_grad_(False)
        for block in blocks[_FROZEN_BLOCKS:-1]:
            block.conv_dw.requires_grad_(False)
            if block.conv_dw.stride != (1, 1):
                block.conv_dw = _Strided(block.conv_dw)

    def forward(self, views: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.late(self.early((views.permute(0, 3, 1, 2) - 114) / 58))
        return self.head(features)[:, 0], features.mean((2, 3))


def fit(material: Material, schedule: Schedule, checkpoint: Path, start: Path | None = None) -> Network:
    """Train from the backbone, or from another run's checkpoint `start`. Resume from `checkpoint`."""
    torch.manual_seed(schedule.seed)
    network, device = Network(pretrained=start is None), best_device()
    if start:
        network.load_state_dict(torch.load(start, map_location="cpu", weights_only=True)["states"]["network"])
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    network.early.eval()
    optimiser = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], fused=True)
    parts: dict[str, Stateful] = {"network": network, "optimiser": optimiser}
    # Soft labels: some simulated copies are as good as the original.
    labels = torch.tensor([0.005, 0.995] * (schedule.batch // 2), device=device)
    losses = []
    for step in range(resume(checkpoint, repr(schedule), parts), schedule.steps):
        share = min((step + 1) / 30, math.cos(step / schedule.steps * math.pi / 2) ** 2)
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
        rng = np.random.default_rng([schedule.seed, step])
        views = np.stack([view for _ in range(schedule.batch // 2) for view in material.pair(rng)])
        with fast_precision(device):
            cells, _ = network(torch.from_numpy(views).to(device).float())
        loss = cross_entropy(cells.float().mean((1, 2)), labels)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % 100 == 0 or step + 1 == schedule.steps:
            print(f"Step {step + 1} of {schedule.steps}: loss {np.mean(losses):.3f}", file=sys.stderr)
            losses.clear()
            save_checkpoint(checkpoint, step + 1, repr(schedule), parts)
    return network.eval()


def export(network: Network) -> bytes:
    """ONNX that computes in float32 from weights stored in float16."""
    example = np.zeros((1, SIZE, SIZE, 3), np.float32)
    model = onnx.load_from_string(export_onnx(network, example, ("cells", "features")))
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 4:
            name, halved = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )
    return bytes(model.SerializeToString())
