"""Which photo or video each row of a score file is about."""

from pathlib import Path
from typing import NamedTuple

from bonaface.datasets.columns import blocks
from bonaface.datasets.manifests import base_folder, locate
from bonaface.datasets.scores import ScoreFile
from bonaface.datasets.writing import unguard


class ScoredFiles(NamedTuple):
    """`path` and `live` are as written, and start in `folder`."""

    folder: Path
    path: str
    live: str

    def located(self) -> tuple[Path, Path | None]:
        return locate(self.folder, self.path), locate(self.folder, self.live) if self.live else None


def scored_files(file: ScoreFile) -> list[ScoredFiles] | None:
    """One for each row, or None if the score file names no files."""
    if not file.tables or any("path" not in table.columns for table in file.tables):
        return None
    rows: list[ScoredFiles] = []
    for block in (block for table in file.tables for block in blocks(table)):
        starts, paths, lives = (
            list(map(unguard, block.texts(name))) for name in ("relative_to", "path", "live")
        )
        folders = {start: base_folder(block.table, start) for start in set(starts)}
        rows += map(ScoredFiles, map(folders.__getitem__, starts), paths, lives, strict=True)
    return rows
