import csv
import json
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

from bonaface.errors import InputError, TableError, UsageError
from bonaface.study.analysis import analyse_study
from bonaface.study.app import create_app
from bonaface.study.sessions import Sessions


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
    sent = [client.get(path).text for path in ("/", "/task.js", "/sending.js", "/task.css", "/api/session")]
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
    result = analyse_study(folder, include_unfinished=True)
    assert (result.participants, result.matcher) == (1, None)
    assert "matcher's AUC is missing" in result.notes[-1]
    with pytest.raises(InputError, match="t001-left"):
        analyse_study(folder, folder, include_unfinished=True)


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


def test_the_command_serves_behind_the_services_guards(folder):
    token = "a-token-of-enough-length"
    with served(folder, "--practice", BONAFACE_TOKEN=token) as url, httpx.Client(trust_env=False) as client:
        signed = {"Authorization": f"Bearer {token}"}
        assert client.get(url).status_code == 401
        assert client.get(url, headers=signed | {"Origin": "https://other.example"}).status_code == 403
        assert client.get(f"{url}api/session", headers=signed).json()["practice"]


def test_a_changed_answer_is_told_that_the_first_counts(study, folder):
    client = join(create_app(study, folder))
    assert [answer(client, 1, response).json().get("kept") for response in (4, 4, 2)] == [None, None, 4]
    assert [row["response"] for row in rows(folder / "responses.csv")] == ["4"]


def test_while_nobody_has_finished_the_analysis_says_so(study, folder):
    app = create_app(study, folder)
    answer(join(app), 1)
    join(app)
    with pytest.raises(UsageError, match=r"has finished yet, of 2 who began.*--include-unfinished"):
        analyse_study(folder)


def reword(folder, options, version=2):
    wording = json.loads((folder / "wording.json").read_text())
    wording["self_identification"]["options"] = options
    (folder / "wording.json").write_text(json.dumps(wording | {"format_version": version}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["Northerner", "<i>South"], "no option of self_identification stands for the face group 'North'"),
        ([{"text": "Northerner", "face_group": "Northerner"}], "there is no face group 'Northerner'"),
        ([{"text": "Same", "face_group": "North"}, {"text": "Same", "face_group": None}], "the same text"),
    ],
)
def test_options_that_lose_their_face_group_are_refused_before_anyone_answers(study, folder, options, cause):
    reword(folder, options)
    with pytest.raises(UsageError, match=cause):
        create_app(study, folder)


def test_answers_under_reworded_options_of_version_1_can_be_mended_afterwards(study, folder, caplog):
    reword(folder, ["Up", "Down"], version=1)
    app = create_app(study, folder)
    assert "no option of self_identification" in caplog.text
    for client in (join(app, "Up"), join(app, "Down")):
        for position in range(1, 9):
            answer(client, position)
    shutil.rmtree(folder / "stimuli")
    assert "There is no own-group advantage" in " ".join(analyse_study(folder).notes)
    reword(folder, [{"text": "Up", "face_group": "North"}, {"text": "Down", "face_group": "<i>South"}], 1)
    assert analyse_study(folder).own_group_advantage["morph"].participants == 2
