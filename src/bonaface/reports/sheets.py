"""Tables of text that the terminal and a report show alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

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


class Number(str):
    """A cell as it is shown, with its unrounded value and interval for a CSV file."""

    value: float | None
    interval: tuple[float | None, float | None] | None

    def __new__(
        cls, shown: str, value: float | None = None, interval: tuple[float | None, float | None] | None = None
    ) -> Self:
        cell = super().__new__(cls, shown)
        cell.value, cell.interval = value, interval
        return cell


def number(value: float | None, style: str = ",") -> Number:
    """`value` in a format such as ".3f". By default a count."""
    return Number(DASH if value is None else format(value, style), value)


def with_interval(value: float | None, low: float | None, high: float | None, style: str) -> Number:
    interval = "" if low is None else f" ({low:{style}} to {high:{style}})"
    return Number(number(value, style) + interval, value, (low, high))


def p_value(value: float | None) -> Number:
    return Number("< 0.0001", value) if value is not None and value < 1e-4 else number(value, ".4f")


def percent(share: float | None) -> Number:
    """Never "0.00%" for something that happened."""
    if share and abs(share) < 1e-4:
        return Number(f"{100 * share:.1g}%", share)
    return number(share, ".2%")


def rate(figure: Estimate | None) -> Number:
    """An error rate with its interval. A sample without errors shows only how high the rate may be."""
    if figure is None:
        return Number("too few samples")
    shown = f"{percent(figure)} ({percent(figure.low)[:-1]} to {percent(figure.high)[:-1]})"
    if not figure and not figure.low:
        shown = f"none seen (up to {percent(figure.high)})"
    return Number(shown, figure, (figure.low, figure.high))
