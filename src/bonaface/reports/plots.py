"""Plots for reports. They are drawn without pyplot, so they need no screen and share no state."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Literal

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bonaface.arrays import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

_LONGEST_LABEL = 40
_GAP = "\N{HORIZONTAL ELLIPSIS}"


@dataclass(frozen=True, slots=True)
class Plot:
    """A finished figure. A template shows it as SVG, in which its text is escaped."""

    title: str
    axes: Axes

    def __html__(self) -> Markup:
        svg = self._drawn("svg", dict.fromkeys(("Creator", "Date", "Format", "Type"))).decode()
        return Markup(f'<svg role="img" style="max-width:100%;height:auto" {svg.partition("<svg ")[2]}')

    def pdf(self) -> bytes:
        """Vector graphics with embedded TrueType fonts: many publishers refuse Matplotlib's usual Type 3."""
        return self._drawn("pdf", {"CreationDate": None})

    def _drawn(self, file_format: str, metadata: Mapping[str, None]) -> bytes:
        drawing, figure = BytesIO(), self.axes.get_figure(root=True)
        assert figure is not None
        style = rc_context({"svg.fonttype": "none", "svg.hashsalt": "bonaface", "pdf.fonttype": 42})
        with style, warnings.catch_warnings():
            if file_format == "svg":  # The browser sets the text in its own fonts.
                warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(drawing, format=file_format, metadata=metadata)
        return drawing.getvalue()


def new_axes(x_label: str, y_label: str, *, size: tuple[float, float] = (4.8, 4.2)) -> Axes:
    """One set of axes in the reports' style, `size` inches large."""
    axes = Figure(figsize=size, layout="constrained").add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    return axes


def line_style(place: int) -> dict[str, Any]:
    """A colour, and once those are used up, a pattern of dashes."""
    turn, colour = divmod(place, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": ("-", "--", "-.", ":")[turn % 4]}


def labels(names: Sequence[str]) -> list[str]:
    """Users' names as short, safe labels that stay distinct, wherever the names differ."""
    short = [_shortened(name, names) for name in names]
    return [_plain(each) + f" ({at})" * (short.count(each) > 1) for at, each in enumerate(short, 1)]


def _shortened(name: str, others: Sequence[str]) -> str:
    """The name's start, and the stretch in which it parts from the most similar of the others."""
    if len(name) <= _LONGEST_LABEL:
        return name
    head = _LONGEST_LABEL // 3
    width = _LONGEST_LABEL - head - 1
    parting = max((_shared_start(name, other) for other in others if other != name), default=0)
    start = len(name) - width if parting < head else min(max(parting - width // 2, head), len(name) - width)
    return (
        name[:head] + _GAP * (start > head) + name[start : start + width] + _GAP * (start + width < len(name))
    )


def _shared_start(one: str, other: str) -> int:
    return next((at for at, letter in enumerate(one) if other[at : at + 1] != letter), len(one))


def _plain(text: str) -> str:
    """Matplotlib runs $...$ as maths, and hides a label with a leading underscore."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def distributions(samples: Mapping[str, Floats], threshold: float, x_label: str, title: str) -> Plot:
    """Each sample's histogram, in shares of that sample, with the threshold marked."""
    axes = new_axes(x_label, "Share (%)")
    ends = [end for scores in samples.values() if len(scores) for end in (scores.min(), scores.max())]
    margin = max(max(ends) - min(ends), abs(ends[0]) * 1e-3, 1e-9) * 0.01
    edges = np.linspace(min(ends) - margin, max(ends) + margin, 41)
    for colour, label, scores in zip(COLOURS, labels(list(samples)), samples.values(), strict=False):
        if len(scores):
            shares = 100 * np.histogram(scores, edges)[0] / len(scores)
            axes.stairs(shares, edges, color=colour, fill=True, alpha=0.15)
            axes.stairs(shares, edges, color=colour, label=label)
    axes.axvline(threshold, color="black", linewidth=1, linestyle="--", label="threshold")
    return finish(axes, title, "best")


def finish(axes: Axes, title: str, legend_at: Literal["best", "upper right", "lower right", "below"]) -> Plot:
    axes.set_title(_plain(title[:70]), loc="left", fontsize=11)
    if legend_at == "below":
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, fontsize=9, frameon=False)
    else:
        axes.legend(loc=legend_at, fontsize=9)
    return Plot(title, axes)
