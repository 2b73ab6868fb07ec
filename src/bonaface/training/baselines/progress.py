"""Telling the user how a run is going, on standard error."""

from collections.abc import Iterable

from rich.console import Console
from rich.progress import track

from bonaface.terminal import printable

_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(printable(message))


def counted[Item](items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    return track(items, doing, total, console=_console, transient=True, disable=not _console.is_terminal)
