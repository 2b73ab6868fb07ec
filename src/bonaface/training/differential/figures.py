"""What a refit achieves, as Markdown tables."""

from collections.abc import Mapping

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics import apcer, bpcer, equal_error_rate
from bonaface.metrics.estimates import eer_and_auc
from bonaface.metrics.intervals import Resampling
from bonaface.metrics.pairs import Similarities
from bonaface.training.differential.trials import Trials
from bonaface.training.markdown import markdown

_LEAST_PAIRS = 300

Scored = Mapping[str, tuple[Floats, float]]
"""Each detector's scores, with its threshold."""


def detection_table(trials: Trials, scored: Scored) -> str:
    """Each detector's equal error rates, and its errors at its own threshold."""
    attack = trials.attack
    kinds = {kind: trials.holder == kind for kind in np.unique(trials.holder[attack])}
    people = Resampling(*np.unique(trials.people, return_inverse=True)[1].reshape(-1, 2).T)

    def overall(scores: Floats) -> str:
        rising = np.argsort(scores)
        rate, _ = eer_and_auc(*(people.sample(scores, rising[rows[rising]]) for rows in (~attack, attack)))
        return f"{rate:.1%} ({rate.low:.1%} to {rate.high:.1%})"

    rows = [
        [
            f"`{name}`",
            overall(scores),
            *(f"{equal_error_rate(scores[~attack], scores[rows]):.1%}" for rows in kinds.values()),
            f"{bpcer(scores[~attack], threshold):.1%}",
            f"{apcer(scores[attack], threshold):.1%}",
        ]
        for name, (scores, threshold) in scored.items()
    ]
    by_kind = [f"EER, {kind} ({rows.sum():,})" for kind, rows in kinds.items()]
    errors = [f"Genuine flagged ({np.sum(~attack):,})", "Morphs missed"]
    return markdown(["Detector", "EER (95% interval)", *by_kind, *errors], rows)


def matching_table(groups: Mapping[str, Similarities], threshold: float) -> str:
    """The matcher's errors in each group of more than a handful of people."""
    rows = [
        [name, _share(group.impostors >= threshold), _share(group.mates < threshold)]
        for name, group in groups.items()
        if len(group.impostors) >= _LEAST_PAIRS
    ]
    return markdown(["Group", "False matches", "False non-matches"], rows)


def _share(errors: Floats) -> str:
    return f"{errors.mean():.2%} ({errors.sum():,} of {len(errors):,})" if len(errors) else "-"
