"""Participants and their answers. Three CSV files that only grow are the whole record."""

import hashlib
import os
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bonaface.datasets import Row, csv_line, open_table
from bonaface.errors import BonafaceError, TableError, TooLargeError
from bonaface.files import locked
from bonaface.study.folder import RESPONSES_FILE, Study, Trial

MAX_PARTICIPANTS = 100_000

_PARTICIPANTS, _QUESTIONNAIRE = "participants.csv", "questionnaire.csv"
_COLUMNS = {
    _PARTICIPANTS: "participant participant_group consented_at key",
    RESPONSES_FILE: "participant participant_group face_group image_type same_identity response "
    "response_time_ms gender trial position answered_at bonaface_study",
    _QUESTIONNAIRE: "participant question answer",
}


class NotSavedError(BonafaceError):
    """An answer could not be written, as on a full disk."""


@dataclass(slots=True)
class Participant:
    code: str
    group: str
    key: str
    """The hash of the secret that their browser holds. It also sets their order of trials."""
    answered: set[str] = field(default_factory=set)
    finished: bool = False


def sole_writer(folder: Path) -> AbstractContextManager[object]:
    """Hold the folder. A second server would not know this one's participants, and could cut its rows."""
    return locked(
        folder / ".running", busy=f"Another 'study run' is writing to {folder}. One serves many people."
    )


class Sessions:
    """Each change is on disk before its method returns. Threads may share one."""

    def __init__(self, study: Study, folder: Path) -> None:
        self._study, self._folder = study, folder
        self._lock = threading.Lock()
        by_code = {
            row.text("participant"): Participant(
                row.text("participant"), row.cells["participant_group"], row.text("key")
            )
            for row in self._rows(_PARTICIPANTS)
        }
        for row in self._rows(RESPONSES_FILE):
            if row.text("bonaface_study") != study.id:
                raise row.fault("this answer is from another study. Move the file away")
            if participant := by_code.get(row.text("participant")):
                participant.answered.add(row.text("trial"))
        for row in self._rows(_QUESTIONNAIRE):
            if participant := by_code.get(row.text("participant")):
                participant.finished = True
        self._by_key = {participant.key: participant for participant in by_code.values()}

    def enrol(self, group: str) -> str:
        """Record a consent, and return the secret with which this participant comes back."""
        secret = secrets.token_urlsafe()
        participant = Participant(f"p{secrets.token_hex(6)}", group, _hashed(secret))
        with self._lock:
            if len(self._by_key) >= MAX_PARTICIPANTS:
                raise TooLargeError(f"The study is full: it has {MAX_PARTICIPANTS:,} participants.")
            self._append(_PARTICIPANTS, participant, [{"consented_at": _now(), "key": participant.key}])
            self._by_key[participant.key] = participant
        return secret

    def find(self, secret: str) -> Participant | None:
        return self._by_key.get(_hashed(secret))

    def coming(self, participant: Participant) -> dict[int, Trial]:
        """The trials still to answer, by their position from 1 in this participant's own random order."""
        order = sorted(self._study.trials, key=lambda trial: _hashed(participant.key + trial.id))
        return {at: trial for at, trial in enumerate(order, 1) if trial.id not in participant.answered}

    def answer(self, participant: Participant, position: int, response: int, time_ms: int) -> Trial | None:
        """Save an answer to the current trial, and return the trial. Any other answer is dropped."""
        with self._lock:
            coming = self.coming(participant)
            if position != next(iter(coming), None):
                return None
            trial = coming[position]
            row = trial.model_dump() | {"response": response, "response_time_ms": time_ms, "trial": trial.id}
            row |= {"position": position, "answered_at": _now(), "bonaface_study": self._study.id}
            self._append(RESPONSES_FILE, participant, [row])
            participant.answered.add(trial.id)
            return trial

    def finish(self, participant: Participant, answers: Iterable[tuple[str, str]]) -> None:
        """Save the closing questionnaire, once, after the last trial."""
        with self._lock:
            if not participant.finished and not self.coming(participant):
                rows = [{"question": question, "answer": answer} for question, answer in answers]
                self._append(_QUESTIONNAIRE, participant, rows)
                participant.finished = True

    def _rows(self, name: str) -> Iterator[Row]:
        path, columns = self._folder / name, tuple(_COLUMNS[name].split())
        if path.exists() and path.stat().st_size:
            table = open_table(path, ["participant"])
            if (table.columns, table.delimiter) != (columns, ","):
                raise TableError(
                    f"Answers cannot be added to {path}: its header must be {','.join(columns)}."
                )
            yield from table

    def _append(self, name: str, participant: Participant, rows: Sequence[Mapping[str, object]]) -> None:
        columns = _COLUMNS[name].split()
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


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
