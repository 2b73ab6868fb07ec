"""The folder that holds fetched weights."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from bonaface.errors import BonafaceError
from bonaface.files import locked, write_atomically
from bonaface.models.card import read_checked, sha256
from bonaface.models.catalogue import Weights
from bonaface.models.first_use import first_use


def models_folder() -> Path:
    if chosen := os.environ.get("BONAFACE_MODELS"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("bonaface", appauthor=False)


def read_weights(weights: Weights) -> bytes:
    """Return the checked bytes of a catalogue entry, fetching it on first use."""
    folder = models_folder()
    path = folder / weights.file
    if not path.exists():
        from bonaface.models.fetching import fetch

        with first_use(), locked(folder / ".fetching"):  # Workers that start together download once.
            if not path.exists():
                fetch(weights, folder)
    return read_checked(path, weights.sha256, remedy="Delete it, and it is fetched again.")


def read_converted(weights: Weights, convert: Callable[[bytes], bytes], *, version: int = 1) -> bytes:
    """Return `convert` of a catalogue entry's bytes: an ONNX model, which is kept for later calls.

    Raise `version` when `convert` changes. The kept file is named by its own hash, so damage shows.
    """
    folder, stem = models_folder(), f"{weights.name}-{weights.sha256[:12]}-v{version}"

    def path_for(content: bytes) -> Path:
        return folder / f"{stem}-{sha256(content)[:16]}.onnx"

    def kept() -> bytes | None:
        for path in folder.glob(f"{stem}-*.onnx"):
            with suppress(OSError):
                if path == path_for(content := path.read_bytes()):
                    return content
        return None

    if content := kept():
        return content
    with first_use(), ExitStack() as held:
        # A read-only models folder only costs the conversion each time.
        with suppress(OSError, BonafaceError):
            held.enter_context(locked(folder / ".converting"))
        if content := kept():  # Workers that start together convert once.
            return content
        content = convert(read_weights(weights))
        with suppress(OSError):
            write_atomically(path_for(content), content)
        return content
