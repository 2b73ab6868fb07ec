"""Marks the work that only a model's first use on a machine needs, which no time limit should count."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

pause: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar("pause", default=nullcontext)
"""Set by whoever keeps a time limit: it stops their clock for a block."""


@contextmanager
def first_use() -> Iterator[None]:
    """Enter this to fetch or convert a model, or to wait for another process that does. Blocks may nest."""
    with pause.get()():
        outer = pause.set(nullcontext)
        try:
            yield
        finally:
            pause.reset(outer)
