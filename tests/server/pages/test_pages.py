import io
import json
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from bonaface.media import limits, pdf, video
from bonaface.media.video import read_frames
from bonaface.presentation.challenge import Challenge, Prompt
from bonaface.results import Outcome
from bonaface.server.schemas import CheckAnswer
from bonaface.server.store import challenges
from bonaface.server.uploads import LONGEST_TEXT
from bonaface.server.workers import MAX_WAIT_S, OverloadedError
from tests.server.marks import on_sqlite


def upload(content, name="a.jpg"):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def drop(page, where, *contents):
    dropped = page.evaluate_handle(
        """contents => {
            const transfer = new DataTransfer();
            for (const bytes of contents) transfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
            return transfer;
        }""",
        [list(each) for each in contents],
    )
    page.locator(where).first.dispatch_event("drop", {"dataTransfer": dropped})


def choose(page, field, words):
    page.locator(f"#{field}").set_input_files(upload(words.encode(), f"{words}.jpg"))


def shows(page, names, outcome):
    expect(page.locator("#result h2")).to_have_text([names, outcome])


def test_checking_a_photo(visit, client, photo, stranger):
    expected = client.post("/v1/check", files={"photo": photo}).json()
    page = visit(client.base_url.join("/"))
    drop(page, ".drop", photo)
    expect(page.locator(".outcome h2")).to_have_text(expected["outcome"].capitalize())
    expect(page.get_by_role("row", name="Morphing")).to_contain_text(f"{expected['morph']['score']:.3f}")
    page.get_by_text("Measures", exact=True).click()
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
    page.get_by_role("button", name="Remove the live capture").click()
    expect(page.locator(".outcome h2")).to_have_text(expected["outcome"].capitalize())

    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("POST /v1/liveness")).to_be_visible()
    expect(page.get_by_text("The document photo.", exact=True)).to_be_visible()


def test_a_comparison_has_both_faces_aligned(client, photo, stranger):
    answer = client.post("/v1/compare?explain=true", files={"photo": photo, "live": stranger}).json()
    assert {"face", "live_face"} <= answer["explanation"]["pictures"].keys()


def test_no_verdict_outlasts_its_file(office, visit, tmp_path):
    page, scan = visit(office.url, "ada"), tmp_path / "scan.jpg"
    for content, outcome in (("ann", "Pass"), ("morph", "Review"), ("ann", "Pass")):
        scan.write_text(content)
        page.locator("#photo").set_input_files(scan)
        shows(page, "scan.jpg", outcome)
        expect(page.locator("#photo")).to_have_value("")  # Or a browser would report no change.
    scan.write_text("bob")
    choose(page, "live", "ann live")
    shows(page, "scan.jpg and ann live.jpg", "Pass")

    for where, files in ((".drop", [b"morph", b"bob"]), ("h1", [b"morph"]), (".drop", [])):
        choose(page, "photo", "ann")
        shows(page, "ann.jpg", "Pass")
        drop(page, where, *files)
        expect(page.locator(".failure")).to_contain_text("Nothing was checked")
        expect(page.locator("#result > *, .chosen:visible")).to_have_count(0)


def test_each_applicant_starts_clean(office, visit, access_faults):
    page = visit(office.url, "ada")
    page.clock.install()
    choose(page, "live", "ann live")
    choose(page, "photo", "ann")
    shows(page, "ann.jpg and ann live.jpg", "Pass")
    choose(page, "photo", "bob")
    shows(page, "bob.jpg", "Pass")
    expect(page.locator("#aside")).to_contain_text("ann live.jpg was taken away")
    assert access_faults(page) == []
    choose(page, "live", "bob live")
    shows(page, "bob.jpg and bob live.jpg", "Pass")

    choose(page, "live", "bob again")
    expect(page.locator("#status")).to_have_text("Add the document photo.")
    page.get_by_role("button", name="use it again").click()
    shows(page, "bob.jpg and bob again.jpg", "Pass")

    page.get_by_role("button", name="Next applicant").click()
    expect(page.locator("#result > *, .chosen:visible")).to_have_count(0)
    choose(page, "photo", "cyd")
    shows(page, "cyd.jpg", "Pass")
    page.clock.fast_forward("06:00")
    choose(page, "live", "dan live")
    expect(page.locator("#aside")).to_contain_text("cyd.jpg was taken away")
    assert [files for files in office.checked if len({each[:3] for each in files.values()}) > 1] == []


def test_an_erased_case_leaves_the_page_that_checked_it(office, visit):
    page = visit(office.url, "ada")
    choose(page, "photo", "morph")
    office.queue.delete(page.get_by_role("link", name="review queue", exact=True).get_attribute("href")[6:])
    expect(page.locator("#status")).to_have_text("That case has been erased.")
    expect(page.locator("img, .chosen:visible")).to_have_count(0)


def test_a_failure_names_its_file_and_its_cause_and_can_be_tried_again(office, visit, tmp_path):
    page = visit(office.url, "ada", phone=True)
    failure = page.locator(".failure")
    page.route("**/v1/check*", lambda route: route.abort(), times=1)
    choose(page, "photo", "ann")
    expect(failure).to_contain_text("ann.jpg: The service cannot be reached")
    page.get_by_role("button", name="Try again").click()
    shows(page, "ann.jpg", "Pass")

    page.locator("#live").set_input_files(upload(bytes(2**20 + 1), "long.mp4"))
    expect(failure).to_contain_text("Live capture long.mp4: It is larger than the limit of 1 MB.")
    choose(page, "photo", "ann")
    choose(page, "live", "unreadable")
    expect(failure).to_have_text("Live capture unreadable.jpg: This is not a photo.")
    expect(failure).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".outcome")).to_have_count(0)

    page.locator(".drop").first.scroll_into_view_if_needed()
    box, tools = page.locator(".drop").first.bounding_box(), page.context.new_cdp_session(page)
    (tmp_path / "scans").mkdir()
    for name in ("scans", "moved.jpg"):
        files = {"items": [], "files": [str(tmp_path / name)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            tools.send("Input.dispatchDragEvent", {"type": step, "x": 100, "y": box["y"] + 40, "data": files})
        expect(failure).to_contain_text(f"Document photo {name}: It cannot be read. It may be a folder")
    with page.expect_file_chooser():
        page.get_by_role("button", name="Try again").click()


def green_side(pixels):
    green = (pixels[..., 1] > 120) & (pixels[..., 0] < 60) & (pixels[..., 2] < 60)
    return "left" if np.nonzero(green)[1].mean() < pixels.shape[1] / 2 else "right"


@on_sqlite
def test_the_camera_page_mirrors_the_preview_but_not_the_video(
    visit, queued_client, queued_service, monkeypatch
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

    page = visit(queued_client.base_url.join("/camera"), permissions=["camera"])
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


def test_a_refused_camera_is_explained(office, visit, access_faults):
    page = visit(f"{office.url}/camera", permissions=[])
    page.get_by_role("button").click()
    expect(page.locator(".failure")).to_contain_text("may not use the camera")
    assert access_faults(page) == []


def test_the_api_page_has_an_example_the_outcomes_and_the_limits(office, visit, access_faults):
    page = visit(f"{office.url}/docs")
    expect(page.locator("#request")).to_contain_text(f"{office.url}/v1/check")
    example = json.loads(page.locator("#answer").inner_text())
    known = CheckAnswer.model_validate(example).model_dump(exclude_unset=True, by_alias=True)
    assert known.keys() == example.keys()
    for outcome in Outcome:
        expect(page.locator("#outcomes").get_by_role("rowheader", name=outcome, exact=True)).to_be_visible()
    stated = page.locator("#limits").inner_text()
    for limit in (
        "\t1 MB",
        f"{limits.MAX_PIXELS // 10**6} megapixels, and {limits.MAX_SIDE:,} pixels",
        f"{pdf.MAX_PAGES} pages",
        f"{video.MAX_SECONDS} seconds, with frames of up to 4096 by {video.MAX_PIXELS // 4096} pixels",
        f"{LONGEST_TEXT} characters",
        f"{MAX_WAIT_S} seconds for",
    ):
        assert limit in stated
    assert not re.findall(r"\w*__\w*|\bNone\b|Body_\w+|ValidationError", page.locator("main").text_content())
    assert access_faults(page) == []
