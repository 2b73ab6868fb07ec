import bz2
import os
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from bonaface.errors import ModelError
from bonaface.models import fetching
from bonaface.models.card import SHIPPED, sha256
from bonaface.models.catalogue import IRIS, MATCHER
from bonaface.models.store import models_folder, read_weights

CONTENT = b"weights" * 1000


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A catalogue entry that a loopback server offers, and an empty store."""
    (tmp_path / "model.bz2").write_bytes(bz2.compress(CONTENT))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/model.bz2"
        weights = replace(MATCHER, sha256=sha256(CONTENT), location=address)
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


def test_shipped_weights_stay_within_25_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) <= 25e6
