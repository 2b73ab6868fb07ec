"""Serving a web app behind the guards."""

import re
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from bonaface.errors import UsageError
from bonaface.web.guards import Guards, is_loopback
from bonaface.web.tokens import TokenGate

_MAKE_A_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True, slots=True)
class Address:
    """Where to listen. One that other machines could reach needs a token, and HTTPS or `allow_http`."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    """For HTTPS: a PEM file with the certificate chain, and with the private key unless `key` has it."""
    key: Path | None = None
    allow_http: bool = False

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
        if not (self.certificate or self.allow_http or is_loopback(self.host)):
            raise UsageError(
                f"On '{self.host}', faces and the token would cross the network in the clear. Give "
                "--certificate, or --allow-http if a proxy on a network that you trust adds HTTPS."
            )


def serve(app: ASGIApp, address: Address, *, max_body_bytes: int = 2**20) -> None:
    """Serve `app` behind the guards and the address's token, until Ctrl+C or SIGTERM."""
    gated = TokenGate(app, address.token) if address.token else app
    with listen(address) as run:
        run(Guards(gated, local_only=address.token is None, max_body_bytes=max_body_bytes))


@contextmanager
def listen(address: Address) -> Iterator[Callable[[ASGIApp], None]]:
    """Take the port and load the certificate, so that a start can fail before it has changed anything.

    Gives a function that serves an app until Ctrl+C or SIGTERM. Port 0 picks a free one; standard error
    tells which.
    """
    tls = _tls(address.certificate, address.key) if address.certificate else None

    def run(app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            access_log=False,  # An address can hold a secret.
            log_level="warning",
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=10,
        )
        config.load()
        config.ssl = tls
        host = f"[{address.host}]" if ":" in address.host else address.host
        url = f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}/"
        with suppress(KeyboardInterrupt):
            print(f"Serving on {url} (Ctrl+C stops it)", file=sys.stderr, flush=True)
            uvicorn.Server(config).run([listener])

    with _bound(address) as listener:
        yield run


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise UsageError(f"{certificate} and its key cannot be used: {error.strerror}.") from error
    return context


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
