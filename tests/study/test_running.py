import csv
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from fastapi.testclient import TestClient

from bonaface.errors import InputError, TableError
from bonaface.study.analysis import analyse_study
from bonaface.study.app import create_app
from bonaface.study.sessions import Sessions

TOKEN = "a-token-of-enough-length"


@pytest.fixture
def study(built):
    return built[0]


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built[1], tmp_path / "study")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def join(app, group="North"):
    client = TestClient(app)
    assert client.post("/api/session", json={"consent": True, "group": group}).json()["position"] == 1
    return client


def answer(client, position, response=2):
    return client.post(
        "/api/answers", json={"position": position, "response": response, "response_time_ms": 900}
    )


@contextmanager
def served(folder, *words, **variables):
    command = [sys.executable, "-m", "bonaface", "study", "run", folder, "--port", "0", *words]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
        finally:
            process.kill()


def test_nothing_sent_tells_one_trial_from_another(study, folder):
    client = join(create_app(study, folder))
    sent = [client.get(path).text for path in ("/", "/task.js", "/task.css", "/api/session")]
    headers, pictures = set(), set()
    for position in range(1, 9):
        for side in ("left", "right"):
            picture = client.get(f"/api/trials/{position}/{side}")
            headers.add((str(picture.headers), picture.content.partition(b"\xff\xc4")[0]))
            pictures.add(picture.content)
        assert client.get(f"/api/trials/{position + 2}/left").status_code == 404
        reply = answer(client, position)
        assert reply.json().keys() == {"step", "participant", "position"}
    assert (len(headers), len(pictures)) == (1, 16)
    assert not re.search(r"morph|baseline|same_identity|t00\d", " ".join(sent), re.IGNORECASE)
    for path in (
        "/study.json",
        "/responses.csv",
        "/stimuli/t001-left.jpg",
        "/..%2Fstudy.json",
        "/openapi.json",
    ):
        assert client.get(path).status_code == 404


def test_people_take_part_at_once_each_in_their_own_order(study, folder):
    app = create_app(study, folder)

    def take_part(client):
        for position in range(1, 9):
            answer(client, position)

    with ThreadPoolExecutor() as threads:
        list(threads.map(take_part, [join(app) for _ in range(4)]))
    orders = {}
    for row in rows(folder / "responses.csv"):
        orders.setdefault(row["participant"], []).append(row["trial"])
    assert [sorted(order) for order in orders.values()] == [[trial.id for trial in study.trials]] * 4
    assert len(set(map(tuple, orders.values()))) > 2
    assert (folder / "responses.csv").stat().st_mode & 0o077 == 0


def test_a_restart_resumes_and_no_answer_counts_twice(study, folder):
    client = join(create_app(study, folder))
    assert [answer(client, at).json()["position"] for at in (1, 1, 5, 2)] == [2, 2, 2, 3]
    shown = client.get("/api/trials/3/right").content
    path = folder / "responses.csv"
    path.write_text(path.read_text().rstrip())
    again = TestClient(create_app(study, folder), cookies=client.cookies)
    assert again.get("/api/trials/3/right").content == shown
    assert answer(again, 3).json()["position"] == 4
    assert [row["position"] for row in rows(path)] == ["1", "2", "3"]


def test_an_answer_that_was_not_saved_can_be_given_again(study, folder, monkeypatch):
    client = join(create_app(study, folder))
    answer(client, 1)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        assert answer(client, 2, 5).status_code == 507
    answer(client, 2, 4)
    assert [row["response"] for row in rows(folder / "responses.csv")] == ["2", "4"]


def test_bad_requests_record_nothing(study, folder):
    app = create_app(study, folder)
    stranger = TestClient(app)
    assert answer(stranger, 1).status_code == stranger.get("/api/trials/1/left").status_code == 403
    for body in ({"consent": False}, {}, {"consent": True, "group": "West"}):
        assert stranger.post("/api/session", json=body).status_code == 422
    assert not list(folder.glob("*.csv"))
    client = join(app)
    assert client.get("/api/trials/1/left?participant=someone-before").status_code == 403
    assert {answer(client, 1, response).status_code for response in (0, 6, 2.5, "1", True, None)} == {422}
    assert client.post("/api/questionnaire", json={"answers": [""] * 5}).json()["step"] == "trial"
    assert client.post("/api/questionnaire", json={"answers": []}).status_code == 422
    assert [path.name for path in folder.glob("*.csv")] == ["participants.csv"]


def test_answers_are_never_added_to_another_table(study, folder):
    answer(join(create_app(study, folder)), 1)
    with pytest.raises(TableError, match="another study"):
        Sessions(study.model_copy(update={"id": "other"}), folder)
    (folder / "responses.csv").write_text("participant;response\n1;2\n")
    with pytest.raises(TableError, match="header must be"):
        Sessions(study, folder)


def test_answers_can_be_analysed_after_the_pictures_are_deleted(study, folder):
    answer(join(create_app(study, folder)), 1)
    shutil.rmtree(folder / "stimuli")
    result = analyse_study(folder)
    assert (result.participants, result.matcher) == (1, None)
    assert "matcher's AUC is missing" in result.notes[-1]
    with pytest.raises(InputError, match="t001-left"):
        analyse_study(folder, folder)


def test_another_address_needs_a_token(cli, tmp_path):
    run = cli("study", "run", tmp_path, "--host", "0.0.0.0")
    assert (run.returncode, "needs an access token" in run.stderr) == (2, True)


def test_a_folder_takes_one_server_at_a_time(cli, folder):
    with served(folder):
        second = cli("study", "run", folder, "--port", "0")
        with served(folder, "--practice") as address:
            assert address
    assert (second.returncode, "Another 'study run'" in second.stderr) == (2, True)
    with served(folder) as address:  # The first was killed, and left no stale lock.
        assert address


def begin(page, group):
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_label(group).check()
    page.get_by_role("button", name="Start").click()


def shown_trial(page, study, folder, position):
    """The scripted participant knows the answers, by finding the picture in the study's folder."""
    picture = page.locator(f"#pair img[src^='/api/trials/{position}/right']")
    content = page.request.get(page.url + picture.get_attribute("src")[1:]).body()
    return next(
        each for each in study.trials if content.startswith(each.picture(folder, "right").read_bytes())
    )


def test_a_scripted_participant_completes_the_study(browser, study, folder):
    page, faults = browser(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    with served(folder) as url:
        page.goto(url)
        page.get_by_role("button", name="Continue").click()
        assert page.get_by_text("Taking part is voluntary").is_visible()
        begin(page, "<i>South")
        for position in range(1, 9):
            trial = shown_trial(page, study, folder, position)
            if position == 4:
                assert len(rows(folder / "responses.csv")) == 3
                page.reload()
                assert shown_trial(page, study, folder, position) == trial
            if trial.image_type == "morph":
                page.keyboard.press("3")
            else:
                page.get_by_role("button", name="Sure they are").nth(
                    0 if trial.same_identity else 1
                ).dblclick()
        page.get_by_role("textbox").fill("=1+1\nfine")
        for choice in page.get_by_role("radio", name="Prefer not to say").all():
            choice.check()
        page.get_by_role("button", name="Finish").click()
        page.get_by_role("button", name="Start for the next person").click()
        page.get_by_role("checkbox").wait_for()
    assert not faults
    assert all(int(row["response_time_ms"]) > 0 for row in rows(folder / "responses.csv"))
    assert rows(folder / "questionnaire.csv")[-1]["answer"] == "'=1+1 fine"
    result = analyse_study(folder / "responses.csv")
    assert result.auc_by_image_type == {"baseline": 1, "morph": 0.5}
    assert result.responses.participant_groups == ("<i>South",)
    assert len(result.matcher.similarities) == 8


def test_practice_gives_feedback_behind_the_services_guards(browser, study, folder):
    page = browser()
    with served(folder, "--practice", BONAFACE_TOKEN=TOKEN) as url, httpx.Client(trust_env=False) as client:
        signed = {"Authorization": f"Bearer {TOKEN}"}
        assert client.get(url).status_code == 401
        assert client.get(url, headers=signed | {"Origin": "https://other.example"}).status_code == 403
        page.goto(f"{url}?token={TOKEN}")
        begin(page, "North")
        for position, verdict in ((1, "Right"), (2, "Wrong")):
            same = shown_trial(page, study, folder, position).same_identity
            page.keyboard.press("2" if same == (verdict == "Right") else "4")
            page.get_by_text(f"{verdict}.").wait_for()
            page.keyboard.press("Enter")
    assert len(rows(folder / "practice/responses.csv")) == 2
    assert not list(folder.glob("*.csv"))
