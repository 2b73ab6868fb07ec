"""What a command's first worker does while the command still reads its options. It fetches nothing."""

import gc
import threading
from contextlib import suppress
from importlib import import_module

from bonaface.detectors import load_detector
from bonaface.errors import BonafaceError


def get_ready(verb: str) -> None:
    gc.disable()  # Imports make many objects and no garbage.
    if verb == "check":
        import_module("bonaface.detectors.morph")
        import_module("bonaface.quality")
        # They open on another core while the rest is imported and the first face is found.
        threading.Thread(target=_open_networks, daemon=True).start()
    for module in ("bonaface.batch.worker", "bonaface.batch.screening", "bonaface.screening.document"):
        import_module(module)
    gc.freeze()
    gc.enable()


def _open_networks() -> None:
    from bonaface.quality.model import load_model

    with suppress(BonafaceError):  # The check will meet the same fault, and report it.
        load_model()
        load_detector("morph")
