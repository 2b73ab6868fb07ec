"""Who may reach a web app, and how much they may send. The service and the study share these rules."""

import asyncio
import hashlib
import hmac
import ipaddress
import re
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STALL_S = 30
"""How long an upload may send nothing."""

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
<button>Continue</button></form>"""


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guards:
    """ASGI middleware that turns away other sites, callers without the token, and endless bodies.

    Programs send `Authorization: Bearer TOKEN`. A browser opens any page once with `?token=TOKEN`, or
    fills in a form, and holds a cookie from then on.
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

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        answer = self._foreign(request) or self._unauthorised(request) or self._oversized(request)
        await (answer or self._app)(scope, self._limited(receive), send_with_headers)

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
            return HTMLResponse(_SIGN_IN, 401, how)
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

    def _oversized(self, request: Request) -> Response | None:
        if int(request.headers.get("content-length", 0)) > self._max_body_bytes:
            return _refusal(413, self._too_large)
        return None

    @property
    def _too_large(self) -> str:
        return f"The request is larger than the limit of {self._max_body_bytes / 2**20:g} MB."

    def _limited(self, receive: Receive) -> Receive:
        received, unfinished = 0, True

        async def receive_within_limits() -> Message:
            nonlocal received, unfinished
            try:
                async with asyncio.timeout(STALL_S if unfinished else None):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The upload stalled for {STALL_S} seconds.") from None
            received += len(message.get("body", b""))
            unfinished = message.get("more_body", False)
            if received > self._max_body_bytes:
                raise HTTPException(413, self._too_large)
            return message

        return receive_within_limits


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(), secret.encode())


def _refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": cause}, status, headers)
