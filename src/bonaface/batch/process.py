"""Starting a worker's process. This imports little, so that a command can do it before anything else."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SETTINGS = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "PYDANTIC_DISABLE_PLUGINS"), "1"
)
# Ctrl-C is for the parent to act on.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_SERVE = "import bonaface.batch.worker as w; w.serve()"

_spares: list[subprocess.Popen[bytes]] = []


def start_process(folder: str | None = None) -> subprocess.Popen[bytes]:
    """Return a new process that answers a `Worker`, with `folder` as its working directory."""
    if folder is None:
        with suppress(IndexError):
            return _spares.pop()
    return _spawn(folder)


def end_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


@contextmanager
def head_start(verb: str) -> Iterator[None]:
    """Start the block's first worker now, so that it gets ready for `verb` while the caller does."""
    _spares.append(_spawn(None, f"import bonaface.batch.head_start as h; h.get_ready({verb!r})"))
    try:
        yield
    finally:
        while _spares:
            end_process(_spares.pop())


def _spawn(folder: str | None, *first: str) -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = _SETTINGS | dict(os.environ) | {"PYTHONPATH": search_path}
    command = [sys.executable, "-P", "-c", "; ".join([_IGNORE_CTRL_C, *first, _SERVE])]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, cwd=folder)
