"""Comparing faces

Two files to a verdict. The peer runs with its defaults: dlib's HOG detector, five landmarks and no jitter.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import face_recognition
from PIL import Image

import bonaface
from benchmarks import DATA, Row, command, seconds, seconds_each
from benchmarks.samples import phone_photo
from bonaface.datasets import read_manifest

_PEER = "face_recognition"


def run() -> Iterable[Row]:
    london = [(each.path, each.live) for each in read_manifest(DATA / "london" / "differential.csv")[:10]]
    official = [(each.path, each.live) for each in read_manifest(DATA / "portraits" / "mated_pairs.csv")[:10]]
    large = sorted((DATA / "london" / "full_size").glob("*.jpg"))[:2]
    sets = {"413 x 531": london, "official portraits": official, "1350 x 1350": [tuple(large)]}
    for name, pairs in sets.items():
        ours = seconds_each(lambda pair: bonaface.compare(*pair), pairs)
        yield Row(f"`bonaface.compare`, {name}", ours, _PEER, seconds_each(_their_compare, pairs), 5)

    document, live = london[0]
    clip = min((DATA / "videos" / "bona_fide").iterdir())
    with TemporaryDirectory() as temporary:
        phone, known = Path(temporary) / "phone.jpg", Path(temporary) / "known"
        phone.write_bytes(phone_photo(Image.open(large[0])))
        yield Row(
            "`bonaface.compare`, one of 48 megapixels", seconds(partial(bonaface.compare, document, phone))
        )
        known.mkdir()
        shutil.copy(document, known)
        theirs = [sys.executable, "-m", "face_recognition.face_recognition_cli", known, live]
        yield Row(
            "`bonaface compare`, from a cold start",
            seconds(partial(command, "compare", document, live), repeats=3),
            f"the `{_PEER}` command",
            seconds(partial(subprocess.run, theirs, capture_output=True, check=True), repeats=3),
        )
    checked = seconds_each(lambda pair: bonaface.check(*pair), london)
    yield Row("`bonaface.check` with a live photo, 413 x 531", checked)
    cold = seconds(partial(command, "check", document, "--live", live), repeats=3)
    yield Row("`bonaface check --live`, from a cold start", cold)
    yield Row(
        "`bonaface.check` with a phone's clip", seconds(partial(bonaface.check, document, clip), repeats=1)
    )


def _their_compare(pair: tuple[Path, Path]) -> object:
    first, second = (face_recognition.face_encodings(face_recognition.load_image_file(each)) for each in pair)
    return face_recognition.compare_faces(first[:1], second[0])
