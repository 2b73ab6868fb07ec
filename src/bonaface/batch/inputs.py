"""From what a user names (files, folders, manifests) to a stream of single inputs."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bonaface.datasets import MANIFEST_SUFFIXES, Entry, iter_manifest, keyword
from bonaface.datasets.folders import files_below
from bonaface.datasets.manifests import (
    FILE_COLUMNS,
    PROVENANCE_COLUMNS,
    base_folder,
    entries_of,
    locate,
    open_manifest,
)
from bonaface.datasets.tables import WORKBOOK_SUFFIXES
from bonaface.errors import TableError

type Location = str | os.PathLike[str]

_TABLE_SUFFIXES = MANIFEST_SUFFIXES | WORKBOOK_SUFFIXES | {".txt", ".tab"}
_ROWS_READ_AHEAD = 1000
_OWN = (*FILE_COLUMNS, "subject")


class Input(NamedTuple):
    """One thing to screen. It has a field for each of a manifest's `FILE_COLUMNS`."""

    path: str
    live: str | None = None
    fault: str | None = None
    """Why a folder or table gave no inputs. It gets an `error` row of its own."""
    subject: str | None = None
    previous: str | None = None


class HasFiles(Protocol):
    """An `Input`, or a manifest's `Entry`."""

    @property
    def path(self) -> Location: ...

    @property
    def live(self) -> Location | None: ...


def files_of(item: HasFiles) -> list[str]:
    """The file in each of `FILE_COLUMNS`, or "" where the item has none."""
    return [os.fspath(getattr(item, name, None) or "") for name in FILE_COLUMNS]


def judged_capture(item: HasFiles) -> str:
    """The file that a liveness job judges: the live capture of a pair, or else the only file."""
    return os.fspath(item.live or item.path)


def find_inputs(
    names: Iterable[Location],
    *,
    live: Location | None = None,
    previous: Location | None = None,
    subject: str | None = None,
    ignore: Collection[str] = (),
    wanted: Callable[[Path], bool] | None = None,
    on_skip: Callable[[str], None] = lambda _: None,
) -> Iterator[Input]:
    """Yield files as they are named, manifests row by row, and folders depth first in order of name.

    Within folders, a file that is not `wanted` (by default: not meant as a photo) and a hidden folder go to
    `on_skip`. `live`, `previous` and `subject` go with each input that has none of its own. `ignore` is as
    for `iter_judged`.
    """
    shared = Input("", _text(live), subject=subject, previous=_text(previous))
    for name in (os.fspath(each) for each in names):
        if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on an over-long name, and takes "" for ".")
            yield from _in_folder(name, shared, wanted, on_skip)
        elif not is_table(name):
            yield shared._replace(path=name)
        elif fault := _why_no_manifest(Path(name)):
            yield Input(name, fault=fault)
        else:
            for entry in iter_judged(name, ignore=ignore, labelled=False):
                own: dict[str, Any] = {name: str(cell) for name in _OWN if (cell := getattr(entry, name))}
                yield shared._replace(**own)


def is_table(name: Location) -> bool:
    """Whether a file that a user named is meant as a manifest: it is named as a table, and is no picture."""
    path = Path(name)
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        return False
    return not _holds_media(path)


def iter_judged(
    manifest: Location, *, ignore: Collection[str] = (), require: Sequence[str] = (), labelled: bool = True
) -> Iterator[Entry]:
    """As `iter_manifest`, for a job that gives verdicts, in which no photo or video may go unjudged.

    One in a column that the job does not read raises `TableError`, unless the column is in `ignore`.
    """
    from bonaface.media.formats import PHOTO_SUFFIXES, VIDEO_SUFFIXES

    suffixes = (*PHOTO_SUFFIXES, *VIDEO_SUFFIXES, ".pdf", ".dg2")
    table = open_manifest(manifest)
    exempt = {*FILE_COLUMNS, *PROVENANCE_COLUMNS, *map(keyword, ignore)}

    def refuse_unread(entry: Entry, *, by_content: bool) -> None:
        for column, text in entry.cells.items():
            if column in exempt or not text or text in map(entry.cells.get, FILE_COLUMNS):
                continue
            name = text.lower()
            if name.endswith(suffixes) or name.partition("?")[0].endswith(suffixes):
                raise _unread(manifest, column, text)
            if by_content and _holds_media(
                locate(base_folder(table, entry.cells.get("relative_to", "")), text)
            ):
                raise _unread(manifest, column, text)

    # The first rows are looked at before any work, and closely: a photo's name need not have a suffix.
    first_rows: list[Entry] = []
    with suppress(TableError):  # A bad line is reported when the job reaches it.
        first_rows.extend(islice(entries_of(table, labelled=False), _ROWS_READ_AHEAD))
    for entry in first_rows:
        refuse_unread(entry, by_content=True)
    for entry in iter_manifest(manifest, require=require, labelled=labelled):
        refuse_unread(entry, by_content=False)
        yield entry


def _text(name: Location | None) -> str | None:
    return None if name is None else os.fspath(name)


def _unread(manifest: Location, column: str, text: str) -> TableError:
    return TableError(
        f"{manifest}: the column {column!r} names photos or videos, such as {text[:80]!r}, and nothing would "
        f"judge them. Rename it {' or '.join(map(repr, FILE_COLUMNS))}, or give --ignore-column {column!r}."
    )


def _holds_media(path: Path) -> bool:
    from bonaface.media.formats import format_of_file, is_photo

    with suppress(OSError):
        return is_photo(path) or format_of_file(path) == "video"
    return False


def _why_no_manifest(path: Path) -> str | None:
    """A shell's pattern may catch a note or a workbook, which must not stop the other inputs."""
    if path.suffix.lower() not in MANIFEST_SUFFIXES:
        try:
            open_manifest(path)
        except TableError as error:
            return f"This is neither a photo nor a manifest. {error}"
    return None


def _in_folder(
    folder: str, shared: Input, wanted: Callable[[Path], bool] | None, on_skip: Callable[[str], None]
) -> Iterator[Input]:
    from bonaface.media.formats import may_be_photo

    is_empty = True
    for path, fault in files_below(folder, on_skip):
        if fault or (wanted or may_be_photo)(Path(path)):
            is_empty = False
            yield shared._replace(path=path, fault=fault)
        else:
            on_skip(path)
    if is_empty:
        yield Input(folder, fault="The folder holds nothing to check.")
