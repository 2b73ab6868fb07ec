import io
from contextlib import closing, contextmanager
from functools import partial

import httpx
import pytest
from PIL import Image

from bonaface import Screener
from bonaface.detectors import load_detector
from bonaface.profiles import Profile, SiteThreshold
from bonaface.server import jobs
from bonaface.server.app import create_app
from bonaface.server.service import Service
from bonaface.server.settings import Settings
from bonaface.server.store.database import open_database
from bonaface.server.workers import Workers
from tests.loopback import served
from tests.server.postgres import Postgres

MAX_UPLOAD_BYTES = 20 * 2**20


class Clock:
    now = 1e9

    def __call__(self):
        return self.now


def encoded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg", quality=95)
    return file.getvalue()


@pytest.fixture(scope="package")
def photo(hopper):
    return encoded(hopper)


@pytest.fixture(scope="package")
def stranger(astronaut):
    return encoded(astronaut)


@pytest.fixture(scope="package")
def postgres():
    if not Postgres.programs():
        pytest.skip("PostgreSQL's server is not installed")
    with closing(Postgres()) as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def open_store(request, tmp_path):
    """Opens one new store, as often as it is called."""
    if request.param == "sqlite":
        return partial(open_database, tmp_path / "queue")
    return partial(open_database, url=request.getfixturevalue("postgres").new_url())


@pytest.fixture
def database(open_store):
    with closing(open_store()) as opened:
        yield opened


@pytest.fixture
def clock(database):
    database.clock = Clock()
    return database.clock


@pytest.fixture(scope="package")
def workers():
    with closing(Workers(1, partial(jobs.prepare, Screener()), backlog=64)) as pool:
        pool.start()
        yield pool


@pytest.fixture(scope="package")
def service(workers):
    with closing(open_database()) as memory:
        yield Service(Screener(), workers, memory, Settings(max_upload_bytes=MAX_UPLOAD_BYTES))


@pytest.fixture(scope="package")
def serving():
    """Serve on a free loopback port, as in `with serving(service) as client`."""

    @contextmanager
    def serve(service):
        with (
            served(create_app(service)) as url,
            httpx.Client(base_url=url, timeout=120, trust_env=False) as connected,
        ):
            yield connected

    return serve


@pytest.fixture(scope="package")
def client(service, serving):
    with serving(service) as connected:
        yield connected


def screener_at(threshold):
    """A screener with a morph threshold of its own, for tests that must not depend on a photo's score."""
    model = load_detector("morph").identity
    chosen = SiteThreshold(
        model=model, threshold=threshold, false_alarm_rate=1 - threshold, chosen_on="nothing"
    )
    return Screener(Profile(thresholds=(chosen,)))


@pytest.fixture(scope="package")
def suspicious():
    """A screener that sends every usable photo to review."""
    return screener_at(0)


@pytest.fixture
def queued_service(suspicious, workers, database):
    return Service(suspicious, workers, database, Settings())


@pytest.fixture
def queued_client(queued_service, serving):
    with serving(queued_service) as connected:
        yield connected
