"""Starting a worker's process. This imports little, so that a command can do it before anything else."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

_SETTINGS = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "PYDANTIC_DISABLE_PLUGINS"), "1"
)
# Ctrl-C is for the parent to act on.
_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import {}; bonaface.batch.worker.serve()"
)

_spares: list[subprocess.Popen[bytes]] = []


def start_process(folder: str | None = None) -> subprocess.Popen[bytes]:
    """Return a new process that answers a `Worker`, with `folder` as its working directory."""
    if folder is None:
        with suppress(IndexError):
            return _spares.pop()
    return _spawn(folder, ())


def end_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


@contextmanager
def head_start(*modules: str) -> Iterator[None]:
    """Start the block's first worker now, so that it imports `modules` while the caller gets ready."""
    _spares.append(_spawn(None, modules))
    try:
        yield
    finally:
        while _spares:
            end_process(_spares.pop())


def _spawn(folder: str | None, modules: Sequence[str]) -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = _SETTINGS | dict(os.environ) | {"PYTHONPATH": search_path}
    command = [sys.executable, "-P", "-c", _PROGRAM.format(", ".join(["bonaface.batch.worker", *modules]))]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, cwd=folder)
