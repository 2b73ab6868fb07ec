"""The demo's data set: altered copies of two portraits and of morphs of them, for the manual's examples.

It shows how the commands work. Figures from two people say nothing about a detector.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bonaface.arrays import Pixels
from bonaface.datasets import write_table
from bonaface.face import Portrait, align
from bonaface.files import check_output_folder, write_atomically
from bonaface.synthesis.delivery import PASSPORT, encode
from bonaface.synthesis.morphing import morph
from bonaface.synthesis.recipe import FAMILIES
from bonaface.synthesis.retouching import to_pixels

_COPIES = {"hopper": 32, "collins": 8}
_MORPH_COPIES = 5
_MORPHS = (("whole", 0.4), ("whole", 0.6), ("spliced", 0.4), ("spliced", 0.6))
_SPLITS = ("train", "test", "train", "validation", "train")
_OWN_FILES = re.compile(r"(manifest|pairs|people)\.csv|\w+(/[a-z]+\d*-\d\d\.jpg)?|.*\.part")


def write_demo_set(folder: Path, hopper: Portrait, collins: Portrait) -> None:
    """Write the photos to `folder`, with manifest.csv, pairs.csv (matcher) and people.csv (study)."""
    check_output_folder(folder, replaces=_is_demo_set, kind="the demo's")
    random, rows = np.random.default_rng(0), []
    for name, pixels, cells in _originals(align(hopper, PASSPORT), collins):
        count = _COPIES.get(name, _MORPH_COPIES)
        for number in range(count):
            path = f"{cells.get('species', 'bona_fide')}/{name}-{number:02}.jpg"
            write_atomically(folder / path, encode(_altered(pixels, random), "jpg"))
            live = f"bona_fide/{cells['subject']}-{(number + 1) % _COPIES[cells['subject']]:02}.jpg"
            groups = {"split": _SPLITS[number % len(_SPLITS)], "site": ("north", "south")[number % 2]}
            rows.append({"path": path, "live": live, "face": name, **cells, **groups})
    columns = ["path", "live", "label", "species", "subject", "second_subject", "split", "site"]
    write_table(folder / "manifest.csv", columns, rows)
    genuine = [row for row in rows if row["label"] == "bona_fide"]
    strangers = [
        {"path": first["path"], "live": second["path"], "label": "attack"}
        for first, second in zip(genuine[: _COPIES["collins"]], genuine[_COPIES["hopper"] :], strict=True)
    ]
    write_table(folder / "pairs.csv", ["path", "live", "label"], [*genuine[::4], *strangers])
    # A study needs more than two people, so each morph stands in for one.
    write_table(folder / "people.csv", ["path", "subject"], (row | {"subject": row["face"]} for row in rows))


def _originals(hopper: Portrait, collins: Portrait) -> Iterator[tuple[str, Pixels, dict[str, str]]]:
    yield "hopper", hopper.pixels, {"label": "bona_fide", "subject": "hopper"}
    yield "collins", collins.pixels[:320, 80:370], {"label": "bona_fide", "subject": "collins"}
    for family, share in _MORPHS:
        made = morph(hopper, collins, replace(FAMILIES[family], shape=share, colour=share))
        cells = {"label": "attack", "species": family, "subject": "hopper", "second_subject": "collins"}
        yield f"{family}{100 * share:.0f}", made.pixels, cells


def _altered(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """The same photo a little turned, enlarged, darkened and grainy."""
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(-3, 3), random.uniform(1, 1.1))
    moved = cv2.warpAffine(
        pixels, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    grain = random.standard_normal((height, width, 1), np.float32) * random.uniform(0, 3)
    return to_pixels(moved * np.float32(random.uniform(0.8, 1)) + grain)


def _is_demo_set(folder: Path) -> bool:
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    return "bona_fide/hopper-00.jpg" in names and all(map(_OWN_FILES.fullmatch, names))
