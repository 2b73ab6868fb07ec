"""Features on disk, one file a photo, so that an interrupted run loses none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import Entry
from bonaface.evaluation.data_sets import face_in, map_photos
from bonaface.files import content_digest, write_atomically
from bonaface.models.card import sha256
from bonaface.training.baselines.progress import counted, say
from bonaface.version import __version__


@dataclass(frozen=True, slots=True)
class Measure:
    """An importable feature function. A `paired` one takes the row's live photo too."""

    function: Callable[..., Floats]
    paired: bool = False


@dataclass(slots=True)
class FeatureStore:
    folder: Path
    workers: int | None = None
    faults: dict[tuple[Path, Path | None], str] = field(default_factory=dict)
    """Why a row gave no features."""
    _stamps: dict[Path, str] = field(default_factory=dict)

    def fill(self, measures: Sequence[Measure], rows: Sequence[Entry]) -> None:
        """Work out what is missing, reading each photo once however many measures there are."""
        jobs = []
        for row in rows:
            wanted = [(each, self.file(each, row)) for each in measures if row.live or not each.paired]
            missing = [job for job in wanted if not job[1].exists()]
            if missing and (row.path, row.live) not in self.faults:
                jobs.append((row, missing))
        if not jobs:
            return
        say(f"Measuring {len(jobs)} inputs.")
        answers = map_photos(_measure, jobs, self.workers)
        for (row, missing), answer in counted(zip(jobs, answers, strict=True), "Measuring", len(jobs)):
            if isinstance(answer, str):
                self.faults[row.path, row.live] = answer
            else:
                for (_, file), features in zip(missing, answer, strict=True):
                    save_array(file, features)

    def has(self, measure: Measure, row: Entry) -> bool:
        return self.file(measure, row).exists()

    def load(self, measure: Measure, row: Entry) -> Floats:
        return load_array(self.file(measure, row))

    def fault(self, row: Entry) -> str:
        return self.faults.get((row.path, row.live), "The row has no live photo.")

    def file(self, measure: Measure, row: Entry) -> Path:
        sources = (self.stamp(row.path), self.stamp(row.live) if measure.paired else None, __version__)
        return (
            self.folder
            / (measure.function.__name__ + "_paired" * measure.paired)
            / f"{sha256(ascii(sources).encode())[:32]}.npy"
        )

    def stamp(self, path: Path | None) -> str:
        """A digest of what `path` holds, taken once in a run. A file's size and time can hide a change."""
        if path and path not in self._stamps:
            self._stamps[path] = content_digest(path) or str(path)
        return self._stamps[path] if path else ""


load_array: Callable[[Path], Floats] = partial(np.load, allow_pickle=False)


def save_array(file: Path, values: Floats) -> None:
    stream = BytesIO()
    np.save(stream, values, allow_pickle=False)
    write_atomically(file, stream.getvalue(), private=True)


def _measure(job: tuple[Entry, list[tuple[Measure, Path]]]) -> list[Floats]:
    row, missing = job
    faces = [face_in(row.path)]
    if row.live and any(measure.paired for measure, _ in missing):
        faces.append(face_in(row.live))
    return [measure.function(*faces[: 1 + measure.paired]) for measure, _ in missing]
