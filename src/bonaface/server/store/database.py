"""Opening the store's database, bringing it up to date, and running transactions on it."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import (
    Connection,
    Engine,
    Insert,
    NullPool,
    StaticPool,
    Table,
    create_engine,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from bonaface.errors import BonafaceError, UsageError, require
from bonaface.files import locked, write_atomically
from bonaface.server.store import tables

FILE_NAME = "queue.sqlite3"
MAX_MEMORY_BYTES = 2**30

_APPLICATION_ID = int.from_bytes(b"bona")
_FILE_VERSIONS = (1, 2)  # From 2 on, Alembic's revision says the rest.
# A write-ahead log would keep copies of deleted photos, so the default rollback journal stays.
_PRAGMAS = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY;"


class StoreError(BonafaceError):
    """The store cannot be read or written, as on a full disk."""


class UnreachableError(StoreError):
    """The database server does not answer for now."""


class Database:
    """Threads may share one. What a transaction has stored is on disk when its block ends."""

    def __init__(self, engine: Engine, *, durable: bool = True) -> None:
        self.engine = engine
        self.durable = durable
        self.clock: Callable[[], float] = time.time
        self.is_corrupt = False
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite's own way to wait for its lock is to poll.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    def transaction(self, *, foreign_keys: bool = True) -> AbstractContextManager[Connection]:
        """All or nothing. Raises `StoreError`, which names neither the server nor any stored value."""
        return self._begin(
            [f"PRAGMA foreign_keys = {foreign_keys}", "BEGIN IMMEDIATE"] if self.is_sqlite else []
        )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that only reads, and sees the store as it was at one moment."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._begin([begin]) as connection:
            yield connection
            connection.rollback()  # SQLite refuses to commit once it has met a damaged page.

    @contextmanager
    def _begin(self, statements: list[str]) -> Iterator[Connection]:
        try:
            with self._turn, self.engine.begin() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            self.is_corrupt |= is_corruption(error)
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            if self.is_sqlite or not isinstance(error, exc.OperationalError | exc.TimeoutError):
                raise StoreError(f"The store cannot be used: {cause}.") from error
            raise UnreachableError("The database cannot be used. Try again shortly.") from error

    def insert_if_new(self, table: Table) -> Insert:
        """An insert that does nothing if the key is taken, even by another replica at this moment."""
        return (sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)).on_conflict_do_nothing()

    def close(self) -> None:
        self.engine.dispose()


def is_corruption(error: Exception) -> bool:
    """Whether a query failed on a damaged page of an SQLite file."""
    return str(getattr(getattr(error, "orig", None), "sqlite_errorname", "")).startswith("SQLITE_CORRUPT")


def digest(secret: str) -> str:
    """What is stored in a random secret's place."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def open_database(folder: Path | None = None, url: str | None = None, *, create: bool = True) -> Database:
    """Open the SQLite file in `folder`, or the database at `url`, or else one in memory, and migrate it.

    Raises `UsageError` if that fails, and has then changed nothing that was stored.
    """
    if folder and url:
        raise UsageError(
            "Give --queue or --database, not both. To take a queue to a database, use 'bonaface queue copy'."
        )
    database = (
        _at_url(url, create) if url else _in_file(folder / FILE_NAME, create) if folder else _in_memory()
    )
    try:
        migrate(database)
    except (StoreError, CommandError) as error:
        database.close()
        cause = getattr(error.__cause__, "orig", error)
        if isinstance(error, CommandError):
            cause = "a later release has written it"
        raise UsageError(
            f"{folder or 'The database'} cannot be opened as a review queue: {cause}."
        ) from error
    return database


def migrate(database: Database) -> None:
    """Run the revisions that are due, all or none."""
    config = Config()
    config.set_main_option("script_location", "bonaface.server.store:migrations")
    # SQLite alters a table by copying and dropping it, which must not delete the rows that refer to it.
    with database.transaction(foreign_keys=False) as connection:
        if not database.is_sqlite:  # Replicas may start together.
            connection.execute(select(func.pg_advisory_xact_lock(_APPLICATION_ID)))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def copy(source: Database, target: Database) -> None:
    """Copy every row, all or none, to a store that holds nothing yet."""
    with source.transaction() as old, target.transaction() as new:
        new.execute(tables.settings.delete())
        for table in tables.metadata.sorted_tables:
            if new.execute(table.select().limit(1)).first():
                raise UsageError(f"The database already holds {table.name}. Copy to a new one.")
            for rows in old.execute(table.select()).mappings().partitions(20):
                new.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            counter = func.pg_get_serial_sequence("decisions", "number")
            new.execute(select(func.setval(counter, func.max(tables.decisions.c.number))))


def _at_url(text: str, create: bool) -> Database:
    try:
        url = make_url(text)
    except exc.ArgumentError, ValueError:  # Its message would repeat the password.
        url = None
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _in_file(Path(str(url.database)), create)
    if not url or url.get_backend_name() not in ("postgres", "postgresql"):
        raise UsageError("--database takes an address such as postgresql://USER@HOST/NAME.")
    require("psycopg", extra="postgres")
    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5"} | dict(url.query))
    return Database(create_engine(url, pool_pre_ping=True, pool_timeout=10, hide_parameters=True))


def _in_memory() -> Database:
    connection = _connect(":memory:")
    pages = MAX_MEMORY_BYTES // connection.execute("PRAGMA page_size").fetchone()[0]
    connection.execute(f"PRAGMA max_page_count = {pages}")
    return Database(_sqlite_engine(lambda: connection, StaticPool), durable=False)


def _in_file(path: Path, create: bool) -> Database:
    if not path.exists():
        if not create:
            raise UsageError(f"There is no review queue in {path.parent}.")
        _create(path)
    # Each transaction opens the file anew, and never creates it: one that was removed must be missed.
    connect = partial(_connect, f"{path.resolve().as_uri()}?mode=rw")
    _check_header(path, connect)
    _make_private(path)
    return Database(_sqlite_engine(connect, NullPool))


def _create(path: Path) -> None:
    """The file is whole from the moment it exists, so an empty one always means damage."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(":memory:")) as blank, locked(path.with_name(f"{path.name}.lock")):
        blank.executescript(
            f"PRAGMA auto_vacuum = FULL; PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = 2;"
        )
        if not path.exists():
            write_atomically(path, blank.serialize(), private=True)


def _check_header(path: Path, connect: Callable[[], sqlite3.Connection]) -> None:
    names = ("application_id", "user_version", "page_count", "page_size")
    try:
        with closing(connect()) as connection:
            owner, version, pages, page_size = (
                connection.execute(f"PRAGMA {name}").fetchone()[0] for name in names
            )
    except sqlite3.Error as error:
        raise UsageError(f"{path} cannot be opened as a review queue: {error}.") from error
    if not pages or path.stat().st_size < pages * page_size:
        raise UsageError(f"{path} is cut off. Restore it from a backup, or remove it to begin a new queue.")
    if owner != _APPLICATION_ID:
        raise UsageError(f"{path} is another program's database, not a review queue.")
    if version not in _FILE_VERSIONS:
        raise UsageError(f"{path} has schema version {version}, which this release cannot read.")


def _make_private(path: Path) -> None:
    """SQLite gives its journal the permissions of this file."""
    path.chmod(0o600)
    if all(entry.name.startswith(path.name) for entry in path.parent.iterdir()):  # Nobody else uses it.
        path.parent.chmod(0o700)


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, timeout=30, isolation_level=None, check_same_thread=False, uri=True)
    connection.text_factory = partial(str, errors="replace")  # One damaged row must not fail a whole query.
    try:
        connection.executescript(_PRAGMAS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _sqlite_engine(connect: Callable[[], sqlite3.Connection], pool: type[NullPool | StaticPool]) -> Engine:
    return create_engine("sqlite://", creator=connect, poolclass=pool, hide_parameters=True)
