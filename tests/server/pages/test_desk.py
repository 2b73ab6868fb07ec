import csv
import re
import time

import pytest
from playwright.sync_api import expect

from bonaface.server.cases import Ruling
from bonaface.server.export import audit_table
from bonaface.server.jobs import Upload
from bonaface.server.store import tables
from tests.reports import ready_made
from tests.reports.ready_made import IMPOSTOR, MORPH, SCREEN, SWAP

MARKUP = "<img src=x><b>bold"
LONG_NAME = "2027-01-04_counter-7_scanner-2_" * 3 + "0042.jpg"
FACE = ready_made.pictures("face", "heat_map")
BOTH = ready_made.pictures("face", "heat_map", "live_face", "live_view", "live_heat_map")
DAY = 86400


@pytest.fixture
def add(office):
    def add_case(result=MORPH, *, reference="", days_ago=0, pictures=FACE, **names):
        uploads = {field: Upload(name, b"content") for field, name in (names or {"photo": "a.jpg"}).items()}
        office.database.clock = lambda: time.time() - days_ago * DAY
        made = {"pictures": pictures, "measures": {}, "profile": "enrolment"}
        case = office.queue.add("check", result, uploads, made, reference)
        office.database.clock = time.time
        return case

    return add_case


def shows(page, title):
    expect(page.locator("#heading")).to_have_text(title)


def decide(page, key="g"):
    page.keyboard.press(key)
    page.keyboard.press("Enter")


def look_again(page):
    """Spares the wait for the page's next look at the service."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def decisions(office):
    return [
        (each["case"], each["kind"] or each["label"], each["officer"]) for each in office.queue.decisions()
    ]


def test_signing_in_and_deciding_by_keyboard(office, add, visit, access_faults):
    first, second = add(photo=MARKUP), add(photo="second.jpg")
    page = visit(f"{office.url}/queue")
    assert access_faults(page) == []
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("correct horse battery")
    page.keyboard.press("Enter")
    shows(page, MARKUP)
    assert page.url == f"{office.url}/queue#{first}"
    page.keyboard.press("m")
    page.keyboard.press("n")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Control+Enter")
    shows(page, "second.jpg")
    expect(page.locator("#heading")).to_be_focused()
    expect(page.get_by_label("Note")).to_have_value("")
    page.keyboard.press("Enter")
    page.get_by_label("Use single keys").uncheck()
    decide(page)
    page.get_by_label("Note").fill("A draft")
    page.get_by_label("Which cases").select_option("decided")
    expect(page.locator("#history p")).to_have_text(MARKUP)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    assert (decisions(office), office.queue.case(second).decisions) == ([(first, "morph", "ada")], [])


def test_the_address_is_always_what_is_shown(office, add, visit):
    _, second, third = (add(photo=f"{number}.jpg") for number in (1, 2, 3))
    page = visit(f"{office.url}/queue", "ada")
    shows(page, "1.jpg")
    late = []
    page.route(f"**/{second}/explanation", lambda route: late.append(route))
    with page.expect_request(f"**/{second}/explanation"):
        page.goto(f"{office.url}/queue#{second}")
    expect(page.locator("#case")).to_be_hidden()
    page.goto(f"{office.url}/queue#{third}")
    shows(page, "3.jpg")
    late.pop().continue_()
    decide(page)
    expect(page.locator("#saved")).to_contain_text("3.jpg")
    assert decisions(office) == [(third, "bona_fide", "ada")]

    page.unroute_all(behavior="ignoreErrors")
    page.get_by_label("Which cases").select_option("decided")
    expect(page.locator("#cases strong")).to_have_text(["3.jpg"])
    page.get_by_role("link", name="API").click()
    page.go_back()
    expect(page.get_by_label("Which cases")).to_have_value("decided")
    expect(page.locator("#cases strong")).to_have_text(["3.jpg"])
    page.go_back()
    expect(page.get_by_label("Which cases")).to_have_value("open")
    expect(page.locator("#cases strong")).to_have_text(["1.jpg", "2.jpg"])
    for wrong in ("0123", f"{third}."):
        page.goto(f"{office.url}/queue#{wrong}")
        expect(page.locator(".failure")).to_contain_text("no case")
        expect(page.locator("#case")).to_be_hidden()


def test_the_place_the_filters_and_a_draft_survive(office, add, visit):
    cases = {number: add(photo=f"{number}.jpg") for number in range(1, 46)}
    page = visit(f"{office.url}/queue?finding=morph", "ada")
    shows(page, "1.jpg")
    for number in (2, 3, 4):
        office.queue.decide(cases[number], Ruling(label="bona_fide"))
    page.get_by_role("link", name="Next page").click()
    shows(page, re.compile(r"^(21|24)\.jpg"))  # The second if the page had already seen the three go.
    page.locator("#cases").get_by_text("31.jpg").click()
    shows(page, "31.jpg")
    decide(page)
    shows(page, "32.jpg")
    page.get_by_label("Note").fill("Half a thought")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("j")
    shows(page, "33.jpg")
    expect(page.get_by_label("Note")).to_have_value("")
    for move in (page.go_back, page.reload):
        move()
        shows(page, "32.jpg")
        expect(page.get_by_label("Note")).to_have_value("Half a thought")
        expect(page.get_by_label("Finding", exact=True)).to_have_value("morph")
        expect(page.locator('#cases [aria-current="true"]')).to_be_in_viewport()
        expect(page.locator("#count")).to_have_text(re.compile("(18 to 37|21 to 40) of 41 cases"))
    page.get_by_role("link", name="Previous page").click()
    shows(page, "1.jpg")
    page.locator("#cases a").last.click()
    shows(page, "23.jpg")
    decide(page)
    shows(page, "24.jpg")


def test_cases_are_looked_up_filtered_and_ordered(office, add, visit):
    old = add(photo=LONG_NAME, days_ago=10)
    impostor = add(IMPOSTOR, reference="ÅSE-0042", days_ago=5, photo="b.jpg", live="c.jpg")
    add(SWAP, live="swap.mp4")
    decided = add(photo="done.jpg")
    office.queue.decide(decided, Ruling(label="bona_fide", officer="ben"))
    page = visit(f"{office.url}/queue", "ada")
    titles = page.locator("#cases strong")
    shows(page, LONG_NAME)
    expect(page.locator("#about")).to_contain_text(old)
    assert titles.first.evaluate("name => name.scrollWidth <= name.clientWidth")

    page.get_by_label("Order").select_option("gravest")
    expect(titles).to_have_text(["ÅSE-0042", "swap.mp4", LONG_NAME])
    for search, found in (("ase-00", "ÅSE-0042"), ("DONE", "done.jpg"), (impostor, "ÅSE-0042")):
        page.get_by_label("Search").fill(search)
        page.keyboard.press("Enter")
        shows(page, found)
        expect(titles).to_have_text([found])
    page.get_by_text("More filters").click()
    day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 5 * DAY))
    for label, value, found in (
        ("Received from", day, ["ÅSE-0042", "swap.mp4"]),
        ("Received up to", day, [LONG_NAME, "ÅSE-0042"]),
        ("Decided by", "ben", ["done.jpg"]),
    ):
        page.get_by_role("link", name="Start over").click()
        page.get_by_label(label).fill(value)
        page.get_by_label(label).blur()
        expect(titles).to_have_text(found)
    page.get_by_role("link", name="Start over").click()
    page.get_by_label("Finding", exact=True).select_option(label="A reason without a score")
    expect(titles).to_have_text(["swap.mp4"])


@pytest.mark.parametrize("is_noticed_first", [False, True])
def test_a_second_officer_sees_the_first_decision_and_may_correct_it(office, add, visit, is_noticed_first):
    case = add(SWAP, live="swap.mp4")
    office.queue.note_viewer(case, "ben")
    page = visit(f"{office.url}/queue", "ada")
    expect(page.locator("#company")).to_have_text("Open at the desk of ben")
    expect(page.locator("#cases")).to_contain_text("Open at the desk of ben")
    page.get_by_label("Note").fill("Two people")
    page.get_by_label("another person").check()

    def ben_decides():
        office.queue.decide(case, Ruling(label="bona_fide", officer="ben", note="Looks fine"))

    if is_noticed_first:
        ben_decides()
        look_again(page)
    else:
        page.route("**/decisions", lambda route: (ben_decides(), route.continue_()), times=1)
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("decided by ben. Genuine.")
    expect(page.locator("#history")).to_contain_text("Looks fine")
    expect(page.locator(".outcome.decided h2")).to_have_text("Decided. Genuine")
    expect(page.locator(".outcome.review")).to_have_count(0)
    decide(page, "a")
    page.get_by_role("button", name="Correct the decision").click()
    assert len(decisions(office)) == 1
    page.get_by_role("button", name="Record the correction").click()
    expect(page.locator("#saved")).to_contain_text("another person")
    assert decisions(office) == [(case, "bona_fide", "ben"), (case, "impostor", "ada")]
    assert office.queue.case(case).decisions[-1].note == "Two people"


def test_a_saved_decision_is_never_called_a_failure(office, add, visit):
    first, second, _ = (add(photo=f"{number}.jpg") for number in (1, 2, 3))
    page = visit(f"{office.url}/queue", "ada")
    shows(page, "1.jpg")
    page.route("**/cases?*", lambda route: route.abort())
    decide(page)
    expect(page.locator(".failure")).to_contain_text("The list could not be loaded")
    expect(page.locator("#saved")).to_have_text("Recorded for 1.jpg. Genuine.")
    expect(page.locator("#ruling")).to_be_hidden()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    shows(page, "2.jpg")

    page.route("**/decisions", lambda route: route.abort(), times=1)
    decide(page, "m")
    expect(page.get_by_role("alert")).to_contain_text("Your decision was not recorded")
    page.route("**/decisions", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("Enter")
    shows(page, "3.jpg")
    assert decisions(office) == [(first, "bona_fide", "ada"), (second, "morph", "ada")]


def test_an_erased_case_leaves_every_page_and_enters_the_audit_trail(office, add, visit):
    case = add(photo="secret.jpg")
    officer, supervisor = (visit(f"{office.url}/queue", name) for name in ("ada", "sue"))
    officer.get_by_label("Note").fill("About the secret")
    expect(officer.get_by_role("button", name="Erase")).to_have_count(0)
    look_again(supervisor)
    expect(supervisor.locator("#company")).to_contain_text("ada")
    for answer in ("dismiss", "accept"):
        assert office.queue.case(case)
        supervisor.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        supervisor.get_by_role("button", name="Erase this case").click()
    for page in (supervisor, officer):
        expect(page.locator("#news")).to_contain_text("been erased")
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("body")).not_to_contain_text("secret")
    assert "secret" not in officer.evaluate("JSON.stringify(sessionStorage)")
    (row,) = csv.DictReader("".join(audit_table(office.queue)).splitlines())
    assert (row["event"], row["case"], row["account"]) == ("erasure", case, "sue")


def test_a_damaged_case_can_be_erased_but_not_decided(office, add, visit):
    add()
    with office.database.transaction() as connection:
        connection.execute(tables.files.delete().where(tables.files.c.name == "explanation"))
    page = visit(f"{office.url}/queue", "sue")
    expect(page.locator(".failure")).to_contain_text("damaged")
    expect(page.locator("#ruling")).to_be_hidden()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase this case").click()
    expect(page.locator("#count")).to_have_text("0 cases")


def test_an_applicant_who_sent_nothing_can_be_decided(office, visit):
    made = {"pictures": {}, "measures": {}}
    case = office.queue.add("check", ready_made.review("The applicant asked for an officer."), {}, made)
    page = visit(f"{office.url}/queue", "ada")
    shows(page, f"Case {case}")
    expect(page.get_by_role("radio")).to_have_count(2)
    decide(page)
    expect(page.locator("#count")).to_have_text("0 cases")


def test_a_session_that_ends_takes_the_face_away_and_keeps_the_draft(office, add, visit):
    add()
    page = visit(f"{office.url}/queue", "ada")
    page.get_by_label("Note").fill("Half a thought")
    page.context.clear_cookies()
    look_again(page)
    expect(page.locator("img, #cases li")).to_have_count(0)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("correct horse battery")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Note")).to_have_value("Half a thought")


@pytest.mark.parametrize("phone", [False, True])
def test_the_examiners_tools(office, add, visit, phone):
    case = add(SCREEN, pictures=BOTH, photo="a.jpg", live="b.jpg")
    page = visit(f"{office.url}/queue#{case}", "ada", phone=phone)
    expect(page.locator(".look-for")).to_contain_text("glare")
    accused = page.locator(".result > section").first
    expect(accused.locator("figcaption")).to_have_text("Live capture")
    expect(accused.get_by_alt_text("Heat map")).to_have_attribute("src", BOTH["live_heat_map"])
    expect(accused).to_contain_text("The cue motion")
    expect(page.get_by_text("Quality of the photo")).to_be_visible()
    expect(page.get_by_text("Quality of the capture")).to_be_visible()

    frames = page.locator(".faces .frame")
    left, right = (each.bounding_box() for each in frames.all())
    assert [left[name] for name in ("y", "width", "height")] == pytest.approx(
        [right[name] for name in ("y", "width", "height")], abs=0.1
    )
    for key in ("+", "+", "ArrowLeft", "f", "h"):
        frames.last.press(key)
    (style,) = {each.get_attribute("style") for each in page.locator(".faces .layers").all()}
    assert "scale(1.5625)" in style
    expect(accused.get_by_alt_text("Heat map")).to_have_css("opacity", "0")
    expect(page.get_by_role("button", name="Flicker")).to_have_attribute("aria-pressed", "true")
    other = frames.first.locator(".in-turn")
    expect(other).to_have_attribute("src", BOTH["live_face"])
    at = """(image, time) => {
        Object.assign(image.getAnimations()[0], { playbackRate: 0, currentTime: time });
        return getComputedStyle(image).visibility;
    }"""
    assert [other.evaluate(at, time_ms) for time_ms in (250, 750)] == ["hidden", "visible"]


def test_a_supervisor_sees_the_backlog_and_what_was_overturned(office, add, visit, access_faults):
    add(ready_made.EVERYTHING, days_ago=3.5, pictures=BOTH, photo=LONG_NAME, live="b.jpg")
    for label in ("bona_fide", "attack", "attack", "attack"):
        office.queue.decide(decided := add(), Ruling(label=label))
    page = visit(f"{office.url}/queue", "sue")
    page.get_by_text("1 case waiting, the oldest for 3 days").click()
    expect(
        page.locator("#tallies tr", has=page.get_by_text("Morphing", exact=True)).locator("td")
    ).to_have_text(["1", "4", "1", "25%"])
    page.get_by_text("More filters").click()
    expect(page.locator("#ruling")).to_be_visible()
    assert access_faults(page) == []
    page.goto(f"{office.url}/queue#{decided}")
    expect(page.locator(".outcome h2")).to_have_text("Decided. Attack")
    assert access_faults(page) == []
    expect(visit(f"{office.url}/queue", "ada").locator("#summary")).to_have_count(0)


def test_a_case_prints_alone_on_one_sheet(office, add, visit):
    case = add(ready_made.EVERYTHING, pictures=ready_made.ALL_PICTURES, photo=LONG_NAME, live="b.jpg")
    add(photo="somebody-else.jpg")
    office.queue.decide(case, Ruling(label="attack", kind="morph", officer="ben", note="Doubled iris. " * 20))
    page = visit(f"{office.url}/queue?state=all#{case}", "sue")
    expect(page.locator("#cases li")).to_have_count(2)
    expect(page.locator("#history")).to_be_visible()
    (sheet,) = ready_made.sheets_of(page)
    for needed in (case, time.strftime("%Y"), "enrolment", "morph@0123456789ab", "Threshold", "Doubled iris"):
        assert needed in sheet
    assert "somebody-else" not in sheet


def test_on_a_phone_the_case_takes_the_lists_place(office, add, visit, access_faults):
    for number in range(1, 21):
        add(photo=f"{number}.jpg")
    page = visit(f"{office.url}/queue", "ada", phone=True)
    expect(page.locator("#cases li")).to_have_count(20)
    assert access_faults(page) == []
    page.get_by_role("link", name="19.jpg").click()
    expect(page.locator(".outcome")).to_be_in_viewport()
    expect(page.locator("#cases")).to_be_hidden()
    page.get_by_label("Genuine").check()
    page.get_by_role("button", name="Record the decision").click()
    shows(page, "20.jpg")
    expect(page.locator("#saved")).to_be_in_viewport()
    page.get_by_role("link", name="Back to the list").click()
    expect(page.locator("#cases li")).to_have_count(19)
    expect(page.locator("#case")).to_be_hidden()
