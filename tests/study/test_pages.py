"""The study as participants meet it, in one Chromium that all these tests share."""

import csv
import json
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from bonaface.study.analysis import analyse_study
from bonaface.study.app import create_app
from bonaface.study.building import build_study
from bonaface.study.folder import read_study
from bonaface.study.report import write_study_report
from bonaface.web.guards import Guards
from bonaface.web.tokens import TokenGate
from tests.loopback import served

UPRIGHT, LANDSCAPE = {"width": 360, "height": 600}, {"width": 667, "height": 320}
PHONE = {"viewport": UPRIGHT, "has_touch": True, "is_mobile": True}


@pytest.fixture
def visit(chromium):
    """Serve a study's folder, and open it on a computer of its own. No script may fail."""
    faults = []
    with ExitStack() as stack:

        def open_page(folder, *, practice=False, token=None, **device):
            app = create_app(read_study(folder), folder, practice=practice)
            url = stack.enter_context(served(Guards(TokenGate(app, token) if token else app)))
            computer = stack.enter_context(chromium.new_context(base_url=url, **device))
            computer.on("weberror", lambda fault: faults.append(fault.error))
            computer.on("dialog", lambda dialog: dialog.accept())
            return new_tab(computer, f"/?token={token}" if token else "/")

        yield open_page
    assert not faults


def new_tab(computer, path="/"):
    page = computer.new_page()
    page.goto(path)
    return page


def rows(folder, name="responses.csv"):
    return list(csv.DictReader((folder / name).read_text().splitlines()))


def edit_wording(folder, change):
    wording = json.loads((folder / "wording.json").read_text())
    change(wording)
    (folder / "wording.json").write_text(json.dumps(wording))


def button(page, name):
    return page.get_by_role("button", name=name)


def point(page, response):
    return page.locator("#scale button").nth(response - 1)


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def begin(page, group="North"):
    """Consent and name a group. Returns the participant's code."""
    page.get_by_role("checkbox").check()
    button(page, "Continue").click()
    if group:
        page.get_by_label(group).check()
    button(page, "Start").click()
    expect(page.locator("#code")).not_to_be_empty()
    return page.locator("#code").inner_text()


def ready(page, position):
    """Wait until this trial can be answered, and return its cropped face."""
    picture = page.locator(f"#pair img[src^='/api/trials/{position}/right']")
    picture.wait_for()
    return picture


def shown_trial(page, folder, position):
    """The scripted participant knows the answers, by finding the picture in the study's folder."""
    content = page.request.get(ready(page, position).get_attribute("src")).body()
    trials = read_study(folder).trials
    return next(each for each in trials if content.startswith(each.picture(folder, "right").read_bytes()))


def answer_at_once(page, positions):
    """Answer for the browser's latest participant, without the page's pauses."""
    for at in positions:
        assert page.request.post(
            "/api/answers", data={"position": at, "response": 3, "response_time_ms": 9}
        ).ok


def finish(page):
    page.locator("#questionnaire").wait_for()
    for choice in page.get_by_role("radio", name="Prefer not to say").all():
        choice.check()
    button(page, "Finish").click()


def open_report(page, folder, table):
    write_study_report(folder / "report.html", analysis := analyse_study(table))
    page.goto((folder / "report.html").as_uri())
    return analysis


def test_a_scripted_participant_completes_the_study(visit, folder):
    page, logged = visit(folder), []
    page.on("console", lambda message: logged.append(message.text))
    button(page, "Continue").click()
    assert page.get_by_text("Taking part is voluntary").is_visible()
    begin(page, "<i>South")
    for position in range(1, 9):
        trial = shown_trial(page, folder, position)
        if position == 4:
            assert len(rows(folder)) == 3
            page.reload()
            assert shown_trial(page, folder, position) == trial
        if trial.image_type == "morph":
            page.keyboard.press("3")
        else:
            point(page, 1 if trial.same_identity else 5).dblclick()
    page.get_by_role("textbox").fill("=1+1\nfine")
    finish(page)
    button(page, "Start for the next person").click()
    page.get_by_role("checkbox").wait_for()
    assert not logged
    assert all(int(row["response_time_ms"]) > 0 for row in rows(folder))
    assert rows(folder, "questionnaire.csv")[-1]["answer"] == "'=1+1 fine"
    result = analyse_study(folder / "responses.csv")
    assert result.auc_by_image_type == {"baseline": 1, "morph": 0.5}
    assert result.responses.participant_groups == ("<i>South",)
    assert len(result.matcher.similarities) == 8


def test_the_report_outlasts_reworded_options_early_stops_and_a_stray_group(visit, folder):
    def reword(wording):
        for option, text in zip(
            wording["self_identification"]["options"], ("Down", "Up", "Neither"), strict=True
        ):
            option["text"] = text

    edit_wording(folder, reword)
    page = visit(folder)
    code = begin(page, "Up")
    answer_at_once(page, (1, 2))
    for group in ("Up", "Down") * 4 + ("Neither",) * 2:
        page.request.post("/api/session", data={"consent": True, "group": group})
        answer_at_once(page, range(1, 9))
    shutil.rmtree(folder / "stimuli")
    analysis = open_report(page, folder, folder)
    assert rows(folder)[0]["participant_group"] == "North"
    for words in ("10 participants analysed", "1 did not finish", f"left out (1: {code})", "on 8 people"):
        expect(page.locator("main")).to_contain_text(words)
    expect(page.get_by_role("heading", name="Own-group advantage")).to_be_visible()
    expect(page.locator("main")).to_contain_text(f"study/responses.csv (study {analysis.study})")


def test_offline_the_first_tap_is_the_answer_and_the_outage_is_not_its_time(visit, folder):
    page = visit(folder, **PHONE)
    begin(page)
    ready(page, 1)
    spot = middle_of(point(page, 4))
    page.context.set_offline(True)
    page.touchscreen.tap(*spot)
    latest_ms = page.evaluate("performance.now()")
    expect(page.get_by_role("alert")).to_contain_text("Your answer, 4, is not saved yet")
    assert middle_of(point(page, 4)) == spot
    page.touchscreen.tap(*middle_of(point(page, 3)))
    with page.expect_event("requestfailed", lambda request: request.method == "POST") as retry:
        pass
    page.context.set_offline(False)
    ready(page, 2)
    expect(page.get_by_role("alert")).to_be_empty()
    (row,) = rows(folder)
    assert row["response"] == "4"
    assert int(row["response_time_ms"]) == retry.value.post_data_json["response_time_ms"] < latest_ms


def test_a_hung_save_shows_and_a_lost_reply_changes_nothing(visit, folder):
    page, hung = visit(folder), []
    begin(page)
    ready(page, 1)
    page.route("**/api/answers*", lambda route: hung.append(route), times=1)
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_have_text("Saving…")
    page.keyboard.press("5")
    expect(page.locator("#scale .chosen")).to_contain_text("2")
    assert hung[0].fetch().ok
    hung[0].abort()
    ready(page, 2)
    answer_at_once(page, [2])
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("already been answered with 3")
    assert [row["response"] for row in rows(folder)] == ["2", "3"]


def test_a_slow_double_click_answers_once_and_tab_keeps_its_place(visit, folder):
    page = visit(folder)
    begin(page)
    ready(page, 1)
    point(page, 2).evaluate(
        "(one) => new Promise((done) => { one.click(); setTimeout(() => done(one.click()), 850); })"
    )
    ready(page, 2)
    assert len(rows(folder)) == 1
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.down("Enter")
    ready(page, 3)
    expect(point(page, 2)).to_be_focused()
    page.keyboard.down("Enter")  # It is still held.
    page.keyboard.up("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    ready(page, 4)
    assert [row["response"] for row in rows(folder)] == ["2", "2", "3"]


def test_on_a_shared_computer_each_tab_keeps_to_its_own_person(visit, folder):
    first_tab = visit(folder)
    leftover = new_tab(first_tab.context)
    leftover.get_by_role("checkbox").wait_for()
    first_tab.bring_to_front()
    first = begin(first_tab, "North")
    answer_at_once(first_tab, range(1, 8))
    leftover.bring_to_front()
    second = begin(leftover, "<i>South")
    first_tab.bring_to_front()
    first_tab.reload()
    ready(first_tab, 8)
    first_tab.keyboard.press("1")
    finish(first_tab)
    button(first_tab, "Start for the next person").click()
    first_tab.get_by_role("checkbox").wait_for()
    leftover.bring_to_front()
    leftover.reload()
    ready(leftover, 1)
    leftover.keyboard.press("5")
    ready(leftover, 2)
    given = [(row["participant"], row["participant_group"], row["response"]) for row in rows(folder)[-2:]]
    assert given == [(first, "North", "1"), (second, "<i>South", "5")]
    assert first != second

    reopened = new_tab(first_tab.context)
    expect(reopened.locator("#return")).to_contain_text(second)
    button(reopened, "That was me").click()
    ready(reopened, 2)
    button(reopened, "Stop taking part").click()
    reopened.locator("#stopped").wait_for()
    leftover.keyboard.press("5")
    for page in (reopened, leftover):
        expect(page.locator("#stopped")).to_be_visible()
        expect(page.get_by_text(f"Your participant code: {second}")).to_be_in_viewport()
    assert len(rows(folder)) == 9


def test_long_pages_open_at_their_top_and_show_their_errors(visit, folder):
    edit_wording(
        folder, lambda wording: wording.update(consent=["First line\nSecond line", *["Terms. " * 80] * 9])
    )
    page = visit(folder, **PHONE)
    expect(page.get_by_text("First line")).to_be_in_viewport()
    assert page.get_by_text("First line").inner_text() == "First line\nSecond line"
    begin(page)
    answer_at_once(page, range(1, 9))
    page.reload()
    page.route("**/api/questionnaire*", lambda route: route.abort(), times=1)
    finish(page)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0
    button(page, "Finish").click()
    expect(page.get_by_text("Your answers are saved")).to_be_in_viewport()


def test_practice_keeps_its_feedback_over_a_reload_and_its_report_says_what_it_is(visit, folder):
    page = visit(folder, practice=True, token="a-token-of-enough-length")
    begin(page)
    for position, verdict in ((1, "Right"), (2, "Wrong")):
        trial = shown_trial(page, folder, position)
        page.keyboard.press("2" if trial.same_identity == (verdict == "Right") else "4")
        page.get_by_text(f"{verdict}.").wait_for()
        page.reload()
        page.get_by_text(f"{verdict}.").wait_for()
        assert shown_trial(page, folder, position) == trial
        page.keyboard.press("Enter")
    ready(page, 3)
    page.reload()
    ready(page, 3)
    expect(button(page, "Next")).to_be_hidden()
    assert (len(rows(folder / "practice")), list(folder.glob("*.csv"))) == (2, [])
    answer_at_once(page, range(3, 9))
    open_report(page, folder, shutil.copy(folder / "practice/responses.csv", folder.parent / "copy.csv"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Face-matching study (practice)")


def test_on_a_phone_everything_is_in_view_and_no_button_stays_shaded(visit, folder):
    page = visit(folder, practice=True, **PHONE)
    begin(page)
    for position, size in enumerate((UPRIGHT, LANDSCAPE), 1):
        page.set_viewport_size(size)
        ready(page, position)
        point(page, 4).tap()
        button(page, "Next").wait_for()
        for part in page.locator("#pair img, #scale button, #verdict, #next, #code").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert ready(page, position).bounding_box()["height"] > 160
        button(page, "Next").tap()
    ready(page, 3)
    shades = page.locator("#scale button").evaluate_all(
        "(all) => all.map((one) => getComputedStyle(one).background)"
    )
    assert len(set(shades)) == 1


def test_a_participant_is_tested_trained_and_tested_again(visit, training, tmp_path):
    folder = shutil.copytree(training[1], tmp_path / "study")
    (folder / "study.json").write_text(training[0].model_copy(update={"control": False}).model_dump_json())
    page = visit(folder)
    begin(page, None)
    for position in range(1, 7):
        if notice := {3: "Look for doubled", 5: "the last part"}.get(position):
            expect(page.locator("#notice")).to_contain_text(notice)
            button(page, "Go on").click()
        is_morph = shown_trial(page, folder, position).image_type == "morph"
        assert page.locator("#pair img").count() == 1
        page.keyboard.press("3" if position < 3 else "5" if is_morph else "1")
        if position in (3, 4):
            expect(page.locator("#verdict")).to_contain_text(
                f"Right. This is a {'morph' if is_morph else 'real'}"
            )
            button(page, "Next").click()
    page.locator("#questionnaire").wait_for()
    assert analyse_study(folder).auc_by_phase == {"before": 0.5, "after": 1}


def test_a_participant_judges_single_faces(visit, training, tmp_path):
    build_study(training[1].with_name("people.csv"), folder := tmp_path / "study", task="detection", pairs=2)
    page = visit(folder)
    begin(page, None)
    for position in (1, 2):
        is_morph = shown_trial(page, folder, position).image_type == "morph"
        button(page, "Think it is a morph" if is_morph else "Sure it is real").click()
    page.locator("#questionnaire").wait_for()
    assert analyse_study(folder).auc_by_phase == {"test": 1}
