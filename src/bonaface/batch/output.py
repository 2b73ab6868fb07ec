"""A result file that is written as results come, and that the same command can always take up again.

Beside it lies a journal, `.NAME.resume`: a line of settings, then for each run a line of its sources and a
line per new result, keyed by its input's name, size and time of change. A result reaches the journal first,
so the journal accounts for every line of the file. Each run writes the file from its first row, recalling
what the journal knows; only bytes that differ are replaced.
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
_SOURCES = "sources"
_DAMAGE = (ValueError, TypeError, RecursionError)


@dataclass(frozen=True, slots=True)
class Output:
    """A CSV file with these `columns` ("morph_score" is `record["morph"]["score"]`), or JSON Lines."""

    path: Path
    settings: Mapping[str, str]
    """From `settings_of`. Results that were made under other settings are never mixed in."""
    columns: Sequence[str]
    sources: Sequence[str] = ()
    """The files, folders and manifests that were named. The results of other ones are never replaced."""

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in (".csv", ".jsonl", ".ndjson", ".json"):
            raise UsageError(f"{self.path} must end in .csv, or in .jsonl for JSON Lines.")

    @property
    def journal(self) -> Path:
        return self.path.with_name(f".{self.path.name}.resume")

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
        self._sources: list[str] = []
        # On disk, and so of any size: where the journal has each earlier result, and the lines written.
        index.execute("CREATE TABLE results (key TEXT PRIMARY KEY, place INTEGER) WITHOUT ROWID")
        index.execute("CREATE TABLE lines (digest BLOB PRIMARY KEY) WITHOUT ROWID")
        heading = {"format_version": FORMAT_VERSION, **output.settings, "columns": list(output.columns)}
        earlier = self._read_heading() if file.read(1) else None
        file.seek(0)
        if earlier is None and file.read(1):
            raise self._refusal("exists, and is not the result of an earlier run")
        if earlier == heading:
            self._check_lines(self._read_journal())
        elif earlier is not None and file.read(_LONGEST_LINE) != output.header:
            changed = ", ".join(name for name in heading if earlier.get(name) != heading[name])
            raise self._refusal(f"holds results that were made with other settings ({changed})")
        else:
            journal.seek(0)
            journal.truncate()
            self._note(heading)
        self._claim({Path(os.path.realpath(name)) for name in output.sources if os.path.exists(name)})  # noqa: PTH110
        file.seek(0)
        self._put(output.header)

    def recall(self, key: str) -> Record | None:
        found = self._index.execute("SELECT place FROM results WHERE key = ?", (key,)).fetchone()
        if not found:
            return None
        self._journal.seek(found[0])
        return dict(json.loads(self._journal.readline())[1])

    def add(self, key: str, record: Record) -> None:
        stored = {name: part for name, part in record.items() if name != "pictures"}
        if self.recall(key) != stored:
            self._note([key, stored])
        self._put(self._output.line(stored))

    def finish(self) -> None:
        self._file.truncate()
        for file in (self._journal, self._file):
            os.fsync(file.fileno())

    def _claim(self, sources: set[Path]) -> None:
        """More sources may be named than before, and a shell's pattern may have lost a deleted file."""
        dropped = [path for path in map(Path, self._sources) if sources.isdisjoint((path, *path.parents))]
        if dropped and (len(dropped) == len(self._sources) or any(map(os.path.exists, dropped))):
            raise self._refusal(f"holds the results of other inputs, such as {dropped[0]}")
        if (names := sorted(map(str, sources))) != self._sources:
            self._note([_SOURCES, names])

    def _note(self, entry: object) -> None:
        self._journal.seek(0, os.SEEK_END)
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
        except _DAMAGE:
            return None

    def _read_journal(self) -> bytes:
        """Index the journal, drop a torn last line, and return the first row that it led to."""
        first, end = b"", self._journal.tell()
        self._allow(self._output.header)
        while (entry := self._journal.readline(_LONGEST_LINE)).endswith(b"\n"):
            try:
                key, record = _entry(entry)
                line = b"" if key == _SOURCES else self._output.line(record)
            except _DAMAGE:
                break
            place, end = end, end + len(entry)
            if key == _SOURCES:
                self._sources = record
                continue
            first = first or line
            self._allow(line)
            # The cause of an error may have passed, so that input is tried again.
            if record.get("outcome") != "error" and not record.get("error"):
                self._index.execute("REPLACE INTO results VALUES (?, ?)", (key, place))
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


def _entry(line: bytes) -> tuple[str, Any]:
    match json.loads(line):
        case [str(key), dict(record)] if key != _SOURCES:
            return key, record
        case [key, list(names)] if key == _SOURCES:
            return key, list(map(str, names))
    raise ValueError("not an entry")


def _digest(line: bytes) -> bytes:
    return hashlib.blake2b(line, digest_size=10).digest()


@contextmanager
def open_output(output: Output) -> Iterator[ResultFile]:
    path, journal_path = output.path, output.journal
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
