"""The HTTP service, on loopback.

`python -m benchmarks.server --requests 10000` watches its memory over a long run instead.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import httpx
import psutil
from PIL import Image

from benchmarks import DATA, Row, cores, seconds
from benchmarks.samples import encode, phone_photo

CLIENTS = 16
WORKERS = 2

Files = Mapping[str, bytes]


@contextmanager
def service() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    words = [sys.executable, "-m", "bonaface", "serve", "--port", "0", "--workers", str(WORKERS)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            greeting = process.stderr.readline()
            if not (url := re.search(r"http://127\.0\.0\.1:\d+", greeting)):
                raise RuntimeError(greeting)
            with httpx.Client(base_url=url[0], timeout=120, trust_env=False) as client:
                yield client, psutil.Process(process.pid)
        finally:
            process.terminate()


def failures_under_load(client: httpx.Client, photos: Sequence[bytes]) -> int:
    with ThreadPoolExecutor(CLIENTS) as clients:
        answers = clients.map(lambda photo: client.post("/v1/check", files={"photo": photo}).is_error, photos)
        return sum(answers)


def latencies(client: httpx.Client) -> Iterator[Row]:
    large_file = DATA / "london" / "full_size" / "001.jpg"
    large, phone = large_file.read_bytes(), phone_photo(Image.open(large_file))
    small, live = (
        (DATA / "london" / "bona_fide" / f"003_{face}.jpg").read_bytes() for face in ("neutral", "smiling")
    )
    video = (DATA / "videos" / "bona_fide" / "1.MOV").read_bytes()
    jobs: list[tuple[str, str, Files]] = [
        ("check", "small photo", {"photo": small}),
        ("check?explain=true", "small photo", {"photo": small}),
        ("check", "1350 px", {"photo": large}),
        ("check", "48 megapixels", {"photo": phone}),
        ("check", "with a live photo", {"photo": small, "live": live}),
        ("compare", "small photos", {"photo": small, "live": live}),
        ("compare", "48 megapixels each", {"photo": phone, "live": phone}),
        ("liveness", "small photo", {"live": live}),
        ("liveness", "48 megapixels", {"live": phone}),
        ("liveness", "phone video", {"live": video}),
    ]
    for route, what, files in jobs:

        def post(route: str = route, files: Files = files) -> None:
            client.post(f"/v1/{route}", files=files).raise_for_status()

        yield Row(f"`/v1/{route}`, {what}", seconds(post, repeats=1 if "video" in what else 3))


def batch_seconds_each(files: Sequence[Path]) -> float:
    """From the first line of output to the last, so that start-up does not count against the batch."""
    words = [sys.executable, "-m", "bonaface", "check", "--json", "--workers", str(WORKERS), *files]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        times = [time.perf_counter() for _ in process.stdout]
    if len(times) != len(files):
        raise RuntimeError("The batch command did not finish.")
    warm = times[2 * WORKERS :]
    return (warm[-1] - warm[0]) / (len(warm) - 1)


def run() -> Iterator[Row]:
    files = sorted((DATA / "portraits" / "us_official").glob("*.jpg"))[:160]
    photos = [file.read_bytes() for file in files]
    with cores(WORKERS), service() as (client, _):
        yield from latencies(client)
        started = time.perf_counter()
        failures = failures_under_load(client, photos)
        ours = (time.perf_counter() - started) / len(photos)
        job = f"{CLIENTS} clients, {WORKERS} workers"
        yield Row(f"{job}: per photo", ours, "`bonaface check`", batch_seconds_each(files), 0.8)
        yield Row(f"{job}: failed, of {len(photos)}", failures, unit="requests")


def watch_memory(requests: int, faces_every: int) -> None:
    """Print the resident memory of the service and its workers after each tenth of the requests."""
    portraits = [file.read_bytes() for file in sorted((DATA / "portraits" / "uk_small").glob("*.jpg"))]
    blanks = cycle([encode(Image.effect_noise((96 + size, 96), 40), "JPEG") for size in range(50)])
    photos = (photo for face in cycle(portraits) for photo in (face, *islice(blanks, faces_every - 1)))
    print("| Requests | Failed | Service, MB | Workers, MB |\n|--:|--:|--:|--:|")
    with service() as (client, process):
        for tenth in range(1, 11):
            failed = failures_under_load(client, list(islice(photos, requests // 10)))
            own, *workers = (each.memory_info().rss / 2**20 for each in (process, *process.children()))
            sizes = ", ".join(f"{size:.1f}" for size in workers)
            print(f"| {tenth * (requests // 10)} | {failed} | {own:.1f} | {sizes} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=watch_memory.__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument(
        "--faces-every", type=int, default=1, metavar="N", help="The rest show no face: quicker."
    )
    options = parser.parse_args()
    watch_memory(options.requests, options.faces_every)
