"""Verifications, their pictures, and the webhooks that wait to be acknowledged."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, exists, func, select

from bonaface.errors import BonafaceError
from bonaface.server.jobs import Upload
from bonaface.server.store.database import Database, digest
from bonaface.server.store.queue import ReviewQueue, retention_s
from bonaface.server.store.tables import cases, decisions, pictures, verifications, webhooks
from bonaface.server.verification_records import OfficersDecision, Picture, Verification, VerificationView

CLAIM_S = 15
"""How long work is left to the replica that has taken it up, before another one does it."""


class UnknownVerificationError(BonafaceError):
    def __init__(self) -> None:
        super().__init__("There is no such verification or photo. Its retention period may have ended.")


class ChangedMeanwhileError(BonafaceError):
    def __init__(self) -> None:
        super().__init__("Another request has changed the verification. Try again.")


class NewCase(NamedTuple):
    uploads: Mapping[str, Upload]
    explanation: Mapping[str, Any]


class VerificationBook:
    """A result, its case and its webhook are stored in one transaction, so none is without the others."""

    def __init__(self, database: Database, queue: ReviewQueue | None, *, send_webhooks: bool) -> None:
        self._database = database
        self._queue = queue
        self._send_webhooks = send_webhooks
        if queue:
            queue.on_change = self._tell_of_case

    def add(self, verification: Verification, photo: bytes | None) -> str:
        """Store a new verification, and return the secret of its link."""
        link = secrets.token_urlsafe(24)
        with self._database.transaction() as connection:
            row = {"id": verification.id, "link_digest": digest(link)} | self._columns(verification)
            connection.execute(verifications.insert(), row)
            _add_pictures(connection, verification, [Picture("photo", 0, photo)] if photo else [])
        return link

    def get(self, verification: str) -> Verification:
        with self._database.reading() as connection:
            return _read(connection, verifications.c.id == verification)

    def by_link(self, link: str) -> Verification:
        with self._database.reading() as connection:
            return _read(connection, verifications.c.link_digest == digest(link))

    def view(self, verification: str) -> VerificationView:
        with self._database.reading() as connection:
            return self._view(connection, _read(connection, verifications.c.id == verification))

    def pictures(self, verification: str, kind: str, *, last: int | None = None) -> list[Picture]:
        """In order of time."""
        query = select(pictures.c.kind, pictures.c.time_s, pictures.c.content).filter_by(
            verification=verification, kind=kind
        )
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(pictures.c.time_s.desc()).limit(last)).all()
        return [Picture(*row) for row in reversed(rows)]

    def save(
        self, changed: Verification, new_pictures: Iterable[Picture] = (), case: NewCase | None = None
    ) -> Verification:
        """Store a change, and delete the pictures that are no longer needed. Returns what is stored.

        Raises `ChangedMeanwhileError` unless `changed` was made from the latest version.
        """
        saved = changed.model_copy(update={"version": changed.version + 1})
        is_it = verifications.c.id == saved.id
        with self._database.transaction() as connection:
            if case and self._queue:
                saved.case = self._queue.insert(
                    connection, "check", saved.result or {}, *case, saved.reference or ""
                )
            latest = verifications.update().where(is_it, verifications.c.version == changed.version)
            if not connection.execute(latest, self._columns(saved)).rowcount:
                raise ChangedMeanwhileError
            _add_pictures(connection, saved, new_pictures)
            if saved.current is None:
                keep_photo = saved.status == "open" or (saved.keep_photo and saved.status == "done")
                unneeded = pictures.c.kind.not_in(["photo"] if keep_photo else [])
                connection.execute(pictures.delete().where(pictures.c.verification == saved.id, unneeded))
            if saved.status != "open":
                self._announce(connection, saved.status, self._view(connection, saved))
        return saved

    def delete(self, verification: str, *, account: str | None) -> None:
        """Erase it with its pictures, its case and its webhooks."""
        with self._database.transaction() as connection:
            is_it = verifications.c.id == verification
            case = _read(connection, is_it, lock=True).case
            connection.execute(verifications.delete().where(is_it))
            if case and self._queue:
                self._queue.erase(connection, case, account)

    def purge(self) -> None:
        """Delete those past the retention period, unless their case or a webhook still needs them."""
        with self._database.transaction() as connection:
            ended = verifications.c.closed_at <= self._database.clock() - retention_s(connection)
            has_case = exists().where(cases.c.id == verifications.c.case)
            has_webhook = exists().where(webhooks.c.verification == verifications.c.id)
            connection.execute(verifications.delete().where(ended, ~has_case, ~has_webhook))

    def claim_overdue(self, limit: int) -> list[str]:
        """The ids of open verifications whose link or try has run out."""
        return [row.id for row in self._claim(verifications, limit)]

    def claim_webhooks(self, limit: int) -> Sequence[Row[Any]]:
        """Webhooks that are due, each with `id`, `body` and its failed `attempts`."""
        return self._claim(webhooks, limit)

    def acknowledge_webhook(self, webhook: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(webhooks.delete().where(webhooks.c.id == webhook))

    def postpone_webhook(self, webhook: str, wait_s: float) -> None:
        later = {"attempts": webhooks.c.attempts + 1, "due_at": self._database.clock() + wait_s}
        with self._database.transaction() as connection:
            connection.execute(webhooks.update().where(webhooks.c.id == webhook).values(later))

    def waiting_webhooks(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).select_from(webhooks)).scalar_one()

    def _claim(self, table: Table, limit: int) -> Sequence[Row[Any]]:
        now = self._database.clock()
        due = table.select().where(table.c.due_at <= now).order_by(table.c.due_at).limit(limit)
        with self._database.transaction() as connection:
            if rows := connection.execute(due.with_for_update(skip_locked=True)).all():
                taken = table.c.id.in_([row.id for row in rows])
                connection.execute(table.update().where(taken), {"due_at": now + CLAIM_S})
            return rows

    def _columns(self, verification: Verification) -> dict[str, Any]:
        now, current, is_open = self._database.clock(), verification.current, verification.status == "open"
        due_at = verification.expires_at
        if current:  # The applicant's own request usually comes first.
            due_at = (now if current.ended else current.deadline) + CLAIM_S
        return {
            "version": verification.version,
            "due_at": due_at if is_open else None,
            "closed_at": None if is_open else now,
            "case": verification.case,
            "state": verification.model_dump_json(),
        }

    def _view(self, connection: Connection, verification: Verification) -> VerificationView:
        shown = {"id", "status", "reference", "created_at", "expires_at", "photo_from", "case"}
        view = VerificationView(**verification.model_dump(include=shown), tries=verification.judged)
        if verification.status == "done":
            view.result = verification.result
        if case := verification.case:
            latest = decisions.select().where(decisions.c.case == case).order_by(decisions.c.number.desc())
            if decision := connection.execute(latest.limit(1)).mappings().first():
                view.review, view.decision = "decided", OfficersDecision.model_validate(dict(decision))
            else:
                kept = connection.execute(select(cases.c.id).where(cases.c.id == case)).first()
                view.review = "waiting" if kept else "erased"
        return view

    def _tell_of_case(self, connection: Connection, case: str, event: str) -> None:
        if state := connection.execute(select(verifications.c.state).filter_by(case=case)).scalar():
            view = self._view(connection, Verification.model_validate_json(state))
            if view.review == event:  # That a decided case is erased is no news.
                self._announce(connection, event, view)

    def _announce(self, connection: Connection, event: str, view: VerificationView) -> None:
        if self._send_webhooks:
            now = self._database.clock()
            stamp = datetime.fromtimestamp(now, UTC).isoformat()
            body = {"type": f"verification.{event}", "timestamp": stamp, "data": view.model_dump(mode="json")}
            row = {"id": f"msg_{secrets.token_hex(16)}", "verification": view.id, "body": json.dumps(body)}
            connection.execute(webhooks.insert(), row | {"attempts": 0, "due_at": now})


def _read(connection: Connection, is_it: ColumnElement[bool], *, lock: bool = False) -> Verification:
    query = select(verifications.c.state).where(is_it)
    if not (state := connection.execute(query.with_for_update() if lock else query).scalar()):
        raise UnknownVerificationError
    return Verification.model_validate_json(state)


def _add_pictures(connection: Connection, verification: Verification, new: Iterable[Picture]) -> None:
    if rows := [picture._asdict() | {"verification": verification.id} for picture in new]:
        connection.execute(pictures.insert(), rows)
