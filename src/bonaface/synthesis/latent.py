"""Mixing two faces in the latent space of Stable Diffusion's autoencoder, which redraws them as one.

References: Rombach et al., "High-Resolution Image Synthesis with Latent Diffusion Models", 2022.
"""

import os
from functools import cache
from typing import Any

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.errors import require
from bonaface.models.catalogue import AUTOENCODER
from bonaface.models.store import models_folder, read_weights
from bonaface.synthesis.retouching import to_pixels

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

    for weights in AUTOENCODER:
        read_weights(weights)
    folder = (models_folder() / AUTOENCODER[0].file).parent
    autoencoder = AutoencoderKL.from_pretrained(folder, local_files_only=True, low_cpu_mem_usage=False)
    return autoencoder.to("cuda" if torch.cuda.is_available() else "cpu", memory_format=torch.channels_last)
