"""The review queue: cases that wait for an officer, and the audit trail of decisions, in SQLite."""

import json
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bonaface.errors import BonafaceError, UsageError
from bonaface.server.cases import Case, CasePage, Decision, Ruling
from bonaface.server.jobs import Upload, Verb

DATABASE = "queue.sqlite3"
SCHEMA_VERSION = 1
DEFAULT_RETENTION_DAYS = 30

_APPLICATION_ID = int.from_bytes(b"bona")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS settings (retention_days REAL NOT NULL);
CREATE TABLE IF NOT EXISTS cases (
    id TEXT PRIMARY KEY, verb TEXT NOT NULL, received_at REAL NOT NULL, decided INTEGER NOT NULL DEFAULT 0,
    result TEXT NOT NULL, uploads TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS cases_by_age ON cases (received_at);
CREATE INDEX IF NOT EXISTS cases_by_state ON cases (decided, received_at);
CREATE TABLE IF NOT EXISTS files (
    "case" TEXT NOT NULL REFERENCES cases ON DELETE CASCADE, name TEXT NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY ("case", name));
-- A decision outlives its case, but its note, which may speak of the person, does not.
CREATE TABLE IF NOT EXISTS decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, "case" TEXT NOT NULL, decided_at REAL NOT NULL,
    label TEXT NOT NULL, kind TEXT, note TEXT NOT NULL, officer TEXT NOT NULL, replaces INTEGER,
    models TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS decisions_by_case ON decisions ("case");
CREATE TRIGGER IF NOT EXISTS erase_notes AFTER DELETE ON cases
    BEGIN UPDATE decisions SET note = '' WHERE "case" = old.id; END;
INSERT INTO settings SELECT {DEFAULT_RETENTION_DAYS} WHERE NOT EXISTS (SELECT * FROM settings);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
# A write-ahead log would keep copies of deleted photos, so the default rollback journal stays.
_PRAGMAS = """
PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY;
"""


class QueueError(BonafaceError):
    """The queue cannot be read or written, as on a full disk."""


class UnknownCaseError(BonafaceError):
    def __init__(self) -> None:
        super().__init__("There is no such case or file. Its retention period may have ended.")


class AlreadyDecidedError(BonafaceError):
    """Someone else's decision would be overruled unseen."""


class ReviewQueue:
    """Threads may share one. Whatever a method has stored is on disk when it returns.

    The retention period is kept in the queue, so that leaving it out at a restart deletes nothing early.
    """

    def __init__(
        self, folder: Path, *, retention_days: float | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self._path = _private_file(folder)
        self._clock = clock
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            self._database.row_factory = sqlite3.Row
            self._prepare()
        except sqlite3.Error as error:
            raise UsageError(f"{self._path} cannot be opened as a review queue: {error}.") from error
        with self._transaction() as database:
            database.execute(
                "UPDATE settings SET retention_days = coalesce(?, retention_days)", [retention_days]
            )
            self.retention_days: float = database.execute("SELECT * FROM settings").fetchone()[0]
        self.purge()

    def _prepare(self) -> None:
        pragmas = ("application_id", "user_version", "page_count")
        owner, version, pages = (self._database.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas)
        self._database.executescript(_PRAGMAS)
        if not pages or (owner == 0 and not self._database.execute("SELECT 1 FROM sqlite_master").fetchone()):
            self._database.executescript("PRAGMA auto_vacuum = FULL;" + _SCHEMA)
        elif owner != _APPLICATION_ID:
            raise UsageError(f"{self._path} is another program's database, not a review queue.")
        elif version != SCHEMA_VERSION:
            raise UsageError(f"{self._path} has schema version {version}, which this release cannot read.")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def add(
        self,
        verb: Verb,
        result: Mapping[str, Any],
        uploads: Mapping[str, Upload],
        explanation: Mapping[str, Any],
    ) -> str:
        """Store a case and return its id."""
        case = secrets.token_hex(8)
        names = {field: upload.name for field, upload in uploads.items()}
        files = {field: upload.content for field, upload in uploads.items()}
        files["explanation"] = json.dumps(explanation).encode()
        with self._transaction() as database:
            database.execute(
                "INSERT INTO cases (id, verb, received_at, result, uploads) VALUES (?, ?, ?, ?, ?)",
                [case, verb, self._clock(), json.dumps(result), json.dumps(names)],
            )
            database.executemany(
                "INSERT INTO files VALUES (?, ?, ?)", ((case, *file) for file in files.items())
            )
        return case

    def decide(self, case: str, ruling: Ruling) -> Decision:
        with self._transaction() as database:
            before = self._case(case)
            latest = before.decisions[-1].number if before.decisions else None
            if ruling.replaces != latest:
                raise AlreadyDecidedError(
                    f"This case has been decided since. To correct that, give 'replaces': {latest}."
                    if latest
                    else "This case has no decision to replace."
                )
            models = json.dumps(sorted(set(_models_in(before.result))))
            database.execute(
                'INSERT INTO decisions ("case", decided_at, label, kind, note, officer, replaces, models) '
                "VALUES (:case, :now, :label, :kind, :note, :officer, :replaces, :models)",
                ruling.model_dump() | {"case": case, "now": self._clock(), "models": models},
            )
            database.execute("UPDATE cases SET decided = 1 WHERE id = ?", [case])
            return self._case(case).decisions[-1]

    def case(self, case: str) -> Case:
        with self._transaction():
            return self._case(case)

    def page(self, *, decided: bool, offset: int = 0, limit: int = 50) -> CasePage:
        """Open cases come oldest first, decided ones newest first."""
        chosen = "FROM cases WHERE decided = ? AND received_at > ?"
        order = f"ORDER BY received_at {'DESC' if decided else 'ASC'} LIMIT ? OFFSET ?"
        with self._transaction() as database:
            values = [decided, self._cutoff]
            total = database.execute(f"SELECT count(*) {chosen}", values).fetchone()[0]
            rows = database.execute(f"SELECT * {chosen} {order}", [*values, limit, offset]).fetchall()
            return CasePage(total=total, cases=[self._from_row(row) for row in rows])

    def explanation(self, case: str) -> dict[str, Any]:
        return dict(json.loads(self.file(case, "explanation")))

    def file(self, case: str, name: str) -> bytes:
        """An upload, by the name of its field."""
        with self._transaction() as database:
            query = 'SELECT content FROM files WHERE "case" = ? AND name = ?'
            if (row := database.execute(query, [self._case(case).id, name]).fetchone()) is None:
                raise UnknownCaseError
            return bytes(row[0])

    def audit_trail(self) -> Iterator[Decision]:
        """Every decision, oldest first. It is read in parts, so that a slow reader holds up nobody."""
        after = 0
        while True:
            with self._transaction() as database:
                query = "SELECT * FROM decisions WHERE number > ? ORDER BY number LIMIT 500"
                rows = database.execute(query, [after]).fetchall()
            if not rows:
                return
            yield from map(_decision, rows)
            after = rows[-1]["number"]

    def delete(self, case: str) -> None:
        """Erase a case before its time, as when the person asks for it."""
        with self._transaction() as database:
            if not database.execute("DELETE FROM cases WHERE id = ?", [case]).rowcount:
                raise UnknownCaseError

    def purge(self) -> None:
        """Overwrite the cases whose retention period has ended, and give their space back."""
        oldest = "DELETE FROM cases WHERE id IN (SELECT id FROM cases WHERE received_at <= ? LIMIT 20)"
        deleted = 1
        while deleted:  # In small steps, which need little disk space for the journal.
            with self._transaction() as database:
                deleted = database.execute(oldest, [self._cutoff]).rowcount

    @property
    def _cutoff(self) -> float:
        return self._clock() - self.retention_days * 86400

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                self._database.execute("BEGIN IMMEDIATE")
                yield self._database
        except sqlite3.Error as error:
            raise QueueError(f"The review queue cannot be used: {error}.") from error

    def _case(self, case: str) -> Case:
        query = "SELECT * FROM cases WHERE id = ? AND received_at > ?"
        if (row := self._database.execute(query, [case, self._cutoff]).fetchone()) is None:
            raise UnknownCaseError
        return self._from_row(row)

    def _from_row(self, row: sqlite3.Row) -> Case:
        decisions = self._database.execute(
            'SELECT * FROM decisions WHERE "case" = ? ORDER BY number', [row["id"]]
        )
        return Case.model_validate(
            dict(row)
            | {column: json.loads(row[column]) for column in ("result", "uploads")}
            | {"kept_until": row["received_at"] + self.retention_days * 86400}
            | {"decisions": [_decision(each) for each in decisions]}
        )


def _decision(row: sqlite3.Row) -> Decision:
    return Decision.model_validate(dict(row) | {"models": json.loads(row["models"])})


def _models_in(result: Mapping[str, Any]) -> Iterator[str]:
    for name, part in result.items():
        if name == "model":
            yield part
        elif isinstance(part, Mapping):
            yield from _models_in(part)


def _private_file(folder: Path) -> Path:
    """SQLite gives its journal the permissions of this file."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if all(entry.name.startswith(DATABASE) for entry in folder.iterdir()):  # Not a folder that others use.
        folder.chmod(0o700)
    path = folder / DATABASE
    path.touch(0o600)
    path.chmod(0o600)
    return path
