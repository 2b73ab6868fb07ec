"""Two replicas on PostgreSQL, killed in turn. The checks are stand-ins: the store is what is tested.

Set BONAFACE_VERIFICATIONS for a longer run.
"""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx

from tests.server.postgres import free_port
from tests.server.receiver import SECRET, Receiver, until
from tests.server.stand_ins import Applicant

TOKEN = "a-token-of-enough-length"
COUNT = int(os.environ.get("BONAFACE_VERIFICATIONS", "24"))
_REPLICA = """
import sys
from bonaface import Screener
from bonaface.server.app import create_app
from bonaface.server.service import Service
from bonaface.server.settings import Settings, Webhook
from bonaface.server.store import verifications
from bonaface.server.store.database import open_database
from bonaface.web.listening import Address, listen
from tests.server.stand_ins import StandInWorkers

port, url, token, *webhook = sys.argv[1:]
verifications.CLAIM_S = 2
with listen(Address(port=int(port))) as run:
    settings = Settings(token, webhook=Webhook(*webhook))
    run(create_app(Service(Screener(), StandInWorkers(), open_database(url=url), settings)))
"""


class Replica:
    def __init__(self, url, receiver):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._command = [sys.executable, "-c", _REPLICA, str(port), url, TOKEN, receiver.url, SECRET]
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            self._command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL
        )

    def close(self):
        self._process.kill()
        self._process.wait()


def test_no_result_decision_or_webhook_is_lost(postgres, record_property):
    url, finished, faults = postgres.new_url(), [], []
    with (
        closing(Receiver()) as receiver,
        closing(Replica(url, receiver)) as first,
        closing(Replica(url, receiver)) as second,
        httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False) as client,
    ):

        def call(method, path, **options):
            """As a load balancer and a patient client would: any replica, until one answers."""
            give_up_at = time.monotonic() + 180
            while time.monotonic() < give_up_at:
                with suppress(httpx.TransportError):
                    response = client.request(method, random.choice([first, second]).url + path, **options)
                    if response.status_code != 503 and "Another request" not in response.text:
                        return response
                faults.append(path)
                time.sleep(0.1)
            raise TimeoutError(path)

        def verify(number):
            opened = call("POST", "/v1/verifications", files={"photo": b"<photo>"}).json()
            applicant = Applicant(partial(call, "POST"), opened["url"], wait=lambda _: None)
            while applicant.perform("pass" if number % 4 else "review")["step"] == "camera":
                pass
            view = call("GET", f"/v1/verifications/{opened['id']}").json()
            if view["case"]:  # A 409 says that it was stored, and only its answer was lost.
                decided = call("POST", f"/v1/queue/cases/{view['case']}/decisions", json={"label": "attack"})
                assert decided.status_code in (201, 409)
            finished.append(view)

        def is_up(replica):
            with suppress(httpx.TransportError):
                return client.get(f"{replica.url}/health").is_success

        until(lambda: is_up(first) and is_up(second), 180)
        receiver.refusals += [500] * (COUNT // 10)
        with ThreadPoolExecutor(8) as threads:
            runs = [threads.submit(verify, number) for number in range(COUNT)]
            for share, victim in ((0.1, first), (0.35, postgres), (0.6, second)):
                until(lambda: len(finished) >= share * COUNT or all(run.done() for run in runs), 1200)  # noqa: B023
                postgres.crash() if victim is postgres else victim.close()
                victim.start()
            for run in runs:
                run.result()

        cases = {view["case"] for view in finished} - {None}
        expected = {("verification.done", view["id"]) for view in finished}
        expected |= {("verification.decided", view["id"]) for view in finished if view["case"]}
        until(lambda: len(receiver.events) >= len(expected), 180)
        events = {(event["type"], event["data"]["id"]): event["data"] for event in receiver.events.values()}
        assert (events.keys(), len(receiver.events)) == (expected, len(expected))
        for view in finished:
            now = call("GET", f"/v1/verifications/{view['id']}").json()
            assert now["result"] == view["result"] == events["verification.done", view["id"]]["result"]
            assert now["review"] == ("decided" if view["case"] else None)
        totals = [
            call("GET", f"/v1/queue/cases?state={state}").json()["total"] for state in ("open", "decided")
        ]
        assert (totals, len(cases), len(finished), len(faults) > 0) == (
            [0, len(cases)],
            COUNT // 4,
            COUNT,
            True,
        )
        record_property("repeated_requests", len(faults))
        record_property("webhooks", f"{len(expected)} in {len(receiver.requests)} requests")
