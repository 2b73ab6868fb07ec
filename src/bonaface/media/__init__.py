"""The only place that turns bytes into pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bonaface.media.photos import Photo, PhotoSource, read_photo

__all__ = ["Photo", "PhotoSource", "read_photo"]


def __getattr__(name: str) -> Any:
    """Loaded on first use: a command that only lists a folder need not wait for NumPy and Pillow."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.photos"), name)
