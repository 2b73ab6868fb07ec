import os
import tracemalloc
from pathlib import Path

import pytest

from bonaface.batch import Input, find_inputs

JPEG = b"\xff\xd8\xff\xe0" + bytes(20)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def test_each_file_of_a_folder_is_an_input_or_is_named_as_skipped():
    photos = {
        "in/B.JPG": JPEG,
        "in/a/护照": JPEG,
        "in/empty.png": b"",
        "in/scan.txt": JPEG,
        "in/web.jpg": b"<p>",
    }
    others = {"in/._B.JPG": b"\0\x05\x16\x07", "in/.git/x.jpg": JPEG, "in/notes.txt": b"hello"}
    write(photos | others)
    skipped = []
    assert [item.path for item in find_inputs(["in"], on_skip=skipped.append)] == list(photos)
    assert skipped == ["in/._B.JPG", "in/.git", "in/notes.txt"]


def test_a_name_that_is_not_unicode_can_be_opened():
    write({os.fsdecode(b"in/caf\xe9.jpg"): JPEG})
    (item,) = find_inputs(["in"])
    assert Path(item.path).read_bytes() == JPEG


def test_links_are_followed_but_not_in_circles():
    write({"in/a.jpg": JPEG, "elsewhere/b.jpg": JPEG})
    Path("in/loop").symlink_to("..", target_is_directory=True)
    assert [item.path for item in find_inputs(["in"])] == ["in/a.jpg", "in/loop/elsewhere/b.jpg"]


def test_an_empty_folder_is_a_fault_and_a_missing_file_keeps_its_place():
    Path("in").mkdir()
    assert list(find_inputs(["in", "gone.jpg"])) == [
        Input("in", fault="The folder holds nothing to check."),
        Input("gone.jpg"),
    ]


def test_a_manifest_gives_paths_from_its_own_folder_and_its_own_live_captures():
    write({"set/LIST.CSV": b"Path;Live;Label\r\na\\1.jpg;1.mp4;?\r\n2.jpg;;\r\n", "photo.csv": JPEG})
    assert list(find_inputs(["set/LIST.CSV", "photo.csv"], live="me.jpg")) == [
        Input("set/a/1.jpg", "set/1.mp4"),
        Input("set/2.jpg", "me.jpg"),
        Input("photo.csv", "me.jpg"),
    ]


def test_a_large_folder_is_not_held_in_memory():
    write({f"in/{number:0200}.jpg": b"" for number in range(2000)})
    next(find_inputs(["in"]))
    tracemalloc.start()
    first = next(find_inputs(["in"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert first.path == f"in/{0:0200}.jpg"
    assert peak < 100_000
