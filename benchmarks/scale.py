"""Start-up, batches and memory.

Whole commands on two cores, by the wall clock. `python -m benchmarks.scale` follows one large batch instead.
"""

import argparse
import re
import statistics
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

IMPORTS = "import cv2, numpy, onnxruntime"
_EARLY = 50  # At the very last photo, the workers have gone.

wall_seconds = partial(seconds, repeats=1, warm_up=False, clock=time.perf_counter)


class Progress(NamedTuple):
    photos: int
    seconds: float
    cpu_seconds: float
    megabytes: list[float]
    """Of the command, and then of each worker."""


def batch_words(folder: Path, count: int) -> list[object]:
    """Make `count` files, each a link to one of 2,500 portraits, and return the command that checks them."""
    portraits = cycle(sorted(DATA.glob("po*/*/*.jpg")))
    (folder / "photos").mkdir(parents=True)
    names = [f"photos/{number:08}.jpg" for number in range(count)]
    for name, portrait in zip(names, islice(portraits, count), strict=True):
        (folder / name).symlink_to(portrait)
    write_table(folder / "in.csv", ["path"], ({"path": name} for name in names))
    return ["check", folder / "in.csv", "--json", "--out", folder / "out.csv"]


def follow(words: list[object], every: int) -> Iterator[Progress]:
    """Run a batch, and say how it stands after about each `every` photos."""
    program, start = [sys.executable, "-m", "bonaface", *map(str, words)], time.perf_counter()
    with subprocess.Popen(program, stdout=subprocess.PIPE) as run:
        parent = psutil.Process(run.pid)
        for number, _ in enumerate(run.stdout, 1 + _EARLY):
            if number % every == 0:
                processes = [parent, *parent.children()]
                cpu = sum(sum(each.cpu_times()[:2]) for each in processes)
                sizes = [each.memory_info().rss / 2**20 for each in processes]
                yield Progress(number - _EARLY, time.perf_counter() - start, cpu, sizes)
    if run.returncode not in (0, 1):
        raise RuntimeError("The batch failed.")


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


def cold_start() -> Iterator[Row]:
    check = partial(command, "check", DATA / "london" / "bona_fide" / "001_neutral.jpg")
    imports = partial(subprocess.run, [sys.executable, "-c", IMPORTS], check=True)
    rounds = [(wall_seconds(check), wall_seconds(imports)) for _ in range(15)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield Row("`--help`", wall_seconds(partial(command, "--help"), repeats=5), target=0.3)
    yield Row(f'`python -c "{IMPORTS}"`', theirs)
    yield Row("First verdict of `check`", ours, target=1.5)
    yield Row("The same, against those imports", ours / theirs, target=3, unit="times")


def run() -> Iterator[Row]:
    with cores(2), TemporaryDirectory() as name:
        yield from cold_start()
        batches = [partial(command, *batch_words(Path(name, n), 1000), "--workers", n) for n in "12"]
        one, two = map(wall_seconds, batches)
        yield Row("1,000 photos, two workers", two, "one worker", one, 1.7)
        yield Row("Resuming after 1,000 photos", wall_seconds(batches[1]))
        if sys.platform == "linux":
            yield from worker_memory(Path(name))


def large_batch(photos: int, workers: int) -> None:
    """Follow the speed and the resident memory of one batch."""
    print("| Photos | Minutes | CPU time a photo, ms | Command, MB | Workers, MB |\n|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as name:
        words, before = [*batch_words(Path(name), photos), "--workers", workers], Progress(0, 0, 0, [])
        for now in follow(words, photos // 10):
            each_ms = 1000 * (now.cpu_seconds - before.cpu_seconds) / (now.photos - before.photos)
            own, *others = (f"{size:.0f}" for size in now.megabytes)
            cells = (f"{now.photos:,}", f"{now.seconds / 60:.1f}", f"{each_ms:.1f}", own, ", ".join(others))
            print("|", " | ".join(cells), "|", flush=True)
            before = now
        for file in ("out.csv", "out.csv.journal"):
            print(f"\n{file}: {Path(name, file).stat().st_size / photos:.0f} bytes a photo", flush=True)
        again = seconds(partial(command, *words), repeats=1, warm_up=False)
        print(f"\nResuming after the last photo: {again:.0f} s of CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=large_batch.__doc__)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--workers", type=int, default=1)
    chosen = parser.parse_args()
    large_batch(max(chosen.photos, 1000), chosen.workers)
