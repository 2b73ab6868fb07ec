import shutil
from itertools import product

import numpy as np
import pytest
from PIL import Image

from bonaface.datasets import write_table
from bonaface.face import Framing, align
from bonaface.study.building import build_study


@pytest.fixture(scope="package")
def manifest(portraits, tmp_path_factory):
    """Two groups of five people with three photos each. All in a group have one face, in different light."""
    folder, rows = tmp_path_factory.mktemp("photos"), []
    faces = [align(portrait, Framing(180, 200, 48, 85)).pixels for portrait in portraits]
    for (group, face), person, take in product(
        zip(("North", "<i>South"), faces, strict=True), range(5), range(3)
    ):
        name = f"{len(rows)}.jpg"
        Image.fromarray(np.uint8(face * (1 - 0.02 * (3 * person + take)))).save(folder / name)
        rows.append(
            {"path": name, "subject": f"{group}{person}", "group": group, "gender": "f", "age": 40 + person}
        )
    write_table(folder / "people.csv", list(rows[0]), rows)
    return folder / "people.csv"


@pytest.fixture(scope="package")
def built(manifest, tmp_path_factory):
    """A study of eight pairs and its folder, which no test may change."""
    folder = tmp_path_factory.mktemp("study")
    return build_study(manifest, folder, pairs=8), folder


@pytest.fixture
def study(built):
    return built[0]


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built[1], tmp_path / "study")


@pytest.fixture(scope="package")
def training(manifest, tmp_path_factory):
    """A training study with a control arm, of two faces a part. Each of nine photos stands for a person."""
    folder = tmp_path_factory.mktemp("training")
    rows = [{"path": manifest.with_name(f"{at}.jpg"), "subject": at} for at in range(10, 19)]
    write_table(folder / "people.csv", ["path", "subject"], rows)
    study = build_study(folder / "people.csv", folder / "study", task="training", control=True, pairs=6)
    return study, folder / "study"
