"""Work for the tests to hand out. A worker process must be able to import it."""

import os
import signal
import time
from pathlib import Path

from bonaface.errors import InputError, ModelError


def act(word):
    match word:
        case "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "hang":
            time.sleep(600)
        case "slow":
            time.sleep(0.2)
        case "bug":
            raise KeyError("oops")
        case "unreadable":
            raise InputError("It is empty.")
        case "no model":
            raise ModelError("The model is gone.")
        case "noisy":
            os.write(1, b"chatter")
    return word.upper()


def crash_once(marker):
    if not os.path.exists(marker):  # noqa: PTH110
        Path(marker).touch()
        act("crash")
    return "survived"


def fetch_and_act(weights, word):
    from bonaface.models import fetching, store

    fetching.CATALOGUE = [weights]
    return store.read_converted(weights, bytes.upper), act(word)


def read(item):
    """Notes each call in calls.log, beside the file."""
    path = Path(item.path)
    with (path.parent.parent / "calls.log").open("a") as log:
        log.write(f"{path.name}\n")
    if not path.exists():
        raise InputError("It is gone.")
    if (text := path.read_text()) == "rewrite":
        path.write_text("rewritten")
    return {"path": item.path, "outcome": "review" if "morph" in text else "pass", "text": act(text)}


def failed(item, cause):
    return {"path": item.path, "outcome": "error", "text": cause}
