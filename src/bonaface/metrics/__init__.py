"""Error rates and thresholds, on plain arrays. A higher score always means attack."""

from bonaface.metrics.rates import Scores, apcer, ascending, auc, bpcer, error_curve
from bonaface.metrics.thresholds import (
    equal_error_rate,
    mirror_threshold,
    samples_needed,
    threshold_for_apcer,
    threshold_for_bpcer,
    threshold_for_eer,
    threshold_for_lowest_hter,
)

__all__ = [
    "Scores",
    "apcer",
    "ascending",
    "auc",
    "bpcer",
    "equal_error_rate",
    "error_curve",
    "mirror_threshold",
    "samples_needed",
    "threshold_for_apcer",
    "threshold_for_bpcer",
    "threshold_for_eer",
    "threshold_for_lowest_hter",
]
