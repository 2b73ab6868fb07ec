"""What the operator chooses for the service."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Settings:
    token: str | None = field(default=None, repr=False)
    """Opens every route. Without one, the service answers only on loopback."""
    max_upload_bytes: int = 100 * 2**20
