"""The HTML report of one evaluation, or of several side by side."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np
from markupsafe import Markup

from bonaface.arrays import Floats
from bonaface.errors import InputError
from bonaface.evaluation.performance import Evaluation
from bonaface.metrics import error_curve
from bonaface.metrics.intervals import Sample
from bonaface.reports.evaluation_sheets import details, short_names, summary, threshold_sentence
from bonaface.reports.page import write_report
from bonaface.reports.plots import COLOURS, distributions, finish, new_axes, plain

_WORST_SHOWN = 10
_SPECIES_DRAWN = 7
_DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)

_deviate = np.vectorize(NormalDist().inv_cdf)


@dataclass(frozen=True, slots=True)
class _Error:
    name: str
    species: str
    remark: str
    """The score, or why there is none."""
    picture: str | None


def write_evaluation_report(path: Path, results: Sequence[Evaluation], *, pictures: bool = False) -> None:
    """With `pictures`, the report holds the faces of the worst errors, where their files can be found."""
    named = zip(short_names(results), results, strict=True)
    curves = [(name, each, each.strata.attack) for name, each in named if each.eer is not None]
    sections = [
        {
            "result": result,
            "threshold": threshold_sentence(result),
            "plots": list(_plots_of(result)),
            "sheets": list(details(result)),
            "errors": _worst_errors(result, pictures),
        }
        for result in results
    ]
    plots = [_det(curves), _roc(curves)] if curves else []
    write_report(
        path, "evaluation.html", title="Evaluation", summary=summary(results), plots=plots, sections=sections
    )


def _plots_of(result: Evaluation) -> Iterator[Markup]:
    species, sign = _drawn_species(result), -1 if result.strata.mirrored else 1
    samples = {
        name: sign * sample.scores for name, sample in [("bona fide", result.strata.bona_fide), *species]
    }
    yield distributions(samples, result.threshold, "Score", "Score distributions")
    if len(species) > 1 and result.strata.bona_fide:
        yield _det([(name, result, sample) for name, sample in species], title="DET by species")


def _drawn_species(result: Evaluation) -> list[tuple[str, Sample]]:
    species = [(name, sample) for name, sample in result.strata.species.items() if sample]
    hardest = sorted(species, key=lambda each: -(result.eer_by_species[each[0]] or 0))[:_SPECIES_DRAWN]
    return [each for each in species if each in hardest]


def _curve(result: Evaluation, attack: Sample) -> tuple[Floats, Floats]:
    """Every point of a small sample's curve; of a large one's, those that the eye can tell apart."""
    genuine, thresholds = result.strata.bona_fide.scores, [np.array([np.inf])]
    for scores in (genuine, attack.scores):
        steps = np.geomspace(1, len(scores), 400).round().astype(int)
        thresholds += [scores[steps - 1], scores[-steps]]
    return error_curve(genuine, attack.scores, np.unique(np.concatenate(thresholds)))


def _det(curves: Sequence[tuple[str, Evaluation, Sample]], title: str = "DET") -> Markup:
    terms = curves[0][1].terms
    axes = new_axes(f"{terms['apcer']} (%)", f"{terms['bpcer']} (%)")
    most = max(max(len(attack), len(result.strata.bona_fide)) for _, result, attack in curves)
    floor = min(max(0.5 / most, _DET_TICKS[0]), 0.005)
    for place, (name, result, attack) in enumerate(curves):
        colour = COLOURS[(place + (title != "DET")) % len(COLOURS)]
        at_threshold = np.array([result.strata.convert(result.threshold)])
        marked = error_curve(result.strata.bona_fide.scores, attack.scores, at_threshold)
        for rates, style in ((_curve(result, attack), {"label": plain(name)}), (marked, {"marker": "o"})):
            # A rate of 0 is infinitely far off on these axes, so it is drawn along the edge.
            false_alarms, misses = _deviate(np.clip(rates, floor, 1 - floor))
            axes.plot(misses, false_alarms, color=colour, **style)  # type: ignore[arg-type]
    ticks = [tick for tick in _DET_TICKS if tick >= floor]
    limits = (_deviate(floor) - 0.06, _deviate(0.9))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_deviate(ticks), [f"{100 * tick:g}" for tick in ticks])
    axes.plot(limits, limits, color="#999999", linewidth=0.7, linestyle=":")
    axes.set(xlim=limits, ylim=limits)
    return finish(axes, f"{title} (dot: threshold; edge: no errors)", "upper right")


def _roc(curves: Sequence[tuple[str, Evaluation, Sample]]) -> Markup:
    axes = new_axes("Bona fide flagged (%)", "Attacks flagged (%)")
    for name, result, attack in curves:
        false_alarms, misses = _curve(result, attack)
        axes.plot(100 * false_alarms, 100 * (1 - misses), label=plain(name))
    axes.plot((0, 100), (0, 100), color="#999999", linewidth=0.7, linestyle=":")
    return finish(axes, "ROC", "lower right")


def _worst_errors(result: Evaluation, pictures: bool) -> dict[str, list[_Error]]:
    strata, file, confusion = result.strata, result.strata.file, result.confusion
    alarms = strata.rising(~file.is_attack)[::-1][: min(confusion["bona_fide"]["flagged"], _WORST_SHOWN)]
    misses = strata.rising(file.is_attack)[: min(confusion["attack"]["passed"], _WORST_SHOWN)]
    failed = np.flatnonzero(strata.failed)
    listed = {
        "Worst false alarms": alarms.tolist(),
        "Worst misses": misses.tolist(),
        f"Without a score ({len(failed):,} in all)": failed[:_WORST_SHOWN].tolist(),
    }
    origins = file.origins([row for rows in listed.values() for row in rows])

    def error(row: int) -> _Error:
        origin, code = origins[row], file.species.codes[row]
        return _Error(
            origin.name,
            file.species.names[code] if code >= 0 else "",
            origin.error if strata.failed[row] else f"{file.scores[row]:.6g}",
            _picture(origin.path) if pictures and origin.path else None,
        )

    return {heading: list(map(error, rows)) for heading, rows in listed.items()}


def _picture(path: Path) -> str | None:
    from bonaface.media import read_photo
    from bonaface.reports.pictures import photo_uri

    with suppress(InputError):
        return photo_uri(read_photo(path, reduction=None).pixels, longest_side=160)
    return None
