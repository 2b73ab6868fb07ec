"""What works without the `analysis` extra. Its packages are hidden from the command and from its workers."""

import json
import os
import tomllib
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.samples import encode_video

_HIDE = "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'polars', 'scipy', 'sklearn']))"


@pytest.fixture(scope="module")
def plain(cli, hopper, astronaut, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "sitecustomize.py").write_text(_HIDE)
    picture = Image.fromarray(hopper)
    picture.save(folder / "a.png")
    Image.fromarray(astronaut).save(folder / "b.png")
    (folder / "a.mp4").write_bytes(encode_video([picture.rotate(step) for step in range(4)], "mp4"))
    (folder / "rows.csv").write_text("path,live,label\na.png,a.mp4,bona_fide\n")
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return partial(cli, cwd=folder, env=os.environ | {"PYTHONPATH": search_path})


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        (
            "check rows.csv --previous a.png --out c.csv --report c.html",
            ["morph", "differential", "liveness"],
        ),
        ("liveness a.png --out l.csv --report l.html", ["liveness"]),
        ("compare a.png b.png", ["match"]),
    ],
)
def test_screening_needs_no_extra(plain, words, parts):
    done = plain(*words.split(), "--json")
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert all(result[part].get("score", result[part].get("similarity")) is not None for part in parts)


@pytest.mark.parametrize(
    "words", ["morph a.png b.png --family tps --out m.jpg", "score rows.csv --out scores.csv"]
)
def test_nor_do_morphing_and_scoring(plain, words):
    done = plain(*words.split())
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "evaluate rows.csv",
        "vulnerability rows.csv --report v.html",
        "train lbp-svm rows.csv --out model",
        "refit rows.csv --out model",
        "fit-camera a.png --out model",
        "study power",
    ],
)
def test_other_commands_name_the_extra_before_any_work(plain, words):
    done = plain(*words.split())
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert "from the 'analysis' extra. Run: pip install" in message


def test_a_plain_install_leaves_the_extra_out():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert set(project["optional-dependencies"]["analysis"]).isdisjoint(project["dependencies"])
