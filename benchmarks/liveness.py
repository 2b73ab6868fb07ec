"""Liveness from a photo"""

import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from matplotlib import cbook
from PIL import Image

import bonaface
from benchmarks import Row, command, seconds
from benchmarks.samples import FORMATS, phone_photo

_BATCH = 50


def run() -> Iterable[Row]:
    picture = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    webcam = FORMATS["jpg"](picture.resize((640, 480), box=(0, 20, 512, 404)))
    for name, photo in (("640 x 480 frame", webcam), ("48-megapixel photo", phone_photo(picture))):
        yield Row(
            f"`bonaface.liveness`, {name}",
            seconds(partial(bonaface.liveness, photo)),
            target=0.25 if photo is webcam else None,
        )
    with tempfile.TemporaryDirectory() as folder:
        for number in range(_BATCH):
            Path(folder, f"{number}.jpg").write_bytes(webcam)
        first = seconds(partial(command, "liveness", Path(folder, "0.jpg")), repeats=3)
        yield Row("`bonaface liveness`, one frame from a cold start", first, target=1.5)
        batch = seconds(partial(command, "liveness", folder, "--workers", 1), repeats=1, warm_up=False)
        yield Row(f"`bonaface liveness`, each of {_BATCH} frames", batch / _BATCH)
