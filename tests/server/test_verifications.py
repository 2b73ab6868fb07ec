import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po
from fastapi.testclient import TestClient

import bonaface.server
from bonaface import Screener
from bonaface.errors import UsageError
from bonaface.server import upkeep
from bonaface.server.rights import Right
from bonaface.server.service import Service
from bonaface.server.settings import Settings, Webhook
from bonaface.server.store import tables
from bonaface.server.store.database import open_database
from bonaface.server.verifications import flow, webhooks
from bonaface.server.verifications.languages import LOCALES, language_for
from tests.server.marks import on_sqlite
from tests.server.receiver import SECRET, Receiver, until
from tests.server.stand_ins import Applicant, StandInWorkers

TOKEN = "a-token-of-enough-length"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
DAY = 86400


class Site:
    """Two replicas, which an applicant's requests reach in turn, on a clock that can be put forward."""

    def __init__(self, stack, database, serving, **settings):
        self.ahead_s, self.turn, self.database = 0.0, 0, database
        database.clock = lambda: time.time() + self.ahead_s
        self.receiver = stack.enter_context(closing(Receiver()))
        webhook = Webhook(self.receiver.url, SECRET) if database.durable else None
        settings = Settings(TOKEN, webhook=webhook, **settings)
        self.services = [Service(Screener(), StandInWorkers(), database, settings) for _ in range(2)]
        self.clients = [stack.enter_context(serving(service)) for service in self.services]

    def wait(self, seconds):
        self.ahead_s += seconds

    def call(self, method, path, **options):
        self.turn += 1
        return self.clients[self.turn % 2].request(method, path, **options)

    def back_end(self, method, path, **options):
        return self.call(method, f"/v1{path}", headers=SIGNED, **options)

    def open(self, photo=b"<photo>", **fields):
        files = {"photo": photo} if photo else None
        opened = self.back_end("POST", "/verifications", files=files, data=fields).json()
        return opened["id"], Applicant(
            lambda path, **more: self.call("POST", path, **more), opened["url"], self.wait
        )

    def view(self, verification):
        return self.back_end("GET", f"/verifications/{verification}").json()

    def stored(self, table):
        with self.database.reading() as connection:
            return connection.execute(table.select()).all()

    def event(self, kind):
        def arrived():
            return [
                each["data"]
                for each in list(self.receiver.events.values())
                if each["type"] == f"verification.{kind}"
            ]

        return until(arrived)[-1]


@pytest.fixture
def open_site(serving, monkeypatch):
    monkeypatch.setattr(upkeep, "POLL_EVERY_S", 0.1)
    monkeypatch.setattr(webhooks, "FIRST_WAIT_S", 0.01)
    with ExitStack() as stack:
        yield lambda database, **settings: Site(stack, database, serving, **settings)


@pytest.fixture
def site(database, open_site):
    return open_site(database, link_s=100)


def test_a_holder_passes_and_the_back_end_hears_of_it(site):
    site.receiver.refusals += [500, 307]
    verification, applicant = site.open(reference="Åse 42", subject="7")
    assert (site.view(verification)["status"], site.view(verification)["result"]) == ("open", None)
    assert applicant.post("look?start=true", files={"still": b"<dark>"})["advice"] == "more_light"
    assert applicant.perform()["step"] == "done"
    assert [each["prompt_number"] for each in applicant.answers if each["prompt"]] == [1, 2, 3, 4, 5]

    view = site.view(verification)
    assert (view["status"], view["reference"], view["result"]["outcome"]) == ("done", "Åse 42", "pass")
    assert (site.event("done"), view["case"], len(view["tries"])) == (view, None, 1)
    assert site.receiver.requests == site.receiver.requests[:1] * 3, (
        "one id, and never the redirect's address"
    )
    assert (view["result"]["subject"], site.stored(tables.pictures)) == ("7", [])
    until(lambda: not site.stored(tables.webhooks))


def test_a_review_joins_the_queue_and_its_decision_reaches_the_back_end(site):
    verification, applicant = site.open(reference="42")
    holder = site.open()[1]
    applicant.perform("retake"), holder.perform("retake")
    assert applicant.perform("review") == holder.perform(), "the applicant cannot tell it from a pass"
    assert "<accusation>" not in str(applicant.answers) + site.call("GET", applicant.path).text
    (case,) = site.back_end("GET", "/queue/cases?search=42").json()["cases"][:1]
    assert (site.view(verification)["case"], site.view(verification)["review"]) == (case["id"], "waiting")
    assert site.back_end("GET", f"/queue/cases/{case['id']}/uploads/photo").content == b"<photo>"

    site.back_end("POST", f"/queue/cases/{case['id']}/decisions", json={"label": "attack", "note": "<note>"})
    view = site.view(verification)
    assert (view["review"], view["decision"]["label"], "<note>" in str(view)) == ("decided", "attack", False)
    assert site.event("decided") == view


def test_the_back_end_hears_of_a_case_that_nobody_decided(site):
    verification, applicant = site.open()
    applicant.perform("review")
    site.back_end("DELETE", f"/queue/cases/{site.view(verification)['case']}")
    assert site.event("erased")["review"] == "erased"


def test_there_are_three_tries_and_leaving_one_uses_it(site):
    verification, applicant = site.open()
    assert applicant.perform(obediently=False)["advice"] == "missed"
    applicant.start()
    assert applicant.post("resume")["tries_left"] == 1
    assert applicant.perform("retake")["step"] == applicant.start()["step"] == "unfinished"
    view = site.view(verification)
    assert (view["status"], view["result"]["outcome"], len(view["tries"])) == ("done", "retake", 3)


@pytest.mark.parametrize("how", ["reload", "timeout", "officer", "silence"])
def test_leaving_a_suspicious_try_does_not_wipe_it_out(site, how):
    verification, applicant = site.open()
    applicant.start("review")
    site.wait({"timeout": 9, "silence": 150}.get(how, 0))
    if how == "silence":
        site.event("done")
    elif how != "timeout":
        applicant.post("resume" if how == "reload" else "officer")
    assert applicant.perform()["step"] == "done"
    assert site.view(verification)["result"]["reasons"] == ["<accusation>"]


def test_of_many_starts_at_once_one_is_shown_a_series(site):
    _, applicant = site.open()

    def start(_):
        return site.call("POST", f"{applicant.path}/look?start=true", files={"still": b"<pass>"})

    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(start, range(8)))
    assert {each.status_code for each in answers} <= {200, 409}
    assert len({each.json()["prompt"] for each in answers if each.is_success}) == 1
    assert len(site.stored(tables.pictures)) == 2


def test_frames_count_once_in_their_own_try_and_in_time(site):
    _, applicant = site.open()
    step = applicant.start()
    files = applicant.frames(step["prompt"])
    assert applicant.post("frames?try_number=2", files=files) == step
    second = applicant.post("frames?try_number=1", files=files)
    assert (second["prompt_number"], applicant.post("frames?try_number=1", files=files)) == (2, second)
    for name in ("99000", "nan", "-1"):
        frame = {"frame": (name, b"rest")}
        assert site.call("POST", f"{applicant.path}/frames?try_number=1", files=frame).status_code == 422
    site.wait(flow.PROMPT_S)
    assert applicant.make(second["prompt"], second)["step"] == "checking"


def test_two_more_stills_are_taken_where_the_head_was_at_rest(site):
    _, applicant = site.open()
    step, taken = applicant.start(), [0]
    for _ in range(4):
        step = applicant.make(step["prompt"], step)
        for _ in range(2):
            asked = step["still_at_ms"]
            taken += [asked / 1000] if asked else []
            still = ("still", (str(asked or applicant.ms), b"<still>"))
            step = applicant.post("frames?try_number=1", files=[*applicant.frames("rest"), still])
    stored = sorted(each.time_s for each in site.stored(tables.pictures) if each.kind == "still")
    assert (stored, len(stored)) == (taken, 3)


def test_the_applicant_photographs_their_document_once(site):
    verification, applicant = site.open(photo=None, keep_photo="true")
    assert applicant.start()["step"] == "document"
    sent = (b"<unreadable>", b"<small>", b"<card>", b"<another card>")
    steps = [applicant.post("document", files={"photo": photo}) for photo in sent]
    assert [each["advice"] or each["step"] for each in steps] == ["unreadable", "closer", "camera", "camera"]
    applicant.perform()
    assert site.view(verification)["photo_from"] == "applicant"
    assert site.back_end("GET", f"/verifications/{verification}/photo").content == b"<card>"
    assert site.back_end("GET", f"/verifications/{site.open()[0]}/photo").status_code == 404


@on_sqlite
def test_a_bad_form_or_photo_is_named_at_once(site):
    def opened(**options):
        return site.back_end("POST", "/verifications", **options)

    assert opened().status_code == 201
    assert opened(files={"photo": b"<small>"}).json()["problems"] == ["Too small."]
    for bad in (
        {"files": {"photo": b"<unreadable>"}},
        {"files": {"Photo": b"<photo>"}},
        {"data": {"photo": "a.jpg"}},
        {"data": {"webhook": "http://127.0.0.1/"}},
        {"data": {"keep_photo": "maybe"}},
        {"params": {"reference": "42"}},
    ):
        assert opened(**bad).status_code == 422
    assert site.open(b"<small>")[1].perform()["step"] == "unfinished", "no further try could mend that photo"


def test_someone_who_cannot_follow_the_prompts_reaches_an_officer(site):
    verification, applicant = site.open(photo=None)
    assert applicant.post("officer")["step"] == "done"
    assert (site.view(verification)["result"]["outcome"], site.event("done")["review"]) == (
        "review",
        "waiting",
    )


def test_a_link_expires_and_takes_its_pictures_along(site):
    verification, applicant = site.open(keep_photo="true")
    applicant.perform(obediently=False)
    site.wait(100)
    assert (applicant.start()["step"], site.call("GET", applicant.path).status_code) == ("expired", 410)
    assert site.event("expired") == site.view(verification)
    assert (site.view(verification)["result"], site.stored(tables.pictures)) == (None, [])
    assert site.call("GET", applicant.path[:-1]).status_code == 404


def test_an_unused_link_expires_by_itself(site):
    verification, _ = site.open()
    site.wait(100)
    assert (site.event("expired")["id"], site.stored(tables.pictures)) == (verification, [])


def test_it_is_kept_until_its_retention_ends_and_its_webhook_is_acknowledged(site):
    book = site.services[0].verifications
    site.open()[1].perform()
    site.event("done")
    until(lambda: not site.stored(tables.webhooks))
    site.receiver.refusals += [503] * 1000
    unheard, applicant = site.open()
    applicant.perform()
    for days, kept in ((29, 2), (2, 1)):
        site.wait(days * DAY)
        book.purge()
        assert len(site.stored(tables.verifications)) == kept
    assert site.view(unheard)["status"] == "done"


@on_sqlite
def test_erasing_leaves_nothing_on_disk(site, tmp_path):
    verification, applicant = site.open(reference="<reference>", keep_photo="true")
    applicant.perform("review")
    assert site.back_end("DELETE", f"/verifications/{verification}").status_code == 204
    assert site.call("GET", applicant.path).status_code == 404
    stored = (tmp_path / "queue" / "queue.sqlite3").read_bytes()
    assert not re.search(b"<(reference|photo|review|accusation)>", stored)
    assert applicant.path.split("/")[-1].encode() not in stored


@on_sqlite
def test_a_link_buys_bounded_work(site, monkeypatch):
    monkeypatch.setattr(flow, "MAX_LOOKS", 2)
    path = f"{site.open()[1].path}/look"
    assert [site.call("POST", path, files={"still": b"x"}).status_code for _ in range(3)] == [200, 200, 429]


@on_sqlite
def test_the_manuals_back_end_works(site, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "verifications.md").read_text(encoding="utf-8")
    (source,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(source.splitlines()) < 30
    key = site.services[0].accounts.add_key("shop", [Right.VERIFY])
    for name, value in {"KEY": key, "URL": site.clients[0].base_url, "WEBHOOK_SECRET": SECRET}.items():
        monkeypatch.setenv(f"BONAFACE_{name}", str(value))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    exec(source, shop := {})
    browser = TestClient(shop["app"], follow_redirects=False)

    def verdicts_after(event):
        site.event(event)
        body, headers = site.receiver.latest
        assert browser.post("/hook", content=body, headers=headers).is_success
        return shop["verdicts"]

    applicant = Applicant(partial(site.call, "POST"), browser.get("/apply/42").headers["Location"], site.wait)
    applicant.post("document", files={"photo": b"<card>"})
    applicant.perform("review")
    assert verdicts_after("done") == {"42": "review"}
    site.back_end("POST", f"/queue/cases/{site.event('done')['case']}/decisions", json={"label": "bona_fide"})
    assert verdicts_after("decided") == {"42": "pass"}


def test_it_works_without_a_queue(open_site):
    site = open_site(open_database(), public_url="https://id.example/face/")
    assert site.back_end("POST", "/verifications").json()["url"].startswith("https://id.example/face/verify/")
    verification, applicant = site.open()
    applicant.path = applicant.path.removeprefix("/face")
    applicant.perform("review")
    assert (site.view(verification)["result"]["outcome"], site.view(verification)["case"]) == ("review", None)


def test_only_the_named_origins_can_frame_only_the_applicants_page(open_site):
    settings = {"frame_origins": ("https://shop.example",), "return_url": "https://shop.example/a?b=1#c"}
    site = open_site(open_database(), **settings)
    verification, applicant = site.open()
    framed = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}
    page = site.call("GET", applicant.path, headers=framed)
    assert page.headers["Content-Security-Policy"].endswith("frame-ancestors https://shop.example")
    assert f'href="https://shop.example/a?b=1&amp;verification={verification}#c"' in page.text
    assert site.call("GET", "/queue", headers=framed | SIGNED).status_code == 403
    from_the_shop = {"Origin": "https://shop.example"}
    assert site.call("POST", f"{applicant.path}/resume", headers=from_the_shop).status_code == 403
    french = site.call("GET", applicant.path, headers={"Accept-Language": "fr-CA"}).text
    assert ('lang="fr"' in french, "traduite automatiquement" in french) == (True, True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"frame_origins": ("*",)}, "--frame-origin takes"),
        ({"frame_origins": ("https://a.example; script-src *",)}, "--frame-origin takes"),
        ({"return_url": "javascript:alert(1)"}, "--return-url takes"),
        ({"public_url": "http://id.example", "token": TOKEN}, "must start with https"),
        ({"public_url": "https://id.example"}, "needs an access token"),
        ({"webhook": Webhook("http://shop.example/hook", SECRET)}, "must start with https"),
    ],
)
def test_unsafe_settings_are_refused(settings, cause):
    with pytest.raises(UsageError, match=cause):
        Settings(**settings)


@pytest.mark.parametrize("secret", ["", "whsec_c2hvcnQ=", "not Base64, but long enough to be a key"])
def test_a_webhook_needs_a_real_key(secret):
    with pytest.raises(UsageError, match="BONAFACE_WEBHOOK_SECRET"):
        Webhook("https://shop.example/hook", secret)


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("", "en"),
        ("pt-BR,en;q=0.9", "pt"),
        ("de, en;q=0.2, ES-419;q=0.8", "es"),
        ("fr;q=0,de", "en"),
        ("../x", "en"),
    ],
)
def test_the_page_follows_the_browsers_language(header, language):
    assert language_for(header) == language


@pytest.mark.parametrize("language", ["es", "fr", "pt"])
def test_every_text_is_translated(language):
    page = Path(bonaface.server.__file__).with_name("templates") / "verify.html"
    texts = {text for _, text, *_ in extract_from_file("jinja2.ext:babel_extract", page)}
    with (LOCALES / f"{language}.po").open("rb") as file:
        assert {message.id for message in read_po(file) if message.id and message.string} == texts
    assert len(texts) > 40
