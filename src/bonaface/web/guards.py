"""Who may reach a web app, and how much they may send. The service and the study share these rules."""

import hashlib
import hmac
import ipaddress
import re
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bonaface.web.bodies import LimitedBody

_HEADERS = {
    "Cache-Control": "no-store",  # Answers hold faces.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<body style="font: 1rem/2 system-ui; max-width: 26rem; margin: 20vh auto"><h1>Sign in</h1>
<form><label>Access token <input name="token" type="password" required autofocus></label>
<button>Continue</button></form><p role="alert">{complaint}</p>"""


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guards:
    """ASGI middleware that turns away other sites, callers without the token, and endless bodies.

    Programs send `Authorization: Bearer TOKEN`. A browser opens any page once with `?token=TOKEN`, or
    fills in a form, and holds a cookie from then on. `request.auth` tells the app whether a token was shown.
    """

    def __init__(self, app: ASGIApp, *, token: str | None = None, max_body_bytes: int = 2**20) -> None:
        self._app = app
        self._token = token
        self._max_body_bytes = max_body_bytes
        # Browsers share cookies between ports, so two services on one machine need two names.
        digest = hashlib.sha256(f"bonaface cookie {token}".encode()).hexdigest()
        self._cookie_name, self._cookie = f"bonaface-{digest[:8]}", digest[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        request = Request(scope)
        body = LimitedBody(request.headers, receive, self._max_body_bytes)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in (_HEADERS | ({"Connection": "close"} if body.unfinished else {})).items():
                    headers.setdefault(name, value)
            elif body.unfinished and not message.get("more_body"):
                await send({**message, "more_body": True})
                await body.discard()
                message = {"type": "http.response.body"}
            await send(message)

        oversized = _refusal(413, body.too_large) if body.stated_too_large else None
        answer = self._foreign(request) or self._unauthorised(request) or oversized
        scope["auth"] = self._token is not None
        await (answer or self._app)(scope, body.receive, send_guarded)

    def _foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        # Another site can point its own name at 127.0.0.1, but cannot learn the token.
        if self._token is None and not is_loopback(re.sub(r":\d+$", "", host)):
            return _refusal(
                403, "Without an access token, the Host header must name this machine's loopback."
            )
        if self._token is None and ("forwarded" in request.headers or "x-forwarded-for" in request.headers):
            return _refusal(403, "Behind a proxy, the service needs an access token.")
        origin = request.headers.get("origin")
        other_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        followed_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        if other_origin or (other_site and not followed_link):
            return _refusal(403, "Requests from the pages of another origin are refused.")
        return None

    def _unauthorised(self, request: Request) -> Response | None:
        if self._token is None:
            return None
        if request.method == "GET" and _same(request.query_params.get("token", ""), self._token):
            return self._signed_in(request)
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(offered.strip(), self._token):
            return None
        if _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return None
        how = {"WWW-Authenticate": "Bearer"}
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            complaint = "That token is wrong." if "token" in request.query_params else ""
            return HTMLResponse(_SIGN_IN.format(complaint=complaint), 401, how)
        return _refusal(401, "The access token is missing or wrong. Send 'Authorization: Bearer TOKEN'.", how)

    def _signed_in(self, request: Request) -> Response:
        """Trade the token in the address for a cookie, so that it does not stay on the screen."""
        query = request.url.remove_query_params("token").query
        # A second leading slash would make the path the name of another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        secure = request.url.scheme == "https"
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="lax", secure=secure)
        return response


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(), secret.encode())


def _refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": cause}, status, headers)
