"""Challenges that have been issued and not yet answered."""

import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from bonaface.presentation.challenge import Challenge, issue_challenge
from bonaface.server.workers import OverloadedError

UPLOAD_S = 30
"""The time allowed beyond the prompts. More would be time to cut a video to fit them."""
MAX_OPEN = 10_000


@dataclass(frozen=True, slots=True)
class Issued:
    id: str
    challenge: Challenge
    at: float

    @property
    def lifetime_s(self) -> float:
        return self.challenge.duration_s + UPLOAD_S


class ChallengeBook:
    """For use from the event loop only, which makes taking a challenge atomic."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._open: OrderedDict[str, Issued] = OrderedDict()

    def issue(self) -> Issued:
        while self._open and self._has_expired(next(iter(self._open.values()))):
            self._open.popitem(last=False)
        if len(self._open) >= MAX_OPEN:
            raise OverloadedError
        issued = Issued(secrets.token_hex(16), issue_challenge(), self._clock())
        self._open[issued.id] = issued
        return issued

    def take(self, challenge: str) -> Issued:
        issued = self._open.pop(challenge, None)
        if issued is None or self._has_expired(issued):
            raise HTTPException(
                404, "The challenge is unknown, already answered or expired. Ask for a new one."
            )
        return issued

    def put_back(self, issued: Issued) -> None:
        """Let the caller try again, when its answer was never looked at."""
        self._open[issued.id] = issued

    def is_early(self, issued: Issued) -> bool:
        """Whether the prompts cannot have been followed yet, so that an answer must have existed before."""
        return self._clock() - issued.at < issued.challenge.duration_s

    def _has_expired(self, issued: Issued) -> bool:
        return self._clock() - issued.at > issued.lifetime_s
