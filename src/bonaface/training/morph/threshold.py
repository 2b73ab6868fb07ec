"""Choosing the shipped threshold on real photos of the validation people."""

from collections.abc import Sequence

from scipy.stats.mstats import hdquantiles

from bonaface.detectors import Detector
from bonaface.face import Portrait, read_portrait
from bonaface.quality import LIMITS, assess
from bonaface.synthesis.delivery import Delivery, deliver

_CHIPS = [Delivery(passport_crop=True, format=each, kilobytes=15) for each in ("jpg", "jp2")]


def choose_threshold(detector: Detector, portraits: Sequence[Portrait], rate: float) -> tuple[float, str]:
    """Return the threshold that flags `rate` of the photos that would be judged, and what those were."""
    judged = [each for each in portraits if _is_judged(each)]
    chips = (read_portrait(deliver(each, chip)) for each in judged for chip in _CHIPS)
    scores = [detector.score(each) for each in (*judged, *chips) if each and _is_judged(each)]
    chosen_on = f"{len(judged)} validation portraits, as they are and at 15 KB ({len(scores)} photos)"
    # At 1%, a plain quantile rests on two people. Harrell and Davis's weighs its neighbours too.
    return float(hdquantiles(scores, 1 - rate)[0]), chosen_on


def _is_judged(portrait: Portrait) -> bool:
    return assess(portrait, LIMITS["default"]).acceptable
