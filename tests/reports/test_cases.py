import re
import time

import numpy as np
from axe_playwright_python.sync_playwright import Axe

from bonaface.reports import cases
from bonaface.reports.pictures import evidence_uris
from bonaface.results import Evidence
from tests.reports import ready_made

PICTURES = evidence_uris(
    Evidence(np.full((40, 30, 3), 128, np.uint8), np.linspace(0, 1, 1200).reshape(40, 30))
)
MARKUP = '"><img src=x onerror="document.title=1">.jpg'


def record(path, outcome, score):
    morph = {"score": score, "threshold": 0.5, "decision": "attack", "model": "morph@1"}
    return {"path": path, "outcome": outcome, "reasons": [f"About {path}"], "morph": morph}


def write(path, records, check_again=None):
    report = cases.Cases()
    for each in records:
        report.add(each)
    report.illustrate(check_again)
    report.write(path, title="Photo check", profile="enrolment")
    return path.read_text(encoding="utf-8")


def test_a_long_batch_keeps_its_totals_and_its_gravest_cases(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "MAX_LISTED", 3)
    monkeypatch.setattr(cases, "MAX_SHOWN", 2)
    records = [record(f"{number}.jpg", "pass", number / 9000) for number in range(1200)]
    records[7], records[9] = record("7.jpg", "review", 0.6), record("9.jpg", "review", 0.9)
    asked = []

    def check_again(inputs):
        asked.extend(item.path for item in inputs)
        return [{"pictures": PICTURES}] * len(asked)

    page = write(tmp_path / "report.html", records, check_again)
    assert sorted(asked) == ["7.jpg", "9.jpg"]
    assert re.findall(r"<td>About (\d+)", page) == ["9", "7", "1199"]
    assert page.count('alt="Heat map"') == 2
    assert "<b>1,198</b>pass" in page
    assert "3 gravest of 1,200" in page


def test_every_kind_of_attack_ranks_by_its_own_score_and_keeps_a_card(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "MAX_SHOWN", 5)
    morphs = [record(f"morph {score}", "review", score) for score in (0.6, 0.96, 0.97, 0.98, 0.99)]
    others = {"swap": ready_made.SWAP, "screen": ready_made.SCREEN, "impostor": ready_made.IMPOSTOR}
    records = [*(each | {"path": name} for name, each in others.items()), *morphs]
    page = write(tmp_path / "report.html", [each | {"pictures": PICTURES} for each in records])
    assert re.findall(r'class="name">(?:<a.*?>)?([^<]+)', page)[4:] == [*reversed(others), "morph 0.6"]
    assert re.findall(r'id="case-\d+">\s*<h2>([^<]+)', page) == [
        "morph 0.99",
        "morph 0.98",
        *reversed(others),
    ]


def test_each_case_prints_alone_on_one_sheet(tmp_path, chromium):
    folder = "counter-7/scanner-2/2027-01-04/" * 3
    whole = ready_made.EVERYTHING | {"pictures": ready_made.ALL_PICTURES}
    records = [whole | {"path": f"{folder}ann.jpg", "live": f"{folder}live.mp4"}]
    records += [ready_made.PASS | {"path": name, "pictures": PICTURES} for name in ("bob.jpg", "cyd.jpg")]
    write(tmp_path / "report.html", records)
    page = chromium.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    faults = Axe().run(page).response["violations"]
    assert [each["id"] for each in faults if each["impact"] in ("serious", "critical")] == []

    def applicants(sheet):
        return re.findall(r"(ann|bob|cyd)\.jpg", sheet)

    overview, *sheets = ready_made.sheets_of(page)
    assert "Reasons" in overview
    assert list(map(applicants, sheets)) == [["ann"], ["bob"], ["cyd"]]
    for needed in (time.strftime("%Y-%m", time.gmtime()), "Profile: enrolment", "morph@0123456789ab"):
        assert all(needed in sheet for sheet in sheets)
    page.evaluate("() => { window.print = () => {}; }")
    page.locator("#case-2").get_by_role("button", name="Print this case").click()
    assert list(map(applicants, ready_made.sheets_of(page))) == [["bob"]]
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins.
    page.emulate_media(media="print")
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 700

    write(tmp_path / "report.html", records[:1])
    page.reload()
    assert list(map(applicants, ready_made.sheets_of(page))) == [["ann"]]


def test_the_page_sorts_hides_its_heat_map_and_keeps_names_as_text(tmp_path, chromium):
    results = [
        ("b10.jpg", "pass", 0.02),
        (MARKUP, "review", 0.9),
        ("b9.jpg", "retake", None),
        ("a", "pass", 0.1),
    ]
    write(tmp_path / "report.html", [record(*each) | {"pictures": PICTURES} for each in results])
    page, requests = chromium.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    names = page.locator("td.name").all_inner_texts
    assert names() == [MARKUP, "b9.jpg", "a", "b10.jpg"]
    page.get_by_role("button", name="Morphing").click()
    assert names() == ["b10.jpg", "a", MARKUP, "b9.jpg"]
    page.get_by_role("button", name="File").press("Enter")
    assert names() == [MARKUP, "a", "b9.jpg", "b10.jpg"]
    heat_map = page.get_by_alt_text("Heat map").first
    assert heat_map.is_visible()
    page.get_by_label("Hide the heat map").first.check()
    assert not heat_map.is_visible()
    assert (page.title(), requests) == ("Photo check", [page.url])
