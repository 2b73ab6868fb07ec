"""A register's folder: who is enrolled, in SQLite, and their embeddings, in a flat file with a row each.

SQLite decides what exists. An embedding is written before its row is committed, and is overwritten after
its row is deleted, so whoever writes next can put right whatever a killed process left.
"""

import os
import secrets
import sqlite3
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bonaface.arrays import Floats
from bonaface.errors import ModelError, UsageError
from bonaface.files import check_output_folder, locked, writing
from bonaface.register import index
from bonaface.register.gallery import EMBEDDINGS_FILE, NUMBER, Gallery, load_gallery

FORMAT_VERSION = 1
FACES_FILE = "faces.sqlite"
LONGEST_SUBJECT = 200

_LOCK_FILE = "lock"
_PATIENCE_S = 600  # A removal rewrites the whole table, and searches wait for that.
_SCHEMA = f"""
BEGIN;
CREATE TABLE state (matcher TEXT, dimensions INTEGER, rows INTEGER, faces INTEGER, revision TEXT);
CREATE TABLE faces (row INTEGER PRIMARY KEY, subject TEXT NOT NULL, digest BLOB NOT NULL, path BLOB NOT NULL);
CREATE INDEX faces_by_subject ON faces (subject);
CREATE TABLE to_erase (row INTEGER PRIMARY KEY);
INSERT INTO state VALUES ('', 0, 0, 0, '');
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Photo(NamedTuple):
    """What is kept of an enrolled photo, beside its embedding."""

    subject: str
    digest: bytes
    path: str


class State(NamedTuple):
    matcher: str
    dimensions: int
    rows: int
    """A removed face's row is never used again."""
    faces: int
    revision: str
    """Changes whenever a face is added or removed."""


def subject_key(subject: str) -> str:
    """Spell a subject's id one way, however its accents were typed. Case and leading zeros count."""
    return unicodedata.normalize("NFC", subject.strip()).encode(errors="backslashreplace").decode()


class Register:
    """An open register. Make one with `read_register`."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    @property
    def state(self) -> State:
        return State(*self._database.execute("SELECT * FROM state").fetchone())

    @property
    def gallery(self) -> Gallery:
        state = self.state
        return load_gallery(self.folder.absolute(), state.rows, state.dimensions, state.revision)

    def require_matcher(self, identity: str) -> None:
        """Raise `ModelError` unless the embeddings are those of the matcher with this identity."""
        if (state := self.state).rows and state.matcher != identity:
            raise ModelError(
                f"The register {self.folder} was made with {state.matcher}, whose embeddings {identity} "
                "cannot read. Give the --profile that it was made with, or add the photos to a new register."
            )

    def photos_of(self, subject: str) -> dict[int, Photo]:
        """A subject's photos by row, the earliest first."""
        return self._photos("subject = ?", [subject_key(subject)])

    def photos_at(self, rows: Collection[int]) -> dict[int, Photo]:
        """The photos in those of these rows that have not been removed."""
        return self._photos(f"row IN ({','.join('?' * len(rows))})", list(rows))

    def _photos(self, condition: str, values: Sequence[object]) -> dict[int, Photo]:
        found = self._database.execute(f"SELECT * FROM faces WHERE {condition} ORDER BY row", values)
        return {row: Photo(subject, digest, os.fsdecode(path)) for row, subject, digest, path in found}


class EditedRegister(Register):
    """A register that this process alone may change. Make one with `edit_register`."""

    def add(self, photos: Sequence[Photo], embeddings: Floats, matcher: str) -> None:
        """Enrol photos, all or none. `embeddings` has a unit vector for each, made by `matcher`."""
        self.require_matcher(matcher)
        first, dimensions = self.state.rows, embeddings.shape[1]
        self._write_embeddings({first: embeddings})
        with self._database:
            self._database.executemany(
                "INSERT INTO faces VALUES (?, ?, ?, ?)",
                (
                    (row, subject_key(photo.subject), photo.digest, os.fsencode(photo.path))
                    for row, photo in enumerate(photos, first)
                ),
            )
            self._database.execute(
                "UPDATE state SET matcher = ?, dimensions = ?, rows = ?",
                (matcher, dimensions, first + len(photos)),
            )
            self._count(len(photos))

    def move(self, row: int, path: str) -> None:
        """Note where an enrolled photo's file is now."""
        with self._database:
            self._database.execute("UPDATE faces SET path = ? WHERE row = ?", (os.fsencode(path), row))

    def remove(self, subjects: Collection[str]) -> int:
        """Erase these subjects from every file, and return how many photos they had."""
        keys = [(key,) for key in set(map(subject_key, subjects))]
        with self._database:
            self._database.executemany("INSERT INTO to_erase SELECT row FROM faces WHERE subject = ?", keys)
            removed = self._database.executemany("DELETE FROM faces WHERE subject = ?", keys).rowcount
            if removed:
                self._count(-removed)
        self.tidy_up()
        return removed

    def update_index(self) -> bool:
        """Bring the index up to date, and say whether the register has one or is small enough without."""
        return index.update(self.folder, self.gallery.embeddings)

    def tidy_up(self) -> None:
        """Drop what was written but never committed, and finish erasing what was removed."""
        state, file = self.state, self.folder / EMBEDDINGS_FILE
        if state.rows:
            _ = self.gallery  # A file that is too short must be reported, and not padded.
        with writing(file):
            file.touch(0o600)
            os.truncate(file, state.rows * state.dimensions * NUMBER.itemsize)
            for draft in self.folder.glob(".*.part"):
                draft.unlink()
        if rows := [row for (row,) in self._database.execute("SELECT row FROM to_erase")]:
            self._write_embeddings(dict.fromkeys(rows, np.zeros((1, state.dimensions))))
            index.erase(self.folder, rows)
            self._database.execute("VACUUM")  # Pages that were split may hold stale copies of a row.
            with self._database:
                self._database.execute("DELETE FROM to_erase")
                self._count(0)

    def _count(self, more: int) -> None:
        self._database.execute(
            "UPDATE state SET faces = faces + ?, revision = ?", (more, secrets.token_hex(8))
        )

    def _write_embeddings(self, blocks: dict[int, Floats]) -> None:
        with writing(self.folder / EMBEDDINGS_FILE), (self.folder / EMBEDDINGS_FILE).open("r+b") as file:
            for row, block in blocks.items():
                file.seek(row * block.shape[1] * NUMBER.itemsize)
                file.write(np.ascontiguousarray(block, NUMBER).data)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def read_register(folder: str | os.PathLike[str]) -> Iterator[Register]:
    """Open a register, which does not change until the block ends. Keep the block short: writers wait."""
    with _connected(Path(folder)) as database:
        database.execute("BEGIN")
        yield Register(Path(folder), database)


@contextmanager
def edit_register(folder: str | os.PathLike[str], *, create: bool = False) -> Iterator[EditedRegister]:
    """Open a register to change it. With `create`, a new or empty folder becomes one, for its owner only."""
    folder = Path(folder)
    if create and not (folder / FACES_FILE).exists():
        check_output_folder(folder, kind="a register")
        with writing(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
            (folder / FACES_FILE).touch(0o600)
    _require_folder(folder)
    with writing(folder):
        (folder / _LOCK_FILE).touch(0o600)
    busy = f"Another command is changing the register {folder}. Try again when it has ended."
    with locked(folder / _LOCK_FILE, busy=busy), _connected(folder, create=create) as database:
        (folder / _LOCK_FILE).chmod(0o600)
        database.execute("PRAGMA secure_delete = ON")
        register = EditedRegister(folder, database)
        register.tidy_up()
        yield register


def _require_folder(folder: Path) -> None:
    try:
        (folder / FACES_FILE).stat()
    except PermissionError:
        raise UsageError(f"The register {folder} can be read by its owner only.") from None
    except OSError:
        raise _no_register(folder) from None


def _no_register(folder: Path) -> UsageError:
    return UsageError(f"{folder} is not a register. Make one with 'bonaface register add'.")


@contextmanager
def _connected(folder: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    _require_folder(folder)
    # Readers too may have to roll back what a killed writer left.
    address = f"{(folder / FACES_FILE).absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, timeout=_PATIENCE_S, uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0 and (folder / EMBEDDINGS_FILE).exists():
                raise UsageError(f"The register {folder} is damaged: {FACES_FILE} is empty.")
            if version == 0 and not create:
                raise _no_register(folder)
            if version == 0:
                database.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise UsageError(f"The register {folder} has a format version that this release cannot read.")
            yield database
    except sqlite3.DatabaseError as error:
        raise UsageError(f"The register {folder} cannot be used: {error}.") from error
