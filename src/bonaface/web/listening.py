"""Serving a web app behind the guards."""

import contextlib
import re
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from bonaface.errors import UsageError
from bonaface.web.guards import Guards, is_loopback

_MAKE_A_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True, slots=True)
class Address:
    """Where to listen. One that other machines could reach cannot be made without a token."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    """For HTTPS: a PEM file with the certificate chain, and with the private key unless `key` has it."""
    key: Path | None = None

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise UsageError(
                f"'{self.host}' is not a loopback address, so it needs an access token in BONAFACE_TOKEN. "
                + _MAKE_A_TOKEN
            )
        if self.token is not None and not re.fullmatch(r"[!-~]{16,}", self.token):
            raise UsageError(
                f"The access token needs at least 16 ASCII characters and no spaces. {_MAKE_A_TOKEN}"
            )
        if self.key and not self.certificate:
            raise UsageError("A private key needs its certificate.")


def serve(app: ASGIApp, address: Address, *, max_body_bytes: int = 2**20) -> None:
    """Serve `app` until Ctrl+C or SIGTERM. Port 0 picks a free one; standard error tells which."""
    config = uvicorn.Config(
        Guards(app, token=address.token, max_body_bytes=max_body_bytes),
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        access_log=False,  # An address can hold a token.
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    try:
        config.load()
    except OSError as error:
        raise UsageError(f"{address.certificate} and its key cannot be used: {error.strerror}.") from error
    with _bound(address) as listener, contextlib.suppress(KeyboardInterrupt):
        host = f"[{address.host}]" if ":" in address.host else address.host
        url = f"{'https' if address.certificate else 'http'}://{host}:{listener.getsockname()[1]}/"
        print(f"Serving on {url} (Ctrl+C stops it)", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])


def _bound(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {address.port} of {address.host}: {error.strerror}."
        ) from error
    # Connections inherit this. Without it, each short answer waits 40 ms for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
