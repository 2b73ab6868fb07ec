"""Reading a video, or a folder of frames, as a stream of timed, upright pictures."""

import math
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import cv2

from bonaface.arrays import Pixels
from bonaface.errors import InputError, TooLargeError
from bonaface.media.colour_spaces import colour_space
from bonaface.media.containers import Container, container_of, is_cut_off
from bonaface.media.formats import PHOTO_SUFFIXES
from bonaface.media.photos import PhotoSource, read_photo

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

type VideoSource = str | os.PathLike[str] | bytes

MAX_SECONDS = 120
MAX_FRAMES = MAX_SECONDS * 60
MAX_BYTES = 2**30
MAX_PIXELS = 4096 * 2304
FOLDER_FRAME_RATE = 30

_LONGEST_SIDE = 1920
# Lets FFmpeg read the size of an 8K video, for the message, but allocate nothing larger.
_DECODER_OPTIONS = {"max_pixels": str(8192 * 4608), "threads": "1"}
_CUT_OFF = "The video is cut off: the end of the file is missing. Record or send it again."


@dataclass(frozen=True, eq=False)
class Frame:
    time_s: float
    """Since the first frame."""
    _render: Callable[[], Pixels]

    @cached_property
    def pixels(self) -> Pixels:
        """Upright sRGB. It is made on first use, so a frame that is skipped costs little."""
        return self._render()


def is_video(source: PhotoSource) -> bool:
    """Whether this is a video file, going by its content, or a folder, which is taken to hold frames."""
    if not isinstance(source, str | os.PathLike | bytes):
        return False
    try:
        if _is_folder(source):
            return True
        with _open(source) as file:
            return container_of(file) is not None
    except InputError, OSError:
        return False


def read_frames(source: VideoSource) -> Iterator[Frame]:
    """Yield the frames in order, one in memory at a time.

    A video that is cut off or past a limit is refused before its first frame.
    """
    try:
        yield from _folder_frames(Path(os.fsdecode(source))) if _is_folder(source) else _file_frames(source)
    except OSError as error:
        raise InputError(f"The video cannot be read: {error.strerror}.") from error


def _is_folder(source: VideoSource) -> bool:
    return not isinstance(source, bytes) and Path(source).is_dir()


def _open(source: VideoSource) -> BinaryIO:
    if isinstance(source, bytes):
        return BytesIO(source)
    if not Path(source).is_file():  # Opening a pipe would wait for ever.
        raise InputError("There is no such file.")
    return Path(source).open("rb")


def _folder_frames(folder: Path) -> Iterator[Frame]:
    paths = [p for p in folder.iterdir() if p.suffix.lower() in PHOTO_SUFFIXES and p.name[0] != "."]
    if not paths:
        raise InputError("The folder holds no frames.")
    _check_length(len(paths) / FOLDER_FRAME_RATE, len(paths))
    for number, path in enumerate(sorted(paths, key=_counting_order)):
        yield Frame(number / FOLDER_FRAME_RATE, partial(_read_frame_file, path))


def _counting_order(path: Path) -> tuple[str, str]:
    """Put frame9 before frame10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower()), path.name


def _read_frame_file(path: Path) -> Pixels:
    try:
        return read_photo(path, reduction=None).pixels
    except InputError as error:
        raise type(error)(f"The frame {path.name} cannot be used. {error}") from error


def _file_frames(source: VideoSource) -> Iterator[Frame]:
    with _open(source) as file:
        if (container := container_of(file)) is None:
            raise InputError("This is not an MP4, MOV, 3GP, AVI, WebM or MKV video.")
        if file.seek(0, os.SEEK_END) > MAX_BYTES:
            raise TooLargeError(f"The video is larger than the limit of {MAX_BYTES // 2**20} MB.")
        if is_cut_off(file, container):
            raise InputError(_CUT_OFF)
        with _video_stream(file, container) as (reader, stream):
            _check_packets(reader, stream)
        with _video_stream(file, container) as (reader, stream):
            yield from _decode(reader, stream)


@contextmanager
def _video_stream(file: BinaryIO, container: Container) -> Iterator[tuple[InputContainer, VideoStream]]:
    import av

    file.seek(0)
    options = {"protocol_whitelist": "none", **_DECODER_OPTIONS}
    with _decoding(), av.open(file, "r", container, options=options, io_open=_refuse_to_open) as reader:
        stream = reader.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise InputError("The file holds no video: it has only sound, or it is cut off.")
        if stream.codec_context is None:
            raise InputError("The video uses a codec that cannot be decoded. Save it as H.264 or VP9.")
        _check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.options = dict(_DECODER_OPTIONS)
        yield reader, stream


@contextmanager
def _decoding() -> Iterator[None]:
    import av

    try:
        yield
    except InputError:
        raise
    except (av.FFmpegError, ValueError, OverflowError, struct.error) as error:
        raise InputError("The video is damaged or cut off. Record or send it again.") from error


def _refuse_to_open(*_: object) -> NoReturn:
    raise InputError("The video refers to another file, which is never opened.")


def _check_packets(reader: InputContainer, stream: VideoStream) -> None:
    """Measure the video without decoding it. A browser's has no stated length, and a stated one may lie."""
    first, last = math.inf, -math.inf
    for count, packet in enumerate(reader.demux(stream)):
        if packet.is_corrupt:
            raise InputError(_CUT_OFF)
        if packet.pts is not None and packet.time_base:
            time_s = float(packet.pts * packet.time_base)
            first, last = min(first, time_s), max(last, time_s)
        _check_length(last - first, count)


def _check_length(seconds: float, frames: int) -> None:
    if seconds > MAX_SECONDS or frames > MAX_FRAMES:
        raise TooLargeError(
            f"The video is too long: the limit is {MAX_SECONDS} seconds and {MAX_FRAMES} frames. "
            "A few seconds are enough."
        )


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLargeError(f"The video's frames are too large: {width} x {height}, and the limit is 4K.")


def _decode(reader: InputContainer, stream: VideoStream) -> Iterator[Frame]:
    from av.video.reformatter import VideoReformatter

    render, start, time_s = None, 0.0, 0.0
    interval_s = 1 / float(stream.average_rate or FOLDER_FRAME_RATE)
    stretch = min(max(float(stream.sample_aspect_ratio or 1), 0.25), 4)
    for count, picture in enumerate(reader.decode(stream)):
        _check_size(picture.width, picture.height)
        _check_length(0, count)
        # AVI stores no presentation times, and FFmpeg's guesses come out shuffled where frames are reordered.
        ticks = picture.dts if reader.format.name == "avi" else picture.pts
        stamp = None if ticks is None or not stream.time_base else float(ticks * stream.time_base)
        if render is None:
            render = partial(_upright, VideoReformatter(), stretch, _orientation(picture))
            start = stamp or 0.0
        else:
            time_s = time_s + interval_s if stamp is None else max(stamp - start, time_s)
        yield Frame(time_s, partial(render, picture))
    if render is None:
        raise InputError("The video has no frames: it is empty or cut off.")


def _orientation(picture: VideoFrame) -> tuple[bool, bool, bool]:
    """Whether to transpose, mirror and turn upside down, in that order. An angle would miss mirroring."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


def _upright(
    converter: VideoReformatter, stretch: float, orientation: tuple[bool, bool, bool], picture: VideoFrame
) -> Pixels:
    scale = min(_LONGEST_SIDE / max(picture.width * stretch, picture.height), 1)
    width, height = math.ceil(picture.width * stretch * scale), math.ceil(picture.height * scale)
    space = colour_space(picture.color_primaries, picture.color_trc)
    with _decoding():
        levels = converter.reformat(picture, width, height, "rgb48le" if space else "rgb24", threads=1)
    pixels: Pixels = space.to_srgb(levels.to_ndarray()) if space else levels.to_ndarray()
    transposed, mirrored, upside_down = orientation
    if transposed:
        pixels = cv2.transpose(pixels)
    if mirrored or upside_down:
        pixels = cv2.flip(pixels, -1 if mirrored and upside_down else int(mirrored))
    return pixels
