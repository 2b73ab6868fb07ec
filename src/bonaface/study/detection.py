"""The analysis of the single-photo task, "Is this face a morph?", and of what training adds.

References: Kramer et al., "Face morphing attacks: Investigating detection with humans and computers", 2019.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bonaface.arrays import Floats
from bonaface.study.cohort import Cohort, groups_compared, note_on
from bonaface.study.responses import ARMS, Responses
from bonaface.study.statistics import (
    Advantage,
    Mean,
    called_different,
    contrast,
    known,
    mean_of,
    own_group_advantage,
    rating_auc,
)


@dataclass(frozen=True, slots=True)
class DetectionMean:
    arm: str | None
    """None in a study without training."""
    phase: str
    face_group: str | None
    """None stands for all groups together."""
    auc: Mean
    morphs_caught: Mean
    real_called_morph: Mean


@dataclass(frozen=True, kw_only=True)
class Detection(Cohort):
    auc_by_phase: dict[str, float | None]
    means: list[DetectionMean]
    above_chance: dict[str, Advantage]
    """AUC less 0.5, in the phase that comes before any training."""
    training_gain: dict[str, Advantage]
    """AUC after less AUC before: in each arm, and as `trained_less_control`."""
    own_group_advantage: dict[str, Advantage]

    def participant_cells(self) -> list[dict[str, Any]]:
        given = self.responses
        return [
            {
                "participant": given.participants[who],
                "participant_group": given.group_of(who),
                "arm": ARMS[given.arms[who]] if self.task == "training" else None,
                "phase": given.conditions[phase],
                "auc": known(float(auc)),
            }
            for (who, phase), auc in np.ndenumerate(rating_auc(given.counts.sum(1)))
        ]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"participant_cells": self.participant_cells()}


def analyse_detection(cohort: Cohort, groups: Sequence[str] = ()) -> Detection:
    """Each participant has one AUC a phase, over all its faces. `groups` are as in `groups_compared`."""
    given, notes = cohort.responses, list(cohort.notes)
    auc = dict(zip(given.conditions, rating_auc(given.counts.sum(1)).T, strict=True))
    tested = [phase for phase in auc if phase != "training"]
    gains: dict[str, Advantage] = {}
    if "before" in auc and "after" in auc:
        gain = auc["after"] - auc["before"]
        gains = _gains(given, gain)
        lacking = [given.participants[at] for at in np.flatnonzero(np.isnan(gain))]
        notes += note_on("The gain leaves out participants who lack an AUC before or after", lacking)
        if "trained_less_control" not in gains:
            notes.append(
                "Without both a trained and a control arm, a gain includes what mere repetition gives."
            )
    advantages = {}
    if len(given.face_groups) > 1 or groups:
        by_face = rating_auc(given.counts)[..., [given.conditions.index(phase) for phase in tested]]
        compared, why = groups_compared(given, by_face, groups)
        used, notes = compared >= 0, notes + why
        advantages = {
            phase: own_group_advantage(by_face[used, :, at], compared[used], given.own_faces)
            for at, phase in enumerate(tested)
        }
    above_chance = {
        phase: contrast([scores - 0.5], [1])
        for phase in auc.keys() & {"test", "before"}
        if len(scores := auc[phase][~np.isnan(auc[phase])])
    }
    return Detection(
        **vars(replace(cohort, notes=notes)),
        auc_by_phase={phase: mean_of(auc[phase]).mean for phase in tested},
        means=list(_means(given)),
        above_chance=above_chance,
        training_gain=gains,
        own_group_advantage=advantages,
    )


def _means(given: Responses) -> Iterator[DetectionMean]:
    faces: list[tuple[str | None, Floats]] = [(None, given.counts.sum(1))]
    if len(given.face_groups) > 1:
        faces += zip(given.face_groups, np.moveaxis(given.counts, 1, 0), strict=True)
    for arm in np.unique(given.arms):
        for at, phase in enumerate(given.conditions):
            for face, counts in faces:
                cell = counts[given.arms == arm, at]
                measures = map(mean_of, (rating_auc(cell), *called_different(cell).T))
                yield DetectionMean(ARMS[arm] if given.task == "training" else None, phase, face, *measures)


def _gains(given: Responses, gain: Floats) -> dict[str, Advantage]:
    """The orders of the two sets count alike, so that an easier set cancels out whoever drops out."""
    orders: dict[str, list[Floats]] = {}
    for arm, first in np.unique(np.stack([given.arms, given.first_sets], 1)[~np.isnan(gain)], axis=0):
        members = (given.arms == arm) & (given.first_sets == first) & ~np.isnan(gain)
        orders.setdefault(ARMS[arm], []).append(gain[members])
    weights = {arm: [1 / len(samples)] * len(samples) for arm, samples in orders.items()}
    gains = {arm: contrast(samples, weights[arm]) for arm, samples in orders.items()}
    if len(orders) == len(ARMS):
        gains["trained_less_control"] = contrast(
            orders["trained"] + orders["control"], weights["trained"] + [-each for each in weights["control"]]
        )
    return gains
