"""From what a user names (files, folders, manifests) to a stream of single inputs."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from bonaface.datasets import MANIFEST_SUFFIXES, iter_manifest

Location = str | os.PathLike[str]


class Input(NamedTuple):
    path: str
    live: str | None = None
    fault: str | None = None
    """Why a folder gave no inputs. It gets an `error` row of its own."""


def find_inputs(
    names: Iterable[Location],
    *,
    live: Location | None = None,
    wanted: Callable[[Path], bool] | None = None,
    on_skip: Callable[[str], None] = lambda _: None,
) -> Iterator[Input]:
    """Yield files as they are named, manifests row by row, and folders depth first in order of name.

    Within folders, a file that is not `wanted` (by default: not meant as a photo) and a hidden folder go to
    `on_skip`. `live` goes with each input that has no live capture of its own.
    """
    shared = None if live is None else os.fspath(live)
    for name in (os.fspath(each) for each in names):
        if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on an over-long name, and takes "" for ".")
            from bonaface.media.formats import may_be_photo

            found = None
            for found in _walk(name, wanted or may_be_photo, on_skip, ()):
                yield found._replace(live=shared)
            if found is None:
                yield Input(name, fault="The folder holds nothing to check.")
        elif _is_manifest(Path(name)):
            for entry in iter_manifest(name, labelled=False):
                yield Input(str(entry.path), str(entry.live) if entry.live else shared)
        else:
            yield Input(name, shared)


def _is_manifest(path: Path) -> bool:
    if path.suffix.lower() not in MANIFEST_SUFFIXES:
        return False
    from bonaface.media.formats import is_photo

    return not is_photo(path)


def _walk(
    folder: str, wanted: Callable[[Path], bool], on_skip: Callable[[str], None], above: tuple[str, ...]
) -> Iterator[Input]:
    if (real := os.path.realpath(folder)) in above:
        return  # A link back to a folder that is being read.
    try:
        for name in _sorted_names(folder):
            path = os.path.join(folder, name)  # noqa: PTH118
            is_folder = os.path.isdir(path)  # noqa: PTH112
            if is_folder and not name.startswith("."):
                yield from _walk(path, wanted, on_skip, (*above, real))
            elif not is_folder and wanted(Path(path)):
                yield Input(path)
            else:
                on_skip(path)
    except (OSError, sqlite3.OperationalError) as error:
        yield Input(folder, fault=f"The folder cannot be read: {getattr(error, 'strerror', error)}.")


def _sorted_names(folder: str) -> Iterator[str]:
    """A folder may hold millions. SQLite's unnamed database moves to a temporary file as it grows."""
    with closing(sqlite3.connect("", check_same_thread=False)) as names:
        names.execute("CREATE TABLE names (name BLOB)")
        with os.scandir(os.fsencode(folder)) as entries:
            names.executemany("INSERT INTO names VALUES (?)", ((entry.name,) for entry in entries))
        yield from (os.fsdecode(name) for (name,) in names.execute("SELECT name FROM names ORDER BY name"))
