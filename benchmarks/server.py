"""The HTTP service, on loopback.

`python -m benchmarks.server` watches its memory over 10,000 requests instead.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import httpx
import psutil

from benchmarks import DATA, Row, cores, seconds

CLIENTS = 16
WORKERS = 2
PHOTOS = sorted((DATA / "london" / "bona_fide").glob("*.jpg"))


class Post(NamedTuple):
    """Encoded beforehand, and sent by the lightest client: the clients share the service's cores."""

    path: str
    body: bytes
    headers: dict[str, str]

    @classmethod
    def of(cls, route: str, **files: bytes) -> Post:
        request = httpx.Request("POST", "/", files=files)
        return cls(f"/v1/{route}", request.read(), dict(request.headers))


@contextmanager
def service(*options: str, workers: int = WORKERS) -> Iterator[tuple[int, psutil.Process]]:
    """Start `bonaface serve`, and give its port and its process."""
    words = [sys.executable, "-m", "bonaface", "serve", "--port", "0", "--workers", str(workers), *options]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            greeting = process.stderr.readline()
            if not (port := re.search(r"http://127\.0\.0\.1:(\d+)", greeting)):
                raise RuntimeError(greeting)
            yield int(port[1]), psutil.Process(process.pid)
        finally:
            process.terminate()


def cpu_time_of(process: psutil.Process) -> float:
    """Of a running service and its workers, from Linux's clock for each process. psutil rounds to 10 ms."""
    return sum(time.clock_gettime((~each.pid << 3) | 2) for each in (process, *process.children()))


def failures(port: int, posts: Sequence[Post], clients: int = CLIENTS) -> int:
    """Each client keeps its connection, and takes the next post as soon as it has an answer."""
    waiting: SimpleQueue[Post | None] = SimpleQueue()
    for post in (*posts, *[None] * clients):
        waiting.put(post)

    def client(_: int) -> int:
        failed = 0
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while post := waiting.get():
                connection.request("POST", *post)
                response = connection.getresponse()
                failed += b'"outcome"' not in response.read() or response.status != 200
        return failed

    with ThreadPoolExecutor(clients) as threads:
        return sum(threads.map(client, range(clients)))


def send(port: int, posts: Sequence[Post], clients: int = 1) -> None:
    if failures(port, posts, clients):
        raise RuntimeError(f"A request to {posts[0].path} failed.")


def batch_seconds_each(files: Sequence[Path]) -> float:
    """From the first lines of output to the last, so that start-up does not count against the batch."""
    words = [sys.executable, "-m", "bonaface", "check", "--json", "--workers", str(WORKERS), *files]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        times = [time.perf_counter() for _ in process.stdout]
    if len(times) != len(files):
        raise RuntimeError("The batch command did not finish.")
    warm = times[len(times) // 5 :]
    return (warm[-1] - warm[0]) / (len(warm) - 1)


def run() -> Iterator[Row]:
    files = PHOTOS * 5
    posts = [Post.of("check", photo=file.read_bytes()) for file in files]
    with cores(WORKERS), service() as (port, _):
        send(port, posts[: 4 * WORKERS], WORKERS)  # Each worker loads its models.
        ours = seconds(partial(send, port, posts, CLIENTS), repeats=1, warm_up=False, clock=time.perf_counter)
        ours /= len(posts)
        job = f"{CLIENTS} clients, {WORKERS} workers, per photo"
        yield Row(job, ours, "`bonaface check`", batch_seconds_each(files), 0.8)


def watch_memory(requests: int) -> None:
    """Print the resident memory of the service and its workers after each tenth of the requests.

    Each request holds a face. Four in 106 are the dearer kinds: a live photo, pictures, compare and liveness.
    """
    photos = [file.read_bytes() for file in PHOTOS]
    pair = {"photo": photos[0], "live": photos[1]}
    dearer = [Post.of(route, **pair) for route in ("check", "check?explain=true", "compare")]
    dearer.append(Post.of("liveness", live=photos[1]))
    posts = cycle([*dearer, *(Post.of("check", photo=photo) for photo in photos)])
    tenth = requests // 10
    print("| Requests | Failed | Per second | Service, MB | Workers, MB |\n|--:|--:|--:|--:|--:|")
    with service() as (port, process):
        for done in range(tenth, 11 * tenth, tenth):
            started = time.perf_counter()
            failed = failures(port, list(islice(posts, tenth)))
            rate = tenth / (time.perf_counter() - started)
            own, *workers = (each.memory_info().rss / 2**20 for each in (process, *process.children()))
            sizes = ", ".join(f"{size:.1f}" for size in workers)
            print(f"| {done:,} | {failed} | {rate:.0f} | {own:.1f} | {sizes} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=watch_memory.__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    watch_memory(max(parser.parse_args().requests, 10))
