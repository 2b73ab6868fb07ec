import os
import tracemalloc
from itertools import islice, permutations
from pathlib import Path

import pytest

from bonaface.batch import Input, find_inputs
from bonaface.batch.captures import find_captures
from bonaface.errors import TableError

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


def test_folders_that_link_to_each_other_are_listed_once_under_their_own_names():
    write({f"in/{number}/a.jpg": JPEG for number in range(6)})
    for source, target in permutations(range(6), 2):
        Path(f"in/{source}/to{target}").symlink_to(f"../{target}")
    assert [item.path for item in find_inputs(["in"])] == [f"in/{number}/a.jpg" for number in range(6)]
    assert len(list(find_inputs(["in/3"]))) == 6


def test_a_folder_that_is_too_deep_or_a_link_that_never_ends_is_a_fault():
    write({"in/" + "d/" * 100 + "a.jpg": JPEG, "in/" + "d/" * 101 + "a.jpg": JPEG})
    Path("in/knot").symlink_to("knot")
    found, too_deep, knot = find_inputs(["in"])
    assert (found.fault, too_deep.fault) == (None, "The folder lies deeper than the limit of 100 levels.")
    assert "symbolic links" in knot.fault


@pytest.mark.parametrize(
    "header",
    [
        "photo,selfie",
        "Photo,Live photo",
        "file_path,live_path",
        "DocumentImage,SelfieImage",
        "File,register.xlsx\n\nphoto,live",
        "File,Register\npath,live",
        "Path,C:\\lists\nDate,2026-01-02\nimage,selfie",
        "Photo\nfile,live",
    ],
)
def test_a_pair_is_read_under_its_usual_names_and_below_any_title(header):
    Path("pairs.csv").write_text(f"{header}\na.jpg,b.jpg\n")
    assert list(find_inputs(["pairs.csv"])) == [Input("a.jpg", "b.jpg")]
    assert list(find_captures(["pairs.csv"])) == [Input("b.jpg")]


def test_a_row_that_holds_the_name_of_a_column_is_no_header():
    Path("list.csv").write_text("file,kind,subject\nscan,photo,7.0\nb,image,live\n")
    assert list(find_inputs(["list.csv"])) == [Input("scan", subject="7"), Input("b", subject="live")]


@pytest.mark.parametrize("cell", ["b.JPG", "clips\\b.mov", "https://example.org/b.png?size=2", "scan0001"])
@pytest.mark.parametrize("find", [find_inputs, find_captures])
def test_photos_in_a_column_that_is_not_read_stop_the_run_before_it_starts(cell, find):
    write({"scan0001": JPEG, "pairs.csv": f"path,Web Cam\na.jpg,\na.jpg,a.jpg\na.jpg,{cell}\n".encode()})
    with pytest.raises(TableError, match="--ignore-column 'web_cam'"):
        next(find(["pairs.csv"]))
    assert list(find(["pairs.csv"], ignore=["Web cam"])) == [Input("a.jpg")] * 3


def test_an_unread_photo_far_down_a_manifest_never_passes():
    Path("pairs.csv").write_text(
        "path,first_photo,other\n" + "a.jpg,made_from.jpg,\n" * 1500 + "a.jpg,,b.jpg"
    )
    inputs = find_inputs(["pairs.csv"])
    assert len(list(islice(inputs, 1500))) == 1500
    with pytest.raises(TableError, match="'other' names photos"):
        next(inputs)


def test_a_manifest_that_is_saved_again_during_the_run_loses_no_row():
    names = [f"{number:02000}.jpg" for number in range(600)]
    Path("list.csv").write_text("\n".join(["path", *names]))
    inputs = find_inputs(["list.csv"])
    first = next(inputs)
    Path("list.csv").write_text("path\nother.jpg\n")
    assert [item.path for item in (first, *inputs)] == names


def test_a_table_under_another_suffix_is_read_or_its_fault_is_named():
    write(
        {
            "tabs.TXT": b"path\tlive\na.jpg\tb.jpg\n",
            "book.xlsx": b"PK\x03\x04\x14\0\x06\0\xb2\xff",
            "wide.txt": "path\na.jpg".encode("utf-16"),
            "notes.txt": b"hello",
        }
    )
    pair, book, wide, notes = find_inputs(["tabs.TXT", "book.xlsx", "wide.txt", "notes.txt"])
    assert pair == Input("a.jpg", "b.jpg")
    assert "is a workbook, not CSV. In a spreadsheet, save it as 'CSV UTF-8'" in book.fault
    assert "not UTF-8" in wide.fault
    assert "no 'path' column" in notes.fault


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
