"""Which sites may reach a web app, and how much they may send. The service and the study share these."""

import ipaddress
import re
from collections.abc import Sequence

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bonaface.web.bodies import LimitedBody


def content_policy(framed_by: Sequence[str] = ()) -> dict[str, str]:
    """The header by which a page loads nothing from elsewhere, and only these origins can frame it."""
    ancestors = " ".join(framed_by) or "'none'"
    return {
        "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
        f"style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors {ancestors}"
    }


_HEADERS = content_policy() | {
    "Cache-Control": "no-store",  # Answers hold faces.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": cause}, status, headers)


class Guards:
    """ASGI middleware that turns away other sites and endless bodies.

    An app that asks for no secret is `local_only`. Other sites may ask for a frame only of the paths that
    start with one of `frameable`; such a page's own `content_policy` says which of them get it.
    """

    def __init__(
        self,
        app: ASGIApp,
        *,
        local_only: bool = True,
        max_body_bytes: int = 2**20,
        frameable: tuple[str, ...] = (),
    ) -> None:
        self._app = app
        self._local_only = local_only
        self._max_body_bytes = max_body_bytes
        self._frameable = frameable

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

        oversized = refusal(413, body.too_large) if body.stated_too_large else None
        await (self._foreign(request) or oversized or self._app)(scope, body.receive, send_guarded)

    def _foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        # Another site can point its own name at 127.0.0.1, but cannot learn a token.
        if self._local_only and not is_loopback(re.sub(r":\d+$", "", host)):
            return refusal(403, "Without an access token, the Host header must name this machine's loopback.")
        if self._local_only and ("forwarded" in request.headers or "x-forwarded-for" in request.headers):
            return refusal(403, "Behind a proxy, the service needs an access token.")
        origin = request.headers.get("origin")
        other_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        other_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        uses = ("document", "iframe") if request.scope["path"].startswith(self._frameable) else ("document",)
        navigated = request.method == "GET" and request.headers.get("sec-fetch-dest") in uses
        if other_origin or (other_site and not navigated):
            return refusal(403, "Requests from the pages of another origin are refused.")
        return None
