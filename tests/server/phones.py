"""What stands between the service and an applicant: nginx with HTTPS, a slow uplink, and two browsers."""

import base64
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from benchmarks.footage import FRAME_RATE, REACTION_S, as_still
from tests.server.postgres import free_port
from tests.server.receiver import until

SLOWDOWN = float(os.environ.get("BONAFACE_SLOWDOWN", "2"))
"""The person, the link, and the clocks of the page and the service all run this much slower than real time,
so that a busy machine drops no frames. 1 times the flow as it is."""
WIDTH, HEIGHT = 390, 740
_HEADERS = 52  # Of TCP and IP.
MANUAL = Path(__file__).parents[2] / "docs" / "verifications.md"


def program(*names):
    found = next(
        filter(None, (shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in names)), None
    )
    return found or pytest.skip(f"{names[0]} is not installed")


def connect(port):
    with suppress(OSError):
        return socket.create_connection(("127.0.0.1", port))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def behind_nginx(service_port, folder):
    """Run the manual's configuration on loopback, and give its port."""
    port, nginx = free_port(), program("nginx")
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    words = [program("openssl"), *certify.split(), "-keyout", "key.pem", "-out", "chain.pem"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    (server,) = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{service_port}")
    places = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {places} {server} }}"
    )
    with running(nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"):
        until(lambda: connect(port)).close()
        yield port


@contextmanager
def slow_uplink(port, *, bits_per_s=400_000, round_trip_s=0.1):
    """Relay connections to `port`, all of which share one uplink. Gives the relay's own port."""
    line = threading.Lock()

    def relay(source, target, is_upward):
        with suppress(OSError):
            while chunk := source.recv(1400 if is_upward else 2**20):
                if is_upward:
                    with line:
                        time.sleep((len(chunk) + _HEADERS) * 8 / bits_per_s * SLOWDOWN)
                else:
                    time.sleep(round_trip_s * SLOWDOWN)
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                near, far = listener.accept()[0], connect(port)
                for source, target in ((near, far), (far, near)):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=relay, args=(source, target, source is near), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


class Phone:
    """A browser at a phone's size. Subclasses have `open(url)`, `run(expression)` and `screenshot()`."""

    def film(self, footage, recording=None):
        def encoded(picture):
            return base64.b64encode(as_still(picture)).decode()

        moves = {move: list(map(encoded, pictures)) for move, pictures in footage.moves.items()}
        script = {"rest": encoded(footage.rest), "moves": moves, "recording": recording}
        script |= {"frameRate": FRAME_RATE, "reactionS": REACTION_S, "slowdown": SLOWDOWN}
        self.run(f"({Path(__file__).with_name('scripted_camera.js').read_text()}\n)({json.dumps(script)})")

    def wait_for(self, condition):
        """Asks inside the page, which disturbs its timing least."""
        return self.run(
            f"new Promise((done) => {{ const ask = () => {{ const met = {condition};"
            " met ? done(met) : setTimeout(ask, 100); }; ask(); setTimeout(done, 90000); })"
        )

    def press(self, name):
        assert self.wait_for(f"document.getElementById('{name}').checkVisibility()")
        self.run(f"document.getElementById('{name}').click()")

    def step(self, *wanted):
        """Wait for one of these steps to show, and say which."""
        showing = "document.querySelector('[data-step]:not([hidden])')?.dataset.step"
        return self.wait_for(f"{json.dumps(wanted)}.find((step) => step === {showing})")

    def make_a_try(self):
        self.press("start")
        assert self.step("prompt"), self.run("document.body.innerText")
        return self.step("camera", "done", "unfinished", "offline")


class Chromium(Phone):
    def __init__(self, page):
        self.page = page
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        self.open, self.run, self.screenshot = page.goto, page.evaluate, page.screenshot


class Firefox(Phone):
    """Driven through Marionette, its own protocol: Playwright cannot drive Debian's build."""

    @classmethod
    @contextmanager
    def started(cls, profile):
        port = free_port()
        with socket.socket() as nowhere:  # Whatever Firefox sends beyond loopback ends at this closed port.
            nowhere.bind(("127.0.0.1", 0))
            settings = {
                "marionette.port": port,
                "network.proxy.type": 1,
                "network.proxy.failover_direct": False,
            }
            settings |= {"network.proxy.allow_bypass": False, "network.dns.disabled": True}
            for kind in ("http", "ssl"):
                settings[f"network.proxy.{kind}"], settings[f"network.proxy.{kind}_port"] = (
                    nowhere.getsockname()
                )
            profile.mkdir()
            lines = (
                f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in settings.items()
            )
            (profile / "user.js").write_text("\n".join(lines))
            command = program("firefox-esr", "firefox"), "--headless", "--marionette", "--profile", profile
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with (
                running(*command, env=os.environ | {"HOME": str(profile)}, **quiet),
                closing(until(lambda: connect(port), 120)) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield cls(stream)

    def __init__(self, stream):
        self._stream = stream
        self._read()
        self._ask("NewSession", acceptInsecureCerts=True, timeouts={"script": 3_600_000})
        self._ask("SetWindowRect", width=WIDTH, height=HEIGHT)

    def open(self, url):
        self._ask("Navigate", url=url)

    def run(self, expression):
        return self._ask("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def screenshot(self):
        return base64.b64decode(self._ask("TakeScreenshot", full=False)["value"])

    def _ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._read()
        assert not error, error
        return answer

    def _read(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))
