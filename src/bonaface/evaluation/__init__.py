"""Scoring a data set, measuring a detector or a matcher, and calibrating for a site."""

from typing import TYPE_CHECKING, Any

from bonaface.errors import require_analysis
from bonaface.lazy import on_first_use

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

_find = on_first_use(
    __name__,
    {
        "calibration": "calibrate",
        "error_rates": "evaluate",
        "match_calibration": "calibrate_matcher",
        "morph_comparisons": "vulnerability_of_photos",
        "scoring": "score",
        "significance": "paired_test",
        "vulnerability": "vulnerability_of_scores",
    },
)


def __getattr__(name: str) -> Any:
    if name in ("evaluate", "paired_test"):
        require_analysis()
    return _find(name)
