"""One access token for a whole web app."""

import hashlib
import hmac
from urllib.parse import parse_qsl, quote

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bonaface.web.guards import refusal

ASK_FOR_BEARER = {"WWW-Authenticate": "Bearer"}

_FORM_BYTES = 8192
_SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<body style="font: 1rem/2 system-ui; max-width: 26rem; margin: 20vh auto"><h1>Sign in</h1>
<form method="post"><label>Access token <input name="token" type="password" required autofocus></label>
<button>Continue</button></form><p role="alert">{complaint}</p>"""


def is_same(offered: str, secret: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(offered.encode(), secret.encode())


def bearer(request: Request) -> str | None:
    """The secret in the header `Authorization: Bearer SECRET`."""
    scheme, _, offered = request.headers.get("authorization", "").partition(" ")
    return offered.strip() if scheme.lower() == "bearer" else None


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


async def read_form(request: Request) -> dict[str, str]:
    """The fields of a small URL-encoded form. One that is too long or cut off has none."""
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > _FORM_BYTES:
                return {}
    except ClientDisconnect, HTTPException:
        return {}
    return dict(parse_qsl(body.decode(errors="replace")))


class TokenGate:
    """ASGI middleware that turns away callers without the token.

    Programs send `Authorization: Bearer TOKEN`. A browser follows an invitation with `?token=TOKEN`, or
    fills in a form, and holds a cookie from then on.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        # Browsers share cookies between ports, so two apps on one machine need two names.
        digest = hashlib.sha256(f"bonaface cookie {token}".encode()).hexdigest()
        self._cookie_name, self._cookie = f"bonaface-{digest[:8]}", digest[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = await self._intercept(Request(scope, receive)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send)

    async def _intercept(self, request: Request) -> Response | None:
        offered = request.query_params.get("token") if request.method == "GET" else None
        if offered and is_same(offered, self._token):
            return self._signed_in(request)
        cookie = request.cookies.get(self._cookie_name, "")
        if is_same(bearer(request) or "", self._token) or is_same(cookie, self._cookie):
            return None
        if not wants_a_page(request):
            cause = "The access token is missing or wrong. Send 'Authorization: Bearer TOKEN'."
            return refusal(401, cause, ASK_FOR_BEARER)
        if request.method == "POST":
            offered = (await read_form(request)).get("token", "").strip()
            if is_same(offered, self._token):
                return self._signed_in(request)
        complaint = "" if offered is None else "That token is wrong."
        return HTMLResponse(_SIGN_IN.format(complaint=complaint), 401, ASK_FOR_BEARER)

    def _signed_in(self, request: Request) -> Response:
        """Trade the token for a cookie, so that it does not stay on the screen."""
        query = request.url.remove_query_params("token").query
        # A second leading slash would make the path the name of another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        secure = request.url.scheme == "https"
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="lax", secure=secure)
        return response
