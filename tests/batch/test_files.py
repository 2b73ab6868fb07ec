import errno
import os
import pickle

import pytest

from bonaface.errors import UsageError
from bonaface.files import WriteError, check_output, check_output_folder, locked, write_atomically
from bonaface.profiles import load_profile


def test_a_new_or_empty_place_is_accepted_and_nothing_is_created(tmp_path):
    check_output(tmp_path / "a" / "b" / "NEW.CSV", suffixes=[".csv"], apart_from=[None, tmp_path / "other"])
    check_output_folder(tmp_path / "a" / "b")
    check_output_folder(tmp_path)
    assert not any(tmp_path.iterdir())
    (tmp_path / "empty").touch()
    check_output(tmp_path / "empty")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("x.pdf", {"suffixes": [".html", ".htm"]}, "must end in .html or .htm"),
        ("notes", {}, "exists already"),
        ("notes", {"replaces": load_profile, "kind": "a profile"}, "exists and is not a profile"),
        ("link", {"replaces": bool, "apart_from": ["notes"]}, "also an input"),
        ("new", {"apart_from": ["./new"]}, "another output"),
        ("notes/below/x", {}, "cannot be written: Not a directory"),
        ("dangling/x", {}, "cannot be written"),
        ("n" * 300, {}, "cannot be written: File name too long"),
        (".", {}, "is not a file"),
    ],
)
def test_a_place_that_cannot_be_written_at_no_loss_is_refused(tmp_path, monkeypatch, name, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "link").hardlink_to("notes")
    (tmp_path / "dangling").symlink_to("unmounted")
    with pytest.raises(UsageError, match=cause):
        check_output(tmp_path / name, **options)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_folder_with_files_is_replaced_only_if_it_is_recognised(tmp_path):
    (tmp_path / "card").write_text("ours")
    check_output_folder(tmp_path, replaces=lambda folder: (folder / "card").exists())
    with pytest.raises(UsageError, match="not an empty folder"):
        check_output_folder(tmp_path)
    with pytest.raises(UsageError, match="is a file"):
        check_output_folder(tmp_path / "card")


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    path = tmp_path / "new" / ".lock"
    with locked(path), pytest.raises(UsageError, match="Taken"), locked(path, busy="Taken."):
        pass
    with locked(path, busy="Taken."):
        pass


def test_a_full_disk_names_the_file_and_keeps_its_earlier_content(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "a.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WriteError) as caught:
        write_atomically(path, "later")
    assert (
        str(pickle.loads(pickle.dumps(caught.value))) == f"{path} cannot be written: No space left on device."
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
