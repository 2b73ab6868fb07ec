"""A register's embeddings, and finding those that are nearest to a face."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from bonaface.arrays import Floats
from bonaface.errors import UsageError
from bonaface.register import index

EMBEDDINGS_FILE = "embeddings.f32"
NUMBER = np.dtype("<f4")

_COHORT_SIZE = 8192


class Gallery:
    """`embeddings` has a unit vector for each row, or zeros where a face was removed."""

    def __init__(self, folder: Path, embeddings: Floats) -> None:
        self._folder, self.embeddings = folder, embeddings

    @cached_property
    def cohort(self) -> Floats:
        """An even sample of the faces, or all of a few. It shows how alike strangers are in this register."""
        sample = self.embeddings[:: len(self.embeddings) // _COHORT_SIZE + 1]
        return np.asarray(sample[sample.any(axis=1)])

    def similarity(self, row: int, other: int) -> float:
        return float(self.embeddings[row] @ self.embeddings[other])

    def nearest(self, face: Floats, count: int) -> list[int]:
        """The `count` rows that are most like a float32 `face`, in no order."""
        indexed, shortlist = index.shortlist(self._folder, face, most_rows=len(self.embeddings))
        rows = np.concatenate([shortlist, np.arange(indexed, len(self.embeddings))])
        scores = np.concatenate([self.embeddings[shortlist] @ face, self.embeddings[indexed:] @ face])
        best = np.argpartition(-scores, count)[:count] if len(scores) > count else slice(None)
        return [int(row) for row in rows[best]]


@lru_cache(maxsize=2)
def load_gallery(folder: Path, rows: int, dimensions: int, _revision: str) -> Gallery:
    """Map the embeddings into memory, where all processes share them."""
    if not rows:
        return Gallery(folder, np.zeros((0, dimensions), NUMBER))
    try:
        mapped = np.memmap(folder / EMBEDDINGS_FILE, NUMBER, "r", shape=(rows, dimensions))
    except (FileNotFoundError, ValueError) as error:
        raise UsageError(
            f"The register {folder} is damaged: {EMBEDDINGS_FILE} is missing or cut off."
        ) from error
    return Gallery(folder, np.asarray(mapped))
