import pytest
from starlette.exceptions import HTTPException

from bonaface.server.store import challenges
from bonaface.server.store.challenges import ChallengeBook
from bonaface.server.workers import OverloadedError


def test_a_challenge_is_taken_once_and_in_time_from_any_replica(database, clock):
    first, second, third = (ChallengeBook(database).issue() for _ in range(3))
    book = ChallengeBook(database)
    assert book.take(third.id) == (third, True)
    clock.now = first.at + first.challenge.duration_s + 0.01
    assert book.take(first.id) == (first, False)
    clock.now = second.at + second.lifetime_s + 0.1
    for gone in (first.id, second.id, "never issued"):
        with pytest.raises(HTTPException, match="404"):
            book.take(gone)


def test_unanswered_challenges_do_not_pile_up(database, clock, monkeypatch):
    monkeypatch.setattr(challenges, "MAX_OPEN", 2)
    book = ChallengeBook(database)
    book.issue(), book.issue()
    with pytest.raises(OverloadedError):
        book.issue()
    clock.now += 100
    assert book.issue().at == clock.now
