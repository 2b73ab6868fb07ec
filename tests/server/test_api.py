import io
import os
import tempfile
import time
from functools import partial
from zipfile import ZipFile

import pytest
from prometheus_client.parser import text_string_to_metric_families

import bonaface
from bonaface.server import schemas
from bonaface.server.jobs import Upload
from bonaface.server.workers import OverloadedError
from tests.server.faults import fill_disk
from tests.server.marks import on_sqlite


def test_the_verbs_answer_as_python_does_and_as_described(client, photo, stranger):
    one, two = {"photo": ("a.jpg", photo)}, {"live": ("b.jpg", stranger)}
    for verb, files, names, schema in [
        ("check", one, {"path": "a.jpg"}, schemas.CheckAnswer),
        ("check", one | two, {"path": "a.jpg", "live": "b.jpg"}, schemas.CheckAnswer),
        ("compare", one | two, {}, schemas.CompareAnswer),
        ("liveness", two, {"path": "b.jpg"}, schemas.LivenessAnswer),
    ]:
        expected = getattr(bonaface, verb)(*(content for _, content in files.values())).to_dict() | names
        response = client.post(f"/v1/{verb}", files=files)
        assert (response.status_code, response.json()) == (200, expected)
        assert (
            schema(**expected).model_dump(mode="json", exclude_unset=True, by_alias=True).keys()
            == expected.keys()
        )

        explained = client.post(f"/v1/{verb}?explain=true", files=files).json()
        pictures = explained.pop("explanation")["pictures"]
        assert {uri[:11] for uri in pictures.values()} == {"data:image/"}
        assert explained == expected


def test_a_renewal_takes_the_previous_photo_and_the_subject(client, photo, stranger):
    expected = bonaface.Screener().check(photo, previous=stranger, subject="42").to_dict()
    files = {"photo": ("a.jpg", photo), "previous": ("b.jpg", stranger)}
    answer = client.post("/v1/check?explain=true", files=files, data={"subject": "42"}).json()
    assert "whole_previous" in answer.pop("explanation")["pictures"]
    assert (answer, answer["outcome"]) == (expected | {"path": "a.jpg", "previous": "b.jpg"}, "review")


def test_names_do_not_matter_where_they_cannot_change_the_answer(client, photo):
    assert client.post("/v1/compare", files=[("photo", photo)] * 2).json()["match"]["same_person"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"files": {"photo": b""}}, 422, "empty"),
        ({"files": {"photo": b"x", "Live": b"x"}}, 422, "'Live' is unknown"),
        ({"files": [("photo", b"x")] * 2}, 422, "more than once"),
        ({"files": {"live": b"x"}}, 422, "'photo' is missing"),
        ({"files": {"photo": (None, "a.jpg")}}, 422, "No path or URL"),
        ({"files": [("photo", b"x")] * 100}, 400, "Too many files"),
        ({"json": {"photo": "a.jpg"}}, 415, "multipart"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"files": {"photo": b"x"}, "params": {"explain": "perhaps"}}, 422, "explain"),
        ({"files": {"photo": b"x"}, "params": {"profile": "enrolment"}}, 422, "profile"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, options, status, cause):
    response = client.post("/v1/check", **options)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_an_unreadable_upload_has_the_reason_that_python_gives(client, photo):
    cut_off = photo[: len(photo) // 2]
    response = client.post("/v1/check?explain=true", files={"photo": cut_off})
    assert (response.status_code, response.json()["outcome"]) == (422, "error")
    assert (response.json()["detail"],) == bonaface.check(cut_off).reasons


def test_a_form_cut_off_in_the_live_capture_is_not_checked_without_it(client, photo):
    whole = client.build_request("POST", "/v1/check", files={"photo": photo, "live": photo})
    headers = {"Content-Type": whole.headers["Content-Type"]}
    response = client.post("/v1/check", content=whole.read()[:-1000], headers=headers)
    assert (response.status_code, "cut off" in response.text) == (400, True)


def test_a_browser_form_may_leave_the_live_capture_out_but_not_empty(client, photo):
    whole = client.build_request("POST", "/v1/check", files={"photo": photo, "live": ("none", b"")})
    post = partial(client.post, "/v1/check", headers={"Content-Type": whole.headers["Content-Type"]})
    assert "empty" in post(content=whole.read()).json()["detail"]
    result = post(content=whole.read().replace(b'filename="none"', b'filename=""')).json()
    assert ("morph" in result, "live" in result) == (True, False)


def test_a_client_that_sends_all_before_it_reads_learns_of_the_limit(client):
    response = client.post("/v1/check", files={"photo": bytes(30 * 2**20)})
    assert (response.status_code, "limit of 20 MB" in response.text) == (413, True)


def test_a_large_upload_never_reaches_a_temporary_file(client, photo, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", None)
    assert client.post("/v1/check", files={"photo": photo + bytes(5 * 2**20)}).status_code == 200


@pytest.mark.parametrize(
    ("fault", "timeout_s", "cause"),
    [(partial(os._exit, 9), 30, "crashed"), (partial(time.sleep, 60), 0.1, "limit")],
)
def test_a_crash_or_a_hang_costs_one_request(client, service, photo, monkeypatch, fault, timeout_s, cause):
    run = service.workers.run
    with monkeypatch.context() as patch:
        patch.setattr(service.workers, "run", lambda _, **how: run(fault, **how | {"timeout_s": timeout_s}))
        response = client.post("/v1/check", files={"photo": photo})
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)
    assert client.post("/v1/check", files={"photo": photo}).status_code == 200


def test_a_full_line_is_told_when_to_return(client, service, photo, monkeypatch):
    monkeypatch.setattr(service.workers, "jobs", 1000)
    response = client.post("/v1/check", files={"photo": photo})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert client.get("/health").json()["status"] == "ok"


def test_a_challenge_takes_one_answer_and_an_instant_one_is_an_attack(client, service, photo, monkeypatch):
    challenge = client.post("/v1/challenges").json()
    assert challenge["prompts"][-1]["end_s"] < challenge["duration_s"] < challenge["expires_in_s"]
    answer = partial(client.post, f"/v1/challenges/{challenge['id']}", files={"live": photo})

    def overloaded(*_, **__):
        raise OverloadedError

    with monkeypatch.context() as patch:
        patch.setattr(service.workers, "run", overloaded)
        assert answer().status_code == 503
    result = answer().json()
    assert (result["outcome"], result["cues"]["challenge"]["decision"]) == ("review", "attack")
    assert "made beforehand" in result["reasons"][-1]
    assert answer().status_code == 404


def test_metrics_count_by_route_pattern(client, photo):
    def samples():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {
            (each.name, *sorted(each.labels.values())): each.value for one in families for each in one.samples
        }

    before = samples()
    client.post("/v1/challenges/unknown-to-it", files={"live": photo})
    outcome = client.post("/v1/check", files={"photo": photo}).json()["outcome"]
    after = samples()
    assert "unknown-to-it" not in str(after)
    for key in [
        ("bonaface_requests_total", "/v1/challenges/{id}", "404"),
        ("bonaface_outcomes_total", "check", outcome),
        ("bonaface_scores_count", "morph"),
    ]:
        assert after[key] == before.get(key, 0) + 1


def test_the_queue_is_off_by_default(client, photo, stranger):
    result = client.post("/v1/compare", files={"photo": photo, "live": stranger}).json()
    assert (result["outcome"], "case" in result) == ("review", False)
    assert "--queue" in client.get("/v1/queue/cases").json()["detail"]


def test_a_case_goes_from_review_to_a_decision_and_an_export(queued_client, photo):
    client = queued_client
    assert "case" not in client.post("/v1/compare", files={"photo": photo, "live": photo}).json()
    result = client.post("/v1/check", files={"photo": ("a.html", photo)}).json()
    case = f"/v1/queue/cases/{result.pop('case')}"
    assert [each["result"] for each in client.get("/v1/queue/cases").json()["cases"]] == [result]
    assert client.get(f"{case}/explanation").json()["pictures"].keys() == {"face", "heat_map", "whole_photo"}
    original = client.get(f"{case}/uploads/photo")
    assert (original.content, original.headers["Content-Disposition"][-5:]) == (photo, '.bin"')

    decide = partial(client.post, f"{case}/decisions")
    assert decide(json={"label": "bona_fide", "kind": "morph"}).status_code == 422
    assert decide(json={"label": "attack"}).json()["models"] == [result["morph"]["model"]]
    assert decide(json={"label": "bona_fide"}).status_code == 409
    assert result["morph"]["model"] in client.get("/v1/queue/audit.csv").text
    assert b",attack,morph," in ZipFile(io.BytesIO(client.get("/v1/queue/export.zip").content)).read(
        "morph.csv"
    )
    assert [client.delete(case).status_code, client.get(case).status_code] == [204, 404]


def test_a_case_is_found_by_its_reference(queued_client, photo):
    post = partial(queued_client.post, "/v1/check", files={"photo": photo})
    case = post(data={"reference": "Åse 42"}).json()["case"]
    assert [post(data={"reference": text}).status_code for text in ("x" * 201, ["a", "b"])] == [422, 422]
    (found,) = queued_client.get("/v1/queue/cases", params={"search": "åse 4"}).json()["cases"]
    assert (found["id"], found["reference"], found["findings"]) == (case, "Åse 42", ["morph"])


@on_sqlite
def test_health_tells_of_a_damaged_case_and_a_lost_store(queued_client, queued_service, tmp_path):
    def health():
        response = queued_client.get("/health")
        return response.status_code, response.json()["status"]

    queued_service.queue.add("check", {}, {}, {})
    assert health() == (200, "ok")
    with queued_service.database.transaction() as connection:
        connection.exec_driver_sql("DELETE FROM files")
    assert queued_client.get("/v1/queue/cases").json()["cases"][0]["damaged"]
    assert health() == (200, "degraded")
    (tmp_path / "queue" / "queue.sqlite3").write_bytes(b"")
    assert health() == (503, "unavailable")
    assert [queued_client.get(f"/v1/queue/{name}").status_code for name in ("export.zip", "audit.csv")] == [
        503
    ] * 2


@on_sqlite
def test_a_case_that_cannot_be_stored_is_not_acknowledged(queued_client, queued_service, photo):
    fill_disk(queued_service.database)
    response = queued_client.post("/v1/check", files={"photo": photo})
    assert (response.status_code, "full" in response.json()["detail"]) == (507, True)


@on_sqlite
def test_old_cases_are_deleted_while_nobody_calls(queued_service, serving, tmp_path):
    queue, database = queued_service.queue, tmp_path / "queue" / "queue.sqlite3"
    queue.set_retention(0.5 / 86400)
    queue.add("check", {}, {"photo": Upload("a.jpg", b"<content>")}, {})
    assert b"<content>" in database.read_bytes()
    with serving(queued_service):
        give_up_at = time.monotonic() + 30
        while b"<content>" in database.read_bytes():
            assert time.monotonic() < give_up_at
            time.sleep(0.1)
