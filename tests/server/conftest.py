import io
import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
import pytest
import uvicorn
from PIL import Image

from bonaface import Screener
from bonaface.detectors import load_detector
from bonaface.profiles import Profile, SiteThreshold
from bonaface.server.app import create_app, open_service
from bonaface.server.queue import ReviewQueue
from bonaface.web.guards import Guards
from bonaface.web.tokens import TokenGate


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
def service():
    with open_service(Screener(), workers=1) as opened:
        yield opened


@pytest.fixture(scope="package")
def serving():
    """Serve on a free loopback port, as in `with serving(service) as url`."""

    @contextmanager
    def serve(service, token=None):
        app = create_app(replace(service, has_token=bool(token)))
        app = Guards(TokenGate(app, token) if token else app, local_only=not token, max_body_bytes=20 * 2**20)
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
        )
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="package")
def client(service, serving):
    with serving(service) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as connected:
        yield connected


@pytest.fixture
def queued_service(service, tmp_path):
    """It has a review queue, and a threshold that sends every usable photo there."""
    model = load_detector("morph").identity
    every_photo = SiteThreshold(model=model, threshold=0, false_alarm_rate=1, chosen_on="nothing")
    with closing(ReviewQueue(tmp_path / "queue")) as queue:
        yield replace(service, screener=Screener(Profile(thresholds=(every_photo,))), queue=queue)


@pytest.fixture
def queued_client(queued_service, serving):
    with (
        serving(queued_service) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as connected,
    ):
        yield connected
