import bz2
import os
import threading
import time
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from bonaface.batch import Worker
from bonaface.errors import InputError, ModelError
from bonaface.models import fetching
from bonaface.models.card import SHIPPED, sha256
from bonaface.models.catalogue import DLIB, IRIS, SFACE
from bonaface.models.store import models_folder, read_converted, read_weights
from tests.batch.doubles import fetch_and_act

CONTENT = b"weights" * 1000


class RangeHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(self.path.partition("?wait=")[2] or 0))
        if self.path != "/large" or "Range" not in self.headers:
            return super().do_GET()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        self.send_response(206)
        self.end_headers()
        return self.wfile.write(Path(self.directory, "large").read_bytes()[first : last + 1])


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A catalogue entry that a loopback server offers, and an empty store."""
    (tmp_path / "model.bz2").write_bytes(bz2.compress(CONTENT))
    with HTTPServer(("127.0.0.1", 0), partial(RangeHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/model.bz2"
        weights = replace(DLIB, sha256=sha256(CONTENT), location=address)
        monkeypatch.setattr(fetching, "CATALOGUE", [weights])
        monkeypatch.setenv("BONAFACE_MODELS", str(tmp_path / "store"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield weights
        server.shutdown()


def test_a_model_is_fetched_once(served, tmp_path):
    assert read_weights(served) == CONTENT
    (tmp_path / "model.bz2").unlink()
    assert read_weights(served) == CONTENT


@pytest.mark.parametrize(
    "offered", [bz2.compress(b"other"), bz2.compress(CONTENT)[:30], b"BZh9 nonsense", None]
)
def test_a_wrong_download_is_not_stored_and_the_error_says_what_to_do(served, tmp_path, offered):
    (tmp_path / "model.bz2").write_bytes(offered) if offered else (tmp_path / "model.bz2").unlink()
    with pytest.raises(ModelError, match="models add"):
        read_weights(served)
    assert not list((tmp_path / "store").glob("[!.]*"))


def test_a_damaged_model_is_noticed(served):
    read_weights(served)
    (models_folder() / served.file).write_bytes(CONTENT[:-1])
    with pytest.raises(ModelError, match="damaged"):
        read_weights(served)


def test_add_knows_a_file_by_its_content(cli, tmp_path):
    (tmp_path / "renamed").write_bytes(read_weights(IRIS))
    environment = os.environ | {"BONAFACE_MODELS": str(tmp_path / "store")}
    assert cli("models", "add", tmp_path / "renamed", env=environment).returncode == 0
    assert cli("models", "add", __file__, env=environment).returncode == 2
    listed = cli("models", env=environment).stdout.splitlines()
    assert [line.split()[0] for line in listed if "ready" in line] == ["iris"]


def test_sface_comes_from_the_hub_or_its_mirror(request, tmp_path, monkeypatch):
    content = read_weights(SFACE)
    mirror = request.getfixturevalue("served").location.removesuffix("model.bz2")
    offered = tmp_path / "opencv/face_recognition_sface/resolve/main" / SFACE.file
    offered.parent.mkdir(parents=True)
    offered.write_bytes(content)
    monkeypatch.setattr(fetching, "CATALOGUE", [SFACE])
    monkeypatch.setenv("HF_ENDPOINT", mirror)
    assert read_weights(SFACE) == content == (tmp_path / "store" / SFACE.file).read_bytes()


def test_part_of_a_large_file_is_fetched_or_added(served, tmp_path, monkeypatch):
    (tmp_path / "large").write_bytes(b"before" + CONTENT + b"after")
    address = served.location.replace("model.bz2", "large")
    weights = replace(served, location=address, part=range(6, 6 + len(CONTENT)))
    monkeypatch.setattr(fetching, "CATALOGUE", [weights])
    assert read_weights(weights) == CONTENT
    for file in (tmp_path / "large", models_folder() / weights.file):
        assert fetching.add_file(file, tmp_path / "offline") == [weights]
    with pytest.raises(ModelError, match="does not send a part"):
        fetching.fetch(replace(weights, location=served.location), tmp_path)


def test_a_conversion_is_kept_and_a_damaged_one_is_made_again(served):
    assert read_converted(served, bytes.upper) == CONTENT.upper() == read_converted(served, pytest.fail)
    (kept,) = models_folder().glob("*.onnx")
    kept.write_bytes(CONTENT.upper()[:-1])
    assert read_converted(served, bytes.upper) == CONTENT.upper() == kept.read_bytes()
    assert read_converted(served, bytes.title, version=2) == CONTENT.title()


def test_a_slow_download_does_not_count_against_a_time_limit_and_a_hang_after_it_does(served):
    slow = replace(served, location=f"{served.location}?wait=2.5")
    with Worker(partial(fetch_and_act, served, "imports")) as worker:
        answer = worker.call(fetch_and_act, replace(slow, name="slow", file="slow"), "a", timeout_s=2)
        assert answer == (CONTENT.upper(), "A")
        with pytest.raises(InputError, match="within the limit of 1 seconds"):
            worker.call(fetch_and_act, replace(served, name="other", file="other"), "hang", timeout_s=1)


def test_a_pip_in_the_current_folder_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "pip.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(ModelError, match="pip: ERROR"):
        fetching.fetch(IRIS, tmp_path / "store")
    assert not (tmp_path / "ran").exists()


def test_shipped_weights_stay_within_40_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) <= 40e6
