"""The loop over epochs that the baselines' networks share. It goes on from a checkpoint."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bonaface.training.baselines.progress import say
from bonaface.training.baselines.settings import NetworkSettings
from bonaface.training.networks import resume, save_checkpoint


@dataclass(slots=True)
class History:
    """Loss and accuracy after each epoch. It is checkpointed, so a resumed run's curves are whole."""

    epochs: list[dict[str, float]] = field(default_factory=list)

    def state_dict(self) -> Any:
        return self.epochs

    def load_state_dict(self, state: Any, /) -> None:
        self.epochs = state


def run_epochs(
    run_epoch: Callable[[np.random.Generator], dict[str, float]],
    networks: Mapping[str, torch.nn.Module],
    optimiser: torch.optim.Optimizer,
    settings: NetworkSettings,
    seed: int,
    checkpoint: Path,
) -> History:
    """Call `run_epoch` for each epoch that is still to do, and collect the figures that it returns."""
    history = History()
    parts: dict[str, Any] = {**networks, "optimiser": optimiser, "history": history}
    for epoch in range(resume(checkpoint, checkpoint.stem, parts), settings.epochs):
        # Seeding each epoch makes a resumed run the same as one that was never stopped.
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(2**32)))
        slowing = (1 + math.cos(math.pi * epoch / settings.epochs)) / 2 if settings.decay else 1
        optimiser.param_groups[0]["lr"] = settings.learning_rate * slowing
        figures = run_epoch(random)
        history.epochs.append({"epoch": epoch + 1, **figures})
        save_checkpoint(checkpoint, epoch + 1, checkpoint.stem, parts)
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
        say(f"Epoch {epoch + 1} of {settings.epochs}: {shown}")
    return history
