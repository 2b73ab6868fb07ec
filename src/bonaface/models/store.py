"""The folder that holds fetched weights."""

import os
from pathlib import Path

from bonaface.models.card import read_checked
from bonaface.models.catalogue import Weights


def models_folder() -> Path:
    if chosen := os.environ.get("BONAFACE_MODELS"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("bonaface", appauthor=False)


def read_weights(weights: Weights) -> bytes:
    """Return the checked bytes of a catalogue entry, fetching it on first use."""
    path = models_folder() / weights.file
    if not path.exists():
        from filelock import FileLock

        from bonaface.models.fetching import fetch

        with FileLock(path.parent / ".fetching"):  # Workers that start together download once.
            if not path.exists():
                fetch(weights, path.parent)
    return read_checked(path, weights.sha256, remedy="Run 'bonaface models fetch' to replace it.")
