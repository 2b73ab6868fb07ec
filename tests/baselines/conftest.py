import csv

import cv2
import numpy as np
import pytest
from PIL import Image

from bonaface.evaluation import data_sets


@pytest.fixture(scope="package")
def manifest(tmp_path_factory, hopper):
    """Ten "people", each with a grainy bona fide photo, a live photo, and a smoothed attack."""
    folder = tmp_path_factory.mktemp("set")
    random = np.random.default_rng(0)
    rows = []
    for person in range(10):
        face = hopper[60 + person : 400, 100 + person : 420] * random.uniform(0.8, 1)
        for name in ("real", "live", "attack"):
            pixels = np.clip(face + random.normal(0, 5, face.shape), 0, 255).astype(np.uint8)
            if name == "attack":
                pixels = cv2.GaussianBlur(pixels, (0, 0), 1.5 + person % 2)
            Image.fromarray(pixels).save(folder / f"{name}{person}.jpg", quality=95)
        rows.append([f"real{person}.jpg", f"live{person}.jpg", "bona_fide", "", f"p{person}"])
        rows.append(
            [
                f"attack{person}.jpg",
                f"live{person}.jpg",
                "attack",
                ["mild", "strong"][person % 2],
                f"p{person}",
            ]
        )
    with (folder / "manifest.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["path", "live", "label", "species", "subject"], *rows])
    return folder / "manifest.csv"


@pytest.fixture(scope="package")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture
def in_process(monkeypatch):
    """Measure without starting workers, which would take most of each test's time."""

    def plain_map(function, items, **_):
        return map(function, items)

    monkeypatch.setattr(data_sets, "ordered_map", plain_map)
