import csv
import io
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from zipfile import ZipFile

import pytest

from bonaface.datasets import read_manifest
from bonaface.errors import UsageError
from bonaface.server.cases import Ruling
from bonaface.server.export import audit_table, training_set
from bonaface.server.jobs import Upload
from bonaface.server.queue import DATABASE, AlreadyDecidedError, QueueError, ReviewQueue, UnknownCaseError

DAY = 86400
RESULT = {"outcome": "review", "morph": {"model": "morph@1"}, "cues": {"motion": {"model": "motion@2"}}}
GENUINE = Ruling(label="bona_fide")


class Clock:
    now = 1e9

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def queue(tmp_path, clock):
    with closing(ReviewQueue(tmp_path, clock=clock)) as opened:
        yield opened


def add(queue, verb="check", fields=("photo",), name="a.JPG"):
    uploads = {field: Upload(name, f"<{field} content>".encode() * 5000) for field in fields}
    return queue.add(verb, RESULT, uploads, {"pictures": {"face": "<face>"}})


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def test_a_decision_moves_a_case_and_names_the_models(queue, clock):
    first = add(queue)
    clock.now += 1
    second = add(queue)
    assert [case.id for case in queue.page(decided=False).cases] == [first, second]
    decision = queue.decide(first, Ruling(label="attack", note="Doubled iris", officer="gate 2"))
    assert decision.models == ["morph@1", "motion@2"]
    assert [case.id for case in queue.page(decided=False).cases] == [second]
    assert queue.page(decided=True).cases[0].decisions == [decision]


def test_a_second_officer_cannot_overrule_unseen(queue):
    case = add(queue)
    first = queue.decide(case, Ruling(label="attack"))
    with pytest.raises(AlreadyDecidedError):
        queue.decide(case, GENUINE)
    queue.decide(case, Ruling(label="bona_fide", replaces=first.number))
    assert [each.label for each in queue.audit_trail()] == ["attack", "bona_fide"]


@pytest.mark.parametrize("how", ["retention", "request"])
def test_deleting_leaves_nothing_of_the_person_on_disk(queue, clock, tmp_path, how):
    case = add(queue, name="<file name>")
    queue.decide(case, Ruling(label="attack", note="<note>"))
    traces = (b"<photo content>", b"<face>", b"<file name>", b"<note>")
    clock.now += 30 * DAY - 1
    queue.purge()
    assert all(trace in on_disk(tmp_path) for trace in traces)
    add(queue, "liveness", ["live"])
    clock.now += how == "retention"
    queue.purge() if how == "retention" else queue.delete(case)
    assert not any(trace in on_disk(tmp_path) for trace in traces[::2] + traces[3:])
    assert on_disk(tmp_path).count(b"<face>") == queue.page(decided=False).total == 1
    assert [(each.case, each.label, each.note) for each in queue.audit_trail()] == [(case, "attack", "")]


def test_an_expired_case_is_out_of_reach_before_the_next_purge(queue, clock):
    case = add(queue)
    clock.now += 30 * DAY
    assert queue.page(decided=False).total == 0
    with pytest.raises(UnknownCaseError):
        queue.file(case, "photo")


def test_a_restart_keeps_the_retention_period_unless_told_otherwise(tmp_path, clock):
    def reopened(**options):
        return closing(ReviewQueue(tmp_path, clock=clock, **options))

    with reopened(retention_days=365) as queue:
        add(queue)
    clock.now += 100 * DAY
    with reopened() as queue:
        assert queue.page(decided=False).total == 1
    with reopened(retention_days=99):
        assert b"<photo content>" not in on_disk(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_only_the_owner_can_read_it(tmp_path):
    tmp_path.chmod(0o755)
    ReviewQueue(tmp_path).close()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path, tmp_path / DATABASE)] == [0o700, 0o600]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 2", "schema version 2"), ("PRAGMA application_id = 0", "another program's")],
)
def test_another_schema_is_refused_and_left_alone(tmp_path, change, cause):
    ReviewQueue(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / DATABASE)) as database:
        database.execute(change)
    before = on_disk(tmp_path)
    with pytest.raises(UsageError, match=cause):
        ReviewQueue(tmp_path)
    assert on_disk(tmp_path) == before


def test_a_full_disk_stores_no_part_of_a_case(queue):
    kept = add(queue)
    queue._database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(QueueError, match="full"):
        add(queue)
    assert [case.id for case in queue.page(decided=False).cases] == [kept]


_WRITER = """
import pathlib, sys
from bonaface.server.cases import Ruling
from bonaface.server.jobs import Upload
from bonaface.server.queue import ReviewQueue
queue = ReviewQueue(pathlib.Path(sys.argv[1]))
for _ in range(500):
    case = queue.add("check", {}, {"photo": Upload("a", bytes(300_000))}, {})
    queue.decide(case, Ruling(label="attack"))
    print(case, flush=True)
"""


def test_nothing_acknowledged_is_lost_when_the_process_is_killed(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", _WRITER, tmp_path], stdout=subprocess.PIPE, text=True
    ) as writer:
        acknowledged = [writer.stdout.readline().strip() for _ in range(10)]
        writer.kill()
        acknowledged += writer.stdout.read().split()
    assert writer.returncode == -signal.SIGKILL
    with closing(ReviewQueue(tmp_path)) as queue:
        for case in acknowledged:
            assert (queue.case(case).decisions[0].label, len(queue.file(case, "photo"))) == (
                "attack",
                300_000,
            )


def test_a_note_stays_text_in_a_spreadsheet(queue):
    queue.decide(add(queue), Ruling(label="attack", note='=1+1,"x"\nÅse', officer="@home"))
    (row,) = csv.DictReader(io.StringIO("".join(audit_table(queue))))
    assert (row["note"], row["officer"], row["models"]) == ('\'=1+1,"x"\nÅse', "'@home", "morph@1 motion@2")


def test_the_export_labels_each_file_only_for_what_was_decided(queue, tmp_path):
    def decided(label, kind=None, verb="check", fields=("photo", "live")):
        case = add(queue, verb, fields, name="../../a.JPG")
        queue.decide(case, Ruling(label=label, kind=kind))
        return case

    genuine, morph = decided("bona_fide"), decided("attack", "morph")
    screen, single = decided("attack", "presentation"), decided("attack", fields=["photo"])
    decided("attack", "impostor"), decided("attack"), decided("bona_fide", verb="compare"), add(queue)
    queue.delete(decided("bona_fide"))
    queue.decide(single, Ruling(label="bona_fide", replaces=queue.case(single).decisions[0].number))
    ZipFile(io.BytesIO(b"".join(training_set(queue)))).extractall(tmp_path / "set")

    morphs, captures = (read_manifest(tmp_path / "set" / name) for name in ("morph.csv", "liveness.csv"))
    assert {each.cells["case"]: each.is_attack for each in morphs} == {
        genuine: False,
        morph: True,
        single: False,
    }
    assert {each.cells["case"]: each.is_attack for each in captures} == {genuine: False, screen: True}
    assert len({each.subject for each in morphs}) == 1, "they are copies of one file"
    assert morphs[0].path == tmp_path / "set" / "files" / f"{genuine}-photo.jpg"
    assert captures[0].path.read_bytes() == b"<live content>" * 5000
    assert len(list((tmp_path / "set" / "files").iterdir())) == 5
