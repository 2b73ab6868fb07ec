"""Start-up, batches, memory and a register of 50 million photos.

Whole commands, start-up included, with two cores. The batches are portraits from a manifest, written to a
CSV file. The register's figures are the larger batch's, multiplied up.
"""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from PIL import Image

import bonaface
from benchmarks import DATA, Row, command, cores, seconds
from benchmarks.samples import phone_photo
from bonaface.batch import Worker
from bonaface.datasets import write_table

USUAL_BATCH = 100
REGISTER = 50_000_000


class Batch(NamedTuple):
    seconds: float
    megabytes: float
    """Of the command and its workers together, three quarters of the way through."""
    own_seconds_each: float
    """The command's own CPU time per photo, which no number of workers takes off it."""


def batch(folder: Path, count: int, workers: int) -> Batch:
    manifest, out = folder / f"{count}.csv", folder / f"{count}-{workers}.csv"
    photos = cycle(sorted((DATA / "portraits").glob("us_*/*.jpg")))
    write_table(manifest, ["path"], ({"path": path} for path in islice(photos, count)))
    words = [
        sys.executable,
        "-m",
        "bonaface",
        "check",
        manifest,
        "--json",
        "--out",
        out,
        f"--workers={workers}",
    ]
    first, last, start = count // 10, count * 3 // 4, time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        process = psutil.Process(run.pid)
        for number, _ in enumerate(run.stdout):
            if number == first:
                earlier = sum(process.cpu_times()[:2])
            if number == last:
                own = (sum(process.cpu_times()[:2]) - earlier) / (last - first)
                memory = sum(each.memory_info().rss for each in (process, *process.children()))
    if run.returncode not in (0, 1):
        raise RuntimeError("The batch failed.")
    return Batch(time.perf_counter() - start, memory / 2**20, own)


def peak_megabytes(verb: Callable[..., object], *inputs: Path) -> float:
    """Runs in a worker. `getrusage` would report the peak of the process that started it."""
    verb(*inputs)
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def worker_memory(folder: Path) -> Iterator[Row]:
    portrait = DATA / "london" / "full_size" / "001.jpg"
    picture, near, far = Image.open(portrait), folder / "near.jpg", folder / "far.jpg"
    near.write_bytes(phone_photo(picture))
    far.write_bytes(phone_photo(picture.crop((-2325, -2325, 3675, 3675))))
    for job, call in {
        "1350 px": (bonaface.check, portrait),
        "48 megapixels": (bonaface.check, near),
        "48 megapixels, with a small face": (bonaface.check, far),
        "1350 px, with a live video": (bonaface.check, portrait, DATA / "videos" / "bona_fide" / "1.MOV"),
    }.items():
        with Worker() as worker:
            yield Row(
                f"A worker's peak memory: {job}", worker.call(peak_megabytes, *call), target=500, unit="MB"
            )


def run() -> Iterator[Row]:
    large = 10 * USUAL_BATCH
    with cores(2), TemporaryDirectory() as name:
        folder, photo = Path(name), DATA / "london" / "bona_fide" / "001_neutral.jpg"
        yield Row("`--help`", seconds(partial(command, "--help")), target=0.3)
        yield Row(
            "First verdict from a cold start",
            seconds(partial(command, "check", photo), repeats=3),
            target=1.5,
        )
        usual, two, one = batch(folder, USUAL_BATCH, 2), batch(folder, large, 2), batch(folder, large, 1)
        yield Row(f"{USUAL_BATCH} photos, two workers", usual.seconds)
        yield Row(f"{large:,} photos, two workers", two.seconds, "one worker", one.seconds, 1.7)
        out = folder / f"{large}-2.csv"
        again = partial(command, "check", folder / f"{large}.csv", "--out", out)
        yield Row(f"Resuming after {large:,} photos", seconds(again, repeats=1, warm_up=False))
        for count, result in ((USUAL_BATCH, usual), (large, two)):
            yield Row(f"Memory of the command and two workers: {count:,} photos", result.megabytes, unit="MB")
        if sys.platform == "linux":
            yield from worker_memory(folder)

        core_hours = 2 * (two.seconds - usual.seconds) / (large - USUAL_BATCH) * REGISTER / 3600
        yield Row("Register: work", core_hours, unit="core-hours")
        yield Row("Register: on 64 cores", core_hours / 64, unit="hours")
        yield Row(
            "Register: least time for one command", two.own_seconds_each * REGISTER / 3600, unit="hours"
        )
        for part, file in (("CSV file", out), ("journal", Path(f"{out}.journal"))):
            yield Row(f"Register: {part}", file.stat().st_size / large * REGISTER / 1e9, unit="GB")
