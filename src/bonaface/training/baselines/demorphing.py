"""Training the de-morphing autoencoder, on the manifest's morphs and on new ones in every epoch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bonaface.arrays import Floats
from bonaface.detectors.baselines.classifiers import NETWORK_FILE
from bonaface.detectors.baselines.demorphing import SIDE, halved, in_colours_of, network_input, portraits_of
from bonaface.face import Portrait
from bonaface.face.regions import mask_of
from bonaface.synthesis import Recipe, morph
from bonaface.training.baselines.epochs import History, run_epochs
from bonaface.training.baselines.feature_store import load_array
from bonaface.training.baselines.progress import counted
from bonaface.training.baselines.settings import NetworkSettings
from bonaface.training.networks import best_device, export_onnx

_BATCH = 8
_ROUNDS = 3
"""How often an epoch goes through the examples."""
_ADVERSARIAL_WEIGHT = 0.02


@dataclass(frozen=True, slots=True)
class Examples:
    """Files that hold `stored_faces`."""

    genuine: Sequence[tuple[Path, str]]
    """Pairs of a bona fide photo and a live face, each with its person."""
    morphs: Sequence[tuple[Path, Path]]
    """Pairs of a morph and a live face, each with the face of the other contributor."""
    faces: Sequence[tuple[Path, str]]
    """Single bona fide faces to make new morphs with, each with its person."""

    def shuffled(self, random: np.random.Generator) -> Iterator[Floats]:
        """Each genuine pair as it is and newly morphed, and each morph, as the input and its target."""
        count = len(self.genuine)
        for place in (random.permutation(len(self)) % (2 * count + len(self.morphs))).tolist():
            if place >= 2 * count:
                photo, live, hidden = _read(*self.morphs[place - 2 * count])
            else:
                pair, person = self.genuine[place % count]
                photo, live = _read(pair)[:: random.choice([1, -1])]
                hidden, (face, partner) = photo, self.faces[int(random.integers(len(self.faces)))]
                if place >= count and partner != person:
                    (hidden,), share = _read(face), random.uniform(0.35, 0.65)
                    splice: Any = random.choice(["none", "feathered"])
                    photo = morph(photo, hidden, Recipe(shape=share, colour=share, splice=splice))
            sample = _sample(photo, live, hidden)
            if random.random() < 0.5:
                sample = sample[..., ::-1].copy()
                sample[6] *= -1  # The shift across turns round too.
            yield sample

    def __len__(self) -> int:
        return _ROUNDS * (2 * len(self.genuine) + len(self.morphs))


def _read(*files: Path) -> list[Portrait]:
    return [face for file in files for face in portraits_of(load_array(file))]


def _sample(photo: Portrait, live: Portrait, hidden: Portrait) -> Floats:
    """The network's eight channels, the three of its target, and the face's mask."""
    small, wanted = halved(photo), halved(hidden)
    mask = mask_of("face", small.points, small.pixels.shape, grow=-0.05, feather=0.08)
    target = np.dstack([in_colours_of(small.pixels, wanted.pixels), mask]).transpose(2, 0, 1)
    return np.concatenate([network_input(photo, live), target], dtype=np.float32)


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1)
    nn.init.kaiming_normal_(convolution.weight, 0.1)
    return nn.Sequential(convolution, nn.LeakyReLU(0.1))


class Autoencoder(nn.Module):
    """At each place it decides how much of the live face's texture and shape to take out, and what to add."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.middle = _layer(10, 16, 2), _layer(16, 32, 2)
        self.coarse = nn.Sequential(_layer(32, 48, 2), _layer(48, 64, 2), _layer(64, 64), _layer(64, 32))
        self.joined = _layer(64, 16)
        self.head = nn.Conv2d(32, 7, 3, padding=1)
        nn.init.zeros_(self.head.weight)  # So that it starts by returning the photo.
        assert self.head.bias is not None
        nn.init.zeros_(self.head.bias)
        self.grid = nn.Buffer(functional.affine_grid(torch.eye(2, 3)[None], [1, 1, SIDE, SIDE], False))

    def forward(self, pair: Tensor) -> Tensor:
        photo, live, shift = pair[:, :3], pair[:, 3:6], pair[:, 6:]
        places = self.grid.permute(0, 3, 1, 2) + 0 * shift
        fine = self.fine(torch.cat([photo / 64 - 2, (photo - live) / 16, shift / 2, places], 1))
        middle = self.middle(fine)
        joined = self.joined(torch.cat([middle, _enlarged(self.coarse(middle), 4)], 1))
        fields = _enlarged(self.head(torch.cat([fine, _enlarged(joined, 2)], 1)), 2)
        texture = photo + fields[:, :1] * (photo - live) + 16 * fields[:, 1:4]
        flow = (fields[:, 4:5] * shift + fields[:, 5:]) * (2 / SIDE)
        grid = self.grid + flow.permute(0, 2, 3, 1)
        return functional.grid_sample(texture, grid, padding_mode="border", align_corners=False)


def _enlarged(maps: Tensor, factor: int) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


def fit_demorpher(
    examples: Examples, settings: NetworkSettings, seed: int, checkpoint: Path
) -> tuple[dict[str, bytes], History]:
    """With `settings.adversarial`, a second network learns to tell restored faces from real ones."""
    torch.manual_seed(seed)
    device = best_device()
    network = Autoencoder().to(device)
    critic = nn.Sequential(_layer(3, 12, 2), _layer(12, 24, 2), _layer(24, 48, 2), nn.Conv2d(48, 1, 3)).to(
        device
    )
    optimiser = torch.optim.Adam([*network.parameters(), *critic.parameters()], betas=(0.8, 0.99))

    def judged(faces: Tensor, mask: Tensor, as_real: bool) -> Tensor:
        return torch.square(critic((faces / 64 - 2) * mask) - float(as_real)).mean()

    def run_epoch(random: np.random.Generator) -> dict[str, float]:
        samples, losses = examples.shuffled(random), []
        for _ in counted(range(math.ceil(len(examples) / _BATCH)), "Training"):
            batch = torch.from_numpy(np.stack(list(islice(samples, _BATCH)))).to(device)
            pair, target, mask = batch.contiguous(memory_format=torch.channels_last).split([8, 3, 1], 1)
            restored = network(pair)
            loss = _restoring_loss(restored, target, mask)
            losses.append(loss.item())
            optimiser.zero_grad()
            if settings.adversarial:
                loss = loss + _ADVERSARIAL_WEIGHT * judged(restored, mask, True)
                critics_loss = judged(restored.detach(), mask, False) + judged(target, mask, True)
                critics_loss.backward()
            loss.backward(inputs=list(network.parameters()))
            optimiser.step()
        return {"loss": float(np.mean(losses))}

    history = run_epochs(
        run_epoch, {"network": network, "critic": critic}, optimiser, settings, seed, checkpoint
    )
    return {NETWORK_FILE: export_onnx(network, np.zeros((1, 8, SIDE, SIDE), np.float32))}, history


def _restoring_loss(restored: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """Mostly structural dissimilarity: the mean difference alone is lowest for a blurred, average face."""

    def local(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, 8, 4)

    one, other = restored.mean(1, keepdim=True), target.mean(1, keepdim=True)
    means = local(one), local(other)
    together = local(one * other) - means[0] * means[1]
    apart = local(one * one + other * other) - means[0] ** 2 - means[1] ** 2
    structure = (local(mask) * (1 - (2 * together + 20) / (apart + 20))).mean()
    return (structure + (mask * (restored - target).abs()).mean() / 128) / mask.mean()
