"""The engineered features of the published morph detectors. `methods` gives each one's source."""

import cv2
import numpy as np

from bonaface.arrays import Floats, Pixels
from bonaface.detectors.baselines.denoiser import Denoiser, shipped_denoiser
from bonaface.face import Framing, Portrait, align, mesh
from bonaface.face.regions import mask_of
from bonaface.texture import grid_histograms, lbp_histograms
from bonaface.texture.residuals import cells, log_spectrum, noise_residual

FACE = Framing(256, 256, eye_distance=112, eye_height=80)
_PASSPORT = Framing(413, 531, eye_distance=112, eye_height=240)

_ANCHORS = [
    *mesh.LEFT_CORNERS,
    *mesh.RIGHT_CORNERS,
    *mesh.MOUTH_CORNERS,
    *(part[2] for part in (mesh.LEFT_BROW, mesh.RIGHT_BROW)),
    *(mesh.NOSE_BRIDGE[0], mesh.NOSE_TIP, mesh.NOSTRILS[0], mesh.NOSTRILS[6]),
    *(mesh.LEFT_CHEEK, mesh.RIGHT_CHEEK, mesh.UPPER_LIP, mesh.CHIN),
]
_SCALES = (1, 0.71, 0.5, 0.35)
_PATCH = (34, 34)


def high_dimensional_lbp(portrait: Portrait) -> Floats:
    """Uniform LBP in 2 x 2 cells around 16 landmarks, at 4 scales."""
    face = align(portrait, _PASSPORT)
    grey = _grey(face.pixels)
    patches = []
    for scale in _SCALES:
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        # Centres between pixels make the patches plain copies, with no smoothing by interpolation.
        centres = np.floor(face.points[_ANCHORS] * scale) + 0.5
        patches += [cv2.getRectSubPix(small, _PATCH, centre) for centre in centres.tolist()]
    return np.sqrt(lbp_histograms(np.stack(patches), grid=(2, 2)))


def magnitude_patterns(portrait: Portrait) -> Floats:
    """Each pixel's eight differences from its neighbours, the smallest weighted most, in 3 x 3 cells."""
    grey = _grey(align(portrait, FACE).pixels)
    windows = np.lib.stride_tricks.sliding_window_view(grey, (3, 3)).astype(np.int16)
    differences = np.abs(windows - windows[..., 1:2, 1:2]).reshape(*windows.shape[:2], 9)
    weighted = np.sort(differences)[..., 1:] @ np.geomspace(128, 1, 8, dtype=np.float32)
    half_octaves = np.floor(2 * np.log2(1 + weighted)).astype(np.uint8)
    return np.sqrt(grid_histograms(half_octaves, 32, grid=(3, 3)))


def keypoint_counts(portrait: Portrait) -> Floats:
    """How many keypoints and edges the face has, and how JPEG changes that. Blending removes fine ones."""
    face = align(portrait, FACE)
    inside = mask_of("face", face.points, face.pixels.shape).astype(np.uint8)

    def count(grey: Pixels) -> Floats:
        sizes = [each.size for each in cv2.SIFT.create(contrastThreshold=0.01).detect(grey, inside)]
        return np.append(
            np.log1p(np.histogram(sizes, [0, 2.5, 4, np.inf])[0]), _corners_and_edges(grey, inside)
        )

    grey = _grey(face.pixels)
    counts = count(grey)
    return np.concatenate([counts, count(_through_jpeg(grey, 75)) - counts])


def passport_features(portrait: Portrait) -> Floats:
    """At passport scale: the face's spectrum in 5 x 5 bands, and the corners and edges that JPEG costs."""
    face = align(portrait, _PASSPORT)
    grey = _grey(face.pixels)
    window = mask_of("face", face.points, grey.shape, grow=-0.05, feather=0.05)
    centred = (grey - np.float32(np.average(grey, weights=window + 1e-6))) * window
    bands = cells(log_spectrum(cv2.getRectSubPix(centred, (320, 400), (206.5, 270.5))), 5).mean((1, 2))
    inside = (window > 0.5).astype(np.uint8)
    counts = _corners_and_edges(grey, inside)
    losses = [_corners_and_edges(_through_jpeg(grey, quality), inside) - counts for quality in (90, 70, 50)]
    return np.concatenate([bands, counts, *losses])


def sensor_noise(portrait: Portrait) -> Floats:
    """The spectrum of the noise residual in 4 x 4 cells: its level, and how it varies between cells."""
    residual = noise_residual(_grey(align(portrait, FACE).pixels))
    spectra = log_spectrum(cells(residual, 4))
    whole = spectra.reshape(len(spectra), -1)
    per_cell = np.column_stack([*np.quantile(whole, [0.1, 0.5, 0.9], axis=1), whole.std(1)])
    summaries = [summary(per_cell, axis=0) for summary in (np.mean, np.std, np.min, np.max)]
    return np.concatenate([*summaries, cells(spectra.mean(0), 4).mean((1, 2))])


def sensor_noise_difference(portrait: Portrait, live: Portrait) -> Floats:
    difference: Floats = sensor_noise(portrait) - sensor_noise(live)
    return np.concatenate([difference, np.abs(difference)])


def learned_residual_lbp(portrait: Portrait, denoiser: Denoiser | None = None) -> Floats:
    """Pyramid LBP of what a denoising network takes away, as brightness and two colour differences."""
    noise = (denoiser or shipped_denoiser()).noise(align(portrait, FACE).pixels)
    return _pyramid_lbp(cv2.cvtColor(np.ascontiguousarray(noise), cv2.COLOR_RGB2YCrCb))


def wiener_residual_lbp(portrait: Portrait) -> Floats:
    """The same of a Wiener filter's residual in HSV, for the model folders that hold no denoiser."""
    return _pyramid_lbp(noise_residual(cv2.cvtColor(align(portrait, FACE).pixels, cv2.COLOR_RGB2HSV_FULL)))


def _pyramid_lbp(level: Floats) -> Floats:
    """Uniform LBP in 3 x 3 cells, on each of three levels of a Laplacian pyramid."""
    histograms = []
    for _ in range(3):
        coarser = cv2.pyrDown(level)
        histograms.append(lbp_histograms(np.moveaxis(level - cv2.pyrUp(coarser), -1, 0), grid=(3, 3)))
        level = coarser
    features: Floats = np.sqrt(np.concatenate(histograms))
    return features


def _corners_and_edges(grey: Pixels, inside: Pixels) -> Floats:
    corners = [len(cv2.FastFeatureDetector.create(threshold).detect(grey, inside)) for threshold in (5, 15)]
    return np.log1p([*corners, cv2.countNonZero(cv2.Canny(grey, 30, 90) * inside)])


def _through_jpeg(grey: Pixels, quality: int) -> Pixels:
    _, content = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_GRAYSCALE))


def _grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
