import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from bonaface.batch import Output, find_inputs, run_job
from bonaface.batch.output import open_output
from bonaface.errors import UsageError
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
            fresh += file.recall(record["path"]) is None
            file.add(record["path"], record | {"pictures": {"face": "FACE"}})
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
    assert b"FACE" not in output.journal.read_bytes()


def test_a_run_that_is_cut_at_any_byte_resumes_to_the_same_file(output, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    ends = []
    for count in range(len(RECORDS) + 1):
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


def test_a_job_repeats_only_what_is_new_changed_or_failed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def run(**files):
        for name, text in files.items():
            Path(f"in/{name}.jpg").write_text(text)
        Path("calls.log").write_text("")
        output = Output(Path("out.csv"), {}, ["text"])
        list(run_job(doubles.read, find_inputs(["in"]), on_failure=doubles.failed, output=output, workers=1))
        return Path("calls.log").read_text().split(), Path("out.csv").read_text().splitlines()[1:]

    assert run(b="b", c="c", d="unreadable", e="e")[1] == ["B", "C", "It is empty.", "E"]
    assert run(a="a", c="new") == (["a.jpg", "c.jpg", "d.jpg"], ["A", "B", "NEW", "It is empty.", "E"])
