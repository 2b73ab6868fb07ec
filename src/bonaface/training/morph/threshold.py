"""Choosing the threshold and the doubtful band on real photos of the validation people."""

from collections.abc import Collection, Mapping, Sequence

from bonaface.detectors.morph.detector import MorphCard, MorphDetector
from bonaface.errors import UsageError
from bonaface.metrics import threshold_for_bpcer
from bonaface.quality import LIMITS, assess
from bonaface.training.corpus import Sitter

NOT_PASSED = 0.1
"""The share of the worst source's judged photos that is either doubted or flagged."""


def with_thresholds(card: MorphCard, networks: Mapping[str, bytes], sitters: Sequence[Sitter]) -> MorphCard:
    """Return the card with thresholds that hold in each source, among the photos that would be judged."""
    detector = MorphDetector(card, networks)
    by_source: dict[str, list[float]] = {}
    for each in sitters:
        if assess(each.portrait, LIMITS["default"]).acceptable:
            by_source.setdefault(each.source, []).append(detector.score(each.portrait))
    if not by_source:
        raise UsageError("No portrait of the split 'validation' is good enough to judge.")
    scores = sorted(round(score, 4) for each in by_source.values() for score in each)
    threshold = worst_source(by_source.values(), card.false_alarm_rate)
    names = ", ".join(sorted(by_source))
    chosen = {
        "threshold": threshold,
        "doubtful_from": min(worst_source(by_source.values(), NOT_PASSED), threshold),
        "genuine_scores": tuple(scores),
        "chosen_on": f"the worst source of {len(scores)} validation portraits ({names})",
    }
    return card.model_copy(update=chosen)


def worst_source(sources: Collection[Sequence[float]], rate: float) -> float:
    """Return the lowest threshold that is expected to flag at most `rate` of each source's new photos.

    A source with too few photos to show that rate only counts towards the rate of all together.
    """
    groups = [
        [score for each in sources for score in each],
        *(each for each in sources if len(each) * rate >= 1),
    ]
    return min(max(threshold_for_bpcer(each, target=rate, cautious=True) for each in groups), 1)
