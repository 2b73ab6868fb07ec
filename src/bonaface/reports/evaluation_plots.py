"""An evaluation's figures: DET, ROC and the distributions of the scores."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from bonaface.arrays import Floats
from bonaface.evaluation.performance import Evaluation
from bonaface.metrics import error_curve
from bonaface.metrics.intervals import Sample
from bonaface.reports.evaluation_sheets import both_names, short_names
from bonaface.reports.plots import Plot, distributions, finish, labels, line_style, new_axes

_SPECIES_DRAWN = 7
_DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_MOST_POINTS = 5000

type _Curve = tuple[str, Evaluation, Sample]
_deviate = np.vectorize(NormalDist().inv_cdf)


def shared_plots(results: Sequence[Evaluation]) -> list[Plot]:
    """DET and ROC, with a curve for each score file."""
    named = zip(short_names(results), results, strict=True)
    curves = [(name, each, each.strata.attack) for name, each in named if each.eer is not None]
    return [_det(curves, "DET"), _roc(curves)] if curves else []


def own_plots(result: Evaluation) -> Iterator[Plot]:
    species, sign = _drawn_species(result), -1 if result.strata.mirrored else 1
    samples = {
        name: sign * sample.scores for name, sample in [("bona fide", result.strata.bona_fide), *species]
    }
    yield distributions(samples, result.threshold, "Score", "Score distributions")
    if len(species) > 1 and result.strata.bona_fide:
        # The species keep the colours that they have beside the bona fide scores.
        yield _det([(name, result, sample) for name, sample in species], "DET by species", first_colour=1)


def det_points(results: Sequence[Evaluation]) -> Iterator[Sequence[object]]:
    """A heading, then the points of each file's DET curves. The curve of all attacks has no species."""
    yield "file", "species", "threshold", "bpcer", "apcer"
    for name, result in zip(short_names(results), results, strict=True):
        strata = result.strata
        species = strata.species.items() if len(strata.species) > 1 else ()
        for kind, attack in (("", strata.attack), *species):
            if attack and strata.bona_fide:
                thresholds = _thresholds(strata.bona_fide, attack)
                rates = error_curve(strata.bona_fide.scores, attack.scores, thresholds)
                for threshold, *errors in np.column_stack([thresholds, *rates]).tolist():
                    yield name, kind, strata.convert(threshold), *errors


def _drawn_species(result: Evaluation) -> list[tuple[str, Sample]]:
    species = [(name, sample) for name, sample in result.strata.species.items() if sample]
    hardest = sorted(species, key=lambda each: -(result.eer_by_species[each[0]] or 0))[:_SPECIES_DRAWN]
    return [each for each in species if each in hardest]


def _thresholds(*samples: Sample) -> Floats:
    """Every score of a small sample; of a large one, ever more towards either end. Then one above all."""
    chosen = [np.nextafter([max(each.scores[-1] for each in samples)], np.inf)]
    for scores in (each.scores for each in samples):
        steps = np.geomspace(1, len(scores), _MOST_POINTS // 2).round().astype(int)
        chosen += [scores] if len(scores) <= _MOST_POINTS else [scores[steps - 1], scores[-steps]]
    return np.unique(np.concatenate(chosen))


def _curve(result: Evaluation, attack: Sample) -> tuple[Floats, Floats]:
    genuine = result.strata.bona_fide
    return error_curve(genuine.scores, attack.scores, _thresholds(genuine, attack))


def _det(curves: Sequence[_Curve], title: str, first_colour: int = 0) -> Plot:
    axes = new_axes(*(f"{both_names(curves[0][1], name)} (%)" for name in ("apcer", "bpcer")))
    most = max(max(len(attack), len(result.strata.bona_fide)) for _, result, attack in curves)
    floor = min(max(0.5 / most, _DET_TICKS[0]), 0.005)
    names = labels([name for name, *_ in curves])
    for place, (name, (_, result, attack)) in enumerate(zip(names, curves, strict=True), first_colour):
        at_threshold = np.array([result.strata.convert(result.threshold)])
        marked = error_curve(result.strata.bona_fide.scores, attack.scores, at_threshold)
        for rates, label, marker in ((_curve(result, attack), name, None), (marked, None, "o")):
            # A rate of 0 is infinitely far off on these axes, so it is drawn along the edge.
            false_alarms, misses = _deviate(np.clip(rates, floor, 1 - floor))
            axes.plot(misses, false_alarms, label=label, marker=marker, **line_style(place))
    ticks = [tick for tick in _DET_TICKS if tick >= floor]
    limits = (_deviate(floor) - 0.06, _deviate(0.9))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_deviate(ticks), [f"{100 * tick:g}" for tick in ticks])
    axes.plot(limits, limits, color="#999999", linewidth=0.7, linestyle=":")
    axes.set(xlim=limits, ylim=limits)
    return Plot(title, finish(axes, f"{title} (dot: threshold; edge: no errors)", "upper right").axes)


def _roc(curves: Sequence[_Curve]) -> Plot:
    axes = new_axes("Bona fide flagged (%)", "Attacks flagged (%)")
    names = labels([name for name, *_ in curves])
    for place, (name, (_, result, attack)) in enumerate(zip(names, curves, strict=True)):
        false_alarms, misses = _curve(result, attack)
        axes.plot(100 * false_alarms, 100 * (1 - misses), label=name, **line_style(place))
    axes.plot((0, 100), (0, 100), color="#999999", linewidth=0.7, linestyle=":")
    return finish(axes, "ROC", "lower right")
