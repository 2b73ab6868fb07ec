import asyncio
import mimetypes

import pytest
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient

from bonaface.errors import UsageError
from bonaface.web import bodies
from bonaface.web.assets import Assets
from bonaface.web.guards import Guards
from bonaface.web.listening import Address
from bonaface.web.tokens import TokenGate

TOKEN = "a-token-of-enough-length"
app = FastAPI()


@app.api_route("/{path:path}", methods=["GET", "POST"])
async def measure(request: Request):
    return len(await request.body())


def client(token=None, **options):
    guarded = Guards(TokenGate(app, token) if token else app, local_only=not token, **options)
    return TestClient(guarded, base_url="http://127.0.0.1:8000", follow_redirects=False)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "gate.example", "127.0.0.1.example"])
def test_an_address_that_others_could_reach_needs_a_token_and_https(host):
    with pytest.raises(UsageError, match="needs an access token"):
        Address(host)
    with pytest.raises(UsageError, match="in the clear"):
        Address(host, token=TOKEN)
    assert TOKEN not in repr(Address(host, token=TOKEN, allow_http=True))


@pytest.mark.parametrize("token", ["", "short", "sixteen letters with spaces"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(UsageError, match="at least 16"):
        Address(token=token)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Host": ""}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
    ],
)
def test_other_sites_cannot_post(headers, status):
    assert client().post("/", headers=headers).status_code == status


def test_other_sites_may_link_to_a_page_but_not_embed_it():
    def status(use):
        return client().get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}).status_code

    assert [status(use) for use in ("document", "iframe", "image", "script")] == [200, 403, 403, 403]


def test_answers_are_neither_cached_nor_able_to_load_from_elsewhere():
    headers = client().get("/").headers
    assert headers["Cache-Control"] == "no-store"
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_a_token_is_needed_once_set():
    guarded = client(token=TOKEN)
    for wrong in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", "Bearer é".encode()):
        assert guarded.get("/", headers={"Authorization": wrong}).status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "gate.example"}
    assert guarded.get("/", headers=right).status_code == 200
    assert guarded.get("/", headers=right | {"Origin": "https://other.example"}).status_code == 403


def test_a_browser_trades_the_token_for_a_cookie():
    browser = client(token=TOKEN)
    forms = [browser.get(page, headers={"Accept": "text/html"}).text for page in ("/", "/?token=wrong")]
    assert [('name="token"' in form, "is wrong" in form) for form in forms] == [(True, False), (True, True)]
    response = browser.get(f"http://127.0.0.1:8000//other.example/?token={TOKEN}&group=a")
    assert response.headers["Location"] == "/other.example/?group=a"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert TOKEN not in response.headers["Set-Cookie"]
    assert browser.post("/").status_code == 200


def test_a_stated_length_past_the_limit_is_refused():
    limited = client(max_body_bytes=2**20)
    assert limited.post("/", content=bytes(2**20)).json() == 2**20
    response = limited.post("/", content=bytes(2**20 + 1))
    assert (response.status_code, "limit of 1 MB" in response.text) == (413, True)


@pytest.fixture
def upload(monkeypatch):
    """Stream a body to an app that takes 1000 bytes, and return the messages in both directions."""
    monkeypatch.setattr(bodies, "LINGER_S", 0.05)

    def run(next_chunk):
        messages = []

        async def receive():
            messages.append({"type": "http.request", "body": await next_chunk(), "more_body": True})
            return messages[-1]

        async def send(message):
            messages.append(message)

        headers = [(b"host", b"localhost"), (b"transfer-encoding", b"chunked")]
        scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers}
        asyncio.run(Guards(app, max_body_bytes=1000)(scope, receive, send))
        return messages

    return run


def test_an_endless_body_is_refused_while_it_streams_and_then_cut_off(upload):
    messages = upload(lambda: asyncio.sleep(0.001, bytes(100)))
    start, refusal, *discarded, end = messages[11:]
    assert (start["status"], b"limit" in refusal["body"]) == (413, True)
    assert (b"connection", b"close") in start["headers"]
    assert {message["type"] for message in discarded} <= {"http.request"}
    assert end == {"type": "http.response.body"}


def test_a_stalled_upload_is_given_up(upload, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_S", 0.01)
    assert upload(lambda: asyncio.sleep(60))[0]["status"] == 408


def test_a_trickling_upload_is_given_up(upload, monkeypatch):
    monkeypatch.setattr(bodies, "STALL_S", 0.05)
    assert 408 in [message.get("status") for message in upload(lambda: asyncio.sleep(0.005, b"x"))]


def test_the_form_keeps_the_token_out_of_the_address():
    browser, page = client(token=TOKEN), {"Accept": "text/html"}
    assert 'method="post"' in browser.get("/a", headers=page).text
    assert "is wrong" in browser.post("/a", data={"token": "wrong"}, headers=page).text
    assert browser.post("/a", data={"token": TOKEN}, headers=page).headers["Location"] == "/a"
    assert browser.get("/a").status_code == 200


def test_a_script_is_a_script_whatever_the_system_says(tmp_path, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    sent = [Assets(tmp_path).response(name).media_type for name in ("common.js", "style.css")]
    assert sent == ["text/javascript", "text/css"]
