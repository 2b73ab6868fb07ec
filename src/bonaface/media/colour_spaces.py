"""Wide-gamut and HDR colour that a file names by number, where it has no ICC profile.

References: ITU-T H.273 (the numbers); ITU-R BT.2100 (HLG and PQ); ITU-R BT.2408 (where white lies in HDR).
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels

type _Primaries = tuple[tuple[float, float], ...]

# The x and y of red, green and blue.
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_BT2020 = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_ADOBE = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06))
_D65 = (0.3127, 0.3290)
# Television's other primaries and curves are close to sRGB's, and are taken for them.
_PRIMARIES = {9: _BT2020, 11: _P3, 12: _P3}
_GAMMA_22, LINEAR, _SRGB_CURVE, _PQ, _HLG = 4, 8, 13, 16, 18

_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
# Above this share of white, HDR's highlights are compressed, so that a bright face keeps its detail.
_KNEE = 0.8
# Light is rounded to 16 bits on its way out, with room for eight times white.
_STEPS_TO_WHITE = 2**13
_STRIP_PIXELS = 2**15


@dataclass(frozen=True, slots=True)
class ColourSpace:
    primaries: _Primaries
    transfer: int

    def to_srgb(self, levels: Floats) -> Pixels:
        """Convert RGB of 8 or 16 bits to 8-bit sRGB. HDR's reference white becomes nearly white."""
        light_of = _decoding_table(self.transfer, np.iinfo(levels.dtype).max)
        level_of = _encoding_table(compress=self.transfer in (_PQ, _HLG))
        matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(self.primaries)) * _STEPS_TO_WHITE
        pixels = np.empty(levels.shape, np.uint8)
        rows = _STRIP_PIXELS // levels.shape[1] + 1  # Strips stay in the processor's cache.
        for top in range(0, len(levels), rows):
            light = light_of.take(levels[top : top + rows])
            steps = cv2.transform(light, matrix).clip(0, 2**16 - 1).astype(np.uint16)
            pixels[top : top + rows] = level_of.take(steps)
        return pixels


ADOBE_RGB = ColourSpace(_ADOBE, _GAMMA_22)


def colour_space(primaries: int, transfer: int) -> ColourSpace | None:
    """Return the space with these numbers in H.273, or None if its pixels can be taken for sRGB."""
    unstated = _BT2020 if transfer in (_PQ, _HLG) and primaries == 2 else _SRGB
    curve = transfer if transfer in (LINEAR, _PQ, _HLG) else _SRGB_CURVE
    space = ColourSpace(_PRIMARIES.get(primaries, unstated), curve)
    return None if space == ColourSpace(_SRGB, _SRGB_CURVE) else space


@cache
def _to_xyz(primaries: _Primaries) -> Floats:
    xyz = np.array([(x, y, 1 - x - y) for x, y in (*primaries, _D65)]).T
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / _D65[1]))


@cache
def _decoding_table(transfer: int, highest: int) -> Floats:
    """The light of each level, where white is 1."""
    signal = light = np.linspace(0, 1, highest + 1)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        # The display's gamma goes on each channel, not on luminance: that keeps an SDR camera's saturation.
        light = scene**1.2 * _HLG_PEAK_NITS / _WHITE_NITS
    elif transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
        light = share * _PQ_PEAK_NITS / _WHITE_NITS
    elif transfer == _GAMMA_22:
        light = signal**2.2
    elif transfer == _SRGB_CURVE:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@cache
def _encoding_table(*, compress: bool) -> Pixels:
    light = (np.arange(2**16) + 0.5) / _STEPS_TO_WHITE
    if compress:
        excess = (light - _KNEE).clip(0)
        light += excess / (1 + excess / (1 - _KNEE)) - excess
    signal = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray((signal.clip(0, 1) * 255).round(), np.uint8)
