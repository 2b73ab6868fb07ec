"""Pictures as data URIs, so that a report is one file."""

import base64
from dataclasses import fields
from io import BytesIO

import numpy as np
from PIL import Image

from bonaface.arrays import Floats, Pixels
from bonaface.results import Evidence

# Clear where nothing is suspicious, yellow up to the threshold at 0.5, then ever more red.
_HEAT_STOPS = (0.0, 0.3, 0.5, 0.75, 1.0)
_HEAT_RGBA = ((255, 225, 0, 0), (255, 225, 0, 0), (255, 205, 0, 70), (255, 90, 0, 105), (215, 0, 40, 135))
_HEAT_SIDE = 96


def evidence_uris(evidence: Evidence | None) -> dict[str, str]:
    """Each picture that there is, under its name in `Evidence`."""
    pictures = {part.name: getattr(evidence, part.name) for part in fields(evidence)} if evidence else {}
    return {
        name: heat_map_uri(picture) if name.endswith("heat_map") else photo_uri(picture)
        for name, picture in pictures.items()
        if picture is not None
    }


def photo_uri(pixels: Pixels, *, longest_side: int = 480) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side, longest_side))
    return _uri(image, "jpeg", quality=85)


def heat_map_uri(heat_map: Floats) -> str:
    """A small translucent picture, to be stretched over the face that the map belongs to."""
    levels = Image.fromarray((np.nan_to_num(heat_map).clip(0, 1) * 255).astype(np.uint8))
    levels.thumbnail((_HEAT_SIDE, _HEAT_SIDE))
    shares = np.asarray(levels) / 255
    channels = [np.interp(shares, _HEAT_STOPS, channel) for channel in zip(*_HEAT_RGBA, strict=True)]
    return _uri(Image.fromarray(np.dstack(channels).astype(np.uint8)), "png")


def _uri(image: Image.Image, kind: str, **options: int) -> str:
    file = BytesIO()
    image.save(file, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
