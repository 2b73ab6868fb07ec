"""Who is calling, and whether that caller may reach a route."""

import hashlib
import re
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple, cast

from fastapi import Depends
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bonaface.server.rights import TOKEN_HOLDER, Caller, Right
from bonaface.server.service import Service
from bonaface.server.store.database import StoreError
from bonaface.web.bodies import LimitedBody
from bonaface.web.guards import refusal
from bonaface.web.local_users import is_own_user
from bonaface.web.tokens import ASK_FOR_BEARER, bearer, is_same, wants_a_page

PAGES = {"check": "/", "camera": "/camera", "queue": "/queue", "docs": "/docs"}


class Rule(NamedTuple):
    request: str
    """A pattern for the method and the path."""
    needs: Right | Literal["nothing", "any right"]
    max_body_bytes: int | None = 2**18
    """None is the service's limit for uploads."""


# The first that fits applies. A route that has none is closed to everybody.
_RULES = (
    Rule(r"\w+ /(health|sign-in|sign-out|static/[^/]+)", "nothing"),
    Rule(r"\w+ /verify/[^/]+(/\w+)?", "nothing", 16 * 2**20),  # Its routes ask for the link's secret.
    Rule(r"\w+ /v1/verifications(/.*)?", Right.VERIFY, None),
    Rule(r"\w+ /(docs|openapi\.json)", "any right"),
    Rule(r"\w+ /metrics", Right.METRICS),
    Rule(r"\w+ /(camera|v1/(check|compare|liveness|challenges(/[^/]+)?)/?)?", Right.CHECK, None),
    Rule(r"DELETE /v1/queue/cases/[^/]+|\w+ /v1/queue/(audit\.csv|export\.zip|summary)", Right.SUPERVISE),
    Rule(r"\w+ /(queue|v1/queue/cases(/.*)?)", Right.REVIEW),
)
_NOBODY = Caller(None, frozenset())
_ON_LOOPBACK = Caller(None, frozenset({Right.CHECK, Right.METRICS}))


class Access:
    """ASGI middleware that applies the rules before any body is read, and notes the caller for the routes."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        line = f"{request.method} {scope['path']}"
        rule = next((each for each in _RULES if re.fullmatch(each.request, line)), None)
        answer = await self._turn_away(request, rule)
        if rule and rule.max_body_bytes:
            receive = LimitedBody(request.headers, receive, rule.max_body_bytes).receive
        await (answer or self._app)(scope, receive, send)

    async def _turn_away(self, request: Request, rule: Rule | None) -> Response | None:
        try:
            caller = await self._identify(request, rule)
        except StoreError as error:
            if not rule or rule.needs != "nothing":
                return refusal(503, str(error), {"Retry-After": "2"})
            caller = _NOBODY
        request.scope["auth"] = caller
        if rule and (
            rule.needs in ("nothing", *caller.rights) or (rule.needs == "any right" and caller.rights)
        ):
            return None
        page = next((name for name, path in PAGES.items() if path == request.scope["path"]), None)
        if page and not caller.account and wants_a_page(request):
            return RedirectResponse(f"sign-in?next={page}", 303)
        if not caller.rights:
            cause = "The access token or API key is missing or wrong. Send 'Authorization: Bearer TOKEN'."
            return refusal(401, cause, ASK_FOR_BEARER)
        if rule is None:
            return refusal(404, "There is no such page.")
        if caller.account:
            return refusal(403, f"This needs the right '{rule.needs}', which '{caller.account}' lacks.")
        return refusal(
            403,
            "This needs an account, an API key or BONAFACE_TOKEN. Without them it opens only on Linux, to "
            "the user who runs the service, while there are no accounts.",
        )

    async def _identify(self, request: Request, rule: Rule | None) -> Caller:
        token, accounts = self._service.settings.token, self._service.accounts
        offered, session = bearer(request), request.cookies.get(cookie_name(request))
        if offered and token and is_same(offered, token):
            return TOKEN_HOLDER
        if offered and (caller := await run_in_threadpool(accounts.key_holder, offered)):
            return caller
        if session and (caller := await run_in_threadpool(accounts.session, session, token)):
            return caller
        if token:
            return _NOBODY
        # The store's permissions would mean little if any user of the machine could ask for its content.
        needs_more = rule and isinstance(rule.needs, Right) and rule.needs not in _ON_LOOPBACK.rights
        if needs_more and await run_in_threadpool(
            lambda: is_own_user(request.scope) and not accounts.roles()
        ):
            return replace(TOKEN_HOLDER, account=None)
        return _ON_LOOPBACK


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, so two services on one machine need two names."""
    return f"bonaface-{hashlib.sha256(request.headers.get('host', '').encode()).hexdigest()[:8]}"


async def _caller(request: Request) -> Caller:
    return cast(Caller, request.auth)


Calling = Annotated[Caller, Depends(_caller)]
