"""What a refit achieves, as Markdown tables."""

from collections.abc import Mapping

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics import apcer, bpcer, equal_error_rate, samples_needed
from bonaface.metrics.estimates import eer_and_auc
from bonaface.metrics.intervals import Resampling
from bonaface.training.differential.match_threshold import Similarities
from bonaface.training.differential.trials import Trials
from bonaface.training.markdown import markdown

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


def weight_table(trials: Trials, scores: Floats, accepted: Floats) -> str:
    """By the accomplice's share: how many morphs the matcher accepts, and the equal error rate on those."""
    holders = np.unique(trials.holder[trials.attack])
    rows = []
    for weight in np.unique(trials.weight[trials.attack]):
        row = [f"{weight:g}"]
        for holder in holders:
            tried = (trials.holder == holder) & (trials.weight == weight)
            passed = scores[tried & accepted]
            rate = f"{equal_error_rate(scores[~trials.attack], passed):.1%}" if len(passed) else "-"
            row += [f"{len(passed)} of {tried.sum()}", rate]
        rows.append(row)
    headings = [f"{figure}, {holder}" for holder in holders for figure in ("Accepted", "EER")]
    return markdown(["Accomplice's share", *headings], rows)


def matching_table(groups: Mapping[str, Similarities], threshold: float, false_match_rate: float) -> str:
    """The matcher's errors in each group that has enough pairs for one false match to be due."""
    rows = [
        [name, _share(group.impostors >= threshold), _share(group.mates < threshold)]
        for name, group in groups.items()
        if len(group.impostors) >= samples_needed(false_match_rate)
    ]
    return markdown(["Group", "False matches", "False non-matches"], rows)


def _share(errors: Floats) -> str:
    return f"{errors.mean():.2%} ({errors.sum():,} of {len(errors):,})" if len(errors) else "-"
