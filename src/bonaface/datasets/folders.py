"""Listing the files below a folder: in order, each once, in constant memory."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

MAX_DEPTH = 100

_NAMES_IN_MEMORY = 64


class Found(NamedTuple):
    """A file or, with a `fault`, a folder that cannot be listed."""

    path: str
    fault: str | None = None


def files_below(root: str, on_hidden: Callable[[str], None] = lambda _: None) -> Iterator[Found]:
    """Yield the files below `root`, depth first in order of name. Hidden folders go to `on_hidden`.

    Links are followed, but no folder is listed twice, however many links lead to it.
    """
    real_root = Path(os.path.realpath(root))
    entered = {real_root}
    """The root and the targets of followed links. Whatever lies below one of them is listed from there."""

    def is_listed_elsewhere(real: Path) -> bool:
        for folder in (real, *real.parents):
            if folder in entered:
                return True
            if folder.name.startswith("."):
                break
        return False

    def walk(folder: str, real: Path, depth: int) -> Iterator[Found]:
        if depth > MAX_DEPTH:
            yield Found(folder, f"The folder lies deeper than the limit of {MAX_DEPTH} levels.")
            return
        try:
            for name, is_folder in _sorted_listing(folder):
                path = os.path.join(folder, name)  # noqa: PTH118 (Path would drop the "./" that was typed)
                if not is_folder:
                    yield Found(path)
                elif name.startswith("."):
                    on_hidden(path)
                elif (target := Path(os.path.realpath(path))) == real / name:
                    if target not in entered:
                        yield from walk(path, target, depth + 1)
                elif not is_listed_elsewhere(target):
                    entered.add(target)
                    yield from walk(path, target, depth + 1)
        except (OSError, sqlite3.OperationalError) as error:
            yield Found(folder, f"The folder cannot be read: {getattr(error, 'strerror', error)}.")

    return walk(root, real_root, 0)


def _sorted_listing(folder: str) -> Iterator[tuple[str, bool]]:
    """A folder may hold millions. SQLite's unnamed database moves to a temporary file as it grows."""
    with os.scandir(os.fsencode(folder)) as entries:
        listing = ((entry.name, _is_folder(entry)) for entry in entries)
        if len(first := sorted(islice(listing, _NAMES_IN_MEMORY))) < _NAMES_IN_MEMORY:
            yield from ((os.fsdecode(name), is_folder) for name, is_folder in first)
            return
        with closing(sqlite3.connect("", check_same_thread=False)) as names:
            names.execute("CREATE TABLE names (name BLOB, is_folder)")
            names.executemany("INSERT INTO names VALUES (?, ?)", chain(first, listing))
            for name, is_folder in names.execute("SELECT * FROM names ORDER BY name"):
                yield os.fsdecode(name), is_folder


def _is_folder(entry: os.DirEntry[bytes]) -> bool:
    """A link that cannot be followed may lead to photos: listing it will name the cause."""
    try:
        return entry.is_dir()
    except OSError as error:
        return error.errno != errno.ENOTDIR
