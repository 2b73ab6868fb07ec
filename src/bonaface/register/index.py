"""A large register's index: a code of one bit per dimension for each face, which FAISS scans in full.

It only draws up a shortlist, which is then scored exactly. Unlike a graph or inverted lists it skips no part
of the register, so it serves every population alike, and a face can be erased from it. It covers the first
rows, and may be deleted at any time: what it does not cover is searched exactly.

References: André, Kermarrec and Le Scouarnec, "Cache Locality Is Not Enough: High-Performance Nearest
Neighbor Search with Product Quantization Fast Scan", 2015.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bonaface.arrays import Floats
from bonaface.errors import UsageError
from bonaface.files import write_atomically

INDEX_FILE = "index.faiss"
MOST_UNINDEXED = 20_000

_SHORTLIST = 1500
_TRAINING_SIZE = 10_000
_BLOCK_ROWS = 2**16


def shortlist(folder: Path, face: Floats, *, most_rows: int) -> tuple[int, NDArray[np.int64]]:
    """Return how many rows the index covers, and those of them that may be nearest to the face."""
    if (codes := _current(folder)) is None:
        return 0, np.zeros(0, np.int64)
    if codes.ntotal > most_rows or codes.d != len(face):
        raise _damaged(folder / INDEX_FILE)
    _, (rows,) = codes.search(face[None], _SHORTLIST)
    return codes.ntotal, rows[rows >= 0]


def update(folder: Path, embeddings: Floats) -> bool:
    """Index the newest rows, if they are many. Return False if that is due, and FAISS is not installed."""
    if len(embeddings) <= MOST_UNINDEXED:
        return True
    if not find_spec("faiss"):
        return False
    file = folder / INDEX_FILE
    codes = _read(file) if file.exists() else _trained_on(embeddings)
    if len(embeddings) - codes.ntotal > MOST_UNINDEXED:
        for start in range(codes.ntotal, len(embeddings), _BLOCK_ROWS):
            codes.add(embeddings[start : start + _BLOCK_ROWS])
        _write(file, codes)
    return True


def erase(folder: Path, rows: Sequence[int]) -> None:
    """Overwrite the codes of these rows. Without FAISS, the whole index has to go."""
    file = folder / INDEX_FILE
    if not (file.exists() and find_spec("faiss")):
        file.unlink(missing_ok=True)
        return
    import faiss

    codes: Any = _read(file)
    packer, blank = codes.get_CodePacker(), np.zeros(codes.code_size, np.uint8)
    blocks = faiss.rev_swig_ptr(codes.codes.data(), codes.codes.size()).reshape(-1, packer.block_size)
    for row in rows:
        if row < codes.ntotal:
            packer.pack_1(blank, row % packer.nvec, blocks[row // packer.nvec, None])
    _write(file, codes)


def _trained_on(embeddings: Floats) -> Any:
    import faiss

    dimensions = embeddings.shape[1]
    codes = faiss.IndexPQFastScan(
        dimensions, dimensions // math.gcd(dimensions, 4), 4, faiss.METRIC_INNER_PRODUCT
    )
    codes.train(np.ascontiguousarray(embeddings[:: len(embeddings) // _TRAINING_SIZE + 1]))
    return codes


def _current(folder: Path) -> Any:
    try:
        found = (folder / INDEX_FILE).stat()
    except FileNotFoundError:
        return None
    return _cached(folder / INDEX_FILE, found.st_ino, found.st_mtime_ns)


@lru_cache(maxsize=1)
def _cached(file: Path, _inode: int, _changed_at: int) -> Any:
    return _read(file) if find_spec("faiss") else None


def _read(file: Path) -> Any:
    import faiss

    try:
        return faiss.deserialize_index(np.fromfile(file, np.uint8))
    except RuntimeError as error:
        raise _damaged(file) from error


def _write(file: Path, codes: Any) -> None:
    import faiss

    write_atomically(file, faiss.serialize_index(codes).tobytes(), private=True)


def _damaged(file: Path) -> UsageError:
    return UsageError(f"{file} is damaged. Delete it: the next 'bonaface register add' makes it anew.")
