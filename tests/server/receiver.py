"""The operator's site: one page, and an endpoint that checks webhooks with their standard's library."""

import base64
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes ...").decode()


def until(condition, timeout_s=60):
    give_up_at = time.monotonic() + timeout_s
    while not (met := condition()):
        assert time.monotonic() < give_up_at, "it did not happen in time"
        time.sleep(0.05)
    return met


class Receiver(ThreadingHTTPServer):
    """Answers with each of `refusals` once, and from then on acknowledges."""

    request_queue_size = 64
    page = "The shop"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.refusals, self.requests, self.events = [], [], {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.page.encode())

    def do_POST(self):
        sent = self.server.latest = self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
        event = Webhook(SECRET).verify(*sent)
        self.server.requests.append((self.path, self.headers["webhook-id"]))
        status = self.server.refusals.pop(0) if self.server.refusals else 204
        if status == 204:
            self.server.events[self.headers["webhook-id"]] = event
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
