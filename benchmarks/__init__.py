"""Timings of every feature against its peers. `python -m benchmarks [TOPIC...]` prints them.

A topic is a module here with `run() -> Iterable[Row]`. Its docstring is the table's heading and caption.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("BONAFACE_DATA", Path(__file__).resolve().parents[2] / "shared/data")).resolve()
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@dataclass(frozen=True, slots=True)
class Row:
    """One measurement. `ours` and `theirs` are in seconds, or in `unit` if there is one."""

    job: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    target: float | None = None
    """With a peer, the least speed-up that is wanted; without one, the most that `ours` may be."""
    unit: str | None = None


def cpu_time() -> float:
    """Of this process, and of the commands that it has waited for. On one idle core it is the wall clock."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(
    function: Callable[[], object],
    *,
    repeats: int = 5,
    warm_up: bool = True,
    clock: Callable[[], float] = cpu_time,
) -> float:
    """The median time of a call."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return statistics.median(times)


def seconds_each(
    function: Callable[[object], object], inputs: Sequence[object], *, repeats: int = 3
) -> float:
    """The time per input, over all of them."""
    return in_turns([function], inputs, repeats=repeats)[0]


def in_turns(
    functions: Sequence[Callable[[object], object]], inputs: Sequence[object], *, repeats: int = 3
) -> list[float]:
    """Each function's time per input. They take turns, so that a busy spell slows all alike."""

    def over_all(function: Callable[[object], object]) -> float:
        return seconds(lambda: list(map(function, inputs)), repeats=1, warm_up=False) / len(inputs)

    for function in functions:
        function(inputs[0])
    rounds = [list(map(over_all, functions)) for _ in range(repeats)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def command(*words: object) -> str:
    """Run `bonaface` as a user does, and return what it prints. An error ends the benchmark."""
    run = subprocess.run(
        [sys.executable, "-m", "bonaface", *map(str, words)], capture_output=True, text=True, check=False
    )
    if run.returncode not in (0, 1) or "Traceback" in run.stderr:
        raise RuntimeError(run.stderr or run.stdout)
    return run.stdout


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keep this thread, and the processes that it starts, to `count` cores. Topics start out with one."""
    if not CORES:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
