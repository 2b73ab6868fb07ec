"""Liveness on video, from the file to the outcome"""

from collections.abc import Iterable
from functools import partial
from itertools import islice

from PIL import Image, ImageOps

import bonaface
from benchmarks import DATA, Row, seconds
from benchmarks.samples import encode_video
from bonaface.media.video import read_frames

_RATE = 30
# The last value is how many times faster than it plays a video must be analysed.
_CASES = [
    ("head turns", (640, 480), "mp4", 8, 2),
    ("head turns", (640, 480), "webm", 4, 2),
    ("no face", (640, 480), "mp4", 4, 2),
    ("head turns", (1920, 1080), "mp4", 3, None),
]


def run() -> Iterable[Row]:
    for content, size, kind, length_s, target in _CASES:
        frames = islice(read_frames(DATA / "videos" / "bona_fide" / "3.mp4"), length_s * _RATE)
        pictures = (frame.pixels[:80, :80] if content == "no face" else frame.pixels for frame in frames)
        video = encode_video((ImageOps.pad(Image.fromarray(pixels), size) for pixels in pictures), kind)
        time_s = seconds(partial(bonaface.liveness, video), repeats=3)
        job = f"{length_s} s of {content}, {size[0]} x {size[1]}, {_RATE} frames a second, {kind}"
        yield Row(job, time_s, "playing it", length_s, target)
