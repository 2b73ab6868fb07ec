import csv
import errno
import json
import os
import random
import shutil
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonaface.batch import Output, find_inputs, run_job, settings_of
from bonaface.batch.journal import Journal, compact
from bonaface.batch.result_file import open_output
from bonaface.errors import UsageError
from bonaface.models.card import CARD_FILE
from bonaface.profiles import Profile
from tests.batch import doubles

RECORDS = [
    {"path": "=cmd().jpg", "outcome": "pass", "morph": {"score": 0.1 + 0.2}, "reasons": []},
    {"path": 'two\nlines, "é".jpg', "outcome": "review", "morph": {"score": 1.0}, "reasons": ["A.", "B."]},
    {"path": "c.jpg", "outcome": "retake", "reasons": ["C."]},
]


@pytest.fixture(params=["csv", "jsonl"])
def output(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Output(Path(f"out.{request.param}"), {"model": "a"}, ["path", "outcome", "morph_score", "reasons"])


def write(output, records=RECORDS):
    """Return how many records were not recalled."""
    fresh = 0
    with open_output(output) as file:
        for record in records:
            if file.fingerprint(record["path"]):
                assert file.recall(record["path"]) == record
            else:
                fresh += 1
                file.add(record["path"], record | {"pictures": {"face": "FACE"}}, b"fingerprint")
        file.finish()
    return fresh


def test_what_is_written(output):
    write(output)
    if output.path.suffix == ".csv":
        with output.path.open(encoding="utf-8", newline="") as file:
            assert list(csv.reader(file))[1:] == [
                ["'=cmd().jpg", "pass", "0.30000000000000004", ""],
                ['two\nlines, "é".jpg', "review", "1.0", "A. B."],
                ["c.jpg", "retake", "", "C."],
            ]
    else:
        assert list(map(json.loads, output.path.read_text().splitlines())) == RECORDS
    with output.journal.open("rb") as file:
        assert [json.loads(entry.content) for entry in Journal(file).results()] == RECORDS
    assert output.journal.stat().st_mode & 0o077 == 0
    assert sorted(map(str, Path().iterdir())) == [output.path.name, f"{output.path.name}.journal"]


def test_a_run_that_is_cut_at_any_byte_resumes_to_the_same_file(output, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr("secrets.token_hex", lambda _: "salt")
    ends = []
    for count in range(len(RECORDS) + 1):
        output.path.unlink(missing_ok=True)
        write(output, RECORDS[:count])
        ends.append((len(output.journal.read_bytes()), len(output.path.read_bytes())))
    journal, whole = output.journal.read_bytes(), output.path.read_bytes()
    # Each result goes to the journal first, and then to the file.
    for done, ((noted, written), (next_noted, next_written)) in enumerate(
        zip([(0, 0), *ends], ends, strict=False), -1
    ):
        cuts = [(cut, written, done) for cut in range(noted, next_noted)]
        cuts += [(next_noted, cut, done + 1) for cut in range(written, next_written)]
        for in_journal, in_file, known in cuts:
            output.journal.write_bytes(journal[:in_journal])
            output.path.write_bytes(whole[:in_file])
            assert write(output) == len(RECORDS) - (max(known, 0) if in_file else 0)
            assert output.path.read_bytes() == whole


def refused(output, cause):
    before = output.path.read_bytes()
    with pytest.raises(UsageError, match=cause):
        write(output)
    return output.path.read_bytes() == before


def test_an_unrelated_file_is_left_alone(output):
    output.path.write_text("my,own\n")
    assert refused(output, "not the result of an earlier run")
    assert not output.journal.exists()


@pytest.mark.parametrize("text", ["my,own\n", "my own, with no line end"])
def test_an_unrelated_file_in_the_place_of_a_result_is_left_alone(output, text):
    write(output)
    output.path.write_text(text)
    assert refused(output, "was changed")


def test_an_edited_result_is_left_alone(output):
    write(output)
    output.path.write_bytes(output.path.read_bytes().replace(b"retake", b"fine"))
    assert refused(output, "was changed")


def test_other_settings_are_refused_until_the_file_is_deleted(output):
    write(output)
    other = replace(output, settings={"model": "b"})
    assert refused(other, r"other settings \(model\)")
    output.path.unlink()
    assert write(other) == len(RECORDS)


def test_the_results_of_other_inputs_are_not_replaced(output):
    for name in ("all/monday", "all/tuesday", "all/friday"):
        Path(name).mkdir(parents=True)
    write(replace(output, sources=["all/monday", "a typo"]))
    assert refused(replace(output, sources=["all/tuesday"]), "other inputs, such as .*monday")
    assert refused(replace(output, sources=["all/mnoday"]), "other inputs")
    assert write(replace(output, sources=["all/friday", "./all/monday/", "all/tuesday"])) == 0
    assert refused(replace(output, sources=["all/monday"]), "other inputs")
    Path("all/friday").rmdir()
    assert write(replace(output, sources=["all/monday", "all/tuesday"])) == 0
    assert write(replace(output, sources=["all"])) == 0


def test_two_runs_cannot_share_a_file(output):
    with open_output(output):
        assert refused(output, "Another run")


def test_a_file_that_is_also_an_input_or_has_a_stranger_for_a_journal_is_refused(output):
    write(output)
    assert refused(replace(output, sources=[str(output.path)]), "also an input")
    output.journal.write_text("my diary")
    assert refused(output, "not the journal")
    output.journal.write_text('{"format_version": 3}\n')
    assert refused(output, "format version")


def replaced(path):
    shutil.copy(path, "copy")
    Path("copy").replace(path)


@pytest.mark.parametrize("rows_before", [1, 3])
@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (Path.unlink, "deleted or moved during"),
        (replaced, "replaced or edited during"),
        (lambda path: path.write_text("mine"), "replaced or edited during"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"pass", b"PASS")), "replaced or edited"),
    ],
)
def test_a_file_that_is_taken_away_during_the_run_is_no_success(output, meddle, cause, rows_before):
    def run():
        with open_output(output) as file:
            for number, record in enumerate(RECORDS, 1):
                file.add(record["path"], record)
                if number == rows_before:
                    meddle(output.path)
            file.finish()

    with pytest.raises(UsageError, match=cause):
        run()
    assert output.journal.exists() == output.path.exists()


def test_a_full_disk_names_the_file(output, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Journal, "add", full)
    with pytest.raises(UsageError, match=f"{output.journal} cannot be written: No space.* goes on where"):
        write(output)


@given(st.dictionaries(st.text(), st.floats() | st.text("0123.a%\0\1") | st.lists(st.floats())))
def test_the_journal_gives_back_the_very_text_whether_or_not_it_was_compacted(record):
    content, journal = json.dumps(record).encode(), Journal(file := BytesIO())
    journal.start({})
    for entry in (compact(content), content):
        journal.add(b"key", b"", entry)
    file.seek(0)
    assert [entry.content for entry in Journal(file).results()] == [content] * 2


def test_a_long_journal_is_small_and_recalls_in_any_order(output):
    draw = random.Random(0)
    records = [
        {
            "path": f"register/{number:08}.jpg",
            "outcome": "pass",
            "measures": {f"measure_{name}": round(draw.random(), 4) for name in "abcdefghijklmnopqrstuvwx"},
            "morph": {"score": draw.random()},
        }
        for number in range(400)
    ]
    write(output, records[:300])
    assert write(output, draw.sample(records, 400)) == 100
    assert write(output, records) == 0
    assert output.journal.stat().st_size < 200 * len(records)


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_results_of_the_first_release_are_kept_whole_and_never_recalled(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored, path, notes = Path(__file__).with_name("version_1"), Path(name), []
    Path("in").mkdir()
    earlier, journal = (stored / name).read_bytes(), (stored / f"{name}.resume").read_text()
    journal = journal.replace("FOLDER", str(tmp_path))
    path.write_bytes(earlier)
    Path(f".{name}.resume").write_text(journal)
    output = Output(path, settings_of("check"), ["path"], ["in"], on_note=notes.append)
    assert refused(replace(output, settings=settings_of("liveness")), "other settings")
    assert refused(replace(output, sources=[str(stored)]), "other inputs")
    (taken := path.with_stem("results.earlier-1")).write_text("mine")
    assert write(output, [{"path": "in/morph.jpg"}]) == 1
    aside = path.with_stem("results.earlier-2")
    assert (aside.read_bytes(), Path(f"{aside}.journal").read_text()) == (earlier, journal)
    assert taken.read_text() == "mine"
    assert [str(aside) in note for note in notes] == [True]
    assert not list(Path().glob(".*"))


def test_other_weights_set_the_earlier_results_aside(output):
    write(replace(output, settings={"release": "1"}))
    earlier = output.path.read_bytes()
    assert write(replace(output, settings={"release": "2"}), RECORDS[:1]) == 1
    assert output.path.with_stem("out.earlier-1").read_bytes() == earlier


def test_the_hidden_journal_of_deleted_results_is_removed(output):
    (hidden := Path(f".{output.path}.resume")).write_text('{"format_version": 1}\n')
    write(output)
    assert not hidden.exists()


def test_settings_follow_the_content_of_any_model_that_an_option_names(tmp_path):
    seen = []
    for threshold in "12":
        (tmp_path / CARD_FILE).write_text(threshold)
        seen.append(
            settings_of("check", new_option=tmp_path, profile=Profile(one_class=tmp_path), other=None)
        )
    assert [name for name in seen[0] if seen[0][name] != seen[1][name]] == ["new_option", "profile"]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Write these files and run. Return the files that were worked on, the rows, and the notes."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def run(inputs=("in",), **files):
        for name, text in files.items():
            Path(f"in/{name}.jpg").write_text(text)
            os.utime(f"in/{name}.jpg", (0, 0))
        Path("calls.log").write_text("")
        notes = []
        output = Output(Path("out.csv"), {}, ["text"], keeps_reviews=True, on_note=notes.append)
        list(run_job(doubles.read, find_inputs(inputs), on_failure=doubles.failed, output=output, workers=1))
        return Path("calls.log").read_text().split(), Path("out.csv").read_text().splitlines()[1:], notes

    return run


def test_a_job_repeats_only_what_is_new_changed_or_failed(job):
    assert job(b="b", c="old", d="unreadable", e="e")[1] == ["B", "OLD", "It is empty.", "E"]
    # The new content has the size and the time of change of the old.
    assert job(a="a", c="new") == (["a.jpg", "c.jpg", "d.jpg"], ["A", "B", "NEW", "It is empty.", "E"], [])


def test_a_result_is_not_recalled_if_its_file_changed_while_it_was_judged(job):
    job(a="rewrite")
    assert job(a="rewrite")[0] == ["a.jpg"]


def test_a_flagged_row_outlives_its_photo_and_no_row_goes_unannounced(job):
    job(a="morph", b="b", c="c", d="morph too")
    for name in "ab":
        Path(f"in/{name}.jpg").rename(name)
    _, rows, notes = job(d="clean")
    assert rows == ["C", "CLEAN", "MORPH"]
    assert [note.rpartition(": ")[2] for note in notes] == ["in/a.jpg", "in/d.jpg", "in/b.jpg"]
    assert job() == ([], rows, notes[:1])
    assert job(["./in/c.jpg", "in/d.jpg", "in/a.jpg"])[1] == ["C", "CLEAN", "It is gone.", "MORPH"]
    Path("a").rename("in/a.jpg")
    assert job(["in/a.jpg", "./in/c.jpg", "in/d.jpg"]) == ([], ["MORPH", "C", "CLEAN"], [])
