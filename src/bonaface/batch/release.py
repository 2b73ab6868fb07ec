"""Naming the code and models behind a result, without the wait of loading them."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bonaface.version import __version__


@cache
def release() -> str:
    """The version, and a digest of the weights that it fetches and ships, and of their thresholds."""
    from bonaface.models.card import SHIPPED
    from bonaface.models.catalogue import CATALOGUE

    cards = (card.read_bytes() for card in sorted(SHIPPED.rglob("*.json")))
    return f"{__version__}@{_digest(*cards, *(weights.sha256.encode() for weights in CATALOGUE))}"


def settings_of(command: str, **options: object) -> dict[str, str]:
    """All that a run's results depend on, apart from its input files, as text.

    An option may be anything, such as a `Profile`. Where it names a model, that model's content counts too.
    """
    from bonaface.json_files import JsonFile

    settings = {"command": command, "release": release()}
    for name, option in options.items():
        if isinstance(option, JsonFile):
            text, parts = option.model_dump_json(), [part for _, part in option]
        else:
            text, parts = "" if option is None else str(option), [option]
        if content := [file.read_bytes() for part in parts for file in _model_files(part)]:
            # The way to a model may be typed in many ways.
            text = f"{text if isinstance(option, JsonFile) else Path(text).name}@{_digest(*content)}"
        settings[name] = text
    return settings


def _model_files(option: object) -> Iterator[Path]:
    """The cards of a model's folder, which hold its hashes and thresholds, or a bare network."""
    from bonaface.models.card import CARD_FILE

    if isinstance(option, str | os.PathLike) and option:
        if os.path.isfile(Path(option, CARD_FILE)):  # noqa: PTH113 (Path.is_file raises on an over-long name)
            yield from sorted(Path(option).glob("*.json"))
        elif os.fspath(option).lower().endswith(".onnx") and Path(option).is_file():
            yield Path(option)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]
