"""The only place that turns bytes into pixels."""

from bonaface.media.photos import Photo, PhotoSource, read_photo

__all__ = ["Photo", "PhotoSource", "read_photo"]
