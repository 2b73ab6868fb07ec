"""Detect face morphs and presentation attacks in identity checks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bonaface.version import __version__ as __version__

if TYPE_CHECKING:
    from bonaface.batch.checking import check_many
    from bonaface.screening.screener import Screener
    from bonaface.screening.verbs import check, compare, embed, liveness

__all__ = ["Screener", "check", "check_many", "compare", "embed", "liveness"]


# Loaded on first use, so that `bonaface --help` does not wait for NumPy and the model runtimes.
_HOMES = {"Screener": "screening.screener", "check_many": "batch.checking"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bonaface' has no attribute {name!r}")
    return getattr(import_module(f"bonaface.{_HOMES.get(name, 'screening.verbs')}"), name)
