"""How many workers one command can feed.

The real command, with a manifest and a CSV file, on a real Dask scheduler with 250 threads. Only the check is
simulated: each thread sleeps for the time of one, and answers with a real result. The command and the
scheduler each use one core, so the one with more CPU time per photo bounds the workers that are kept busy.
"""

import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import bonaface
from benchmarks import DATA, Row, cores
from bonaface.batch.output import stored
from bonaface.batch.pools import Task
from bonaface.batch.screening import check_columns
from bonaface.datasets import write_table

WORKERS = 250
PHOTOS = 250_000

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def simulate(answers: list[object], seconds: float) -> None:
    """Runs on the Dask worker. There are as many answers as the largest task needs."""

    def run_task(task: Task, _: object) -> list[object]:
        time.sleep(seconds * len(task.items))
        return answers[: len(task.items)]

    Task.run = run_task


def answer_for(record: dict) -> object:
    """As a worker process sends it, sharing no object with another."""
    return pickle.loads(pickle.dumps((record, os.urandom(12), stored(record, tuple(check_columns())))))


def run(photos: int = PHOTOS) -> Iterator[Row]:
    import distributed

    portraits = sorted((DATA / "portraits").glob("us_*/*.jpg"))[:128]
    bonaface.check(portraits[0])
    started = time.process_time()
    records = [bonaface.check(path).to_dict() for path in portraits]
    check_s = (time.process_time() - started) / len(records)
    with cores(2), TemporaryDirectory() as name, ExitStack() as stack:
        contact, manifest, out = (Path(name, each) for each in ("scheduler.json", "in.csv", "out.csv"))
        write_table(manifest, ["path"], ({"path": f"{number:08}.jpg"} for number in range(photos)))

        def start(*words: object, **options: object) -> subprocess.Popen:
            command = [sys.executable, "-m", *map(str, words)]
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        dask = partial(start, "dask", stderr=subprocess.DEVNULL)
        scheduler = dask("scheduler", "--port", 0, *_LOOPBACK, "--scheduler-file", contact)
        dask("worker", "--nthreads", WORKERS, "--no-nanny", *_LOOPBACK, "--scheduler-file", contact)
        with distributed.Client(scheduler_file=contact, timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
            client.run(simulate, list(map(answer_for, records)), check_s)
        address = json.loads(contact.read_text())["address"]
        feeder = start(
            "bonaface", "check", manifest, "--out", out, "--cluster", address, stdout=subprocess.PIPE
        )
        processes = {"command": psutil.Process(feeder.pid), "scheduler": psutil.Process(scheduler.pid)}
        rows = (line for line in feeder.stdout if line.endswith(b".jpg\n"))
        first, last, used, clock = photos * 2 // 10, photos * 6 // 10, {}, {}
        for number, _ in enumerate(rows):  # Between the two, tasks have their full size and none has run out.
            if number in (first, last):
                used[number] = {part: sum(each.cpu_times()[:2]) for part, each in processes.items()}
                clock[number] = time.perf_counter()
        if feeder.wait() not in (0, 1):
            raise RuntimeError("The batch failed.")
        costs = {part: (used[last][part] - used[first][part]) / (last - first) for part in processes}
        yield Row("One check", check_s)
        for part, cost in costs.items():
            yield Row(f"The {part}'s CPU time per photo", cost)
        yield Row("Workers that one command can feed", check_s / max(costs.values()), unit="workers")
        rate = (last - first) / (clock[last] - clock[first])
        yield Row("Results a second, with the simulated workers on the same cores", rate, unit="photos")
        yield Row("Workers that this kept busy", rate * check_s, unit="workers")
