import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from argon2 import PasswordHasher
from axe_playwright_python.sync_playwright import Axe
from PIL import Image

from bonaface import Screener
from bonaface.server.rights import Role
from bonaface.server.service import Service
from bonaface.server.settings import Settings
from bonaface.server.store import accounts
from bonaface.server.store.database import open_database
from tests.reports import ready_made

PASSWORD = "correct horse battery"
DESK, PHONE = {"width": 1366, "height": 768}, {"width": 360, "height": 640}


class StandInWorkers:
    """A file is a word or two, the first a person's name. `morph` and `unreadable` are just that."""

    count, jobs = 1, 0

    def __init__(self):
        self.seen = []

    def check_room(self):
        pass

    async def run(self, job, **_):
        files = {field: upload.content.decode() for field, upload in job.uploads.items()}
        self.seen.append(files)
        if "unreadable" in files.values():
            about = "Live capture: " if files.get("live") == "unreadable" else ""
            return {"outcome": "error", "reasons": [f"{about}This is not a photo."]}, {}
        result = ready_made.MORPH if files["photo"] == "morph" else ready_made.PASS
        if len({each.split()[0] for each in files.values()}) > 1:
            result = ready_made.IMPOSTOR
        return dict(result), {"pictures": ready_made.pictures("face", "heat_map"), "measures": {}}


@pytest.fixture(scope="module")
def chromium(launch, hopper, tmp_path_factory):
    """Its camera shows a still face, with a green stripe at the left edge."""
    frame, file = Image.new("RGB", (320, 240), (0, 255, 0)), tmp_path_factory.mktemp("camera") / "a.mjpeg"
    frame.paste(Image.fromarray(hopper[:440]).resize((280, 240)), (40, 0))
    frame.save(file, "jpeg")
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={file}"]
    with launch(*camera) as browser:
        yield browser


@pytest.fixture
def office(serving, tmp_path, monkeypatch):
    """A service with a queue and no models, at which `ada` and `ben` are officers and `sue` supervises."""
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher(1, 8, 1))
    with closing(open_database(tmp_path / "queue")) as database:
        database.clock = time.time
        service = Service(Screener(), StandInWorkers(), database, Settings(max_upload_bytes=2**20))
        for name, role in {"ada": Role.OFFICER, "ben": Role.OFFICER, "sue": Role.SUPERVISOR}.items():
            service.accounts.add(name, role, PASSWORD)
        with serving(service) as client:
            url = str(client.base_url).rstrip("/")
            yield SimpleNamespace(
                url=url, queue=service.queue, database=database, checked=service.workers.seen
            )


@pytest.fixture
def visit(chromium):
    """Open an address on a computer of its own. No script may fail, and nothing may go to another origin."""
    faults = []
    with ExitStack() as computers:

        def open_page(url, name=None, *, phone=False, **options):
            origin = "/".join(str(url).split("/")[:3])
            viewport = PHONE if phone else DESK
            computer = computers.enter_context(chromium.new_context(viewport=viewport, **options))
            computer.set_default_timeout(60_000)
            if name:
                form = {"name": name, "password": PASSWORD}
                computer.request.post(f"{origin}/sign-in", form=form, max_redirects=0)
            page, own = computer.new_page(), ("data:", "blob:", origin)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
            page.goto(str(url))
            return page

        yield open_page
    assert not faults


@pytest.fixture
def access_faults():
    """What axe-core takes for serious, and whether the page is too wide for a phone with large text."""

    def find(page):
        faults = [
            (each["id"], [node["target"] for node in each["nodes"]])
            for each in Axe().run(page).response["violations"]
            if each["impact"] in ("serious", "critical")
        ]
        size = page.viewport_size
        page.set_viewport_size(PHONE)
        page.evaluate("document.documentElement.style.fontSize = '150%'")
        if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE["width"]:
            faults.append(("too wide", width))
        page.evaluate("document.documentElement.style.fontSize = ''")
        page.set_viewport_size(size)
        return faults

    return find
