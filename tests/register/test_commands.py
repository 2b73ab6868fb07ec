import csv
import json
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from PIL import Image

import bonaface
from bonaface.errors import ModelError
from bonaface.face.matcher import Matcher
from bonaface.profiles import Profile
from bonaface.register.store import read_register
from bonaface.synthesis import morph
from bonaface.synthesis.delivery import Delivery, deliver

ANN, BOB = "<b>Ann</b>", "=Bob"


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def office(tmp_path_factory, data, cli):
    """Ann and Bob are enrolled from their old photos. Each has a new one, and they share a morph."""
    from bonaface.face import read_portrait

    folder = tmp_path_factory.mktemp("office")
    for name, number in (("ann", "025"), ("bob", "099")):
        for age, mood in (("old", "smiling"), ("new", "neutral")):
            shutil.copy(data / f"london/bona_fide/{number}_{mood}.jpg", folder / f"{name}_{age}.jpg")
    shutil.copy(data / "london/bona_fide/001_neutral.jpg", folder / "newcomer.jpg")
    blend = morph(*(read_portrait(folder / f"{name}_new.jpg") for name in ("ann", "bob")))
    (folder / "morph.jpg").write_bytes(deliver(blend, Delivery()))
    Image.new("RGB", (90, 120), "grey").save(folder / "wall.png")
    rows = f"ann_old.jpg,{ANN}\nbob_old.jpg,{BOB}\nann_old.jpg,{ANN}\nwall.png,wall\nnewcomer.jpg,\n"
    (folder / "enrol.csv").write_text(f"path,subject\n{rows}")
    done = cli("register", "add", "register", "enrol.csv", "--json", "--workers", 1, cwd=folder)
    assert [each["status"] for each in lines(done)] == ["added", "added", "known", "error", "error"]
    assert done.returncode == 2
    return folder


@pytest.fixture
def check(office):
    screener = bonaface.Screener(register=office / "register")
    return lambda photo, subject=None: screener.check(office / photo, subject=subject)


def test_newcomers_and_honest_renewals_pass(check, office):
    assert check("newcomer.jpg", "Cy").outcome == "pass"
    renewal = check("ann_new.jpg", ANN)
    assert (renewal.outcome, renewal.subject, renewal.candidates[0].subject) == ("pass", ANN, ANN)
    similarity = bonaface.embed(office / "ann_new.jpg") @ bonaface.embed(office / "ann_old.jpg")
    assert renewal.candidates[0].similarity == pytest.approx(similarity, abs=1e-5)


@pytest.mark.parametrize(
    ("photo", "subject", "words"),
    [
        ("ann_new.jpg", "Cy", f"under another subject: '{ANN}'"),
        ("ann_new.jpg", None, f"under another subject: '{ANN}'"),
        ("newcomer.jpg", BOB, f"does not match the enrolled face of '{BOB}'"),
        ("morph.jpg", ANN, f"'{BOB}'"),
    ],
)
def test_frauds_are_reviewed_and_the_candidate_is_named(check, photo, subject, words):
    result = check(photo, subject)
    assert (result.outcome, result.register.decision) == ("review", "attack")
    assert result.register.score >= result.register.threshold
    assert words in result.register.reason


def test_a_photo_without_a_face_names_nobody(check):
    result = check("wall.png", ANN)
    assert (result.outcome, result.register.decision, result.candidates) == ("retake", "undetermined", ())


def test_another_matcher_is_refused(office):
    with pytest.raises(ModelError, match="was made with"):
        bonaface.check(office / "wall.png", register=office / "register", profile=Profile(matcher="dlib"))


def test_a_renewal_checks_both_photos_and_says_which_is_meant(office):
    honest = bonaface.check(office / "ann_new.jpg", previous=office / "ann_old.jpg")
    assert (honest.outcome, honest.match.same_person) == ("pass", True)
    assert set(honest.findings) == {"morph", "differential", "previous_morph", "previous_differential"}

    for photo, previous, meant in (("morph", "ann_old", "New photo"), ("ann_old", "morph", "Previous photo")):
        result = bonaface.check(office / f"{photo}.jpg", previous=office / f"{previous}.jpg")
        assert result.outcome == "review"
        assert result.reasons[0].startswith(f"{meant}: ")


def test_a_renewal_shows_the_matcher_no_view_twice(office, monkeypatch):
    seen, look = [], Matcher.look_inside
    monkeypatch.setattr(
        Matcher, "look_inside", lambda it, chip: seen.append(chip.tobytes()) or look(it, chip)
    )
    bonaface.check(office / "ann_new.jpg", previous=office / "ann_old.jpg")
    assert len(seen) == len(set(seen)) >= 2


@pytest.mark.parametrize(
    ("previous", "outcome", "words"),
    [
        ("ann_new.jpg", "review", "handed in again"),
        ("newcomer.jpg", "review", "do not match"),
        ("wall.png", "retake", "Previous photo: "),
        ("missing.jpg", "error", "Previous photo: "),
    ],
)
@pytest.mark.parametrize("live", [None, "ann_old.jpg"])
def test_a_previous_photo_that_proves_nothing_never_passes(office, previous, outcome, words, live):
    screener = bonaface.Screener(liveness_detector=None)
    result = screener.check(office / "ann_new.jpg", live and office / live, previous=office / previous)
    assert result.outcome == outcome
    assert words in result.reasons[0]
    assert not live or result.match.same_person


def test_a_batch_carries_subjects_and_fills_the_queue_once(cli, office, tmp_path):
    from bonaface.server.cases import Selection
    from bonaface.server.store.database import open_database
    from bonaface.server.store.queue import ReviewQueue

    rows = f"ann_new.jpg,{ANN},ann_old.jpg\nbob_new.jpg,Cy,bob_new.jpg\n"
    (office / "today.csv").write_text(f"Photo,Subject ID,Previous photo\n{rows}")
    words = ["check", "today.csv", "--register", "register", "--out", tmp_path / "out.csv", "--workers", 1]
    done = cli(*words, "--queue", tmp_path / "queue", "--report", tmp_path / "report.html", cwd=office)
    assert done.returncode == 1, done.stderr
    first, second = csv.DictReader((tmp_path / "out.csv").open())
    assert (first["subject"], first["outcome"], first["previous"]) == (ANN, "pass", "ann_old.jpg")
    assert second["candidates"].startswith(f"'{BOB} (0.")
    page = (tmp_path / "report.html").read_text()
    assert "Nearest in the register" in page
    assert ANN not in page

    assert "queue: 0, of 1" in cli(*words, "--queue", tmp_path / "queue", cwd=office).stderr
    with closing(open_database(tmp_path / "queue")) as database:
        queue = ReviewQueue(database)
        (case,) = queue.page(Selection(search="Cy")).cases
        assert queue.file(case.id, "previous") == (office / "bob_new.jpg").read_bytes()
        assert {"face", "previous_face"} <= set(queue.explanation(case.id).pictures)


def test_an_audit_shows_the_files_that_remain_and_a_removal_ends_the_lead(cli, office, tmp_path):
    folder = shutil.copytree(office / "register", tmp_path / "register")
    shutil.copy(office / "ann_new.jpg", tmp_path / "alias.jpg")
    (tmp_path / "more").mkdir()
    shutil.copy(office / "newcomer.jpg", tmp_path / "more/alias.jpg")
    done = cli("register", "add", folder, "alias.jpg", "more", "--workers", 1, cwd=tmp_path)
    assert "who has another face" in done.stderr
    shutil.copy(office / "newcomer.jpg", tmp_path / "alias.jpg")

    (lead,) = lines(
        cli("register", "audit", folder, "--json", "--report", tmp_path / "a.html", "--workers", 1)
    )
    assert lead["kind"] == "one_face_two_subjects"
    assert {lead["subject"], lead["others"][0]["subject"]} == {ANN, "alias"}
    page = (tmp_path / "a.html").read_text()
    assert (page.count("<img"), page.count("has changed"), ANN in page) == (1, 1, False)

    done = cli("register", "remove", folder, "alias", "nobody")
    assert (done.returncode, "Not enrolled: 'nobody'" in done.stderr) == (2, True)
    assert bonaface.check(office / "ann_new.jpg", subject=ANN, register=folder).outcome == "pass"


def test_adding_survives_a_kill_and_resumes(cli, data, tmp_path):
    photos = sorted((data / "portraits/brazil").glob("*.jpg"))[:50]
    words = ["register", "add", tmp_path / "register", *photos, "--json", "--workers", "1"]
    with subprocess.Popen([sys.executable, "-m", "bonaface", *words], stdout=subprocess.PIPE) as run:
        assert json.loads(run.stdout.readline())["status"] == "added"
        run.kill()
    statuses = [each["status"] for each in lines(cli(*words))]
    assert (statuses[0], statuses[-1], len(statuses)) == ("known", "added", 50)
    with read_register(tmp_path / "register") as register:
        assert register.state.faces == 50
        ((row, _),) = register.photos_of(photos[-1].stem).items()
        assert register.gallery.embeddings[row] @ bonaface.embed(photos[-1]) == pytest.approx(1, abs=1e-5)


def test_adding_and_auditing_run_on_a_cluster(cli, office, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "scheduler_port": 0}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        there = ["--cluster", cluster.scheduler_address, "--json"]
        added = cli("register", "add", tmp_path, "ann_old.jpg", "ann_new.jpg", *there, cwd=office)
        assert [each["status"] for each in lines(added)] == ["added", "added"]
        (lead,) = lines(cli("register", "audit", tmp_path, *there))
    assert lead["kind"] == "one_face_two_subjects"
