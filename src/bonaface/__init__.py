"""Detect face morphs and presentation attacks in identity checks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bonaface.batch.checking import check_many
    from bonaface.screening.capture import liveness
    from bonaface.screening.document import check
    from bonaface.screening.pair import compare

__all__ = ["check", "check_many", "compare", "liveness"]
__version__ = "0.1.0"

# Loaded on first use, so that `bonaface --help` does not wait for NumPy and the model runtimes.
_HOMES = {
    "check": "screening.document",
    "check_many": "batch.checking",
    "compare": "screening.pair",
    "liveness": "screening.capture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bonaface' has no attribute {name!r}")
    return getattr(import_module(f"bonaface.{_HOMES[name]}"), name)
