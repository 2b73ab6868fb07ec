"""Timed challenges that have been issued and not yet answered."""

import secrets
from dataclasses import dataclass

from sqlalchemy import func, select
from starlette.exceptions import HTTPException

from bonaface.presentation.challenge import Challenge, issue_challenge
from bonaface.server.store.database import Database
from bonaface.server.store.tables import challenges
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
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self) -> Issued:
        issued = Issued(secrets.token_hex(16), issue_challenge(), self._database.clock())
        with self._database.transaction() as connection:
            connection.execute(challenges.delete().where(challenges.c.expires_at < issued.at))
            if connection.execute(select(func.count()).select_from(challenges)).scalar_one() >= MAX_OPEN:
                raise OverloadedError
        self.put_back(issued)
        return issued

    def take(self, challenge: str) -> tuple[Issued, bool]:
        """Use up a challenge. Also says whether that is too early for its prompts to have been followed."""
        now = self._database.clock()
        is_it = (challenges.c.id == challenge) & (challenges.c.expires_at >= now)
        with self._database.transaction() as connection:
            row = connection.execute(challenges.select().where(is_it)).first()
            if row is None or not connection.execute(challenges.delete().where(is_it)).rowcount:
                raise HTTPException(
                    404, "The challenge is unknown, already answered or expired. Ask for a new one."
                )
        issued = Issued(row.id, Challenge.model_validate_json(row.challenge), row.issued_at)
        return issued, now - issued.at < issued.challenge.duration_s

    def put_back(self, issued: Issued) -> None:
        """Let the caller try again, when its answer was never looked at."""
        row = {"id": issued.id, "challenge": issued.challenge.model_dump_json(), "issued_at": issued.at}
        with self._database.transaction() as connection:
            connection.execute(challenges.insert(), row | {"expires_at": issued.at + issued.lifetime_s})
