"""Train the denoiser of `residual-lbp`: `python -m bonaface.training.baselines.denoiser --help`.

A small stack of convolutions learns to tell the Gaussian noise that was added to patches of real faces.
"""

import math
import random
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor, nn

from bonaface.arrays import Pixels
from bonaface.datasets import read_manifest
from bonaface.detectors.baselines.denoiser import DENOISER_CARD, DENOISER_FILE, DenoiserCard
from bonaface.detectors.baselines.morph_features import FACE
from bonaface.face import align, read_portrait
from bonaface.files import check_output_folder, write_atomically
from bonaface.models.card import sha256
from bonaface.texture.residuals import noise_residual
from bonaface.training.networks import export_onnx

_WIDTH, _HIDDEN_LAYERS = 16, 3
_PATCH, _BATCH = 32, 16
_NOISE_RANGE = (2.0, 10.0)
_TEST_NOISE = 5.0


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, _WIDTH, 3, padding=1), nn.ReLU()]
        for _ in range(_HIDDEN_LAYERS):
            layers += [nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(_WIDTH, 3, 3, padding=1))

    def forward(self, pixels: Tensor) -> Tensor:
        # Without the local mean, the noise is a good part of the input, and skin tone is none of it.
        detail = pixels - nn.functional.avg_pool2d(pixels, 5, 1, 2, count_include_pad=False)
        noise: Tensor = 8 * self.layers(detail / 8)
        return noise


def train_denoiser(
    manifest: Annotated[Path, typer.Argument(help="Real portraits, with the splits train and validation.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
    faces: Annotated[int, typer.Option(min=5, help="How many to learn from.")] = 150,
    steps: Annotated[int, typer.Option(min=1)] = 1500,
    seed: int = 0,
) -> None:
    """Train the denoiser, and compare it with the Wiener filter on other people's faces."""
    check_output_folder(out)
    known, unseen = _faces(manifest, "train", faces, seed), _faces(manifest, "validation", faces // 5, seed)
    torch.manual_seed(seed)
    network, chance = _Network(), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        places = chance.integers([len(known), *[FACE.width - _PATCH] * 2], size=(_BATCH, 3))
        clean = _batch(np.stack([known[at, y : y + _PATCH, x : x + _PATCH] for at, y, x in places]))
        noise = torch.randn_like(clean) * torch.empty(_BATCH, 1, 1, 1).uniform_(*_NOISE_RANGE)
        optimiser.zero_grad()
        (network(clean + noise) - noise).square().mean().backward()
        optimiser.step()
        schedule.step()

    noise = torch.randn_like(clean := _batch(unseen)) * _TEST_NOISE
    noisy = (clean + noise).permute(0, 2, 3, 1).numpy()
    wiener = _batch(np.stack([noise_residual(each, sigma=_TEST_NOISE) for each in noisy]))
    with torch.no_grad():
        estimates = {"noisy": 0, "Wiener filter": wiener, "network": network(clean + noise)}
    for name, found in estimates.items():
        typer.echo(f"PSNR, {name}: {20 * math.log10(255 / (found - noise).square().mean().sqrt()):.1f} dB")
    onnx = export_onnx(network, clean[:1].contiguous().numpy(), any_size=True)
    write_atomically(out / DENOISER_FILE, onnx)
    trained_on = f"{len(known)} training portraits of {manifest.name}, with Gaussian noise"
    DenoiserCard(sha256=sha256(onnx), trained_on=trained_on, licence="Apache-2.0").write(out / DENOISER_CARD)


def _faces(manifest: Path, split: str, count: int, seed: int) -> Pixels:
    rows = [row for row in read_manifest(manifest) if row.split == split and not row.is_attack]
    portraits = (read_portrait(row.path) for row in random.Random(seed).sample(rows, min(count, len(rows))))
    return np.stack([align(each, FACE).pixels for each in portraits if each])


def _batch(faces: Pixels) -> Tensor:
    return torch.from_numpy(faces).permute(0, 3, 1, 2).float()


if __name__ == "__main__":
    typer.run(train_denoiser)
