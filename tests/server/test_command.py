import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

TOKEN = "a-token-of-enough-length"


@contextmanager
def started(*words, folder, **variables):
    command = [sys.executable, "-m", "bonaface", "serve", "--port", "0", "--workers", "1", *map(str, words)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **output) as process:
        try:
            (url,) = re.findall(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def test_by_default_it_answers_as_the_command_line_and_leaves_no_trace(cli, photo, tmp_path):
    with started(folder=tmp_path, TMPDIR=str(tmp_path)) as (process, client):
        answer = client.post("/v1/check", files={"photo": ("a.jpg", photo)}).json()
        assert client.post("/v1/check", files={"photo": photo[:999]}).status_code == 422
        assert client.get("/health", headers={"Host": "other.example"}).status_code == 403
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[0], process.returncode) == ("", 0)
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.jpg").write_bytes(photo)
    assert answer == json.loads(cli("check", "a.jpg", "--json", cwd=tmp_path).stdout)


def test_an_acknowledged_case_outlives_a_kill(photo, stranger, tmp_path):
    with started("--queue", "cases", folder=tmp_path, BONAFACE_TOKEN=TOKEN) as (_, client):
        files = {"photo": photo, "live": stranger}
        assert client.post("/v1/compare", files=files).status_code == 401
        signed = {"Authorization": f"Bearer {TOKEN}"}
        case = client.post("/v1/compare", files=files, headers=signed).json()["case"]
    with started("--queue", "cases", folder=tmp_path) as (_, client):
        assert client.get(f"/v1/queue/cases/{case}/uploads/photo").content == photo


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--host", "0.0.0.0"], "needs an access token"),
        (["--host", "0.0.0.0", "--token", TOKEN], "in the clear"),
        (["--retention-days", "7"], "needs --queue"),
        (["--profile", "absent"], "neither a profile"),
        (["--detector", "absent", "--workers", 1], "is not a detector"),
        (["--certificate", "absent.pem"], "cannot be used"),
    ],
)
def test_it_refuses_to_start(cli, words, cause):
    run = cli("serve", "--port", 0, *words)
    assert (run.returncode, cause in run.stderr) == (2, True)


def test_a_port_in_use_is_named_and_the_queue_left_alone(cli, tmp_path):
    queue = Path(shutil.copy(Path(__file__).with_name("version_1") / "queue.sqlite3", tmp_path))
    before = queue.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = cli("serve", "--port", port, "--queue", tmp_path, "--retention-days", 1, "--erase-undecided")
    assert (run.returncode, f"Cannot listen on port {port}" in run.stderr) == (2, True)
    assert queue.read_bytes() == before
