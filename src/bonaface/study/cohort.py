"""Whose answers are analysed, and which study they are of."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import keyword, open_table
from bonaface.errors import BonafaceError, UsageError
from bonaface.study.folder import PARTICIPANTS_FILE, PRACTICE, STUDY_FILE, Study, read_study
from bonaface.study.responses import Responses, read_responses
from bonaface.study.wording import ANOTHER_GROUP, WORDING_FILE, Wording

SIMULATED_NOTE = "These responses are simulated, wholly or in part. They say nothing about real people."
PRACTICE_NOTE = "These responses are from practice, wholly or in part: each was followed by the right answer."

# Other programs drop the odd trial, for a time-out or an outlying response time.
_SHARE_THAT_FINISHES = 0.9


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """What the analyses of all tasks start from."""

    task: str
    study: str | None
    """The study's id, if the answers name one."""
    simulated: bool
    practice: bool
    participants: int
    unfinished: int
    """How many began and did not finish."""
    notes: list[str]
    name: str = field(repr=False)
    """The study's title and the table's place, for a reader."""
    folder: Path | None = field(repr=False)
    responses: Responses = field(repr=False)

    def titled(self, text: str) -> str:
        """Each table and figure carries the label, since one may be copied out alone."""
        return text + " (simulated responses)" * self.simulated + " (practice)" * self.practice

    def to_dict(self) -> dict[str, Any]:
        return {
            key: value for key, value in asdict(self).items() if key not in ("name", "folder", "responses")
        }


def read_cohort(table: Path, folder: Path | None = None, *, include_unfinished: bool = False) -> Cohort:
    """Read a table of answers. Without `folder`, the study is looked for where `study run` would have it."""
    responses, home = read_responses(table), table.absolute().parent
    in_practice_folder = home.name == PRACTICE and (home.parent / STUDY_FILE).is_file()
    beside = home.parent if in_practice_folder else table.parent
    found = folder or (beside if responses.studies and (beside / STUDY_FILE).is_file() else None)
    notes, study, name = [], None, "/".join(table.absolute().parts[-2 - in_practice_folder :])
    if found:
        try:
            study = _study_of(responses, found)
            wording = Wording.read(found / WORDING_FILE)
            responses, name = (
                responses.regrouped(wording.self_identification.groups),
                f"{wording.title}: {name}",
            )
        except BonafaceError as error:
            if folder and not study:  # The analysis can do without the wording.
                raise
            notes.append(f"The study's folder cannot be used in full. {error}")
    finished = _finished(responses, study)
    silent = _never_answered(table, responses) if study else []
    stopped = [responses.participants[at] for at in np.flatnonzero(~finished)] + silent
    if include_unfinished:
        kept = responses.answers > 0
        notes += note_on("Participants who did not finish are counted if they gave an answer", stopped)
    elif (kept := finished).any():
        notes += note_on("Participants who did not finish are left out", stopped)
    else:
        raise UsageError(
            f"Nobody in {table} has finished yet, of {len(stopped):,} who began. "
            "To analyse what they have answered, add --include-unfinished."
        )
    if unanswered := int((responses.rows - responses.answers).sum()):
        notes.append(f"Rows without a response are left out ({unanswered:,}).")
    practice = in_practice_folder or any(
        bool(responses.studies) and each.startswith(f"{PRACTICE}-") for each in responses.participants
    )
    return Cohort(
        task=responses.task,
        study=", ".join(sorted(responses.studies)) or None,
        simulated=responses.simulated,
        practice=practice,
        participants=int(kept.sum()),
        unfinished=len(stopped),
        notes=[SIMULATED_NOTE] * responses.simulated + [PRACTICE_NOTE] * practice + notes,
        name=name,
        folder=found if study else None,
        responses=responses.of(kept),
    )


def note_on(fact: str, names: Sequence[str]) -> list[str]:
    """A note that counts some participants and names the first few, if there are any."""
    return [f"{fact} ({len(names):,}: {', '.join(names[:5])}{', ...' * (len(names) > 5)})."] * bool(names)


def _study_of(responses: Responses, folder: Path) -> Study:
    study = read_study(folder)
    if responses.studies - {study.id} or (responses.task == "matching") != (study.task == "matching"):
        raise UsageError(f"There are answers to another study than {folder}, so the trials are not the same.")
    if strange := {*map(keyword, responses.face_groups)} - {*map(keyword, study.face_groups)}:
        raise UsageError(f"The answers have the face group {min(strange)!r}, and {folder} does not.")
    return study


def _finished(responses: Responses, study: Study | None) -> Floats:
    answers = responses.answers
    if len(responses.studies) == 1:
        return np.asarray(
            (responses.rows >= (len(study.trials) if study else responses.rows.max())) & (answers > 0)
        )
    # The median over rows is moved neither by many who stop early nor by someone entered twice.
    ranked = np.sort(answers)
    usual = ranked[ranked.cumsum().searchsorted(ranked.sum() / 2)]
    return np.asarray(answers >= _SHARE_THAT_FINISHES * usual)


def _never_answered(table: Path, responses: Responses) -> list[str]:
    """Those who consented and went no further."""
    consents = table.with_name(PARTICIPANTS_FILE)
    if not (responses.studies and consents.is_file() and consents.stat().st_size):
        return []
    known = set(responses.participants)
    codes = (row.text("participant") for row in open_table(consents, ["participant"]))
    return [code for code in codes if code not in known]


def groups_compared(
    responses: Responses, auc: Floats, wanted: Sequence[str] = ()
) -> tuple[Floats, list[str]]:
    """Each participant's group where groups are compared, or -1 if they are left out, and notes on why.

    Groups count alike, whatever their size, so a stray few would weigh as much as everyone else. `wanted`
    names the groups to compare.
    """
    groups, notes = responses.membership.copy(), []
    keys = [keyword(name) for name in responses.participant_groups]
    named = ", ".join(responses.participant_groups)
    if unknown := [name for name in wanted if keyword(name) not in keys]:
        raise UsageError(f"No participant is in the group {unknown[0]!r}. There are: {named}.")
    if not keys:
        groups[:] = 0

    def leave_out(which: Floats, cause: str) -> None:
        names = [responses.participants[at] for at in np.flatnonzero(which)]
        notes.extend(note_on(f"Comparisons of groups leave out participants {cause}", names))
        groups[which] = -1

    leave_out(groups < 0, "who named no group")
    leave_out((groups >= 0) & np.isnan(auc).any((1, 2)), "who lack one kind of trial in some cell")
    sizes, own = np.bincount(groups[groups >= 0], minlength=len(keys)), responses.own_faces
    if (sizes > 1).any():
        leave_out(np.isin(groups, np.flatnonzero(sizes == 1)), "who are alone in their group")
    if wanted:
        chosen = {*map(keyword, wanted)}
        leave_out(
            np.isin(groups, [at for at, key in enumerate(keys) if key not in chosen]), "of other groups"
        )
    elif len(keys) > 1:
        largest_own = max((sizes[at] for at in own), default=0)
        stray = [
            at
            for at, key in enumerate(keys)
            if at not in own and (key == keyword(ANOTHER_GROUP) or sizes[at] <= largest_own / 2)
        ]
        leave_out(np.isin(groups, stray), "of groups with no faces in the study, unless --group names them")
    if keys and len(own) < 2 <= len(responses.face_groups):
        notes.append(
            f"There is no own-group advantage: fewer than two of the participant groups ({named}) are face "
            f"groups ({', '.join(responses.face_groups)}). If they are worded otherwise, write each option "
            f'in {WORDING_FILE} as {{"text": "As it was worded", "face_group": "Its name"}}.'
        )
    return groups, notes
