"""A study's results as an HTML report, with the paper's figures."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from bonaface.reports.page import write_report
from bonaface.reports.plots import COLOURS, inline_svg, new_axes, plain
from bonaface.study.analysis import Analysis
from bonaface.study.matcher_scores import MatcherResult
from bonaface.study.sheets import participants_sheet, people_on, sheets, titled
from bonaface.study.statistics import Mean

_MOST_GROUPS_DRAWN = len(COLOURS)

Bars = Mapping[tuple[str, str], Sequence[Mean]]
"""By series and image type, a bar for each cluster."""


def write_study_report(path: Path, analysis: Analysis) -> None:
    given = analysis.responses
    drawn = max(len(given.face_groups), len(given.participant_groups)) <= _MOST_GROUPS_DRAWN
    write_report(
        path,
        "study.html",
        title=titled("Face-matching study", analysis),
        analysis=analysis,
        notes=analysis.notes + [f"Past {_MOST_GROUPS_DRAWN} groups, the means are not drawn."] * (not drawn),
        plots=[*(_bar_charts(analysis) if drawn else ()), _roc(analysis)],
        tables=[*sheets(analysis), participants_sheet(analysis)],
    )


def _bar_charts(analysis: Analysis) -> Iterator[Markup]:
    given = analysis.responses
    groups = given.participant_groups or (None,)
    means = {(each.participant_group, each.face_group, each.image_type): each for each in analysis.means}
    for measure, label in (("auc", "AUC"), ("same_identity_accuracy", "Same-identity accuracy")):
        bars = {
            (f"{face} faces", kind): [getattr(means[group, face, kind], measure) for group in groups]
            for kind in given.image_types
            for face in given.face_groups
        }
        clusters = [group or "everyone" for group in groups]
        yield _bars(bars, clusters, "Participant group", label, titled(label, analysis))
    if analysis.matcher:
        yield _beside_the_matcher(analysis, analysis.matcher)


def _beside_the_matcher(analysis: Analysis, matched: MatcherResult) -> Markup:
    cells = [cell for cell in matched.cells if cell.face_group]
    bars: dict[tuple[str, str], list[Mean]] = {}
    for cell in cells:
        people = people_on(analysis, cell.face_group, cell.image_type)
        bars.setdefault(("people", cell.image_type), []).append(people)
        bars.setdefault(("matcher", cell.image_type), []).append(Mean(1, cell.auc))
    faces = list(dict.fromkeys(str(cell.face_group) for cell in cells))
    return _bars(bars, faces, "Face group", "AUC", titled("People and the matcher", analysis))


def _bars(bars: Bars, clusters: Sequence[str], x_label: str, y_label: str, title: str) -> Markup:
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
            label=f"{plain(name)}, {kind}",
        )
    axes.set_xticks(range(len(clusters)), list(map(plain, clusters)))
    axes.set_ylim(0, 1.02)
    axes.xaxis.grid(False)
    if y_label == "AUC":
        axes.axhline(0.5, color="black", linewidth=0.8, linestyle=":")
    return _finish(axes, title)


def _roc(analysis: Analysis) -> Markup:
    given = analysis.responses
    axes = new_axes('Different people called "same"', 'Same person called "same"', size=(5.2, 4.4))
    for kind, counts in zip(given.image_types, given.counts.sum((0, 1)), strict=True):
        if counts.sum(1).all():
            axes.plot(
                *np.pad(counts.cumsum(1) / counts.sum(1, keepdims=True), ((0, 0), (1, 0))), "o-", label=kind
            )
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.8, linestyle=":", label="chance")
    return _finish(axes, titled("ROC of all answers", analysis))


def _finish(axes: Axes, title: str) -> Markup:
    axes.set_title(title, loc="left", fontsize=11)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, fontsize=9, frameon=False)
    return inline_svg(axes)
