"""Dividing a score file's rows by blur, pose and other measures of their photos, whoever scored them."""

from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets.columns import Category
from bonaface.datasets.scores import ScoreFile
from bonaface.errors import UsageError
from bonaface.evaluation.data_sets import Progress, face_in, map_photos
from bonaface.evaluation.scored_files import scored_files
from bonaface.quality import measure

MEASURES = (
    "sharpness",
    "head_pose_yaw",
    "head_pose_pitch",
    "head_pose_roll",
    "inter_eye_distance",
    "dynamic_range",
    "illumination_uniformity",
    "noise",
    "compression_artifacts",
    "mouth_opening",
)


def quality_bands(file: ScoreFile, workers: int | None, progress: Progress) -> dict[str, Category]:
    """Measure each row's photo, and put the rows in thirds by each measure. Angles count to either side."""
    if (rows := scored_files(file)) is None:
        raise UsageError(f"{file.name} has no 'path' column, so its photos' quality cannot be measured.")
    of_captures = file.stated.get("task") == "liveness"
    photos = [live if live and of_captures else path for path, live in (row.located() for row in rows)]
    distinct = list(dict.fromkeys(photos))
    answers = map_photos(_measures, distinct, workers)
    found = dict(zip(distinct, progress(answers, lambda: distinct), strict=True))
    if all(isinstance(each, str) for each in found.values()):
        raise UsageError(f"No photo of {file.name} could be measured. {photos[0]}: {found[photos[0]]}")
    unknown = [np.nan] * len(MEASURES)
    table = np.abs([unknown if isinstance(found[path], str) else found[path] for path in photos])
    return {name: thirds(values) for name, values in zip(MEASURES, table.T, strict=True)}


def thirds(values: Floats) -> Category:
    """Up to three bands of about equal size, the lowest first. Equal values share one, and NaN is in none."""
    known = ~np.isnan(values)
    edges = np.quantile(values[known], [1 / 3, 2 / 3], method="lower")
    bands, codes = np.unique(edges.searchsorted(values[known]), return_inverse=True)
    ranges = [values[known][codes == code] for code in range(len(bands))]
    names = (f"{place}: {each.min():.3g} to {each.max():.3g}" for place, each in enumerate(ranges, 1))
    category = Category(np.full(len(values), -1), tuple(names))
    category.codes[known] = codes
    return category


def _measures(path: Path) -> list[float]:
    measures = measure(face_in(path))
    return [measures[name] for name in MEASURES]
