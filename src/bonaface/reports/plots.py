"""Plots for reports. They are drawn without pyplot, so they need no screen and share no state."""

import warnings
from collections.abc import Mapping
from io import StringIO
from typing import Literal

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bonaface.arrays import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""


def new_axes(x_label: str, y_label: str, *, size: tuple[float, float] = (4.8, 4.2)) -> Axes:
    """One set of axes in the reports' style, `size` inches large."""
    axes = Figure(figsize=size, layout="constrained").add_subplot()
    axes.set_prop_cycle(color=COLOURS)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e4e4", linewidth=0.7)
    return axes


def plain(text: str) -> str:
    """Make a user's text safe as a label: Matplotlib runs $...$ as maths and hides a leading underscore."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:40])
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def distributions(samples: Mapping[str, Floats], threshold: float, x_label: str, title: str) -> Markup:
    """Each sample's histogram, in shares of that sample, with the threshold marked."""
    axes = new_axes(x_label, "Share (%)")
    ends = [end for scores in samples.values() if len(scores) for end in (scores.min(), scores.max())]
    margin = max(max(ends) - min(ends), abs(ends[0]) * 1e-3, 1e-9) * 0.01
    edges = np.linspace(min(ends) - margin, max(ends) + margin, 41)
    for colour, (name, scores) in zip(COLOURS, samples.items(), strict=False):
        if len(scores):
            shares = 100 * np.histogram(scores, edges)[0] / len(scores)
            axes.stairs(shares, edges, color=colour, fill=True, alpha=0.15)
            axes.stairs(shares, edges, color=colour, label=plain(name))
    axes.axvline(threshold, color="black", linewidth=1, linestyle="--", label="threshold")
    return finish(axes, plain(title), "best")


def finish(axes: Axes, title: str, legend_at: Literal["best", "upper right", "lower right"]) -> Markup:
    axes.set_title(title, loc="left", fontsize=11)
    axes.legend(loc=legend_at, fontsize=9)
    return inline_svg(axes)


def inline_svg(axes: Axes) -> Markup:
    """The figure that holds `axes`, as an element that a template takes as it is. Its text is escaped."""
    drawing = StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bonaface"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text in its own fonts.
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    attributes = drawing.getvalue().partition("<svg ")[2]
    return Markup(f'<svg role="img" style="max-width:100%;height:auto" {attributes}')
