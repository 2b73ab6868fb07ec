"""The network and its training loop."""

import math
import sys
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from bonaface.arrays import Floats
from bonaface.morph.view import network_inputs
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.networks import (
    best_device,
    export_onnx,
    fast_precision,
    quantise,
    resume,
    save_checkpoint,
)

# Until this share of the steps, patches of this side, and this many pairs. Small patches give the most
# examples a second; large ones then wean the network off their edges, which a whole head does not have.
_PHASES = ((0.625, 64, 32), (0.8, 96, 16), (math.inf, 144, 8))
# Each round's length as a share of the steps, its share of the learning rate, and how often it disguises.
_PLAIN, _HARDENING, _SETTLING = (1.0, 1.0, 0.0), (0.2, 0.4, 1.0), (0.3, 0.2, 0.6)


@dataclass(frozen=True, slots=True, kw_only=True)
class Schedule:
    backbone: str = "resnet18.tv_in1k"
    steps: int
    learning_rate: float = 4e-4
    seed: int = 0


def build_network(backbone: str, *, pretrained: bool = True) -> nn.Module:
    """A ResNet's first three stages and one logit per cell."""
    resnet = timm.create_model(backbone, pretrained=pretrained)
    stages = [
        getattr(resnet, name) for name in ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2", "layer3")
    ]
    return nn.Sequential(*stages, nn.Conv2d(256, 1, 1))


def fit(pool: Floats, usable: Floats, schedule: Schedule, checkpoint: Path) -> nn.Module:
    """Train on the examples numbered in `usable`, going on from `checkpoint` if it is there."""
    torch.manual_seed(schedule.seed)
    device = best_device()
    network = build_network(schedule.backbone).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    decay = 1 - min(20 / schedule.steps, 1)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    unhardened: nn.Module = deepcopy(network)
    parts = {"network": network, "average": average, "unhardened": unhardened, "optimiser": optimiser}
    losses = []
    lengths = {each: math.ceil(each[0] * schedule.steps) for each in (_PLAIN, _HARDENING, _SETTLING)}
    plan = [(each, place) for each, length in lengths.items() for place in range(length)]
    for step in range(resume(checkpoint, repr(schedule), parts), len(plan)):
        if plan[step] == (_HARDENING, 0):
            unhardened.load_state_dict(average.module.state_dict())
        if plan[step] == (_SETTLING, 0):
            # Halfway between two rounds, the network keeps most of what each was best at.
            hardened = average.module.state_dict()
            halfway = {name: (each + hardened[name]) / 2 for name, each in unhardened.state_dict().items()}
            network.load_state_dict(halfway)
            average.module.load_state_dict(halfway)
        this_round, place = plan[step]
        _, rate, disguised = this_round
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * rate * _arc(place, lengths[this_round])
        progress, disguises = step / schedule.steps, step % 5 < 5 * disguised
        side, pairs = next((side, pairs) for until, side, pairs in _PHASES if progress < until)
        network.train(pairs >= 16)  # Fewer give poor batch statistics.
        random = np.random.default_rng([schedule.seed, step])
        inputs, areas = zip(
            *(patch_pair(pool[i], side, random, disguises=disguises) for i in random.choice(usable, pairs)),
            strict=True,
        )
        batch = torch.from_numpy(np.concatenate(inputs)).to(device, memory_format=torch.channels_last)
        with fast_precision(device):
            logits = network(batch)
        loss = _loss(
            logits.float().unflatten(0, (pairs, 2))[:, :, 0], torch.from_numpy(np.stack(areas)).to(device)
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if (step + 1) % 250 == 0 or step + 1 == len(plan):
            print(f"Step {step + 1} of {len(plan)}: loss {np.mean(losses):.3f}", file=sys.stderr)
            losses.clear()
            save_checkpoint(checkpoint, step + 1, repr(schedule), parts)
    return average.module.eval()


def _arc(step: int, steps: int) -> float:
    """A short rise to 1, then a cosine's fall."""
    return min((step + 1) / 60, 1) * (0.02 + 0.98 * math.cos(step / steps * math.pi / 2) ** 2)


def export(network: nn.Module, examples: Floats) -> bytes:
    """Convert to int8 ONNX, with ranges taken from these examples of the pool."""
    batches = [batch for pair in examples["heads"] for head in pair for batch in network_inputs(head)]
    # The logits stay in floating point: in 256 steps, the highest would be clipped and tie.
    return quantise(export_onnx(network, batches[0], any_size=True), batches, keep_float=["/7/Conv"])


def _loss(logits: torch.Tensor, areas: torch.Tensor) -> torch.Tensor:
    """`logits` is pairs x (real, morph) x cells. The morphed area's mean counts most, and each cell too."""
    margins = logits * torch.tensor([1.0, -1.0], device=logits.device)[:, None, None]
    weights = (areas / areas.sum((1, 2), keepdim=True).clamp(min=1))[:, None]
    pooled = softplus((margins * weights).sum((2, 3))).mean()
    return 0.7 * pooled + 0.3 * (softplus(margins) * weights).sum((2, 3)).mean()
