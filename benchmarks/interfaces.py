"""Each kind of input through each interface: `python -m benchmarks.interfaces`.

Times are CPU time on one core. A command's runs from the start of its process to its end. Python's and the
service's are those of a call once the models are loaded.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import chdir, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from PIL import Image

import bonaface
from benchmarks import DATA, command, cores, seconds
from benchmarks.__main__ import amount
from benchmarks.samples import FORMATS, encode_video, phone_photo
from benchmarks.server import cpu_time_of, service
from bonaface.face.matcher import load_matcher, unit
from bonaface.register.store import Photo, edit_register
from bonaface.server.store.database import open_database
from bonaface.server.store.queue import ReviewQueue

LONDON = DATA / "london"
SMALL, LIVE = (LONDON / "bona_fide" / f"039_{kind}.jpg" for kind in ("neutral", "smiling"))
LARGE, MORPH = LONDON / "full_size" / "039.jpg", min(LONDON.glob("facemorpher/*.jpg"))


def saved(name: str, content: Image.Image | bytes) -> Path:
    Path(name).write_bytes(content if isinstance(content, bytes) else FORMATS["jpg"](content))
    return Path(name)


def jobs() -> dict[str, tuple[str, dict[str, Path]]]:
    """The verb of each row, and its files by the service's name for them."""
    small, large, card = map(Image.open, (SMALL, LARGE, DATA / "documents" / "alb.jpg"))
    sheet = Image.new("RGB", (2480, 3508), "white")
    sheet.paste(card.resize((1011, 638)), (200, 200))
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8))
    phone = saved("phone.jpg", phone_photo(large))
    frames = (large.crop((step - 300, 135, step + 1620, 1215)) for step in range(60))
    video = saved("video.mp4", encode_video(frames, "mp4"))
    photos = {
        "15 KB chip photo": DATA / "chip" / "dg2_all_fields.dat",
        "413 x 531": SMALL,
        "1350 px": LARGE,
        "48 megapixels": phone,
        "413 x 531, upside down": saved("turned.jpg", small.rotate(180)),
        "12 megapixels, on its side": saved("lying.jpg", large.resize((3500, 3500)).rotate(90)),
        "card, 640 px": saved("card.jpg", card.resize((640, 402))),
        "card, 12 megapixels": saved("large-card.jpg", card.resize((4400, 2761))),
        "card on an A4 scan": saved("sheet.jpg", sheet),
        "1350 px of texture, no face": saved("grain.jpg", grain.resize((1350, 1350))),
    }
    return {f"`check`, {name}": ("check", {"photo": photo}) for name, photo in photos.items()} | {
        "`check --previous`, 413 x 531": ("check", {"photo": SMALL, "previous": LIVE}),
        "`check --live`, 413 x 531": ("check", {"photo": SMALL, "live": LIVE}),
        "`check --live`, 2 s of 1080p": ("check", {"photo": SMALL, "live": video}),
        "`compare`, 413 x 531": ("compare", {"photo": SMALL, "live": LIVE}),
        "`compare`, 48 megapixels each": ("compare", {"photo": phone, "live": phone}),
        "`liveness`, 413 x 531": ("liveness", {"live": LIVE}),
        "`liveness`, 48 megapixels": ("liveness", {"live": phone}),
        "`liveness`, 2 s of 1080p": ("liveness", {"live": video}),
    }


class Http:
    """Times requests to a service by the CPU time that it and its worker spend."""

    def __init__(self, port: int, clock: Callable[[], float]) -> None:
        self._client, self._clock = httpx.Client(base_url=f"http://127.0.0.1:{port}/v1/", timeout=120), clock

    def __call__(self, route: str, **files: Path) -> float:
        contents = {name: file.read_bytes() for name, file in files.items()}
        send = partial(self._client.request, "POST" if files else "GET", route, files=contents)
        return seconds(lambda: send().raise_for_status(), repeats=3, clock=self._clock)


def through_all(verb: str, files: dict[str, Path], http: Http, register: str | None = None) -> list[float]:
    inputs = list(files.values())[: 2 if verb == "compare" else 1]
    named = {name: files[name] for name in list(files)[len(inputs) :]}
    options = [f"--{name}={value}" for name, value in (named | {"register": register}).items() if value]
    return [
        seconds(partial(getattr(bonaface.Screener(register=register), verb), *inputs, **named), repeats=3),
        seconds(partial(command, verb, *inputs, *options), repeats=1, warm_up=False),
        http(verb, **files),
    ]


def simulated_register(size: int) -> str:
    faces = unit(np.random.default_rng(0).standard_normal((size, 128), np.float32))
    with edit_register(Path(folder := f"register-{size}"), create=True) as register:
        register.add([Photo(f"P{row}", bytes(16), "") for row in range(size)], faces, load_matcher().identity)
        register.update_index()
    return folder


def simulated_queue(size: int) -> str:
    """Cases with a real result, and without their pictures."""
    result, draw = bonaface.check(SMALL, LARGE.with_name("001.jpg")).to_dict(), random.Random(0)
    with (
        closing(open_database(Path(folder := f"queue-{size}"))) as database,
        database.transaction() as inside,
    ):
        for _ in range(size):
            ReviewQueue(database).insert(inside, "check", result, {}, {}, f"A{draw.randrange(10**9)}")
    return folder


def rows() -> Iterator[tuple[str, list[float | None]]]:
    once = partial(seconds, repeats=1, warm_up=False)
    with service(workers=1) as (port, process):
        for job, (verb, files) in jobs().items():
            yield job, through_all(verb, files, Http(port, partial(cpu_time_of, process)))
    for size in (100, 500_000):
        folder = simulated_register(size)
        with service("--register", folder, workers=1) as (port, process):
            times = through_all("check", {"photo": SMALL}, Http(port, partial(cpu_time_of, process)), folder)
        yield f"`check --register`, {size:,} faces", times
        for action, what in (("add", SMALL), ("remove", SMALL.stem)):
            time_s = once(partial(command, "register", action, folder, what))
            yield f"`register {action}`, one of {size:,} faces", [None, time_s, None]
    for size in (100, 20_000):
        folder = simulated_queue(size)
        loading = once(partial(command, "check", MORPH, "--queue", folder))
        with service("--queue", folder, workers=1) as (port, process):
            http = Http(port, partial(cpu_time_of, process))
            for job, route in {
                "A page": "cases",
                "A search": "cases?search=A123",
                "The summary": "summary",
            }.items():
                yield f"{job} of a queue of {size:,}", [None, None, http(f"queue/{route}")]
            yield f"A flagged photo into a queue of {size:,}", [None, loading, http("check", photo=MORPH)]
            if size == 100:
                for name, photo in (("413 x 531", SMALL), ("48 megapixels", Path("phone.jpg"))):
                    yield f"Opening a verification, {name}", [None, None, http("verifications", photo=photo)]


if __name__ == "__main__":
    print("| Job | Python | Command | HTTP |\n|---|--:|--:|--:|")
    with cores(1), TemporaryDirectory() as temporary, chdir(temporary):
        for job, times in rows():
            print("|", " | ".join([job, *(amount(each, None) if each else "" for each in times)]), "|")
