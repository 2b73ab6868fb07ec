"""What a participant is shown, and in which order. It all follows from their key, so none of it is stored."""

import hashlib
from typing import NamedTuple

from bonaface.study.folder import Phase, Study, Trial


class Assignment(NamedTuple):
    arm: str = ""
    """In a training study, "trained" or "control"."""
    first_set: str = ""
    """The set that is judged before the training. Half start with each, so an easier set cancels out."""


class Step(NamedTuple):
    position: int
    trial: Trial
    phase: Phase


def assignments(study: Study) -> list[Assignment]:
    if study.task != "training":
        return [Assignment()]
    return [Assignment(arm, first) for arm in ("trained", "control")[: 1 + study.control] for first in "ab"]


def assignment_of(study: Study, key: str) -> Assignment:
    choices = assignments(study)
    return choices[int(hashed(key), 16) % len(choices)]


def schedule(study: Study, key: str) -> list[Step]:
    """A participant's trials, phase by phase, and in a random order of their own within each."""
    first = assignment_of(study, key).first_set
    phases: dict[str, Phase] = {"": "test"}
    if first:
        phases = {first: "before", "training": "training", "ab".replace(first, ""): "after"}
    sets = list(phases)
    order = sorted(study.trials, key=lambda trial: (sets.index(trial.set), hashed(key + trial.id)))
    return [Step(at, trial, phases[trial.set]) for at, trial in enumerate(order, 1)]


def hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
