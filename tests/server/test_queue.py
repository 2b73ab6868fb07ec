import csv
import io
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from zipfile import ZipFile

import pytest

from bonaface.datasets import read_manifest
from bonaface.server.cases import Ruling, Selection
from bonaface.server.export import audit_table, training_set
from bonaface.server.jobs import Upload
from bonaface.server.store import tables
from bonaface.server.store.database import StoreError, open_database
from bonaface.server.store.queue import AlreadyDecidedError, DamagedCaseError, ReviewQueue, UnknownCaseError
from tests.server.faults import fill_disk
from tests.server.marks import on_sqlite

DAY = 86400
MORPH = {"score": 0.7, "threshold": 0.6, "decision": "attack", "model": "morph@1"}
RESULT = {"outcome": "review", "reasons": [], "morph": MORPH, "cues": {"motion": {"model": "motion@2"}}}
GENUINE = Ruling(label="bona_fide")


OPEN, DECIDED = Selection(), Selection(state="decided")


@pytest.fixture
def queue(database, clock):
    return ReviewQueue(database)


def add(queue, verb="check", fields=("photo",), name="a.JPG", reference="", result=RESULT):
    uploads = {field: Upload(name, f"<{field} content>".encode() * 5000) for field in fields}
    return queue.add(verb, result, uploads, {"pictures": {"face": "<face>"}, "measures": {}}, reference)


def on_disk(folder):
    return b"".join(file.read_bytes() for file in (folder / "queue").iterdir())


def test_a_decision_moves_a_case_and_names_the_models(queue, clock):
    first = add(queue)
    clock.now += 1
    second = add(queue)
    assert [case.id for case in queue.page(OPEN).cases] == [first, second]
    decision = queue.decide(first, Ruling(label="attack", note="Doubled iris", officer="gate 2"))
    assert decision.models == ["morph@1", "motion@2"]
    assert [case.id for case in queue.page(OPEN).cases] == [second]
    assert queue.page(DECIDED).cases[0].decisions == [decision]


def test_a_second_officer_cannot_overrule_unseen(queue):
    case = add(queue)
    first = queue.decide(case, Ruling(label="attack"))
    with pytest.raises(AlreadyDecidedError):
        queue.decide(case, GENUINE)
    queue.decide(case, Ruling(label="bona_fide", replaces=first.number))
    assert [each["label"] for each in queue.decisions()] == ["attack", "bona_fide"]


@on_sqlite
@pytest.mark.parametrize("how", ["retention", "request"])
def test_deleting_leaves_nothing_of_the_person_on_disk(queue, clock, tmp_path, how):
    case = add(queue, name="<file name>", reference="<reference>")
    queue.decide(case, Ruling(label="attack", note="<note>"))
    traces = (b"<photo content>", b"<face>", b"<file name>", b"<note>", b"<reference>")
    clock.now += 30 * DAY - 1
    queue.purge()
    assert all(trace in on_disk(tmp_path) for trace in traces)
    add(queue, "liveness", ["live"])
    clock.now += how == "retention"
    queue.purge() if how == "retention" else queue.delete(case)
    assert not any(trace in on_disk(tmp_path) for trace in traces[::2] + traces[3:])
    assert on_disk(tmp_path).count(b"<face>") == queue.page(OPEN).total == 1
    assert [(each["case"], each["label"], each["note"]) for each in queue.decisions()] == [
        (case, "attack", "")
    ]


def test_an_expired_case_is_out_of_reach_before_the_next_purge(queue, clock):
    case = add(queue)
    clock.now += 30 * DAY
    assert queue.page(OPEN).total == 0
    with pytest.raises(UnknownCaseError):
        queue.file(case, "photo")


def test_a_restart_keeps_the_retention_period(queue, open_store, clock):
    queue.set_retention(365)
    add(queue)
    clock.now += 100 * DAY
    with closing(open_store()) as again:
        again.clock = clock
        ReviewQueue(again).purge()
        assert (ReviewQueue(again).retention_days(), queue.page(OPEN).total) == (365, 1)


def test_a_shorter_retention_erases_undecided_cases_only_when_confirmed(queue, clock):
    waiting, decided = add(queue), add(queue)
    queue.decide(decided, GENUINE)
    clock.now += 0.9 * DAY
    assert queue.set_retention(1) == 1
    add(queue)
    clock.now += 2 * DAY
    queue.purge()
    assert [case.id for case in queue.page(Selection(state="all")).cases] == [waiting]
    assert queue.set_retention(1, erase_undecided=True) == 0
    assert queue.page(OPEN).total == 0


def test_cases_are_found_by_reference_file_name_and_id(queue):
    first = add(queue, name="Scan_100%.jpg", reference="ÅSE-0042")
    second = add(queue, name="scan-1000.jpg", reference="a\0b")
    queue.decide(first, GENUINE)
    for search, found in {
        " åse-00": {first},
        "A\u030ase": {first},
        "scan": {first, second},
        "n_100%": {first},
        "a\0b": {second},
        second[3:]: {second},
        "' OR 1 --": set(),
    }.items():
        assert {case.id for case in queue.page(Selection(search=search)).cases} == found
    assert queue.page(Selection(search="åse", state="open")).total == 0


def test_cases_are_filtered_ordered_and_summed_up(queue, clock):
    stranger = {"match": {"similarity": 0.05, "threshold": 0.5, "same_person": False, "model": "m"}}
    cases = []
    for result in (RESULT, stranger, RESULT | {"morph": MORPH | {"score": 0.8}}):
        clock.now += DAY
        cases.append(add(queue, result=result))
    mild, impostor, morph = cases

    def listed(**selection):
        return [case.id for case in queue.page(Selection(**selection)).cases]

    assert listed(order="gravest") == [impostor, morph, mild]
    assert listed(finding="morph", order="newest") == [morph, mild]
    assert listed(since=clock.now - DAY, until=clock.now) == [impostor]
    queue.decide(mild, Ruling(label="bona_fide", officer="ada"))
    assert (listed(state="all", officer="ada"), listed(state="all", officer="ad")) == ([mild], [])
    summary = queue.summary()
    assert (summary.open, summary.oldest_open.timestamp()) == (2, clock.now - DAY)
    assert summary.findings["morph"].model_dump() == {"open": 1, "decided": 1, "overturned": 1}


@pytest.mark.parametrize("order", ["oldest", "newest", "gravest"])
def test_the_next_page_skips_nothing_when_a_colleague_decides(queue, order):
    waiting = {add(queue) for _ in range(5)}
    after = None
    while page := queue.page(Selection(order=order, limit=2, after=after)):
        for case in page.cases:
            queue.decide(case.id, GENUINE)
            waiting.remove(case.id)
        if not (after := page.next):
            break
    assert not waiting


@pytest.mark.parametrize("order", ["oldest", "newest", "gravest"])
def test_a_page_knows_its_place_and_the_page_before(queue, order):
    for _ in range(5):
        add(queue)
    first = queue.page(Selection(order=order, limit=2))
    second = queue.page(Selection(order=order, limit=2, after=first.next))
    third = queue.page(Selection(order=order, limit=2, after=second.next))
    assert [(page.total, page.earlier, page.previous) for page in (first, second, third)] == [
        (5, 0, None),
        (5, 2, None),
        (5, 4, first.next),
    ]


def test_officers_see_who_else_has_a_case_open(queue, clock):
    case = add(queue)
    assert [queue.note_viewer(case, name) for name in ("ada", "ben", "ada")] == [[], ["ada"], ["ben"]]
    queue.note_viewer(case, "ben", present=False)
    assert queue.page(OPEN).cases[0].viewers == ["ada"]
    clock.now += 60
    assert queue.case(case).viewers == []


def test_of_two_officers_at_once_one_decides(queue):
    def decide(case):
        with suppress(AlreadyDecidedError):
            return queue.decide(case, GENUINE)

    with ThreadPoolExecutor(4) as threads:
        assert sum(map(bool, threads.map(decide, [add(queue)] * 4))) == 1


def test_a_case_with_its_own_id_is_known_also_once_erased(queue):
    case = "0123456789abcdef"
    assert not queue.knows(case)
    assert (queue.add("check", RESULT, {}, {}, case=case), queue.knows(case)) == (case, True)
    queue.delete(case)
    assert queue.knows(case)


def test_an_erasure_is_in_the_audit_trail(queue, clock):
    case = add(queue)
    queue.decide(case, GENUINE, account="ada")
    clock.now += 1
    queue.delete(case, account="ben")
    rows = csv.DictReader(io.StringIO("".join(audit_table(queue))))
    assert [(row["event"], row["case"], row["account"], row["decided_at"]) for row in rows] == [
        ("decision", case, "ada", "2001-09-09T01:46:40Z"),
        ("erasure", case, "ben", "2001-09-09T01:46:41Z"),
    ]


@pytest.mark.parametrize(
    "damage",
    [
        tables.files.update().where(tables.files.c.name == "result").values(content=b'{"outc\xff'),
        tables.files.delete().where(tables.files.c.name == "result"),
        tables.files.delete().where(tables.files.c.name == "photo"),
        tables.cases.update().values(uploads="[1"),
        tables.cases.update().values(verb="?"),
        tables.decisions.update().values(models="{"),
    ],
)
def test_a_damaged_case_is_named_and_takes_no_other_with_it(queue, database, damage):
    damaged = add(queue)
    queue.decide(damaged, GENUINE)
    with database.transaction() as connection:
        connection.execute(damage)
    whole = add(queue)
    queue.decide(whole, GENUINE)
    archive = ZipFile(io.BytesIO(b"".join(training_set(queue))))
    assert (archive.read("damaged.csv").decode(), whole in archive.read("morph.csv").decode()) == (
        f"case\n{damaged}\n",
        True,
    )
    assert {case.id: case.damaged for case in queue.page(DECIDED).cases} == {damaged: True, whole: False}
    assert (len(list(audit_table(queue))), queue.is_whole()) == (3, False)
    with pytest.raises(DamagedCaseError):
        queue.decide(damaged, GENUINE)
    queue.delete(damaged)
    assert queue.is_whole()


@on_sqlite
def test_a_damaged_page_costs_one_case(queue, database, tmp_path):
    damaged = add(queue, result=RESULT | {"reasons": ["<long>" * 5000]})
    whole = add(queue)
    file = tmp_path / "queue" / "queue.sqlite3"
    content = bytearray(file.read_bytes())
    page = (content.index(b"<long>" * 600) // 4096 + 1) * 4096
    content[page : page + 4096] = b"\xff" * 4096
    file.write_bytes(content)
    list(queue.inspect())
    assert not queue.is_whole()
    assert {case.id: case.damaged for case in queue.page(OPEN).cases} == {damaged: True, whole: False}


@on_sqlite
def test_a_full_disk_stores_no_part_of_a_case(queue, database):
    kept = add(queue)
    fill_disk(database)
    with pytest.raises(StoreError, match="full"):
        add(queue)
    assert [case.id for case in queue.page(OPEN).cases] == [kept]


_WRITER = """
import pathlib, sys
from bonaface.server.cases import Ruling, Selection
from bonaface.server.jobs import Upload
from bonaface.server.store.database import open_database
from bonaface.server.store.queue import ReviewQueue
queue = ReviewQueue(open_database(pathlib.Path(sys.argv[1])))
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
    with closing(open_database(tmp_path)) as database:
        queue = ReviewQueue(database)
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
