"""Checking one photo, from file to outcome.

In Python, on one core. The peer decodes with Pillow, finds the face with dlib's HOG detector without
upsampling, and runs ResNet50 at 224 px in PyTorch. Both read the same files.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import bonaface
from benchmarks import DATA, Row, in_turns, seconds, seconds_each
from benchmarks.samples import FORMATS
from bonaface.face import read_portrait
from bonaface.synthesis.delivery import Delivery, deliver

PEER = "dlib HOG, then ResNet50"


def peer() -> Callable[[Path], float]:
    import dlib
    import timm
    import torch

    # The weights' values do not change the time.
    find_faces, network = (
        dlib.get_frontal_face_detector(),
        timm.create_model("resnet50", num_classes=2).eval(),
    )

    def check(path: Path) -> float:
        image = Image.open(path).convert("RGB")
        box = max(find_faces(np.asarray(image), 0), key=lambda face: face.area())
        face = np.array(image.crop((box.left(), box.top(), box.right(), box.bottom())).resize((224, 224)))
        with torch.inference_mode():
            return float(network(torch.from_numpy(face).permute(2, 0, 1)[None] / 255).softmax(1)[0, 1])

    return check


def check(photo: Path | bytes, *, explain: bool = False) -> None:
    result = bonaface.check(photo, explain=explain)
    if result.morph is None or result.morph.score is None:
        raise RuntimeError(f"The photo was not scored: {result.reasons}")


def run() -> Iterator[Row]:
    theirs = peer()
    large = sorted((DATA / "london" / "full_size").glob("*.jpg"))
    london = sorted((DATA / "london" / "bona_fide").glob("*.jpg"))[:24]
    with TemporaryDirectory() as folder:
        passports = [Path(folder, path.name) for path in large]
        for path, passport in zip(large, passports, strict=True):
            passport.write_bytes(deliver(read_portrait(path), Delivery(passport_crop=True)))
        for job, files, target in (("413 x 531 JPEG", passports, 3.5), ("1350 px JPEG", large, 6)):
            ours, peers = in_turns([check, theirs], files, repeats=7)
            yield Row(job, ours, PEER, peers, target)
        picture = Image.open(passports[0]).convert("RGB")
    yield Row("London photo", seconds_each(check, london), target=0.1)
    yield Row("London photo, with its heat map", seconds_each(partial(check, explain=True), london))
    for kind in ("png", "webp", "avif", "heic", "tif", "jp2", "pdf"):
        yield Row(f"413 x 531 as .{kind}", seconds(partial(check, FORMATS[kind](picture))))
