import csv
import io
import json
import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from typer.testing import CliRunner

from bonaface.cli import app
from bonaface.errors import UsageError
from bonaface.server.cases import Ruling, Selection
from bonaface.server.export import audit_table
from bonaface.server.store import tables
from bonaface.server.store.database import FILE_NAME, StoreError, UnreachableError, open_database
from bonaface.server.store.queue import ReviewQueue
from tests.server.marks import on_postgresql

# Release 0.1.0 wrote this queue, and gave these answers about it.
VERSION_1 = Path(__file__).with_name("version_1")
ANSWERS = json.loads((VERSION_1 / "answers.json").read_bytes())


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    return Path(shutil.copy(VERSION_1 / FILE_NAME, tmp_path / "old")).parent


def change(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection, connection:
        connection.execute(statement)


def is_within(before, now):
    if isinstance(before, dict):
        return all(is_within(part, now[name]) for name, part in before.items())
    if isinstance(before, list):
        return len(before) == len(now) and all(map(is_within, before, now, strict=True))
    return before == now


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


@pytest.mark.parametrize("copied", [False, True])
def test_a_queue_of_version_1_opens_whole(old, request, copied):
    url = request.getfixturevalue("postgres").new_url() if copied else None
    if url:
        assert CliRunner().invoke(app, ["queue", "copy", str(old), "--database", url]).exit_code == 0
        again = CliRunner().invoke(app, ["queue", "copy", str(old), "--database", url])
        assert "already holds" in str(again.exception)
    with closing(open_database(None if url else old, url)) as database:
        queue = ReviewQueue(database)
        cases = queue.page(Selection(state="all", order="oldest")).cases
        assert is_within(ANSWERS["cases"], [case.model_dump(mode="json") for case in cases])
        tables_ = (ANSWERS["audit"], "".join(audit_table(queue)))
        assert is_within(*(list(csv.DictReader(io.StringIO(table))) for table in tables_))
        assert is_within(ANSWERS["explanation"], queue.explanation(cases[0].id).model_dump())
        assert queue.file(cases[0].id, "photo").decode() == "<photo of Åse.JPG>"
        assert (queue.retention_days(), queue.is_whole()) == (36500, True)

        assert queue.page(Selection(search="åse", finding="match")).cases == cases[:1]
        assert queue.page(Selection(state="decided", officer="Gate 3")).cases == [cases[1]]
        assert queue.decide(cases[0].id, Ruling(label="attack")).number == 4
        queue.delete(cases[1].id)
        with database.transaction() as connection:
            assert len(connection.execute(tables.files.select()).all()) == 2 * 4


@pytest.mark.parametrize("damage", ["'{\"outc'", "'[]'", "x'ff00'"])
def test_a_damaged_case_does_not_stop_the_migration(old, damage):
    change(old, f"UPDATE cases SET result = {damage} WHERE verb = 'compare'")
    with closing(open_database(old)) as database:
        assert [case.damaged for case in ReviewQueue(database).page(Selection()).cases] == [False, True]


def test_a_migration_that_fails_changes_nothing(old):
    change(old, "CREATE TABLE webhooks (taken)")
    before = (old / FILE_NAME).read_bytes()
    with pytest.raises(UsageError, match="webhooks"):
        open_database(old)
    assert (old / FILE_NAME).read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_only_the_owner_can_read_it(tmp_path):
    tmp_path.chmod(0o755)
    open_database(tmp_path).close()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path, tmp_path / FILE_NAME)] == [0o700, 0o600]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 3", "schema version 3"),
        ("UPDATE alembic_version SET version_num = '99'", "later release"),
        ("PRAGMA application_id = 0", "another program's"),
    ],
)
def test_another_schema_is_refused_and_left_alone(tmp_path, statement, cause):
    open_database(tmp_path).close()
    change(tmp_path, statement)
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(UsageError, match=cause):
        open_database(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


@pytest.mark.parametrize("size", [0, 1, 50, 100, 4096, 20_000, -4096, -1000])
def test_a_file_that_was_cut_off_is_no_new_queue(old, size):
    content = (old / FILE_NAME).read_bytes()[:size]
    (old / FILE_NAME).write_bytes(content)
    with pytest.raises(UsageError, match=r"cut off|cannot be opened"):
        open_database(old)
    assert (old / FILE_NAME).read_bytes() == content


@pytest.mark.parametrize("loss", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_file_that_is_lost_while_in_use_is_missed(tmp_path, loss):
    with closing(open_database(tmp_path)) as database:
        loss(tmp_path / FILE_NAME)
        with pytest.raises(StoreError):
            ReviewQueue(database).is_whole()
    assert not (tmp_path / FILE_NAME).exists() or not (tmp_path / FILE_NAME).stat().st_size


@pytest.mark.parametrize("url", ["mysql://a:hunter2@127.0.0.1/x", "hunter2", "postgresql://a:hunter2@h:x/"])
def test_a_wrong_address_is_not_repeated(url):
    with pytest.raises(UsageError, match="takes an address") as refusal:
        open_database(url=url)
    assert "hunter2" not in str(refusal.value)


@on_postgresql
def test_it_works_again_once_the_server_is_back(database, open_store, postgres):
    queue = ReviewQueue(database)
    case = queue.add("check", {}, {}, {})
    postgres.crash()
    try:
        with pytest.raises(UnreachableError):
            queue.case(case)
        with pytest.raises(UsageError, match="refused"):
            open_store()
    finally:
        postgres.start()
    assert queue.case(case).id == case
