"""The only place that turns bytes into pixels."""

from typing import TYPE_CHECKING

from bonaface.lazy import on_first_use

if TYPE_CHECKING:
    from bonaface.media.photos import Photo, PhotoSource, read_photo

__all__ = ["Photo", "PhotoSource", "read_photo"]

__getattr__ = on_first_use(__name__, {"photos": "Photo PhotoSource read_photo"})
