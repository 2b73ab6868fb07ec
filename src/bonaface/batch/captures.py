"""Finding live captures, and listing the flagged ones."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from bonaface.batch.inputs import Input, find_inputs, judged_capture
from bonaface.batch.output import Record
from bonaface.datasets import write_table
from bonaface.errors import UsageError
from bonaface.files import check_output, way_to
from bonaface.results import Decision, Outcome


def find_captures(
    names: Iterable[str],
    *,
    frames: bool = False,
    ignore: Collection[str] = (),
    on_skip: Callable[[str], None] = lambda _: None,
) -> Iterator[Input]:
    """As `find_inputs`, for photos and videos. Of a pair, only the live capture is taken.

    With `frames`, a folder is one video.
    """
    for name in names:
        if frames and os.path.isdir(name):  # noqa: PTH112 (Path takes "" for ".")
            yield Input(name)
        else:
            found = find_inputs([name], ignore=ignore, wanted=_may_be_capture, on_skip=on_skip)
            yield from (item._replace(path=judged_capture(item), live=None, previous=None) for item in found)


def _may_be_capture(path: Path) -> bool:
    from bonaface.media.formats import VIDEO_SUFFIXES, may_be_photo
    from bonaface.media.video import is_video

    named_as_video = path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith("._")
    return named_as_video or may_be_photo(path) or is_video(path)


class Flagged:
    """A manifest of the captures for review, whose `label`, `species` and `subject` a person fills in."""

    def __init__(self, path: Path, *, other_outputs: Sequence[Path | None] = ()) -> None:
        if path.exists():
            raise UsageError(f"{path} exists and may hold labels. Choose another name, or delete it.")
        check_output(path, suffixes=[".csv"], apart_from=other_outputs)
        self._path = path
        self._rows: list[dict[str, str]] = []

    def note(self, record: Record) -> None:
        if record["outcome"] == Outcome.REVIEW:
            cues = [name for name, cue in record["cues"].items() if cue["decision"] == Decision.ATTACK]
            path = str(way_to(Path(record["path"]), self._path.resolve().parent))
            self._rows.append(
                {"path": path, "flagged_by": " ".join(cues), "reasons": " ".join(record["reasons"])}
            )

    def write(self) -> str:
        """Write the manifest, and say so."""
        write_table(self._path, ("path", "label", "species", "subject", "flagged_by", "reasons"), self._rows)
        return f"Flagged captures, to be labelled ({len(self._rows):,}): {self._path}"
