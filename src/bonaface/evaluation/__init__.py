"""Scoring a data set, measuring a detector or a matcher, and calibrating for a site."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bonaface.errors import require_analysis

if TYPE_CHECKING:
    from bonaface.evaluation.calibration import calibrate
    from bonaface.evaluation.error_rates import evaluate
    from bonaface.evaluation.match_calibration import calibrate_matcher
    from bonaface.evaluation.morph_comparisons import vulnerability_of_photos
    from bonaface.evaluation.scoring import score
    from bonaface.evaluation.significance import paired_test
    from bonaface.evaluation.vulnerability import vulnerability_of_scores

__all__ = [
    "calibrate",
    "calibrate_matcher",
    "evaluate",
    "paired_test",
    "score",
    "vulnerability_of_photos",
    "vulnerability_of_scores",
]

# Loaded on first use: a worker that scores photos has no need of Polars, nor `evaluate` of any model.
_HOMES = {
    "calibrate": "calibration",
    "calibrate_matcher": "match_calibration",
    "evaluate": "error_rates",
    "paired_test": "significance",
    "score": "scoring",
    "vulnerability_of_photos": "morph_comparisons",
    "vulnerability_of_scores": "vulnerability",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("evaluate", "paired_test"):
        require_analysis()
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
