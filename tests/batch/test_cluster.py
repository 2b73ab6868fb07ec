import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from bonaface.batch import Output, find_inputs, run_job
from bonaface.errors import UsageError
from tests.batch import doubles

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path, pytestconfig):
    """A scheduler's address, its process, and those of its two workers."""
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", contact]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=pytestconfig.rootpath)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file=contact, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(contact.read_text())["address"], scheduler, workers


def test_a_job_outlives_a_worker_and_resumes_after_its_scheduler(cluster, tmp_path, monkeypatch):
    address, scheduler, workers = cluster
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bonaface.batch.pools._CLUSTER_PATIENCE_S", 5)
    words = [f"w{number}" for number in range(240)]
    words[40:44], words[60] = ["slow"] * 4, "crash"
    Path("in").mkdir()
    for number, word in enumerate(words):
        Path(f"in/{number:03}.jpg").write_text(word)

    def job(**where):
        output = Output(Path("out.jsonl"), {}, [])
        return run_job(doubles.read, find_inputs(["in"]), on_failure=doubles.failed, output=output, **where)

    def run_and_kill():
        for number, _ in enumerate(job(cluster=address)):
            if victim := {30: workers[0], 120: scheduler}.get(number):
                victim.kill()
                time.sleep(0.1)

    with pytest.raises(UsageError, match="cannot finish the job"):
        run_and_kill()
    Path("calls.log").unlink()
    list(job(workers=1))
    expected = [word.upper() for word in words]
    expected[60] = "The decoder crashed on this file, or ran out of memory."
    assert [json.loads(line)["text"] for line in Path("out.jsonl").read_text().splitlines()] == expected
    assert {name for name in Path("calls.log").read_text().split() if name <= "120.jpg"} == {"060.jpg"}


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("bonaface.batch.pools._CLUSTER_PATIENCE_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(UsageError, match=f"No Dask scheduler answers at {address}"):
            list(run_job(doubles.read, [], on_failure=doubles.failed, cluster=address))
