import os
import re
import socket
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from argon2 import PasswordHasher
from typer.testing import CliRunner

from bonaface.cli import app
from bonaface.errors import UsageError
from bonaface.server.app import ROUTERS
from bonaface.server.rights import Right, Role
from bonaface.server.service import Service
from bonaface.server.settings import Settings
from bonaface.server.store import accounts as accounts_module
from bonaface.server.store.accounts import Accounts, TooSoonError
from bonaface.server.store.database import open_database
from bonaface.web import local_users
from tests.server.marks import on_sqlite

TOKEN = "a-token-of-enough-length"
PASSWORD = "correct horse battery"
PAGE = {"Accept": "text/html"}

# The callers named after a right are API keys with only that right. `loopback` is another user of the
# machine, calling a service that has no token. `link` is an applicant, who offers its secret everywhere.
WHO_REACHES_WHAT = """
route                                       nobody link officer supervisor check verify review supervise metrics token loopback
GET    /health                              x      x    x       x          x     x      x      x         x       x     x
GET    /static/{name}                       x      x    x       x          x     x      x      x         x       x     x
GET    /sign-in                             x      x    x       x          x     x      x      x         x       x     x
GET    /docs                                -      -    x       x          x     x      x      x         x       x     x
GET    /openapi.json                        -      -    x       x          x     x      x      x         x       x     x
GET    /metrics                             -      -    -       -          -     -      -      -         x       x     x
GET    /                                    -      -    x       x          x     -      -      -         -       x     x
GET    /camera                              -      -    x       x          x     -      -      -         -       x     x
POST   /v1/check                            -      -    x       x          x     -      -      -         -       x     x
POST   /v1/compare                          -      -    x       x          x     -      -      -         -       x     x
POST   /v1/liveness                         -      -    x       x          x     -      -      -         -       x     x
POST   /v1/challenges                       -      -    x       x          x     -      -      -         -       x     x
POST   /v1/challenges/{id}                  -      -    x       x          x     -      -      -         -       x     x
GET    /queue                               -      -    x       x          -     -      x      -         -       x     -
GET    /v1/queue/cases                      -      -    x       x          -     -      x      -         -       x     -
GET    /v1/queue/cases/{id}                 -      -    x       x          -     -      x      -         -       x     -
GET    /v1/queue/cases/{id}/explanation     -      -    x       x          -     -      x      -         -       x     -
GET    /v1/queue/cases/{id}/uploads/{field} -      -    x       x          -     -      x      -         -       x     -
PUT    /v1/queue/cases/{id}/viewers         -      -    x       x          -     -      x      -         -       x     -
DELETE /v1/queue/cases/{id}/viewers         -      -    x       x          -     -      x      -         -       x     -
POST   /v1/queue/cases/{id}/decisions       -      -    x       x          -     -      x      -         -       x     -
DELETE /v1/queue/cases/{id}                 -      -    -       x          -     -      -      x         -       x     -
GET    /v1/queue/summary                    -      -    -       x          -     -      -      x         -       x     -
GET    /v1/queue/audit.csv                  -      -    -       x          -     -      -      x         -       x     -
GET    /v1/queue/export.zip                 -      -    -       x          -     -      -      x         -       x     -
POST   /v1/verifications                    -      -    -       -          -     x      -      -         -       x     -
GET    /v1/verifications/{id}               -      -    -       -          -     x      -      -         -       x     -
GET    /v1/verifications/{id}/photo         -      -    -       -          -     x      -      -         -       x     -
DELETE /v1/verifications/{id}               -      -    -       -          -     x      -      -         -       x     -
GET    /verify/{link}                       -      x    -       -          -     -      -      -         -       -     -
POST   /verify/{link}/resume                -      x    -       -          -     -      -      -         -       -     -
POST   /verify/{link}/document              -      x    -       -          -     -      -      -         -       -     -
POST   /verify/{link}/look                  -      x    -       -          -     -      -      -         -       -     -
POST   /verify/{link}/frames                -      x    -       -          -     -      -      -         -       -     -
POST   /verify/{link}/officer               -      x    -       -          -     -      -      -         -       -     -
POST   /sign-in                             x      x    x       x          x     x      x      x         x       x     x
POST   /sign-out                            x      x    x       x          x     x      x      x         x       x     x
"""  # noqa: E501


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts_module, "_hasher", PasswordHasher(1, 8, 1))


@pytest.fixture
def accounts(database):
    return Accounts(database)


@pytest.fixture
def guarded(suspicious, workers, database, serving):
    with serving(Service(suspicious, workers, database, Settings(TOKEN))) as client:
        yield client


def session_of(client, **form):
    response = client.post("/sign-in", data=form)
    client.cookies.clear()
    return {"Cookie": response.headers["Set-Cookie"].split(";")[0]}


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_who_reaches_what(guarded, queued_client, accounts):
    opened = guarded.post("/v1/verifications", headers=bearing(TOKEN)).json()
    link = opened["url"].rpartition("/")[2]
    callers = {"nobody": {}, "link": bearing(link), "token": bearing(TOKEN), "loopback": {}}
    callers |= {right: bearing(accounts.add_key(right, [right])) for right in Right}
    for role in Role:
        accounts.add(role, role, PASSWORD)
        callers[role] = session_of(guarded, name=role, password=PASSWORD)
    (_, *names), *rows = (line.split() for line in WHO_REACHES_WHAT.strip().splitlines())

    def reaches(name, method, path):
        client = queued_client if name == "loopback" else guarded
        is_applicants = "{link}" in path
        path = path.replace("{link}", link if name == "link" else opened["id"])
        response = client.request(method, re.sub(r"{.*?}", "photo", path), headers=callers[name])
        is_refusal = response.status_code in (401, 403) and "json" in response.headers["Content-Type"]
        return "-" if is_refusal or (is_applicants and response.status_code == 404) else "x"

    assert [
        [method, path, *(reaches(name, method, path) for name in names)] for method, path, *_ in rows
    ] == rows
    routes = {(*route.methods, route.path) for router in ROUTERS for route in router.routes}
    assert {(method, path) for method, path, *_ in rows} == routes | {("GET", "/openapi.json")}


@on_sqlite
def test_health_gives_nothing_away(guarded):
    assert guarded.get("/health").json() == {"status": "ok"}
    assert guarded.get("/health", headers=bearing(TOKEN)).json()["workers"] == 1


def test_a_decision_carries_the_account_and_not_typed_text(guarded, accounts, photo):
    accounts.add("Ada", Role.OFFICER, PASSWORD)
    callers = [
        session_of(guarded, name=" ADA ", password=PASSWORD),
        bearing(accounts.add_key("desk", [Right.REVIEW])),
        bearing(TOKEN),
    ]
    case = guarded.post("/v1/check", files={"photo": photo}, headers=bearing(TOKEN)).json()["case"]
    decided = [{"number": None}]
    for caller in callers:
        ruling = {"label": "attack", "officer": "typed", "replaces": decided[-1]["number"]}
        decided.append(guarded.post(f"/v1/queue/cases/{case}/decisions", json=ruling, headers=caller).json())
    assert [(each["officer"], each["account"]) for each in decided[1:]] == [
        ("ada", "ada"),
        ("typed", "key:desk"),
        ("typed", "token"),
    ]


def test_signing_in_and_out(guarded, accounts):
    accounts.add("ada", Role.OFFICER, PASSWORD)
    assert guarded.get(f"/queue?token={TOKEN}", headers=PAGE).headers["Location"] == "sign-in?next=queue"
    for form in ({"name": "ada", "password": PASSWORD}, {"token": TOKEN}):
        wrong = guarded.post("/sign-in", data={name: f"{value}<b>" for name, value in form.items()})
        assert (wrong.status_code, "is wrong" in wrong.text, "<b>" in wrong.text) == (401, True, False)
        response = guarded.post("/sign-in?next=//other.example", data=form)
        assert (response.headers["Location"], "HttpOnly" in response.headers["Set-Cookie"]) == ("./", True)
        copied = {"Cookie": response.headers["Set-Cookie"].split(";")[0]}
        assert guarded.get("/queue").status_code == 200
        guarded.post("/sign-out")
        assert guarded.get("/queue", headers=copied).status_code == 401


@on_sqlite
def test_a_large_body_is_not_read_where_nothing_is_uploaded(guarded):
    response = guarded.post("/v1/queue/cases/a/decisions", json={"note": "x" * 2**19}, headers=bearing(TOKEN))
    assert response.status_code == 413


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_failed_tries_are_slowed_whether_or_not_the_account_exists(accounts, clock, name):
    accounts.add("ada", Role.OFFICER, PASSWORD)
    waits = []
    for _ in range(2):
        assert accounts.sign_in(name, "wrong") is None
    for _ in range(8):
        assert accounts.sign_in(name, "wrong") is None
        with pytest.raises(TooSoonError) as refusal:
            accounts.sign_in(name, PASSWORD)
        waits.append(refusal.value.wait_s)
        clock.now += waits[-1]
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300]
    assert [bool(accounts.sign_in("ada", PASSWORD)) for _ in range(4)] == [True] * 4


def test_a_session_ends_with_its_time_password_account_or_token(accounts, clock):
    accounts.add("ada", Role.OFFICER, PASSWORD)
    for end in (
        lambda: setattr(clock, "now", clock.now + 12 * 3600),
        lambda: accounts.change("ada", password=PASSWORD),
        lambda: accounts.remove("ada"),
    ):
        secret = accounts.sign_in("ada", PASSWORD)
        assert accounts.session(secret, TOKEN).account == "ada"
        end()
        assert accounts.session(secret, TOKEN) is None
    secret = accounts.sign_in_with_token(TOKEN)
    assert [bool(accounts.session(secret, token)) for token in (TOKEN, "another", None)] == [
        True,
        False,
        False,
    ]
    assert accounts.session(secret + TOKEN, "another") is None


def test_a_key_ends_when_it_expires_or_is_revoked(accounts, clock):
    keys = accounts.add_key("a", [Right.CHECK], days=1), accounts.add_key("b", [Right.CHECK])
    assert all(map(accounts.key_holder, keys))
    clock.now += 86400
    assert [bool(accounts.key_holder(key)) for key in keys] == [False, True]
    accounts.revoke_key("b")
    assert not accounts.key_holder(keys[1])
    with pytest.raises(UsageError, match="already"):
        accounts.add_key("b", [Right.CHECK])


def test_the_commands_keep_no_secret(tmp_path):
    def run(*words, typed=None):
        done = CliRunner().invoke(app, [*words, "--queue", str(tmp_path)], input=typed)
        return str(done.exception or done.stdout)

    assert "no review queue" in run("accounts", "list")
    assert "12 to 256" in run("accounts", "add", "ada", typed="short\n")
    assert "letters" in run("accounts", "add", "key:ada", typed=PASSWORD)
    run("accounts", "add", "ada", typed="the first password\n")
    run("accounts", "password", "ada", typed=f"{PASSWORD}\r\n")
    run("accounts", "role", "ada", "supervisor")
    key = run("keys", "add", "shop", "--allow", "verify", "--allow", "check", "--days", "9").strip()
    assert ("ada\tsupervisor" in run("accounts", "list"), "check verify" in run("keys", "list")) == (
        True,
        True,
    )
    with closing(open_database(tmp_path)) as database:
        accounts = Accounts(database)
        secret = accounts.sign_in("ada", PASSWORD)
        assert accounts.key_holder(key).rights == {Right.CHECK, Right.VERIFY}
        stored = (tmp_path / "queue.sqlite3").read_bytes()
        assert not any(each.encode() in stored for each in (PASSWORD, key, secret))
        run("keys", "revoke", "shop"), run("accounts", "remove", "ada")
        assert (accounts.key_holder(key), accounts.session(secret, None)) == (None, None)


@on_sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who is calling")
def test_without_a_token_only_the_own_user_opens_the_queue(queued_client, accounts, photo, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as caller:
            ends = caller.getsockname(), server.getsockname()
            assert local_users.user_of(*ends) == os.geteuid()
        assert local_users.user_of(*ends) is None

    def statuses():
        case = queued_client.post("/v1/check", files={"photo": photo}).json()["case"]
        routes = ("cases", f"cases/{case}/uploads/photo", "audit.csv", "export.zip")
        return {queued_client.get(f"/v1/queue/{route}").status_code for route in routes}

    assert statuses() == {200}
    for name, value in {
        "user_of": lambda *_: os.geteuid() + 1,
        "sys": SimpleNamespace(platform="darwin"),
    }.items():
        with monkeypatch.context() as patch:
            patch.setattr(local_users, name, value)
            assert statuses() == {403}
    accounts.add("ada", Role.SUPERVISOR, PASSWORD)
    assert statuses() == {403}
    queued_client.post("/sign-in", data={"name": "ada", "password": PASSWORD})
    assert statuses() == {200}
