import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import bonaface
from bonaface.errors import UsageError

# All that a new finding needs. As sitecustomize.py, it is in every process, as an entry in the list would be.
NEW_FINDING = """
from bonaface.detectors.findings import FINDINGS, FindingKind

FINDINGS["forgery"] = FindingKind("Forged stamp", "photo", __name__, "The stamp is forged.", "No stamp.")

class Detector:
    identity, task, threshold = "forgery@1", "forgery", 0.5

    def score(self, portrait, live=None):
        return 0.875

def load(name):
    return Detector()
"""
AS_THE_SERVICE = """
import json, bonaface
from bonaface.server.schemas import CheckAnswer, Explanation

record = bonaface.check("a.png").to_dict()
page = Explanation.of(record, {"pictures": {}, "measures": {}}).html
print(json.dumps([record, CheckAnswer.model_json_schema(), page]))
"""


def test_a_finding_that_is_added_in_one_file_shows_everywhere(cli, hopper, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NEW_FINDING)
    Image.fromarray(hopper).save(tmp_path / "a.png")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}}

    done = cli("check", "a.png", "--out", "out.csv", "--report", "report.html", "--workers", 1, **there)
    assert done.returncode == 1
    assert all(words in done.stdout for words in ("forgery", "0.875", "The stamp is forged."))
    assert "forgery_score" in (tmp_path / "out.csv").read_text()
    assert "Forged stamp" in (tmp_path / "report.html").read_text()

    record, schema, page = json.loads(
        subprocess.check_output([sys.executable, "-c", AS_THE_SERVICE], **there)
    )
    assert record["forgery"]["decision"] == "attack"
    assert schema["properties"]["forgery"]["description"] == "Forged stamp"
    assert "Forged stamp" in page


def test_a_screener_and_the_functions_agree(hopper, astronaut):
    screener = pickle.loads(pickle.dumps(bonaface.Screener("enrolment")))
    assert screener.check(hopper, astronaut) == bonaface.check(hopper, astronaut, profile="enrolment")
    assert screener.compare(hopper, astronaut) == bonaface.compare(hopper, astronaut, profile="enrolment")
    assert screener.liveness(hopper) == bonaface.liveness(hopper, profile="enrolment")


def test_a_wrong_profile_is_refused_at_once():
    with pytest.raises(UsageError, match="enrolment"):
        bonaface.Screener("enrollment")


def test_embeddings_give_the_similarity(hopper, astronaut):
    one, other = bonaface.embed(hopper), bonaface.embed(astronaut)
    assert np.linalg.norm(one) == pytest.approx(1)
    assert one @ other == pytest.approx(bonaface.compare(hopper, astronaut).match.similarity)
    assert bonaface.embed(np.zeros((200, 200, 3), np.uint8)) is None


def test_a_check_without_liveness_says_so(hopper, astronaut):
    screener = bonaface.Screener(liveness_detector=None)
    result = screener.check(hopper, astronaut)
    assert (result.liveness, result.cues, result.match.same_person) == (None, None, False)
    assert "Liveness was not checked" in result.notes[0]
    assert screener.liveness(hopper).liveness.score is not None
