"""Worker processes, so that a decoder that crashes or hangs takes nothing else with it.

Each is a fresh interpreter rather than a `multiprocessing` child: those run the caller's script again, and
cannot be started from within a Dask worker.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Self, cast

from bonaface.batch.process import end_process, start_process
from bonaface.errors import BonafaceError, InputError, UsageError
from bonaface.models.first_use import pause

type Preparation = Callable[[], object] | None

TIMEOUT_S = 60.0
_START_TIMEOUT_S = 300.0


class CrashError(InputError):
    """The worker died on this input."""


class InternalError(BonafaceError):
    """The worker's code raised an exception that it was not meant to: a bug, and no fault of the input."""


class _Clock(Enum):
    """What a worker sends before its answer, around the fetching of a model."""

    STOP = auto()
    START = auto()


class Worker:
    """Runs functions, one at a time, in a process that starts on first use and again after a fault.

    `prepare` runs after each start, outside any call's time limit. `folder` is the working directory.
    """

    def __init__(self, prepare: Preparation = None, *, folder: str | None = None) -> None:
        self._prepare = prepare
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def call[Answer](
        self, function: Callable[..., Answer], *arguments: object, timeout_s: float = TIMEOUT_S
    ) -> Answer:
        """Return `function(*arguments)`. The function must be importable, or a `partial` of one that is.

        A `BonafaceError` is raised again here. A crash or a hang is an `InputError`, and any other exception
        an `InternalError`. The time limit starts afresh after a model has been fetched.
        """
        try:
            return cast(Answer, self._attempt(function, arguments, timeout_s))
        except CrashError:  # Something else may have killed the process: blame the input the second time.
            return cast(Answer, self._attempt(function, arguments, timeout_s))

    def close(self) -> None:
        """End the process for good. Another thread may do this during a call."""
        with self._lock:
            self._closed = True
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(
        self, function: Callable[..., object], arguments: tuple[object, ...], limit: float
    ) -> object:
        with self._lock:
            if self._closed:
                raise UsageError("The worker has been stopped.")
            fresh = self._process is None
            process = self._process = self._process or start_process(self._folder)
        if fresh and self._prepare:
            self._ask(process, self._prepare, (), _START_TIMEOUT_S)
        return self._ask(process, function, arguments, limit)

    def _ask(
        self,
        process: subprocess.Popen[bytes],
        function: Callable[..., object],
        arguments: tuple[object, ...],
        limit: float,
    ) -> object:
        assert process.stdin
        assert process.stdout
        request = pickle.dumps((function, arguments, limit))
        late = threading.Event()

        def give_up() -> None:
            late.set()
            process.kill()

        def set_alarm() -> threading.Timer:
            timer = threading.Timer(limit, give_up)
            timer.daemon = True
            timer.start()
            return timer

        alarm = set_alarm()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), _Clock):
                alarm.cancel()
                if answer is _Clock.START:
                    alarm = set_alarm()
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            self._stop()
            if late.is_set():
                raise InputError(
                    f"The file could not be read within the limit of {limit:g} seconds."
                ) from None
            raise CrashError("The decoder crashed on this file, or ran out of memory.") from None
        except BaseException:  # An answer that is still to come would be taken for the next call's.
            self._stop()
            raise
        finally:
            alarm.cancel()
        if isinstance(answer, BonafaceError):
            raise answer
        return answer

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            end_process(process)


class WorkerPool:
    """`size` workers, which take tasks in the order in which they come."""

    def __init__(self, size: int, prepare: Preparation = None) -> None:
        self._threads = ThreadPoolExecutor(size)
        self._workers = [Worker(prepare) for _ in range(size)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def start(self) -> None:
        """Start and prepare every worker now, rather than on its first task. Call this before any."""
        list(self._threads.map(lambda worker: worker.call(int), self._workers))

    def submit[Answer](self, task: Callable[[Worker], Answer]) -> Future[Answer]:
        """Call `task` with the next idle worker, in a thread. Until then it can be cancelled."""
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _run[Answer](self, task: Callable[[Worker], Answer]) -> Answer:
        worker = self._idle.get()
        try:
            return task(worker)
        finally:
            self._idle.put(worker)


def serve() -> None:
    """The worker's side: answer requests until the parent closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    # Native libraries chatter on both descriptors. Python's own messages still reach the user.
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # About metadata, and without the file's name.
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold the face.
    with suppress(EOFError, OSError):
        while True:
            try:
                function, arguments, limit = pickle.load(sys.stdin.buffer)
            except (AttributeError, ImportError) as error:
                _send(answers, pickle.dumps(UsageError(f"A worker cannot load the job: {error}")))
                break
            # Ends a hung worker whose parent is no longer there to do so.
            set_alarm = partial(faulthandler.dump_traceback_later, limit + 5, exit=True, file=nowhere)
            pause.set(partial(_clocks_stopped, answers, set_alarm))
            set_alarm()
            answer = _answer(function, arguments)
            faulthandler.cancel_dump_traceback_later()
            _send(answers, answer)
            del arguments, answer  # No face stays in memory while the worker waits.
    os._exit(0)


def _send(answers: IO[bytes], message: bytes) -> None:
    answers.write(message)
    answers.flush()


@contextmanager
def _clocks_stopped(answers: IO[bytes], set_alarm: Callable[[], None]) -> Iterator[None]:
    faulthandler.cancel_dump_traceback_later()
    _send(answers, pickle.dumps(_Clock.STOP))
    try:
        yield
    finally:
        _send(answers, pickle.dumps(_Clock.START))
        set_alarm()


def _answer(function: Callable[..., object], arguments: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps(function(*arguments))
    except BonafaceError as error:
        return pickle.dumps(error)
    except MemoryError:
        return pickle.dumps(InputError("The file could not be processed in the memory that is free."))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        _print_once(f"Traceback of an internal {type(error).__name__}:\n{''.join(frames.format())}")
        cause = f"{error!r:.300} in {Path(frames[-1].filename).name}, line {frames[-1].lineno}"
        return pickle.dumps(InternalError(f"Internal error, a bug in bonaface and not in the file: {cause}."))


@cache
def _print_once(text: str) -> None:
    print(text, end="", file=sys.stderr)
