"""What a command's first worker does while the command still reads its options. It fetches nothing."""

import threading
from contextlib import suppress
from importlib import import_module

from bonaface.detectors import load_detector
from bonaface.errors import BonafaceError


def get_ready(verb: str) -> None:
    import_module("bonaface.batch.screening")
    import_module("bonaface.screening.document")
    if verb == "check":  # Its network opens on another core while the first face is being found.
        threading.Thread(target=_open_morph_detector, daemon=True).start()


def _open_morph_detector() -> None:
    with suppress(BonafaceError):  # The check will meet the same fault, and report it.
        load_detector("morph")
