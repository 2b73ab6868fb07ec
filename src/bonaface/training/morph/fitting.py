"""The training loop."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from bonaface.detectors.morph.view import relative_to_skin
from bonaface.models.card import sha256
from bonaface.training.morph.batches import Batches, Schedule
from bonaface.training.morph.contributors import Contributors
from bonaface.training.morph.examples import Morph
from bonaface.training.morph.network import build
from bonaface.training.networks import best_device, fast_precision, resume, save_checkpoint

_LEARNING_RATE = 2e-4
_STEPS_BETWEEN_CHECKPOINTS = 200


def fit(
    contributors: Contributors,
    latent: Sequence[Morph],
    schedule: Schedule,
    checkpoint: Path,
    start: bytes | None = None,
) -> nn.Module:
    """Train, and return the average of the last steps' weights.

    Training begins with the exported network `start`, or ImageNet's, and goes on from `checkpoint` if it can.
    """
    torch.manual_seed(schedule.seed)
    device, steps = best_device(), schedule.steps
    network = build(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(50 / steps, 1)))
    optimiser = _optimiser(network)
    parts = {"network": network, "average": average, "optimiser": optimiser}
    settings = repr((schedule, len(contributors.people), len(latent), start and sha256(start)))
    done, recent = resume(checkpoint, settings, parts), []
    # A GPU would wait for the morphs unless every other core made them.
    workers = (os.cpu_count() or 1) - 1 if device.type == "cuda" else 0
    batches = DataLoader(Batches(contributors, latent, schedule, done), batch_size=None, num_workers=workers)
    for step, batch in enumerate(batches, done):
        for group in optimiser.param_groups:
            group["lr"] = _LEARNING_RATE * _arc(step, steps)
        patches, levels, areas = (each.to(device) for each in batch)
        inputs = relative_to_skin(patches, levels[:, :, None, None]).flatten(0, 1).permute(0, 3, 1, 2)
        with fast_precision(device):
            logits = network(inputs).float().unflatten(0, (-1, 2))[:, :, 0]
        loss = _loss(logits, areas)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        average.update_parameters(network)
        recent.append(loss.item())
        if (step + 1) % _STEPS_BETWEEN_CHECKPOINTS == 0 or step + 1 == steps:
            print(f"Step {step + 1} of {steps}: loss {sum(recent) / len(recent):.3f}", file=sys.stderr)
            recent.clear()
            save_checkpoint(checkpoint, step + 1, settings, parts)
    return average.module.eval()


def _optimiser(network: nn.Module) -> torch.optim.Optimizer:
    filters, others = (
        [each for each in network.parameters() if (each.ndim > 1) == kind] for kind in (True, False)
    )
    groups = [{"params": filters, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}]
    return torch.optim.AdamW(groups, fused=True)


def _arc(step: int, steps: int) -> float:
    """A short rise to 1, then a cosine's fall."""
    return min((step + 1) / 80, 1) * (0.01 + 0.99 * math.cos(step / steps * math.pi / 2) ** 2)


def _loss(logits: torch.Tensor, areas: torch.Tensor) -> torch.Tensor:
    """`logits` is pairs x (real, morph) x cells. The morphed area's mean counts most."""
    margins = torch.stack([logits[:, 0], -logits[:, 1]], 1)
    weights = (areas / areas.sum((1, 2), keepdim=True).clamp(min=1))[:, None]
    pooled, each = softplus((margins * weights).sum((2, 3))), (softplus(margins) * weights).sum((2, 3))
    return (0.7 * pooled + 0.3 * each).mean() + 0.05 * softplus(logits[:, 0]).mean()
