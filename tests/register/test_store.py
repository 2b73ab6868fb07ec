import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from bonaface.errors import ModelError, UsageError
from bonaface.register import index
from bonaface.register.store import EditedRegister, Photo, edit_register, read_register


def contents(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def nearest(folder, face):
    with read_register(folder) as register:
        rows = register.gallery.nearest(face, 1)
        return [photo.subject for photo in register.photos_at(rows).values()]


@pytest.fixture
def small_index(monkeypatch):
    monkeypatch.setattr(index, "MOST_UNINDEXED", 700)


@pytest.mark.parametrize("cut_short", [False, True])
def test_a_removed_subject_is_in_no_file(faces, enrolled, small_index, monkeypatch, cut_short):
    import faiss

    people = faces.new(1000)
    folder = enrolled(people, [f"person-{number % 900:03}" for number in range(1000)])
    traces = [b"person-007", people[7].tobytes(), people[907].tobytes()]
    assert all(each in contents(folder) for each in traces)
    with edit_register(folder) as register, monkeypatch.context() as patch:
        if cut_short:
            patch.setattr(EditedRegister, "tidy_up", lambda _: None)
        assert register.remove(["person-007", "person-007"]) == 2
    assert nearest(folder, people[7]) != ["person-007"]
    with edit_register(folder) as register:
        assert register.state.faces == 998

    assert not any(each in contents(folder) for each in traces)
    codes = faiss.read_index(str(folder / index.INDEX_FILE))
    assert np.array_equal(codes.reconstruct(7), codes.reconstruct(907))
    assert codes.reconstruct(7) @ people[7] < 0.3 < codes.reconstruct(8) @ people[8]
    assert nearest(folder, people[8]) == ["person-008"]


def test_faces_are_found_inside_and_after_the_index_and_without_it(faces, enrolled, small_index, monkeypatch):
    people = faces.new(2100)
    enrolled(people[:2000])
    folder = enrolled(people[2000:])
    assert [nearest(folder, people[row]) for row in (5, 2050)] == [["s5"], ["s2050"]]
    monkeypatch.setattr(index, "find_spec", lambda _: None)
    with edit_register(folder) as register:
        register.remove(["s0"])
        assert not register.update_index()
    assert not (folder / index.INDEX_FILE).exists()
    assert nearest(folder, people[5]) == ["s5"]


def test_what_a_killed_writer_never_committed_is_dropped(faces, enrolled):
    people = faces.new(3)
    folder = enrolled(people[:1])
    with (folder / "embeddings.f32").open("ab") as file:
        file.write(people[1].tobytes() * 2 + b"half a row")
    enrolled(people[2:])
    assert (folder / "embeddings.f32").read_bytes() == people[[0, 2]].tobytes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix permissions")
def test_only_the_owner_can_read_it(faces, enrolled, small_index, tmp_path):
    (tmp_path / "register").mkdir(0o755)
    folder = enrolled(faces.new(1000))
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_it_is_tied_to_its_matcher(faces, enrolled):
    with edit_register(enrolled(faces.new(1))) as register, pytest.raises(ModelError, match="matcher@test"):
        register.add([Photo("a", b"", "a.jpg")], faces.new(1), "matcher@other")


def test_a_subject_is_the_same_however_its_accents_are_typed(faces, enrolled):
    with read_register(enrolled(faces.new(2), ["Jose\N{COMBINING ACUTE ACCENT}", "007"])) as register:
        assert [len(register.photos_of(each)) for each in (" José", "007", "7")] == [1, 1, 0]


def test_one_command_changes_it_at_a_time(faces, enrolled):
    folder = enrolled(faces.new(1))
    with edit_register(folder), pytest.raises(UsageError, match="Another command"), edit_register(folder):
        pass


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "photo.jpg").touch()
    with pytest.raises(UsageError, match="is not a register"), edit_register(tmp_path, create=True):
        pass
    with pytest.raises(UsageError, match="is not a register"), read_register(tmp_path):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["photo.jpg"]


@pytest.mark.parametrize("name", ["embeddings.f32", "faces.sqlite", "index.faiss"])
@pytest.mark.parametrize("length", [0, 3000])
def test_a_cut_file_is_reported_and_nobody_passes_as_new(faces, enrolled, small_index, name, length):
    people = faces.new(1000)
    folder = enrolled(people)
    with edit_register(folder) as register:
        register.remove(["s1"])  # So that nothing of this revision is mapped yet.
    (folder / name).write_bytes((folder / name).read_bytes()[:length])
    with pytest.raises(UsageError, match=r"damaged|malformed"):
        nearest(folder, people[0])


def test_a_later_format_is_refused(faces, enrolled):
    folder = enrolled(faces.new(1))
    with closing(sqlite3.connect(folder / "faces.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UsageError, match="format version"), read_register(folder):
        pass
