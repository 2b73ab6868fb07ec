"""What can be scored: a manifest, a public data set in its official layout, or folders named for classes."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bonaface.batch import ordered_map
from bonaface.batch.captures import find_captures
from bonaface.batch.inputs import iter_judged
from bonaface.batch.jobs import VIDEO_TIMEOUT_S
from bonaface.datasets import Entry, iter_manifest, labels, layouts, split_name
from bonaface.datasets.manifests import open_manifest
from bonaface.errors import InputError, UsageError
from bonaface.results import Decision

if TYPE_CHECKING:
    from bonaface.face import Portrait


type Progress = Callable[[Iterable[Any], Callable[[], Iterable[object]]], Iterable[Any]]
"""Passes results through. Its second argument lists the inputs, should it want to count them."""


@dataclass(frozen=True, slots=True)
class DataSet:
    """Iterating reads the entries afresh, in constant memory."""

    kind: str
    folder: Path
    """Where the paths in the entries' cells start."""
    columns: Sequence[str]
    _read: Callable[[], Iterable[Entry]]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._read())


def open_data_set(
    location: str | os.PathLike[str],
    *,
    split: str | None = None,
    protocol: str | None = None,
    require: Sequence[str] = (),
    labelled: bool = True,
    captures: bool = False,
    ignore: Collection[str] | None = None,
) -> DataSet:
    """Open a manifest or a folder. `require` and `labelled` are as for `iter_manifest`.

    `split` keeps only the rows with that value in their `split` column. With `captures`, as liveness needs,
    a row that names a live capture stands for that capture, and not for the document photo beside it.
    Unless `ignore` is None, any other column of photos is refused if it is not named there.
    """
    path = Path(location)
    if (path / "manifest.csv").is_file():
        path /= "manifest.csv"
    if official := layouts.official_layout(path, protocol):
        source = DataSet(official[0], path, layouts.COLUMNS, lambda: official[1])
    elif path.is_dir():
        source = DataSet("folder", path, ("path", "label", "species", "subject"), partial(_in_folders, path))
    else:
        columns = tuple(filter(None, open_manifest(path).columns))
        reader = iter_manifest if ignore is None else partial(iter_judged, ignore=ignore)
        read = partial(reader, path, require=require, labelled=labelled)
        source = DataSet("manifest", path.parent, columns, read)
    for column in (*require, *(["split"] if split else [])):
        if column not in source.columns and column != "label":
            raise UsageError(f"{path} has no {column!r} column. This job needs a manifest with one.")
    source = replace(source, _read=partial(_in_split, source, split)) if split else source
    source = replace(source, _read=partial(map, _as_capture, source)) if captures else source
    if next(iter(source), None) is None:
        raise UsageError(f"{path} holds no photos or videos.")
    return source


def map_photos[Item, Answer](
    function: Callable[[Item], Answer], items: Iterable[Item], workers: int | None
) -> Iterator[Answer | str]:
    """Yield `function` of each item in order, from worker processes. A failure yields its cause."""
    return ordered_map(
        function,
        items,
        on_failure=lambda _, cause: cause,
        workers=workers,
        timeout_s=VIDEO_TIMEOUT_S,
    )


def face_in(path: Path) -> Portrait:
    """The face in a photo, or in a video's best frame."""
    from bonaface.profiles import Profile
    from bonaface.screening.capture import read_capture

    portraits, _ = read_capture(path, Profile())
    if not portraits:
        raise InputError(f"No face was found in {path.name}.")
    return portraits[0]


def _as_capture(entry: Entry) -> Entry:
    if entry.live is None:
        return entry
    cells = {**entry.cells, "path": entry.cells["live"], "live": ""}
    return replace(entry, path=entry.live, live=None, cells=cells)


def _in_split(source: DataSet, split: str) -> Iterator[Entry]:
    seen, wanted = set(), split_name(split)
    for entry in source:
        seen.add(name := entry.split)
        if name == wanted:
            yield entry
    if wanted not in seen:
        raise UsageError(f"No row is in the split {split!r}. The splits are: {sorted(seen)[:10]}.")


def _in_folders(root: Path) -> Iterator[Entry]:
    """Beside a bona fide folder, every other one holds attacks. Without one, only known names are labels."""
    genuine = [each for each in root.iterdir() if labels.known_label(each.name) is False and each.is_dir()]
    for found in find_captures([os.fspath(root)]):
        path = Path(found.path)
        if path == root:
            return
        *folders, _ = parts = path.relative_to(root).parts
        label, species, subject = None, "", ""
        if folders and (genuine or labels.known_label(folders[0])):
            known, inner = labels.known_label(folders[0]), folders[1:]
            label = Decision.BONA_FIDE if known is False else Decision.ATTACK
            # A folder within a class is a person if the bona fide class has it too, and else a species.
            subject = next((name for name in inner if any((each / name).is_dir() for each in genuine)), "")
            if known is None or labels.species_named(folders[0]):
                species = folders[0]
            elif known:
                species = next((name for name in inner if name != subject), "")
        cells = {"path": "/".join(parts), "label": label or "", "species": species, "subject": subject}
        yield Entry(path, None, label, species, subject, cells=cells)
