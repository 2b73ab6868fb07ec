import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real photos and videos, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real test data is not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def hopper():
    """A public-domain portrait, as read-only RGB pixels."""
    from matplotlib import cbook

    return np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))


@pytest.fixture(scope="session")
def astronaut():
    """A public-domain portrait of someone else, with a small face."""
    from skimage import data

    return np.asarray(Image.fromarray(data.astronaut()))


@pytest.fixture(scope="session")
def cli():
    """Run the real command, as in `cli("check", path, "--json")`."""

    def run(*words, **options):
        command = [sys.executable, "-m", "bonaface", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)

    return run


@pytest.fixture(scope="module")
def launch():
    """Start a headless Chromium, as in `launch("--use-fake-device-for-media-stream")`."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield lambda *arguments: playwright.chromium.launch(
            executable_path=program, args=[*quiet, *arguments]
        )


@pytest.fixture(scope="module")
def chromium(launch):
    with launch() as browser:
        yield browser


@pytest.fixture(scope="session")
def portraits(hopper, astronaut):
    """Both portraits, analysed."""
    from bonaface.face import find_portrait

    return find_portrait(hopper), find_portrait(astronaut)
