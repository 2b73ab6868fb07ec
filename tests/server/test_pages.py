import io
import re
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from bonaface.media.video import read_frames
from bonaface.presentation.challenge import Challenge, Prompt
from bonaface.server.rights import Role
from bonaface.server.store import challenges
from bonaface.server.workers import OverloadedError
from tests.server.marks import on_sqlite

MARKUP = "<img src=x><b>bold"
expect.set_options(timeout=60_000)


@contextmanager
def visiting(page, url):
    """Fails on any script error, blocked resource or request to another origin."""
    faults, addresses = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(str(url))
    yield page
    assert not faults
    assert all(each.startswith(("data:", "blob:", "/".join(str(url).split("/")[:3]))) for each in addresses)


def upload(content, name="a.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def test_checking_a_photo(browser, client, photo, stranger):
    expected = client.post("/v1/check", files={"photo": photo}).json()
    with visiting(browser(), client.base_url.join("/")) as page:
        dropped = page.evaluate_handle(
            """bytes => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
                return transfer;
            }""",
            list(photo),
        )
        page.locator(".drop").first.dispatch_event("drop", {"dataTransfer": dropped})
        expect(page.locator(".outcome h2")).to_have_text(expected["outcome"].capitalize())
        expect(page.get_by_role("row", name="Morphing")).to_contain_text(f"{expected['morph']['score']:.3f}")
        expect(page.get_by_text("Between the eyes")).to_be_visible()

        page.locator(".faces .frame").focus()
        for key in ("+", "ArrowLeft", "Tab", "End", "Tab", "Home"):
            page.keyboard.press(key)
        assert "scale(8)" in page.locator(".faces .layers").get_attribute("style")
        expect(page.get_by_alt_text("Heat map")).to_have_css("opacity", "0")

        page.get_by_text("As it was sent").press("Enter")
        expect(page.get_by_alt_text("Whole photo")).to_have_js_property("naturalWidth", 512)

        page.get_by_label("Live capture Optional").set_input_files(upload(stranger))
        expect(page.locator(".outcome")).to_contain_text("different people")
        page.get_by_label("Live capture Optional").set_input_files(upload(b"not a photo"))
        expect(page.locator(".failure")).to_be_visible()
        expect(page.locator(".outcome")).to_have_count(0)
        page.get_by_role("button", name="Remove the live capture").click()
        expect(page.locator(".outcome h2")).to_have_text(expected["outcome"].capitalize())

        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("POST /v1/liveness")).to_be_visible()
        expect(page.get_by_text("The document photo.")).to_be_visible()


@on_sqlite
def test_signing_in_and_deciding_by_keyboard(browser, queued_service, queued_client, photo):
    for name in (MARKUP, "second.jpg"):
        queued_client.post("/v1/check", files={"photo": (name, photo)})
    queued_service.accounts.add("ada", Role.OFFICER, "correct horse battery")
    url = queued_client.base_url
    with visiting(browser(), f"{url}/queue") as page:
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill("correct horse battery")
        page.keyboard.press("Enter")
        expect(page.locator("#heading")).to_have_text(MARKUP)
        assert page.url == f"{url}/queue"
        page.get_by_label("Genuine").focus()
        for key, text in (("ArrowDown", ""), ("Tab", MARKUP), ("Tab", ""), ("Enter", "")):
            page.keyboard.press(key)
            page.keyboard.insert_text(text)
        expect(page.locator("#heading")).to_have_text("second.jpg")
        expect(page.locator("#heading")).to_be_focused()
        expect(page.get_by_label("Note")).to_have_value("")
        page.get_by_label("Which cases").select_option("decided")
        expect(page.locator("#history p")).to_have_text(MARKUP)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Password")).to_be_visible()
    (decision,) = queued_service.queue.decisions()
    assert [decision[name] for name in ("label", "kind", "note", "officer")] == [
        "attack",
        "morph",
        MARKUP,
        "ada",
    ]


def green_side(pixels):
    green = (pixels[..., 1] > 120) & (pixels[..., 0] < 60) & (pixels[..., 2] < 60)
    return "left" if np.nonzero(green)[1].mean() < pixels.shape[1] / 2 else "right"


@pytest.fixture
def camera(hopper, tmp_path):
    """Chromium's arguments for a camera that shows a still face, with a green stripe at the left edge."""
    frame = Image.new("RGB", (320, 240), (0, 255, 0))
    frame.paste(Image.fromarray(hopper[:440]).resize((280, 240)), (40, 0))
    frame.save(tmp_path / "camera.mjpeg", "jpeg")
    fake = "--use-fake-device-for-media-stream"
    return fake, f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}"


@on_sqlite
def test_the_camera_page_mirrors_the_preview_but_not_the_video(
    browser, queued_client, queued_service, camera, monkeypatch
):
    times = [("turn_left", 0, 1.5), *(("turn_right", 2 + each * 0.6, 2.1 + each * 0.6) for each in range(5))]
    short = Challenge(
        prompts=[Prompt(action=action, start_s=start, end_s=end) for action, start, end in times]
    )
    monkeypatch.setattr(challenges, "issue_challenge", lambda: short)
    jobs, run = [], queued_service.workers.run

    async def overloaded_at_first(job, **how):
        jobs.append(job)
        if len(jobs) == 1:
            raise OverloadedError
        result, explanation = await run(job, **how)
        return result | {"outcome": "review"}, explanation

    monkeypatch.setattr(queued_service.workers, "run", overloaded_at_first)
    queued_service.queue.add("check", {"reasons": ["An older case."]}, {}, {})

    page = browser(*camera, "--use-fake-ui-for-media-stream")
    with visiting(page, queued_client.base_url.join("/camera")):
        page.get_by_role("button", name="Turn on the camera").press("Enter")
        expect(page.get_by_role("button", name="Start the check")).to_be_focused()
        preview = np.asarray(Image.open(io.BytesIO(page.locator("video").screenshot())))
        # Noted in the page, since a busy machine could look too late.
        page.evaluate(
            """() => new MutationObserver(() => {
                const arrow = [...document.querySelectorAll(".arrow")].find((each) => each.checkVisibility());
                const side = arrow?.getBoundingClientRect().x < innerWidth / 2 ? "left" : "right";
                if (arrow) (window.shown ??= {})[document.getElementById("prompt").textContent] = side;
            }).observe(document.getElementById("prompt"), { childList: true })"""
        )
        page.keyboard.press("Enter")
        expect(page.get_by_role("row", name="Cue: challenge")).to_contain_text(
            re.compile("Undetermined|suspected")
        )
        expect(page.locator("video")).to_be_hidden()
        assert page.evaluate("shown")["Turn your head to your left, then back"] == "left"

        expect(page.get_by_role("link", name="queue")).to_have_count(0)
        case = queued_client.get("/v1/queue/cases").json()["cases"][1]["id"]
        page.goto(f"{queued_client.base_url}/queue#{case}")
        expect(page.locator("#heading")).to_have_text(re.compile(r"camera\.(mp4|webm)"))
        expect(page.get_by_label("The live capture")).to_have_js_property("videoWidth", 320)

    _, job = jobs
    first, *_, last = read_frames(job.uploads["live"].content)
    assert (green_side(first.pixels), green_side(preview)) == ("left", "right")
    assert (job.challenge, job.too_early) == (short, False)
    assert last.time_s > short.duration_s - 1.5


def test_a_refused_camera_is_explained(browser, client, camera):
    with visiting(
        browser(*camera, "--use-fake-ui-for-media-stream=deny"), client.base_url.join("/camera")
    ) as page:
        page.get_by_role("button").click()
        expect(page.locator(".failure")).to_contain_text("may not use the camera")
