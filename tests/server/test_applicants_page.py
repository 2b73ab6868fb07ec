"""The whole flow in real browsers, with real models and real footage."""

import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.footage import Footage
from bonaface import Screener
from bonaface.face import read_portrait
from bonaface.media.video import read_frames
from bonaface.presentation import prompts
from bonaface.presentation.prompts import Move, Series
from bonaface.server.service import Service
from bonaface.server.settings import Settings
from bonaface.server.store.database import open_database
from bonaface.synthesis import morph
from tests.server.conftest import encoded, screener_at
from tests.server.phones import SLOWDOWN, Chromium, Firefox, behind_nginx, slow_uplink
from tests.server.receiver import Receiver

TOKEN = "a-token-of-enough-length"
LEFT, RIGHT, UP, DOWN, _ = Move
SERIES = (LEFT, UP, RIGHT, RIGHT, DOWN)  # There is no footage of an opened mouth.


@pytest.fixture(scope="module")
def holder(data):
    folder = data / "phones" / "bona_fide"
    return Footage.of(folder / "03_video.mp4"), (folder / "03_selfie.jpg").read_bytes()


@pytest.fixture(scope="module")
def other(data):
    return (data / "phones" / "bona_fide" / "04_selfie.jpg").read_bytes()


@pytest.fixture
def open_site(workers, serving, tmp_path, monkeypatch):
    """Gives the back end's client, and a function that opens a verification and gives its id and link."""
    monkeypatch.setattr(prompts, "draw_series", lambda: Series(SERIES))

    def open_one(*, slow=False, screener=None, **settings):
        screener = screener or screener_at(1)  # The holder's document is a selfie, and no passport photo.
        database = stack.enter_context(closing(open_database(tmp_path / "queue")))
        database.clock = lambda: time.time() / SLOWDOWN
        client = stack.enter_context(
            serving(Service(screener, workers, database, Settings(TOKEN, **settings)))
        )
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        port = stack.enter_context(behind_nginx(client.base_url.port, tmp_path))
        port = stack.enter_context(slow_uplink(port)) if slow else port

        def invite(photo):
            opened = client.post("/v1/verifications", files=photo and {"photo": photo}).json()
            return f"/v1/verifications/{opened['id']}", opened["url"].replace(
                str(client.base_url), f"https://127.0.0.1:{port}"
            )

        return client, invite

    with ExitStack() as stack:
        yield open_one


@pytest.fixture
def chromium(launch):
    with ExitStack() as browsers:
        yield lambda *arguments: Chromium(
            browsers.enter_context(launch("--ignore-certificate-errors", *arguments)).new_page()
        )


@pytest.fixture(params=["chromium", "firefox"])
def phone(request, tmp_path):
    if request.param == "chromium":
        yield request.getfixturevalue("chromium")()
    else:
        with Firefox.started(tmp_path / "firefox") as firefox:
            yield firefox


def verify(phone, url, footage, recording=None):
    """Try until the page has no more tries to offer."""
    phone.open(url)
    phone.film(footage, recording)
    phone.press("turn-on")
    while (step := phone.make_a_try()) == "camera":
        pass
    return step


def morph_of(first, second):
    return encoded(morph(read_portrait(first), read_portrait(second)).pixels)


def test_a_holder_passes_on_a_slow_uplink(phone, open_site, holder, record_property):
    (client, invite), (footage, photo) = open_site(slow=True), holder
    verification, url = invite(photo)
    step = verify(phone, url, footage)
    view = client.get(verification).json()
    result = view["result"]
    assert (step, result["outcome"]) == ("done", "pass"), view["tries"]
    assert {"quality", "live_quality", "morph", "match", "differential", "liveness"} <= result.keys()
    assert result["cues"]["challenge"]["decision"] == "bona_fide"

    *_, first, _, _, _, _, checking, end = phone.run("window.shown")
    assert (first["cue"], checking["cue"]) == (SERIES[0], "checking")
    record_property("tries", len(view["tries"]))
    record_property("prompts_s", checking["at"] - first["at"])
    record_property("verdict_s", end["at"] - checking["at"])


def test_a_morph_does_not_pass(chromium, open_site, holder, other):
    (client, invite), (footage, photo) = open_site(screener=Screener()), holder
    verification, url = invite(morph_of(photo, other))
    step = verify(chromium(), url, footage)
    result = client.get(verification).json()["result"]
    assert (step, result["outcome"]) == ("done", "review")
    assert "attack" in (result["morph"]["decision"], result["differential"]["decision"])


def test_a_recording_does_not_pass(chromium, open_site, holder):
    (client, invite), (footage, photo) = open_site(), holder
    verification, url = invite(photo)
    step = verify(chromium(), url, footage, [LEFT, DOWN, UP, DOWN, LEFT])
    result = client.get(verification).json()["result"]
    assert (step, result["outcome"]) == ("unfinished", "retake")
    assert "was not followed" in result["cues"]["challenge"]["reason"]


def test_an_impostor_becomes_a_case_with_their_recording(chromium, open_site, holder, other):
    client, invite = open_site()
    verification, url = invite(other)
    step = verify(chromium(), url, holder[0])
    result = client.get(verification).json()["result"]
    assert (step, result["outcome"], result["match"]["same_person"]) == ("done", "review", False)

    case = client.get("/v1/queue/cases").json()["cases"][0]["id"]
    assert "live_face" in client.get(f"/v1/queue/cases/{case}/explanation").json()["pictures"]
    *_, last = read_frames(client.get(f"/v1/queue/cases/{case}/uploads/recording").content)
    assert (last.pixels.shape, last.time_s > 3) == ((320, 240, 3), True)


def test_a_document_advice_a_reload_and_an_officer(chromium, open_site, holder, tmp_path):
    """The camera is Chromium's own fake one, and shows a still."""
    footage, photo = holder
    footage.rest.save(tmp_path / "camera.mjpeg", "jpeg", quality=90)
    fake = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    phone = chromium(*fake, f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}")
    with closing(Receiver()) as shop:
        client, invite = open_site(return_url=shop.url)
        (verification, url), page = invite(None), phone.page
        page.goto(url)
        assert phone.step("document")
        noise = np.random.default_rng(0).integers(0, 255, (1200, 1600, 3), np.uint8)
        for content, seen in ((encoded(noise), "cannot be seen clearly"), (photo, "Turn on the camera")):
            page.locator("#document").set_input_files(
                {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content}
            )
            expect(page.get_by_text(seen)).to_be_visible()
        phone.press("turn-on")
        expect(page.get_by_text("That is good")).to_be_visible()
        phone.press("start")
        expect(page.get_by_text("1/5 · Turn your head to your left")).to_be_visible()
        page.reload()
        expect(page.get_by_text("Tries left: 2")).to_be_visible()
        phone.press("turn-on")
        expect(page.locator("video")).to_be_visible()
        phone.press("officer")
        phone.press("refer")
        page.wait_for_url(f"{shop.url}?verification={verification.rpartition('/')[2]}", timeout=60_000)
    view = client.get(verification).json()
    assert (view["review"], view["photo_from"]) == ("waiting", "applicant")
    assert "asked for an officer" in view["result"]["reasons"][0]
    assert client.get(f"/v1/queue/cases/{view['case']}").json()["uploads"].keys() == {"photo", "live"}


def test_a_named_origin_can_frame_it_and_learns_only_that_it_is_over(chromium, open_site):
    page = chromium().page
    with closing(Receiver()) as shop, closing(Receiver()) as other:
        client, invite = open_site(frame_origins=(shop.url.removesuffix("/hook"),))
        verification, url = invite(None)
        for site in (other, shop):
            site.page = f"<script>onmessage = (event) => (news = event.data)</script><iframe src='{url}'>"
            page.goto(site.url)
            assert page.frames[1].url.startswith("https") == (site is shop)
        for button in ("I cannot do this", "Ask for a person"):
            page.frames[1].get_by_role("button", name=button).click()
        news = page.wait_for_function("window.news", timeout=60_000).json_value()
    assert news == {"type": "bonaface.finished", "verification": verification.rpartition("/")[2]}
    assert client.get(verification).json()["review"] == "waiting"
