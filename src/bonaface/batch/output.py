"""A result file that is written as results come, and that the same command can always take up again.

Beside it lies a journal, `.NAME.resume`: a line of settings, then a line per result, keyed by its input's
name, size and time of change. A result reaches the journal first, so the journal accounts for every line
of the file. Each run writes the file from its first row, recalling what the journal knows; only bytes that
differ are replaced.
"""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from bonaface.datasets import csv_line
from bonaface.errors import UsageError

Record = dict[str, Any]
"""A result as JSON types. Its "pictures", if any, are never stored."""

FORMAT_VERSION = 1
_LONGEST_LINE = 2**24


@dataclass(frozen=True, slots=True)
class Output:
    """A CSV file with these `columns` ("morph_score" is `record["morph"]["score"]`), or JSON Lines."""

    path: Path
    settings: Mapping[str, str]
    """From `settings_of`. Results that were made under other settings are never mixed in."""
    columns: Sequence[str]

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in (".csv", ".jsonl", ".ndjson", ".json"):
            raise UsageError(f"{self.path} must end in .csv, or in .jsonl for JSON Lines.")

    @property
    def header(self) -> bytes:
        return csv_line(self.columns).encode() if self.path.suffix.lower() == ".csv" else b""

    def line(self, record: Record) -> bytes:
        if self.path.suffix.lower() != ".csv":
            return json_line(record).encode()
        cells = flatten(record)
        return csv_line(cells.get(column) for column in self.columns).encode(errors="backslashreplace")


def json_line(record: Record) -> str:
    return json.dumps({name: part for name, part in record.items() if name != "pictures"}) + "\n"


def flatten(record: Mapping[str, Any]) -> Record:
    """Join nested names with "_", and lists of sentences with spaces. Any other list becomes its length."""
    cells: Record = {}
    for name, part in record.items():
        if isinstance(part, Mapping):
            cells |= {f"{name}_{inner}": value for inner, value in flatten(part).items()}
        elif isinstance(part, list):
            cells[name] = len(part) if part and not isinstance(part[0], str) else " ".join(part)
        else:
            cells[name] = part
    return cells


class ResultFile:
    """An open `Output`. Make one with `open_output`."""

    def __init__(self, output: Output, file: BinaryIO, journal: BinaryIO, index: sqlite3.Connection) -> None:
        self._output, self._file, self._journal, self._index = output, file, journal, index
        # On disk, and so of any size: what earlier runs found, and the lines that they wrote for it.
        index.execute("CREATE TABLE results (key TEXT PRIMARY KEY, record TEXT) WITHOUT ROWID")
        index.execute("CREATE TABLE lines (digest BLOB PRIMARY KEY) WITHOUT ROWID")
        heading = {"format_version": FORMAT_VERSION, **output.settings, "columns": list(output.columns)}
        earlier = self._read_heading() if file.read(1) else None
        file.seek(0)
        if earlier is None and file.read(1):
            raise self._refusal("exists, and is not the result of an earlier run")
        if earlier == heading:
            self._check_lines(self._read_journal())
        elif earlier and file.read(_LONGEST_LINE) != csv_line(earlier.get("columns", ())).encode():
            changed = ", ".join(name for name in heading if earlier.get(name) != heading[name])
            raise self._refusal(f"holds results that were made with other settings ({changed})")
        else:
            journal.seek(0)
            journal.truncate()
            self._note(heading)
        file.seek(0)
        self._put(output.header)

    def recall(self, key: str) -> Record | None:
        found = self._index.execute("SELECT record FROM results WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0])[1] if found else None

    def add(self, key: str, record: Record) -> None:
        stored = {name: part for name, part in record.items() if name != "pictures"}
        if self.recall(key) != stored:
            self._note([key, stored])
        self._put(self._output.line(stored))

    def finish(self) -> None:
        self._file.truncate()
        for file in (self._journal, self._file):
            os.fsync(file.fileno())

    def _note(self, entry: object) -> None:
        self._journal.write(json.dumps(entry).encode() + b"\n")
        self._journal.flush()

    def _put(self, line: bytes) -> None:
        start = self._file.tell()
        if self._file.read(len(line)) != line:
            self._file.truncate(self._file.seek(start))
            self._file.write(line)
            self._file.flush()

    def _read_heading(self) -> Record | None:
        try:
            return dict(json.loads(self._journal.readline(_LONGEST_LINE)))
        except (ValueError, TypeError):
            return None

    def _read_journal(self) -> bytes:
        """Index the journal, drop a torn last line, and return the first row that it led to."""
        first, end = b"", self._journal.tell()
        self._allow(self._output.header)
        while (entry := self._journal.readline(_LONGEST_LINE)).endswith(b"\n"):
            try:
                key, record = json.loads(entry)
            except (ValueError, TypeError):
                break
            line, end = self._output.line(record), end + len(entry)
            first = first or line
            self._allow(line)
            # The cause of an error may have passed, so that input is tried again.
            if record.get("outcome") != "error" and not record.get("error"):
                self._index.execute("REPLACE INTO results VALUES (?, ?)", (key, entry.decode()))
        self._journal.truncate(self._journal.seek(end))
        return first

    def _allow(self, lines: bytes) -> None:
        digests = [(_digest(line),) for line in lines.split(b"\n")[:-1]]
        self._index.executemany("INSERT OR IGNORE INTO lines VALUES (?)", digests)

    def _check_lines(self, first_row: bytes) -> None:
        self._file.seek(0)
        for number, line in enumerate(iter(lambda: self._file.readline(_LONGEST_LINE), b""), 1):
            if line.endswith(b"\n") or len(line) == _LONGEST_LINE:
                ours = self._index.execute("SELECT 1 FROM lines WHERE digest = ?", (_digest(line[:-1]),))
                if ours.fetchone():
                    continue
            elif number > 1 or (self._output.header + first_row).startswith(line):
                continue  # The row that was being written when the run ended.
            raise self._refusal(f"was changed after it was written (line {number})")

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"{self._output.path} {cause}. Choose another name, or delete it to start afresh.")


def _digest(line: bytes) -> bytes:
    return hashlib.blake2b(line, digest_size=10).digest()


@contextmanager
def open_output(output: Output) -> Iterator[ResultFile]:
    path = output.path
    journal_path = path.with_name(f".{path.name}.resume")
    if path.exists() and (not path.is_file() or (path.stat().st_size and not journal_path.exists())):
        raise UsageError(f"{path} exists, and is not the result of an earlier run. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            file, journal = (stack.enter_context(_open_or_create(each)) for each in (path, journal_path))
            _lock(journal, path)
            yield ResultFile(output, file, journal, stack.enter_context(closing(sqlite3.connect(""))))
    except (OSError, sqlite3.OperationalError) as error:
        raise UsageError(
            f"{path} cannot be written: {getattr(error, 'strerror', error)}. "
            "Once that is put right, the same command goes on where it stopped."
        ) from error


def _open_or_create(path: Path) -> BinaryIO:
    return open(path, "r+b", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))


def _lock(journal: BinaryIO, path: Path) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(journal.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise UsageError(f"Another run is writing {path}.") from None
