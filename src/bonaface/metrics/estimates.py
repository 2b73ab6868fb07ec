"""Each figure of an evaluation, with its interval. A figure that involves a choice makes it in every draw."""

from collections.abc import Sequence

import numpy as np

from bonaface.arrays import Floats
from bonaface.metrics import rates, thresholds
from bonaface.metrics.intervals import Drawn, Estimate, Sample, estimate
from bonaface.metrics.thresholds import ROUNDING


def bpcer(bona_fide: Sample, threshold: float) -> Estimate:
    return estimate(*drawn_bpcer(bona_fide, threshold), bona_fide)


def drawn_bpcer(bona_fide: Sample, threshold: float) -> Drawn:
    return rates.bpcer(bona_fide.scores, threshold), 1 - _missed(bona_fide, threshold)


def apcer(attack: Sample, threshold: float) -> Estimate:
    return estimate(*drawn_apcer([attack], threshold), attack)


def drawn_apcer(species: Sequence[Sample], threshold: float) -> Drawn:
    """Of the worst species."""
    worst = max(rates.apcer(attack.scores, threshold) for attack in species)
    return worst, np.fmax.reduce([_missed(attack, threshold) for attack in species])


def mean_error(bona_fide: Sample, species: Sequence[Sample], threshold: float) -> Estimate:
    """The mean of BPCER and the worst APCER: ACER, or with all attacks as one species, HTER."""
    (flagged, drawn_flagged), (missed, drawn_missed) = (
        drawn_bpcer(bona_fide, threshold),
        drawn_apcer(species, threshold),
    )
    return estimate((flagged + missed) / 2, (drawn_flagged + drawn_missed) / 2, bona_fide, *species)


def eer_and_auc(bona_fide: Sample, attack: Sample) -> tuple[Estimate, Estimate]:
    eer, auc = (estimate(*each, bona_fide, attack) for each in drawn_eer_and_auc(bona_fide, attack))
    return eer, auc


def drawn_eer_and_auc(bona_fide: Sample, attack: Sample) -> tuple[Drawn, Drawn]:
    classes = bona_fide.scores, attack.scores
    grid = _grid(thresholds.threshold_for_eer(*classes), bona_fide, attack)
    false_alarms, misses = 1 - bona_fide.drawn_shares_below(grid), attack.drawn_shares_below(grid)
    errors = _pick((false_alarms + misses) / 2, np.abs(false_alarms - misses).argmin(1))
    # The grid's area is a little off, and by the same in each draw.
    auc, rough = rates.auc(*classes), _area(*rates.error_curve(*classes, grid))
    return (thresholds.equal_error_rate(*classes), errors), (auc, _area(false_alarms, misses) - rough + auc)


def apcer_at_bpcer(bona_fide: Sample, species: Sequence[Sample], *, target: float) -> Estimate:
    """The worst species' APCER at the lowest threshold that keeps BPCER within `target`."""
    threshold = thresholds.threshold_for_bpcer(bona_fide.scores, target=target)
    worst = max(species, key=lambda attack: rates.apcer(attack.scores, threshold))
    grid = _grid(threshold, bona_fide, worst)
    passed = bona_fide.drawn_shares_below(grid)
    drawn = _pick(_worst_misses(species, grid), (1 - passed <= target + ROUNDING).argmax(1))
    return estimate(rates.apcer(worst.scores, threshold), drawn[~np.isnan(passed[:, 0])], worst)


def bpcer_at_apcer(bona_fide: Sample, species: Sequence[Sample], *, target: float) -> Estimate:
    """BPCER at the highest threshold that keeps each species' APCER within `target`."""
    threshold = thresholds.threshold_for_apcer(*(attack.scores for attack in species), target=target)
    worst = max(species, key=lambda attack: rates.apcer(attack.scores, threshold))
    grid = _grid(threshold, bona_fide, worst)
    misses = _worst_misses(species, grid)
    drawn = _pick(1 - bona_fide.drawn_shares_below(grid), (misses <= target + ROUNDING).sum(1) - 1)
    return estimate(rates.bpcer(bona_fide.scores, threshold), drawn[~np.isnan(misses[:, 0])], bona_fide)


def _missed(sample: Sample, threshold: float) -> Floats:
    return sample.drawn_shares_below(np.array([threshold]))[:, 0]


def _worst_misses(species: Sequence[Sample], grid: Floats) -> Floats:
    worst = species[0].drawn_shares_below(grid)
    for attack in species[1:]:
        worst = np.fmax(worst, attack.drawn_shares_below(grid))
    return worst


def _grid(threshold: float, *samples: Sample) -> Floats:
    near = [sample.thresholds_near(threshold) for sample in samples]
    return np.unique(np.concatenate([[-np.inf, np.inf], *near]))


def _pick(values: Floats, columns: Floats) -> Floats:
    return values[np.arange(len(values)), columns]


def _area(false_alarms: Floats, misses: Floats) -> Floats:
    return np.asarray(-np.trapezoid(1 - misses, false_alarms))
