"""Participants and their answers. Three CSV files that only grow are the whole record."""

import os
import secrets
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bonaface.datasets import Row, csv_line, open_table
from bonaface.errors import BonafaceError, TableError, TooLargeError
from bonaface.files import locked
from bonaface.study.folder import PARTICIPANTS_FILE, PRACTICE, RESPONSES_FILE, Study
from bonaface.study.schedule import Step, assignment_of, assignments, hashed, schedule

MAX_PARTICIPANTS = 100_000

_QUESTIONNAIRE = "questionnaire.csv"
_RESPONSE_COLUMNS = (
    "participant participant_group face_group image_type {} response_time_ms gender trial position "
    "answered_at bonaface_study"
)
_ANSWER_COLUMNS = {
    "matching": "same_identity response",
    "detection": "morph_rating",
    "training": "morph_rating phase arm first_set",
}


class NotSavedError(BonafaceError):
    """An answer could not be written, as on a full disk."""


@dataclass(slots=True)
class Participant:
    code: str
    group: str
    key: str
    """The hash of the secret that their browser holds. It also sets their order of trials."""
    responses: dict[str, int] = field(default_factory=dict)
    """By trial."""
    finished: bool = False

    def coming(self, study: Study) -> list[Step]:
        return [step for step in schedule(study, self.key) if step.trial.id not in self.responses]

    def last(self, study: Study) -> Step | None:
        """The latest trial that they have answered."""
        return next(
            (step for step in schedule(study, self.key)[::-1] if step.trial.id in self.responses), None
        )


def sole_writer(folder: Path) -> AbstractContextManager[object]:
    """Hold the folder. A second server would not know this one's participants, and could cut its rows."""
    return locked(
        folder / ".running", busy=f"Another 'study run' is writing to {folder}. One serves many people."
    )


class Sessions:
    """Each change is on disk before its method returns. Threads may share one."""

    def __init__(self, study: Study, folder: Path, *, practice: bool = False) -> None:
        self._study, self._folder = study, folder
        self._code_prefix = f"{PRACTICE}-" if practice else "p"
        self._columns = {
            PARTICIPANTS_FILE: "participant participant_group consented_at key",
            RESPONSES_FILE: _RESPONSE_COLUMNS.format(_ANSWER_COLUMNS[study.task]),
            _QUESTIONNAIRE: "participant question answer",
        }
        self._rating = "response" if study.task == "matching" else "morph_rating"
        self._lock = threading.Lock()
        self._by_code = {
            row.text("participant"): Participant(
                row.text("participant"), row.cells["participant_group"], row.text("key")
            )
            for row in self._rows(PARTICIPANTS_FILE)
        }
        for row in self._rows(RESPONSES_FILE):
            if row.text("bonaface_study") != study.id:
                raise row.fault("this answer is from another study. Move the file away")
            if participant := self._by_code.get(row.text("participant")):
                participant.responses[row.text("trial")] = int(row.optional_number(self._rating) or 0)
        for row in self._rows(_QUESTIONNAIRE):
            if participant := self._by_code.get(row.text("participant")):
                participant.finished = True
        self._by_key = {participant.key: participant for participant in self._by_code.values()}
        self._assigned = Counter(assignment_of(study, key) for key in self._by_key)

    def enrol(self, group: str) -> tuple[str, Participant]:
        """Record a consent. Return the secret with which the new participant comes back, and them."""
        with self._lock:
            if len(self._by_key) >= MAX_PARTICIPANTS:
                raise TooLargeError(f"The study is full: it has {MAX_PARTICIPANTS:,} participants.")
            secret = self._balancing_secret()
            participant = Participant(self._code_prefix + secrets.token_hex(6), group, hashed(secret))
            self._append(PARTICIPANTS_FILE, participant, [{"consented_at": _now(), "key": participant.key}])
            self._by_key[participant.key] = self._by_code[participant.code] = participant
            self._assigned[assignment_of(self._study, participant.key)] += 1
        return secret, participant

    def find(self, secret: str) -> Participant | None:
        return self._by_key.get(hashed(secret))

    def has(self, code: str) -> bool:
        return code in self._by_code

    def answer(self, participant: Participant, position: int, response: int, time_ms: int) -> int | None:
        """Save an answer if it is to the current trial. Return the response that counts at this position."""
        with self._lock:
            for step in participant.coming(self._study)[:1]:
                if step.position == position:
                    self._save(participant, step, response, time_ms)
            trials = {step.position: step.trial.id for step in schedule(self._study, participant.key)}
            return participant.responses.get(trials.get(position, ""))

    def finish(self, participant: Participant, answers: Iterable[tuple[str, str]]) -> None:
        """Save the closing questionnaire, once, after the last trial."""
        with self._lock:
            if not participant.finished and not participant.coming(self._study):
                rows = [{"question": question, "answer": answer} for question, answer in answers]
                self._append(_QUESTIONNAIRE, participant, rows)
                participant.finished = True

    def _balancing_secret(self) -> str:
        """A secret settles the assignment, so draw until one gives an assignment that the fewest have."""
        fewest = min(self._assigned[each] for each in assignments(self._study))
        while True:
            secret = secrets.token_urlsafe()
            if self._assigned[assignment_of(self._study, hashed(secret))] == fewest:
                return secret

    def _save(self, participant: Participant, step: Step, response: int, time_ms: int) -> None:
        row = step.trial.model_dump() | assignment_of(self._study, participant.key)._asdict()
        row |= {self._rating: response, "response_time_ms": time_ms, "answered_at": _now()}
        row |= {"trial": step.trial.id, "position": step.position, "phase": step.phase}
        self._append(RESPONSES_FILE, participant, [row | {"bonaface_study": self._study.id}])
        participant.responses[step.trial.id] = response

    def _rows(self, name: str) -> Iterator[Row]:
        path, columns = self._folder / name, tuple(self._columns[name].split())
        if path.exists() and path.stat().st_size:
            table = open_table(path, ["participant"])
            if (table.columns, table.delimiter) != (columns, ","):
                raise TableError(
                    f"Answers cannot be added to {path}: its header must be {','.join(columns)}."
                )
            yield from table

    def _append(self, name: str, participant: Participant, rows: Sequence[Mapping[str, object]]) -> None:
        columns = self._columns[name].split()
        known = {"participant": participant.code, "participant_group": participant.group}
        text = "".join(csv_line(map({**row, **known}.get, columns)) for row in rows)
        try:
            self._folder.mkdir(exist_ok=True)
            _append_whole(self._folder / name, csv_line(columns).encode(), text.encode())
        except OSError as error:
            raise NotSavedError(f"{name} cannot be written: {error.strerror}.") from error


def _append_whole(path: Path, header: bytes, lines: bytes) -> None:
    """Add all of `lines` or nothing, to a file that only its owner can read."""
    with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            header = b"" if file.read(1) == b"\n" else b"\n"  # An editor may have left the last line open.
        rest = header + lines
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
