"""The real command, through the faults that a long run meets."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import SIGINT, SIGKILL

import psutil
import pytest
from PIL import Image

import bonaface
from bonaface.models.catalogue import FACE_MESH
from bonaface.models.store import models_folder

COUNT = 24
FAULTY_DECODER = """
import ctypes
from PIL.JpegImagePlugin import JpegImageFile

def load(image, decode=JpegImageFile.load):
    if image.info.get("comment") == b"crash":
        ctypes.string_at(0)
    if image.info.get("comment") == b"hang":
        ctypes.PyDLL(None).sleep(600)  # Holds the interpreter's lock, as a decoder's endless loop may.
    return decode(image)

JpegImageFile.load = load
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory, hopper):
    """A folder of photos that all differ, and the JSON Lines of checking them one after another."""
    folder = tmp_path_factory.mktemp("photos")
    for number in range(COUNT):
        Image.fromarray(hopper[number:420, 80:440]).save(folder / f"{number:02}.jpg", quality=92)
    results = [bonaface.check(path).to_dict() for path in sorted(folder.iterdir())]
    return folder, "".join(json.dumps(result) + "\n" for result in results)


def test_threads_give_the_results_of_a_serial_run(photos):
    folder, expected = photos
    with ThreadPoolExecutor(4) as threads:
        results = [result.to_dict() for result in threads.map(bonaface.check, sorted(folder.iterdir()))]
    assert results == [json.loads(line) for line in expected.splitlines()]


def test_a_run_resumes_after_ctrl_c_and_kill_9_and_leaves_no_worker_behind(cli, photos, tmp_path):
    folder, expected = photos
    out = tmp_path / "results.jsonl"
    words = ["check", folder, "--json", "--out", out, "--workers", "1"]
    for signal, status in ((SIGINT, 130), (SIGKILL, -SIGKILL)):
        rows = 2 + (len(out.read_text().splitlines()) if out.exists() else 0)
        command, pipe = [sys.executable, "-m", "bonaface", *words], subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe) as process:
            for _ in range(rows):
                assert process.stdout.readline(), process.stderr.read()
            (worker,) = psutil.Process(process.pid).children()
            process.send_signal(signal)
            assert process.stderr.read().strip() == b""  # The pipe ends only when the worker has, too.
        assert process.returncode == status
        assert rows <= len(out.read_text().splitlines()) < COUNT
        assert ended(worker)
    assert cli(*words).stdout == out.read_text() == expected


def ended(process):
    for _ in range(500):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_a_run_resumes_after_a_full_disk(unshared, photos, tmp_path):
    folder, expected = photos
    check = f"bonaface check '{folder}' --out disk/results.jsonl --workers 1 > /dev/null"
    script = f"""mkdir disk && mount -t tmpfs -o size=24k none disk || exit 77
        {check}; echo $?; wc -l < disk/results.jsonl
        mount -o remount,size=1m disk; {check}; cp disk/results.jsonl ."""
    done = unshared("--mount", script, cwd=tmp_path)
    if done.returncode == 77:
        pytest.skip("a small disk cannot be mounted here")
    status, rows = map(int, done.stdout.split())
    assert status == 2
    assert 0 < rows < COUNT
    assert "No space left on device" in done.stderr
    assert (tmp_path / "results.jsonl").read_text() == expected


def test_a_decoder_that_crashes_or_hangs_costs_one_row(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sitecustomize.py").write_text(FAULTY_DECODER)
    names = ["crash", "hang", "sound"]
    for name in names:
        Image.new("RGB", (64, 64)).save(name, "JPEG", comment=name)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = cli("check", *names, "--json", "--timeout", 8, "--workers", 1, env=environment)
    crash, hang, sound = map(json.loads, done.stdout.splitlines())
    assert (crash["outcome"], hang["outcome"], sound["outcome"]) == ("error", "error", "retake")
    assert "crashed" in crash["reasons"][0]
    assert "8 seconds" in hang["reasons"][0]


def test_a_damaged_model_stops_the_run_and_blames_no_photo(cli, photos, tmp_path):
    shutil.copytree(models_folder(), tmp_path / "models", ignore=shutil.ignore_patterns("dlib*"))
    model = tmp_path / "models" / FACE_MESH.file
    content = bytearray(model.read_bytes())
    content[len(content) // 2] ^= 1
    model.write_bytes(content)
    done = cli("check", photos[0], "--workers", 1, env=os.environ | {"BONAFACE_MODELS": str(model.parent)})
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{model} is damaged" in done.stderr
