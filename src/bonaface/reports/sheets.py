"""Tables of text that the terminal and a report show alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from bonaface.metrics.intervals import Estimate

DASH = "-"


@dataclass(frozen=True, slots=True)
class Sheet:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """How many columns come before the numbers."""


def percent(share: float | None) -> str:
    """Never "0.00%" for something that happened."""
    if share is None:
        return DASH
    return f"{share:.2%}" if share == 0 or abs(share) >= 1e-4 else f"{100 * share:.1g}%"


def rate(figure: Estimate | None) -> str:
    """An error rate with its interval. A sample without errors shows only how high the rate may be."""
    if figure is None:
        return "too few samples"
    if not figure and not figure.low:
        return f"none seen (up to {percent(figure.high)})"
    return f"{percent(figure)} ({percent(figure.low)[:-1]} to {percent(figure.high)[:-1]})"
