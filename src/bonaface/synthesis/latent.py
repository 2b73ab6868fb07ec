"""Mixing two faces in the latent space of Stable Diffusion's autoencoder, which redraws them as one.

References: Rombach et al., "High-Resolution Image Synthesis with Latent Diffusion Models", 2022.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import ModelError, require
from bonaface.models.card import read_checked
from bonaface.models.store import models_folder
from bonaface.synthesis.retouching import to_pixels

REPOSITORY = "stabilityai/sd-vae-ft-mse"
_REVISION = "31f26fdeee1355a5c34592e401dd41e45d25a493"
_FILES = {
    "config.json": "92d3dfb746fca211a2c9e019e285f8597412211728dce3c5bcf4eda0f2d62e7e",
    "diffusion_pytorch_model.safetensors": "a1d993488569e928462932c8c38a0760b874d166399b14414135bd9c42df5815",
}
_LATENT_CELL = 8
# Between the eyes: the autoencoder distorts a smaller face, and no detector reads a larger one.
_EYE_DISTANCES = (96, 150)
_LONGEST_SIDE = 640


def interpolate(own: Pixels, other: Pixels, share: float, area: Floats, eye_distance: float) -> Pixels:
    """Return `own`, redrawn with `share` of the aligned `other` in the box where `area` is above 0."""
    left, top, width, height = cv2.boundingRect((area > 0.01).astype(np.uint8))
    mixed, box = own.copy(), np.s_[top : top + height, left : left + width]
    if not width:
        return mixed
    scale = min(np.clip(eye_distance, *_EYE_DISTANCES) / eye_distance, _LONGEST_SIDE / max(width, height))
    size = [max(round(side * scale / _LATENT_CELL), 1) * _LATENT_CELL for side in (width, height)]
    drawn = _redraw(_resized(own[box], size), _resized(other[box], size), share)
    mixed[box] = _resized(drawn, [width, height])
    return mixed


def _resized(pixels: Pixels, size: list[int]) -> Pixels:
    shrinks = size[0] < 0.9 * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LANCZOS4)


def _redraw(own: Pixels, other: Pixels, share: float) -> Pixels:
    autoencoder = load_autoencoder()
    import torch

    faces = torch.from_numpy(np.stack([own, other])).to(autoencoder.device).permute(0, 3, 1, 2) / 127.5 - 1
    with torch.inference_mode():
        first, second = autoencoder.encode(faces).latent_dist.mode()
        drawn = autoencoder.decode(first.lerp(second, share)[None]).sample[0]
    return to_pixels((drawn.permute(1, 2, 0).cpu().numpy() + 1) * 127.5)


@cache
def load_autoencoder() -> Any:
    """Return the autoencoder (MIT, 335 MB), fetching it into the models folder on first use."""
    require("torch", "diffusers", extra="train")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import torch
    from diffusers import AutoencoderKL

    folder = models_folder() / REPOSITORY.partition("/")[2]
    for name, digest in _FILES.items():
        if not (folder / name).exists():
            _fetch(name, folder)
        read_checked(folder / name, digest, remedy="Delete it, and it is fetched again.")
    autoencoder = AutoencoderKL.from_pretrained(folder, local_files_only=True, low_cpu_mem_usage=False)
    return autoencoder.to("cuda" if torch.cuda.is_available() else "cpu", memory_format=torch.channels_last)


def _fetch(name: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(REPOSITORY, name, revision=_REVISION, local_dir=folder)
    except Exception as error:  # The hub client passes on the errors of its HTTP library.
        raise ModelError(
            f"The autoencoder could not be fetched ({error}). "
            f"Put {' and '.join(_FILES)} from https://huggingface.co/{REPOSITORY} into {folder}."
        ) from error
