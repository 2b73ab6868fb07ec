"""A study's results as an HTML report or an export, with the paper's figures."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.reports.export import export
from bonaface.reports.page import write_report
from bonaface.reports.plots import COLOURS, Plot, finish, labels, new_axes
from bonaface.study.analysis import Analysis
from bonaface.study.cohort import Cohort
from bonaface.study.detection import Detection
from bonaface.study.matcher_scores import MatcherResult
from bonaface.study.sheets import participants_sheet, people_on, sheets
from bonaface.study.statistics import Mean

_MOST_GROUPS_DRAWN = len(COLOURS)
_TITLES = {
    "matching": "Face-matching study",
    "detection": "Morph detection study",
    "training": "Morph detection training",
}
_CONDITIONS = {
    "baseline": "on baseline pairs",
    "morph": "on morph pairs",
    "test": "on single faces",
    "before": "before training",
    "after": "after training",
}

type Bars = Mapping[tuple[str, str], Sequence[Mean]]
"""By series and condition, a bar for each cluster."""


def write_study_report(path: Path, analysis: Analysis | Detection) -> None:
    undrawn = [f"Past {_MOST_GROUPS_DRAWN} groups, the means are not drawn."] * (not _can_be_drawn(analysis))
    aucs = analysis.auc_by_phase if isinstance(analysis, Detection) else analysis.auc_by_image_type
    write_report(
        path,
        "study.html",
        title=analysis.titled(_TITLES[analysis.task]),
        analysis=analysis,
        aucs={_CONDITIONS[condition]: auc for condition, auc in aucs.items()},
        notes=analysis.notes + undrawn,
        plots=_plots(analysis),
        tables=[*sheets(analysis), participants_sheet(analysis)],
    )


def export_study(folder: Path, analysis: Analysis | Detection) -> None:
    tables = [*sheets(analysis), participants_sheet(analysis)]
    points = {analysis.titled("DET points"): _det_points(analysis)}
    export(folder, "study", tables, _plots(analysis), points, private=True)  # One table names participants.


def _can_be_drawn(analysis: Cohort) -> bool:
    given = analysis.responses
    return max(len(given.face_groups), len(given.participant_groups)) <= _MOST_GROUPS_DRAWN


def _plots(analysis: Analysis | Detection) -> list[Plot]:
    charts = _detection_charts(analysis) if isinstance(analysis, Detection) else _bar_charts(analysis)
    return [*(charts if _can_be_drawn(analysis) else ()), _roc(analysis)]


def _shares_called_same(analysis: Cohort) -> Iterator[tuple[str, Floats]]:
    """For each condition: the shares of different and of same people rated at most 0, 1 ... 5."""
    given = analysis.responses
    for kind, counts in zip(given.conditions, given.roc_counts.sum((0, 1)), strict=True):
        if counts.sum(1).all():
            yield kind, np.pad(counts.cumsum(1) / counts.sum(1, keepdims=True), ((0, 0), (1, 0)))


def _det_points(analysis: Cohort) -> Iterator[Sequence[object]]:
    if analysis.task == "matching":
        yield "image_type", "same_up_to_rating", "fmr", "fnmr"
    else:
        yield "phase", "real_up_to_rating", "macer", "bscer"
    for kind, shares in _shares_called_same(analysis):
        for rating, (different, same) in enumerate(shares.T.tolist()):
            yield kind, rating, different, 1 - same


def _bar_charts(analysis: Analysis) -> Iterator[Plot]:
    given = analysis.responses
    groups = given.participant_groups or (None,)
    means = {(each.participant_group, each.face_group, each.image_type): each for each in analysis.means}
    for measure, label in (("auc", "AUC"), ("same_identity_accuracy", "Same-identity accuracy")):
        bars = {
            (f"{face} faces", kind): [getattr(means[group, face, kind], measure) for group in groups]
            for kind in given.conditions
            for face in given.face_groups
            if measure == "auc" or kind == "baseline" or not given.lacks_same_morphs
        }
        clusters = [group or "everyone" for group in groups]
        yield _bars(bars, clusters, "Participant group", label, analysis.titled(label))
    if analysis.matcher:
        yield _beside_the_matcher(analysis, analysis.matcher)


def _detection_charts(analysis: Detection) -> Iterator[Plot]:
    """By phase and arm where there was training. Otherwise by face group."""
    bars: dict[tuple[str, str], list[Mean]] = {}
    if analysis.task == "training":
        means = [each for each in analysis.means if not each.face_group]
        clusters, label = analysis.responses.conditions, "Phase"
    else:
        means = analysis.means
        clusters, label = tuple(each.face_group or "all" for each in means), "Face group"
    for each in means:
        bars.setdefault((each.arm or "people", ""), []).append(each.auc)
    yield _bars(bars, clusters, label, "AUC", analysis.titled("AUC"))


def _beside_the_matcher(analysis: Analysis, matched: MatcherResult) -> Plot:
    cells = [cell for cell in matched.cells if cell.face_group]
    bars: dict[tuple[str, str], list[Mean]] = {}
    for cell in cells:
        people = people_on(analysis, cell.face_group, cell.image_type)
        bars.setdefault(("people", cell.image_type), []).append(people)
        bars.setdefault(("matcher", cell.image_type), []).append(Mean(1, cell.auc))
    faces = list(dict.fromkeys(str(cell.face_group) for cell in cells))
    return _bars(bars, faces, "Face group", "AUC", analysis.titled("People and the matcher"))


def _bars(bars: Bars, clusters: Sequence[str], x_label: str, y_label: str, title: str) -> Plot:
    """Colour tells the series apart, and a morph's bar is pale. Whiskers are 95% intervals."""
    axes = new_axes(x_label, y_label, size=(min(max(5.2, 0.22 * len(bars) * len(clusters)), 11), 4.4))
    series, width = list(dict.fromkeys(name for name, _ in bars)), 0.8 / len(bars)
    for place, ((name, kind), means) in enumerate(bars.items()):
        low, mean, high = np.array([(each.low, each.mean, each.high) for each in means], float).T
        colour = COLOURS[series.index(name) % len(COLOURS)]
        axes.bar(
            np.arange(len(clusters)) - 0.4 + (place + 0.5) * width,
            mean,
            0.88 * width,
            yerr=np.abs([low - mean, high - mean]),
            color=(colour, 0.25 if kind == "morph" else 0.85),
            edgecolor=colour,
            error_kw={"linewidth": 1, "capsize": 2},
            label=labels(series)[series.index(name)] + f", {kind}" * bool(kind),
        )
    axes.set_xticks(range(len(clusters)), labels(clusters))
    axes.set_ylim(0, 1.02)
    axes.xaxis.grid(False)
    if y_label == "AUC":
        axes.axhline(0.5, color="black", linewidth=0.8, linestyle=":")
    return finish(axes, title, "below")


def _roc(analysis: Cohort) -> Plot:
    rates = 'Different people called "same"', 'Same person called "same"'
    if analysis.task != "matching":
        rates = 'Morphs called "real"', 'Real faces called "real"'
    axes = new_axes(*rates, size=(5.2, 4.4))
    for kind, shares in _shares_called_same(analysis):
        axes.plot(*shares, "o-", label=kind)
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.8, linestyle=":", label="chance")
    return finish(axes, analysis.titled("ROC of all answers"), "below")
