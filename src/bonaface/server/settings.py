"""What the operator chooses for the service."""

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bonaface.errors import UsageError
from bonaface.web.guards import is_loopback

_ORIGIN = r"https?://([A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?"
_MAKE_A_SECRET = "Make one with: echo whsec_$(openssl rand -base64 32)"


@dataclass(frozen=True, slots=True)
class Webhook:
    url: str = field(repr=False)
    secret: str = field(repr=False)
    """`whsec_` and a key in Base64."""

    def __post_init__(self) -> None:
        try:
            usable = len(self.key) >= 24
        except ValueError:
            usable = False
        if not usable:
            raise UsageError(
                f"A webhook needs 24 or more bytes of Base64 in BONAFACE_WEBHOOK_SECRET. {_MAKE_A_SECRET}"
            )

    @property
    def key(self) -> bytes:
        return base64.b64decode(self.secret.strip().removeprefix("whsec_"), validate=True)


@dataclass(frozen=True, slots=True)
class Settings:
    """One that is malformed or unsafe raises `UsageError`."""

    token: str | None = field(default=None, repr=False)
    """Opens every route. Without one, the service answers only on loopback."""
    max_upload_bytes: int = 100 * 2**20
    link_s: float = 3600
    public_url: str | None = None
    """Where applicants reach the service. Otherwise links name it as the back end did."""
    return_url: str | None = None
    frame_origins: tuple[str, ...] = ()
    webhook: Webhook | None = None
    allow_http: bool = False

    def __post_init__(self) -> None:
        _check_url("--public-url", self.public_url, r"(/[\w./~-]*)?")
        _check_url("--return-url", self.return_url, r"([/?#][!-~]*)?")
        _check_url(
            "--webhook",
            self.webhook.url if self.webhook else None,
            r"([/?][!-~]*)?",
            allow_http=self.allow_http,
        )
        for origin in self.frame_origins:
            _check_url("--frame-origin", origin, "")
        if self.public_url and not (self.token or is_loopback(urlsplit(self.public_url).hostname or "")):
            raise UsageError("With --public-url, the service needs an access token in BONAFACE_TOKEN.")


def _check_url(option: str, url: str | None, rest: str, *, allow_http: bool = False) -> None:
    """`rest` is a pattern for what may follow the origin."""
    if url is None:
        return
    parts = re.fullmatch(_ORIGIN + rest, url)
    if not parts or int((parts[2] or ":0")[1:]) > 65535:
        example = "https://example.org" + ("/path" if rest else "")
        raise UsageError(f"{option} takes an address such as {example}.")
    if url.startswith("http:") and not (allow_http or is_loopback(parts[1])):
        raise UsageError(f"Beyond loopback, {option} must start with https://.")
