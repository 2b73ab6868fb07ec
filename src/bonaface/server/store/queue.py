"""The review queue: cases that wait for an officer, and the audit trail of what was done with them."""

import json
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, RowMapping, Table, exists, false, func, or_, select, tuple_
from sqlalchemy.exc import DatabaseError

from bonaface.errors import BonafaceError
from bonaface.reports.cases import models_of
from bonaface.server.cases import (
    Case,
    CasePage,
    OfficerDecision,
    Ruling,
    Selection,
    Summary,
    Tally,
    fold,
    index_of,
)
from bonaface.server.jobs import Upload, Verb
from bonaface.server.schemas import Explanation
from bonaface.server.store.database import Database, StoreError, is_corruption
from bonaface.server.store.tables import cases, decisions, erasures, files, settings, viewers

DAY_S = 86400
VIEWING_S = 60
"""How long someone counts as having a case open."""

_DAMAGED = "This case is damaged in the store. Restore the store from a backup, or erase the case."
_log = logging.getLogger(__name__)


class UnknownCaseError(BonafaceError):
    def __init__(self) -> None:
        super().__init__("There is no such case or file. Its retention period may have ended.")


class AlreadyDecidedError(BonafaceError):
    """Someone else's decision would be overruled unseen."""


class DamagedCaseError(BonafaceError):
    def __init__(self) -> None:
        super().__init__(_DAMAGED)


class ReviewQueue:
    """Threads may share one, and replicas may each have one on the same database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._damaged: set[str] = set()
        self.on_change: Callable[[Connection, str, str], None] = lambda connection, case, event: None
        """Called inside the transaction that changes a case, with the event `decided` or `erased`."""

    def retention_days(self) -> float:
        """It is kept in the queue, so that leaving it out at a restart deletes nothing early."""
        with self._database.reading() as connection:
            return retention_s(connection) / DAY_S

    def set_retention(self, days: float, *, erase_undecided: bool = False) -> int:
        """Keep cases for `days` from their arrival. Returns how many undecided ones keep a later end."""
        end = cases.c.received_at + days * DAY_S
        spared = (cases.c.decided == 0) & (cases.c.kept_until > end + 0.001) & (not erase_undecided)
        with self._database.transaction() as connection:
            connection.execute(settings.update().values(retention_days=days))
            connection.execute(
                cases.update().where(~spared, cases.c.kept_until != end).values(kept_until=end)
            )
            return connection.execute(select(func.count()).select_from(cases).where(spared)).scalar_one()

    def add(
        self,
        verb: Verb,
        result: Mapping[str, Any],
        uploads: Mapping[str, Upload],
        explanation: Mapping[str, Any],
        reference: str = "",
        *,
        case: str | None = None,
    ) -> str:
        """Store a case and return its id: `case`, of 16 hexadecimal digits, or else a random one."""
        with self._database.transaction() as connection:
            return self.insert(connection, verb, result, uploads, explanation, reference, case)

    def knows(self, case: str) -> bool:
        """Whether there is such a case, or was one that has been decided or erased on request."""
        traces = (
            exists().where(column == case) for column in (cases.c.id, decisions.c.case, erasures.c.case)
        )
        with self._database.reading() as connection:
            return bool(connection.execute(select(or_(*traces))).scalar())

    def insert(
        self,
        connection: Connection,
        verb: Verb,
        result: Mapping[str, Any],
        uploads: Mapping[str, Upload],
        explanation: Mapping[str, Any],
        reference: str,
        case: str | None = None,
    ) -> str:
        """As `add`, within the caller's transaction."""
        case, now = case or secrets.token_hex(8), self._database.clock()
        names = {field: upload.name for field, upload in uploads.items()}
        row = {"id": case, "verb": verb, "uploads": json.dumps(names), "reference": reference, "decided": 0}
        times = {"received_at": now, "kept_until": now + retention_s(connection)}
        connection.execute(cases.insert(), row | times | index_of(case, result, names, reference))
        contents = {field: upload.content for field, upload in uploads.items()}
        contents |= {"result": json.dumps(result).encode(), "explanation": json.dumps(explanation).encode()}
        connection.execute(
            files.insert(), [{"case": case, "name": name, "content": each} for name, each in contents.items()]
        )
        return case

    def decide(self, case: str, ruling: Ruling, *, account: str | None = None) -> OfficerDecision:
        with self._database.transaction() as connection:
            before = self._case(connection, case, lock=True)
            if before.damaged:
                raise DamagedCaseError
            latest = before.decisions[-1].number if before.decisions else None
            if ruling.replaces != latest:
                raise AlreadyDecidedError(
                    f"This case has been decided since. To correct that, give 'replaces': {latest}."
                    if latest
                    else "This case has no decision to replace."
                )
            models = json.dumps(models_of(before.result))
            row = {"case": case, "decided_at": self._database.clock(), "models": models, "account": account}
            connection.execute(decisions.insert(), ruling.model_dump() | row)
            standing = {"decided": 1, "label": ruling.label, "officer": ruling.officer}
            connection.execute(cases.update().where(cases.c.id == case).values(standing))
            self.on_change(connection, case, "decided")
            return self._case(connection, case).decisions[-1]

    def case(self, case: str) -> Case:
        with self._database.reading() as connection:
            return self._case(connection, case)

    def page(self, selection: Selection) -> CasePage:
        state = selection.state or ("all" if selection.search else "open")
        order = selection.order or ("oldest" if state == "open" else "newest")
        column = cases.c.gravity if order == "gravest" else cases.c.received_at
        conditions = list(_conditions(selection))
        # Where no index holds all that is read, adding 0 keeps SQLite from walking one and fetching each
        # row, which takes ten times as long as a plain scan.
        scans = bool(conditions or (selection.after and order == "gravest"))
        key, decided = (each + 0 if scans else each for each in (column, cases.c.decided))
        of_state = [] if state == "all" else [decided == int(state == "decided")]
        chosen = [*of_state, *conditions, self._is_kept]
        rising, falling = (key, cases.c.id), (key.desc(), cases.c.id.desc())
        onwards, backwards = (rising, falling) if order == "oldest" else (falling, rising)
        passed: ColumnElement[bool] = false()
        if selection.after:
            value, _, case = selection.after.partition("_")
            place, last = tuple_(*rising), (float(value), case)
            passed = place <= last if order == "oldest" else place >= last
        counts = select(func.count(), func.count().filter(passed)).select_from(cases).where(*chosen)
        ahead = cases.select().where(~passed, *chosen).order_by(*onwards).offset(selection.offset)
        behind = select(*rising).where(passed, *chosen).order_by(*backwards).offset(selection.limit)
        with self._database.reading() as connection:
            total, earlier = connection.execute(counts).one()
            rows = connection.execute(ahead.limit(selection.limit + 1)).mappings().all() if total else []
            shown = rows[: selection.limit]
            before = connection.execute(behind.limit(1)).first() if earlier > selection.limit else None
            return CasePage(
                total=total,
                cases=self._cases(connection, shown),
                next=_place(shown[-1][column.name], shown[-1]["id"]) if len(rows) > len(shown) else None,
                earlier=earlier,
                previous=_place(*before) if before else None,
            )

    def summary(self) -> Summary:
        groups = select(cases.c.findings, cases.c.label, func.count(), func.min(cases.c.received_at))
        with self._database.reading() as connection:
            rows = connection.execute(groups.where(self._is_kept).group_by("findings", "label")).all()
        tallies: defaultdict[str, Tally] = defaultdict(Tally)
        for findings, label, count, _ in rows:
            for tally in (tallies[name] for name in findings.split()):
                tally.open += count * (label is None)
                tally.decided += count * (label is not None)
                tally.overturned += count * (label == "bona_fide")
        waiting = [(count, since) for _, label, count, since in rows if label is None]
        oldest = min((since for _, since in waiting), default=None)
        return Summary(open=sum(count for count, _ in waiting), oldest_open=oldest, findings=tallies)

    def explanation(self, case: str) -> Explanation:
        try:
            return Explanation.of(self.case(case).result, json.loads(self.file(case, "explanation")))
        except KeyError, TypeError, ValueError:
            self._note_damage(case)
            raise DamagedCaseError from None

    def file(self, case: str, name: str) -> bytes:
        """An upload, by the name of its field."""
        with self._database.reading() as connection:
            content = _contents(connection, [case], name).get(case)
            expected = [*self._case(connection, case).uploads, "explanation"]
        if content is None and name not in expected:
            raise UnknownCaseError
        if not isinstance(content, bytes):
            self._note_damage(case)
            raise DamagedCaseError
        return content

    def note_viewer(self, case: str, name: str, *, present: bool = True) -> list[str]:
        """Record that someone has a case open, or has left it. Returns who else has it open."""
        with self._database.transaction() as connection:
            others = [each for each in self._case(connection, case, lock=True).viewers if each != name]
            connection.execute(viewers.delete().where(viewers.c.case == case, viewers.c.name == name))
            if present:
                until = self._database.clock() + VIEWING_S
                connection.execute(viewers.insert(), {"case": case, "name": name, "until": until})
            return others

    def decisions(self) -> Iterator[RowMapping]:
        """Every decision as it is stored, oldest first."""
        return self._in_parts(decisions, "number")

    def erasures(self) -> Iterator[RowMapping]:
        """Every case that was erased on request, oldest first."""
        return self._in_parts(erasures, "erased_at", "case")

    def delete(self, case: str, *, account: str | None = None) -> None:
        """Erase a case before its time, as when the person asks for it."""
        with self._database.transaction() as connection:
            if not self.erase(connection, case, account):
                raise UnknownCaseError

    def erase(self, connection: Connection, case: str, account: str | None) -> bool:
        """As `delete`, within the caller's transaction. Says whether there was such a case."""
        if found := self._remove(connection, case):
            row = {"case": case, "erased_at": self._database.clock(), "account": account}
            connection.execute(erasures.insert(), row)
        return found

    def purge(self) -> None:
        """Overwrite the cases whose retention period has ended, and give their space back."""
        with self._database.reading() as connection:
            ended = connection.execute(select(cases.c.id).where(~self._is_kept)).scalars().all()
        for case in ended:  # One at a time needs little disk space for the journal.
            try:
                with self._database.transaction() as connection:
                    self._remove(connection, case)
            except StoreError as error:  # A damaged case must not keep the others for ever.
                _log.error("The case %s was not deleted. %s", case, error)

    def inspect(self) -> Iterator[None]:
        """Read every case, a few at each step, so that damage shows before an officer meets it."""
        ids = (row["id"] for row in self._in_parts(cases, "received_at", "id"))
        while some := list(islice(ids, 100)):
            with self._database.reading() as connection:
                rows = connection.execute(cases.select().where(cases.c.id.in_(some))).mappings()
                self._cases(connection, rows.all())
            yield

    def is_whole(self) -> bool:
        """Whether no case that is kept has been found damaged. Raises `StoreError` if the store is gone."""
        suspects = list(self._damaged)[:500]
        still_there = select(cases.c.id).where(cases.c.id.in_(suspects), self._is_kept)
        with self._database.reading() as connection:
            self._damaged -= set(suspects) - set(connection.execute(still_there).scalars())
        return not (self._damaged or self._database.is_corrupt)

    @property
    def _is_kept(self) -> ColumnElement[bool]:
        return cases.c.kept_until > self._database.clock()

    def _remove(self, connection: Connection, case: str) -> bool:
        if not connection.execute(cases.delete().where(cases.c.id == case)).rowcount:
            return False
        connection.execute(decisions.update().where(decisions.c.case == case).values(note=""))
        self.on_change(connection, case, "erased")
        return True

    def _in_parts(self, table: Table, *order: str) -> Iterator[RowMapping]:
        """A slow reader holds up nobody."""
        keys = [table.c[name] for name in order]
        query = first = table.select().order_by(*keys).limit(500)
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query).mappings().all()
            if not rows:
                return
            yield from rows
            query = first.where(tuple_(*keys) > tuple(rows[-1][name] for name in order))

    def _case(self, connection: Connection, case: str, *, lock: bool = False) -> Case:
        query = cases.select().where(cases.c.id == case, self._is_kept)
        if not (rows := connection.execute(query.with_for_update() if lock else query).mappings().all()):
            raise UnknownCaseError
        return self._cases(connection, rows)[0]

    def _cases(self, connection: Connection, rows: Sequence[RowMapping]) -> list[Case]:
        parts = {row["id"]: {**row, "decisions": [], "viewers": []} for row in rows}
        for case, content in _contents(connection, list(parts), "result").items():
            parts[case]["result"] = content
        decided = decisions.select().where(decisions.c.case.in_(parts)).order_by(decisions.c.number)
        for decision in connection.execute(decided).mappings():
            parts[decision["case"]]["decisions"].append(decision)
        viewing = viewers.select().where(viewers.c.case.in_(parts), viewers.c.until > self._database.clock())
        for viewer in connection.execute(viewing.order_by(viewers.c.name)):
            parts[viewer.case]["viewers"].append(viewer.name)
        return [self._parsed(part) for part in parts.values()]

    def _parsed(self, stored: dict[str, Any]) -> Case:
        """What cannot be read is left out, so that a damaged case can still be listed and erased."""
        readable: dict[str, Any] = {"findings": stored["findings"].split()}
        for name in ("result", "uploads"):
            with suppress(KeyError, TypeError, ValueError):
                readable[name] = json.loads(stored[name])
        with suppress(TypeError, ValueError):
            readable["decisions"] = [_decision(each) for each in stored["decisions"]]
        with suppress(ValidationError):
            return Case.model_validate(stored | readable | {"damaged": stored["id"] in self._damaged})
        self._note_damage(stored["id"])
        result = {"outcome": "review", "reasons": [_DAMAGED]}
        known = {name: stored[name] for name in ("id", "received_at", "kept_until", "reference")}
        return Case(**known, verb="check", result=result, uploads={}, decisions=[], damaged=True)

    def _note_damage(self, case: str) -> None:
        if case not in self._damaged:
            self._damaged.add(case)
            _log.error("The case %s is damaged in the store.", case)


def retention_s(connection: Connection) -> float:
    return float(connection.execute(select(settings.c.retention_days)).scalar_one()) * DAY_S


def _place(key: float, case: str) -> str:
    """Where a case stands in an order, as `Selection.after` names it."""
    return f"{key!r}_{case}"


def _decision(row: RowMapping) -> OfficerDecision:
    return OfficerDecision.model_validate({**row, "models": json.loads(row["models"])})


def _contents(connection: Connection, of_cases: list[str], name: str) -> dict[str, bytes]:
    """The file of this name of each case, where it can be read."""
    query = select(files.c.case, files.c.content).where(files.c.case.in_(of_cases), files.c.name == name)
    try:
        return {row.case: row.content for row in connection.execute(query)}
    except DatabaseError as error:
        if not is_corruption(error):
            raise
    singly = [_contents(connection, [case], name) for case in of_cases] if len(of_cases) > 1 else []
    return {case: content for each in singly for case, content in each.items()}


def _conditions(selection: Selection) -> Iterator[ColumnElement[bool]]:
    if selection.search.strip():
        yield cases.c.search_text.contains(fold(selection.search.strip()), autoescape=True)
    if selection.finding:
        yield cases.c.findings.contains(f" {selection.finding} ", autoescape=True)
    if selection.officer:
        yield cases.c.officer == selection.officer
    if selection.since:
        yield cases.c.received_at >= _unix_time(selection.since)
    if selection.until:
        yield cases.c.received_at < _unix_time(selection.until)


def _unix_time(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
