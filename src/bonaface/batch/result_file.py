"""A result file that is written as results come, and that the same command can always take up again.

A result reaches the journal first, so the journal accounts for every line of the file. Each run writes the
file from its first row, recalling what the journal knows; only bytes that differ are replaced.
"""

import hashlib
import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import gettempdir
from typing import BinaryIO

from bonaface.batch.journal import FORMAT_VERSION, KEY_BYTES, MAX_ENTRY_BYTES, OPENING, Journal
from bonaface.batch.output import Output, Record, Stored, csv_row, json_line, stored
from bonaface.errors import UsageError
from bonaface.files import WriteError, check_output, locked, writing

_GONE = "This is an earlier result: the file has since left the inputs, or can no longer be read."
_LOOK_EVERY_S = 0.01  # On a network share, a look before every row would set the pace.


class ResultFile:
    """An open `Output`. Make one with `open_output`.

    A `key` names an input, and a `fingerprint` the content that a result was made from.
    """

    def __init__(self, output: Output, file: BinaryIO, journal: Journal, index: sqlite3.Connection) -> None:
        self._output, self._file, self._journal, self._index = output, file, journal, index
        self._journal_path = output.journal
        self._columns = output.csv_columns
        self._opened = os.fstat(file.fileno())
        self._size, self._place, self._digest = self._opened.st_size, 0, hashlib.sha256()
        self._looked_at = 0.0
        self._has_earlier = False
        # On disk, and so of any size. `was_listed` is of the file as found, and `outcome_now` of this run.
        index.execute(
            "CREATE TABLE results (key BLOB PRIMARY KEY, fingerprint, block, number, outcome, was_listed, "
            "outcome_now) WITHOUT ROWID"
        )
        index.execute("CREATE TABLE lines (digest BLOB PRIMARY KEY, key) WITHOUT ROWID")
        settings = {**output.settings, "columns": list(output.columns)}
        earlier = journal.settings or {}
        changed = ", ".join(name for name in settings if earlier.get(name) != settings[name])
        if not self._size or (changed and file.read(len(output.header) + 1) == output.header):
            with writing(output.journal):
                journal.start(settings | {"salt": secrets.token_hex(16)})
        elif changed:
            raise _refusal(output, f"holds results that were made with other settings ({changed})")
        else:
            self._check_lines(self._index_journal())
        if (sources := _claim(output, journal.sources)) != journal.sources:
            with writing(output.journal):
                journal.add_sources(sources)
        file.seek(0)
        self._put(output.header)

    @property
    def salt(self) -> str:
        """A secret to put into fingerprints, so that nobody can prepare two files that share one."""
        return str((self._journal.settings or {}).get("salt"))

    def fingerprint(self, key: str) -> bytes | None:
        """That of the earlier result for `key`, if there is one."""
        if not self._has_earlier:
            return None
        found = self._index.execute("SELECT fingerprint FROM results WHERE key = ?", (_digest(key),))
        return next((bytes(fingerprint) for (fingerprint,) in found), None)

    def recall(self, key: str) -> Record:
        """Write the earlier result for `key` as the next row, and return it."""
        found = self._index.execute("SELECT block, number FROM results WHERE key = ?", (_digest(key),))
        record = self._journal.result_at(*found.fetchone())
        self._put_row(_digest(key), record, self._line(record))
        return record

    def add(self, key: str, record: Record, fingerprint: bytes = b"", ready: Stored | None = None) -> None:
        """Write a new result as the next row. Without a `fingerprint`, no later run recalls it."""
        (entry, row), digest = ready or stored(record, self._columns), _digest(key)
        with writing(self._journal_path):
            self._journal.add(digest, fingerprint, entry)
        self._put_row(digest, record, row)

    def finish(self) -> None:
        """End the file, say what became of earlier rows, and make sure that the file is what was written."""
        self._settle_earlier_rows()
        self._check_in_place()
        with writing(self._journal_path):
            self._journal.sync()
        with writing(self._output.path):
            self._file.truncate(self._place)
            os.fsync(self._file.fileno())
            with self._output.path.open("rb") as written:
                if hashlib.file_digest(written, "sha256").digest() != self._digest.digest():
                    raise self._interference()

    def _settle_earlier_rows(self) -> None:
        path, flagged = self._output.path, "outcome IS 'review'" if self._output.keeps_reviews else "0"
        gone = f"{flagged} AND coalesce(outcome_now, 'error') = 'error'"
        for record in self._earlier(gone):
            self._put(self._line(_as_kept(record)))
        notes = {
            gone: f"Flagged earlier, now gone or unreadable, and kept at the end of {path}",
            f"was_listed AND {flagged} AND outcome_now NOT IN ('review', 'error')": (
                "Flagged earlier, but changed since and no longer flagged"
            ),
            f"was_listed AND NOT {flagged} AND outcome_now IS NULL": (
                f"No longer among the inputs, and so dropped from {path}"
            ),
        }
        for condition, note in notes.items():
            (number,) = self._index.execute(f"SELECT count(*) FROM results WHERE {condition}").fetchone()
            if number:
                more = f" and {number - 1:,} more" if number > 1 else ""
                self._output.on_note(f"{note}: {next(self._earlier(condition)).get('path')}{more}")

    def _earlier(self, condition: str) -> Iterator[Record]:
        query = f"SELECT block, number FROM results WHERE {condition} ORDER BY block, number"
        return (self._journal.result_at(*place) for place in self._index.execute(query))

    def _line(self, record: Record) -> bytes:
        return csv_row(self._columns)(record) if self._columns else json_line(record).encode()

    def _put_row(self, key: bytes, record: Record, line: bytes) -> None:
        if self._has_earlier:
            self._index.execute("UPDATE results SET outcome_now = ? WHERE key = ?", (_outcome(record), key))
        self._put(line)

    def _put(self, line: bytes) -> None:
        if time.monotonic() > self._looked_at + _LOOK_EVERY_S:
            self._check_in_place()
        with writing(self._output.path):
            found = self._file.read(len(line)) if self._place < self._size else b""
            if found != line:
                # The first byte stays, since a run that was cut with its file empty would start afresh.
                kept = int(found[:1] == line[:1])
                if found:
                    self._size = self._file.truncate(self._file.seek(self._place + kept))
                self._size += self._file.write(line[kept:])
                self._file.flush()
        self._place += len(line)
        self._digest.update(line)

    def _check_in_place(self) -> None:
        """Rows that go into a file which has lost its name would be lost, and another's file be spoilt."""
        try:
            now = self._output.path.stat()
        except FileNotFoundError:
            raise UsageError(f"{self._output.path} was deleted or moved during the run.") from None
        if not os.path.samestat(now, self._opened) or now.st_size != self._size:
            raise self._interference()
        self._looked_at = time.monotonic()

    def _interference(self) -> UsageError:
        return _refusal(self._output, "was replaced or edited during the run, and does not hold its results")

    def _index_journal(self) -> bytes:
        """Index the journal's results and their lines, and return the first of these lines."""
        first = b""
        self._allow(self._output.header, b"")
        for entry in self._journal.results():
            record = json.loads(entry.content)
            self._allow(line := self._line(record), entry.key)
            first = first or line
            if (outcome := _outcome(record)) == "review" and self._output.keeps_reviews:
                self._allow(self._line(_as_kept(record)), entry.key)
            if outcome != "error":  # The cause of an error may have passed, so that input is tried again.
                self._has_earlier = True
                self._index.execute(
                    "REPLACE INTO results VALUES (?, ?, ?, ?, ?, 0, NULL)",
                    (entry.key, entry.fingerprint, entry.block, entry.number, outcome),
                )
        return first

    def _allow(self, lines: bytes, key: bytes) -> None:
        rows = [(_digest(line), key) for line in lines.split(b"\n")[:-1]]
        self._index.executemany("INSERT OR IGNORE INTO lines VALUES (?, ?)", rows)

    def _check_lines(self, first_row: bytes) -> None:
        self._file.seek(0)
        for number, line in enumerate(iter(lambda: self._file.readline(MAX_ENTRY_BYTES), b""), 1):
            if line.endswith(b"\n") or len(line) == MAX_ENTRY_BYTES:
                ours = self._index.execute("SELECT key FROM lines WHERE digest = ?", (_digest(line[:-1]),))
                if key := ours.fetchone():
                    self._index.execute("UPDATE results SET was_listed = 1 WHERE key = ?", key)
                    continue
            elif number > 1 or (self._output.header + first_row).startswith(line):
                continue  # The row that was being written when the run ended.
            raise _refusal(self._output, f"was changed after it was written (line {number})")


@contextmanager
def open_output(output: Output) -> Iterator[ResultFile]:
    """Open a result file for one run. Raise `UsageError` at once if that would lose what it holds."""
    path = output.path
    check_output(path, apart_from=output.sources, replaces=bool)
    check_output(output.journal, replaces=_is_journal, kind=f"the journal of {path.name}")
    lock = path.with_name(f".{path.name}.lock")
    try:
        with locked(lock, busy=f"Another run is writing {path}."), ExitStack() as stack:
            stack.callback(_tidy_up, output, lock)
            _take_over(output)
            file = stack.enter_context(_opened(path, 0o666))
            journal = Journal(stack.enter_context(_opened(output.journal, 0o600)))
            yield ResultFile(output, file, journal, stack.enter_context(closing(sqlite3.connect(""))))
    except (WriteError, sqlite3.OperationalError) as error:
        cause = error if isinstance(error, WriteError) else f"{gettempdir()} cannot be written: {error}."
        raise UsageError(
            f"{cause} Once that is put right, the same command goes on where it stopped."
        ) from error


def _take_over(output: Output) -> None:
    """Refuse a file that no run wrote, and move that of another release out of the way, with its journal."""
    hidden = output.path.with_name(f".{output.path.name}.resume")  # The name that version 1 had.
    if not (output.path.exists() and output.path.stat().st_size):
        hidden.unlink(missing_ok=True)
        return
    found = hidden if hidden.exists() else output.journal
    with ExitStack() as stack:
        journal = Journal(stack.enter_context(found.open("rb"))) if found.exists() else None
        if journal is None or journal.settings is None:
            raise _refusal(
                output, f"exists, and is not the result of an earlier run ({found.name} is missing)"
            )
        settings, version = journal.settings, journal.settings.get("format_version")
        if version not in range(1, FORMAT_VERSION + 1):
            raise _refusal(output, "has a journal of a format version that this release cannot read")
        if version == FORMAT_VERSION and settings.get("release") == output.settings.get("release"):
            return
        if settings.get("command") != output.settings.get("command"):
            raise _refusal(output, "holds results that were made with other settings (command)")
        for _ in journal.results():
            pass
        _claim(output, journal.sources)
    names = (output.path.with_stem(f"{output.path.stem}.earlier-{number}") for number in count(1))
    aside = next(
        each
        for each in (replace(output, path=name) for name in names)
        if not (os.path.lexists(each.path) or os.path.lexists(each.journal))
    )
    with writing(aside.path):
        output.path.rename(aside.path)
        found.rename(aside.journal)
    with suppress(OSError):  # It may be another user's.
        aside.journal.chmod(0o600)
    output.on_note(
        f"{output.path} was made by another release or with other models, so every input is judged afresh. "
        f"The earlier results are now in {aside.path}."
    )


def _claim(output: Output, earlier: list[str]) -> list[str]:
    """Return the output's sources in full, unless they leave out one of the `earlier` run's.

    More may be named than before, and a shell's pattern may have lost a deleted file.
    """
    sources = {Path(os.path.realpath(name)) for name in output.sources if os.path.exists(name)}  # noqa: PTH110
    dropped = [path for path in map(Path, earlier) if sources.isdisjoint((path, *path.parents))]
    if dropped and (len(dropped) == len(earlier) or any(map(os.path.exists, dropped))):
        raise _refusal(output, f"holds the results of other inputs, such as {dropped[0]}")
    return sorted(map(str, sources))


def _is_journal(path: Path) -> bool:
    with writing(path), path.open("rb") as file:
        return OPENING.startswith(file.read(len(OPENING)))


def _tidy_up(output: Output, lock: Path) -> None:
    """Leave no lock behind, and no journal whose results were deleted."""
    with suppress(OSError):
        lock.unlink()
    with suppress(OSError):
        if not output.path.exists():
            output.journal.unlink()


@contextmanager
def _opened(path: Path, mode: int) -> Iterator[BinaryIO]:
    with writing(path):
        file = open(path, "r+b", opener=partial(_create, mode=mode))  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # Each write was flushed, so this one has failed, and been reported, before.
            file.close()


def _create(path: str, flags: int, mode: int) -> int:
    return os.open(path, flags | os.O_CREAT, mode)


def _outcome(record: Record) -> str:
    return "error" if record.get("error") else str(record.get("outcome"))


def _as_kept(record: Record) -> Record:
    return record | {"notes": [*record.get("notes", ()), _GONE]}


def _digest(text: str | bytes) -> bytes:
    content = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return hashlib.blake2b(content, digest_size=KEY_BYTES).digest()


def _refusal(output: Output, cause: str) -> UsageError:
    return UsageError(f"{output.path} {cause}. Choose another name, or delete it to start afresh.")
