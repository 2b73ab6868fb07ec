"""The training loop."""

import math
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from bonaface.arrays import Floats
from bonaface.models.card import sha256
from bonaface.training.morph.augmenting import patch_pair
from bonaface.training.morph.network import build
from bonaface.training.networks import best_device, fast_precision, resume, save_checkpoint

_PAIRS = 6
_LEARNING_RATE = 2e-4
_DISGUISED = 0.5
_HEAD_WIDTHS = (144, 200)
# Until this share of the steps, patches of this side. Small patches give the most examples a second;
# large ones then wean the network off their edges, which a whole head does not have.
_PHASES = ((0.7, 112), (1, 144))
_STEPS_BETWEEN_CHECKPOINTS = 100


def fit(
    pool: Floats, usable: Floats, steps: int, seed: int, checkpoint: Path, start: bytes | None = None
) -> nn.Module:
    """Train on the examples numbered in `usable`, and return the average of the last steps' weights.

    Training begins with the exported network `start`, or ImageNet's, and goes on from `checkpoint` if it can.
    """
    torch.manual_seed(seed)
    device = best_device()
    network = build(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(12 / steps, 1)))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    examples = _Examples(usable)
    parts = {"network": network, "average": average, "optimiser": optimiser, "examples": examples}
    settings, recent = repr((steps, seed, len(usable), start and sha256(start))), []
    for step in range(resume(checkpoint, settings, parts), steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * _arc(step, steps)
        side = next(side for until, side in _PHASES if step / steps < until)
        random = np.random.default_rng([seed, step])
        drawn = examples.draw(_PAIRS, random)
        inputs, areas = zip(
            *(
                patch_pair(pool[index], side, _HEAD_WIDTHS, random, disguises=random.random() < _DISGUISED)
                for index in usable[drawn]
            ),
            strict=True,
        )
        batch = torch.from_numpy(np.concatenate(inputs)).to(device, memory_format=torch.channels_last)
        with fast_precision(device):
            logits = network(batch).float().unflatten(0, (_PAIRS, 2))[:, :, 0]
        losses = _losses(logits, torch.from_numpy(np.stack(areas)).to(device))
        optimiser.zero_grad()
        losses.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        average.update_parameters(network)
        examples.record(drawn, losses.detach().cpu())
        recent.append(losses.mean().item())
        if (step + 1) % _STEPS_BETWEEN_CHECKPOINTS == 0 or step + 1 == steps:
            print(f"Step {step + 1} of {steps}: loss {np.mean(recent):.3f}", file=sys.stderr)
            recent.clear()
            save_checkpoint(checkpoint, step + 1, settings, parts)
    return average.module.eval()


class _Examples(nn.Module):
    """Draws hard examples more often: a morph with a ghost of spectacles soon has nothing left to teach."""

    def __init__(self, usable: Floats) -> None:
        super().__init__()
        self.losses = nn.Buffer(torch.full((len(usable),), 0.5))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        weights = self.losses.double().numpy() + 0.1
        return random.choice(len(weights), count, p=weights / weights.sum())

    def record(self, drawn: Floats, losses: torch.Tensor) -> None:
        self.losses[drawn] = self.losses[drawn].lerp(losses.clamp(max=1.5), 0.4)


def _arc(step: int, steps: int) -> float:
    """A short rise to 1, then a cosine's fall."""
    return min((step + 1) / 60, 1) * (0.02 + 0.98 * math.cos(step / steps * math.pi / 2) ** 2)


def _losses(logits: torch.Tensor, areas: torch.Tensor) -> torch.Tensor:
    """One for each pair. `logits` is pairs x (real, morph) x cells; the morphed area's mean counts most."""
    margins = logits * torch.tensor([1.0, -1.0], device=logits.device)[:, None, None]
    weights = (areas / areas.sum((1, 2), keepdim=True).clamp(min=1))[:, None]
    pooled, each = softplus((margins * weights).sum((2, 3))), (softplus(margins) * weights).sum((2, 3))
    return (0.7 * pooled + 0.3 * each).mean(1)
