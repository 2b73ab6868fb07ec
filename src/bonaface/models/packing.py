"""Weights as plain named arrays. Reading them runs no code."""

from collections.abc import Mapping
from io import BytesIO
from zipfile import BadZipFile

import numpy as np

from bonaface.arrays import Floats
from bonaface.errors import ModelError

type Arrays = Mapping[str, Floats]

ARRAYS_FILE = "weights.npz"


def pack(arrays: Arrays) -> bytes:
    stream = BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def unpack(content: bytes) -> Arrays:
    try:
        return dict(np.lib.npyio.NpzFile(BytesIO(content), allow_pickle=False))
    except (BadZipFile, ValueError, EOFError, MemoryError) as error:
        raise ModelError(f"The weights are not a file of plain arrays: {error}") from error
