"""The largest photo that is decoded. Each limit is checked before decoding starts."""

from bonaface.errors import InputError, TooLargeError

MAX_BYTES = 100 * 2**20
MAX_PIXELS = 100_000_000
MAX_SIDE = 30_000
SIZE_LIMIT = f"The limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side."


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MB.")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise TooLargeError(f"The picture is too large: {width} x {height} pixels. {SIZE_LIMIT}")
    if min(width, height) < 1:
        raise InputError("The picture is empty: it has no pixels.")
