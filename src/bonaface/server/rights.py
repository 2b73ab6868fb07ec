"""What a caller may do."""

from dataclasses import dataclass
from enum import StrEnum


class Right(StrEnum):
    CHECK = "check"
    """Run checks and challenges."""
    VERIFY = "verify"
    """Open, read and erase verifications."""
    REVIEW = "review"
    """See and decide cases."""
    SUPERVISE = "supervise"
    """Erase cases, and take out the audit trail, the training set and the summary."""
    METRICS = "metrics"


class Role(StrEnum):
    OFFICER = "officer"
    SUPERVISOR = "supervisor"

    @property
    def rights(self) -> frozenset[Right]:
        further = [Right.SUPERVISE] if self is Role.SUPERVISOR else []
        return frozenset([Right.CHECK, Right.REVIEW, *further])


@dataclass(frozen=True, slots=True)
class Caller:
    account: str | None
    """As the audit trail names them: an account, `key:NAME` or `token`. None for a caller on loopback."""
    rights: frozenset[Right]
    role: Role | None = None
    """Only a person who signed in by name has one."""


TOKEN_HOLDER = Caller("token", frozenset(Right))
