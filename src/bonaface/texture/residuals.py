"""What is left of an image once its content is filtered away, and the spectrum of that."""

import cv2
import numpy as np

from bonaface.arrays import Floats


def noise_residual(image: Floats, *, sigma: float = 3.0) -> Floats:
    """What an adaptive Wiener filter removes from each channel, for noise of deviation `sigma`."""
    values = image.astype(np.float32)
    detail = values - cv2.blur(values, (3, 3))
    # The calmest window keeps an edge nearby from being taken for strong content here.
    energy = np.minimum.reduce([cv2.blur(detail * detail, (side, side)) for side in (3, 5, 7)])
    residual: Floats = detail * (sigma**2 / np.maximum(energy, sigma**2))
    return residual


def cells(plane: Floats, count: int) -> Floats:
    """Cut a plane into `count` x `count` equal cells, row by row, dropping any remainder."""
    height, width = plane.shape[0] // count, plane.shape[1] // count
    whole = plane[: height * count, : width * count]
    return whole.reshape(count, height, count, width).swapaxes(1, 2).reshape(-1, height, width)


def log_spectrum(planes: Floats) -> Floats:
    """log(1 + magnitude) of each plane's Fourier transform: the right half, zero frequency at mid-left."""
    return np.log1p(np.abs(np.fft.fftshift(np.fft.rfft2(planes, norm="ortho"), axes=-2)))
