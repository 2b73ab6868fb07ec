"""From answers to the paper's results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bonaface.arrays import Floats
from bonaface.datasets import keyword
from bonaface.errors import BonafaceError, UsageError
from bonaface.study.folder import RESPONSES_FILE, STUDY_FILE, read_study
from bonaface.study.responses import Responses, read_responses
from bonaface.study.simulation import AUC_RANGE, DEFAULT_EFFECT, Design, Power, estimate_power
from bonaface.study.statistics import (
    Advantage,
    Mean,
    Term,
    mean_of,
    mixed_anova,
    own_group_advantage,
    rating_auc,
    same_identity_accuracy,
)

if TYPE_CHECKING:
    from bonaface.study.matcher_scores import MatcherResult

SIMULATED_NOTE = "These responses are simulated, wholly or in part. They say nothing about real people."

# A power estimate for more answers than this would take far longer than the analysis.
_MOST_ANSWERS_FOR_POWER = 50_000


@dataclass(frozen=True, slots=True)
class CellMean:
    """A group of None stands for all groups together."""

    participant_group: str | None
    face_group: str | None
    image_type: str
    auc: Mean
    same_identity_accuracy: Mean


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    simulated: bool
    participants: int
    auc_by_image_type: dict[str, float | None]
    """Each participant's AUCs averaged over the face groups, then over participants."""
    same_identity_accuracy_by_image_type: dict[str, float | None]
    means: list[CellMean]
    participants_in_anova: int
    anova: list[Term]
    same_identity_anova: list[Term]
    own_group_advantage: dict[str, Advantage]
    power: Power | None
    matcher: MatcherResult | None = None
    notes: list[str]
    responses: Responses = field(repr=False)

    def participant_cells(self) -> list[dict[str, Any]]:
        given = self.responses
        auc, accuracy, groups = (
            rating_auc(given.counts),
            same_identity_accuracy(given.counts),
            given.participant_groups,
        )
        return [
            {
                "participant": given.participants[who],
                "participant_group": groups[given.membership[who]] if given.membership[who] >= 0 else None,
                "face_group": given.face_groups[face],
                "image_type": given.image_types[kind],
                "answers": int(answers),
                "auc": _known(auc.item(who, face, kind)),
                "same_identity_accuracy": _known(accuracy.item(who, face, kind)),
            }
            for (who, face, kind), answers in np.ndenumerate(given.counts.sum((3, 4)))
        ]

    def to_dict(self) -> dict[str, Any]:
        parts = asdict(self)
        del parts["responses"]
        return parts | {"participant_cells": self.participant_cells()}


def analyse_study(
    source: Path,
    folder: Path | None = None,
    *,
    matcher: str | Path | None = None,
    effect: float = DEFAULT_EFFECT,
) -> Analysis:
    """Analyse a table of answers, or a study folder's own. With the folder, the matcher takes part too."""
    table = source / RESPONSES_FILE if source.is_dir() else source
    responses = read_responses(table)
    analysis, matched = analyse(responses, effect=effect), None
    beside = table.parent if responses.studies and (table.parent / STUDY_FILE).is_file() else None
    if pictures := folder or beside:
        try:
            matched = _match(responses, pictures, matcher)
        except BonafaceError as error:
            if folder or matcher:
                raise
            # The matcher was not asked for, so it must not stand in the way of the people's results.
            return replace(analysis, notes=[*analysis.notes, f"The matcher's AUC is missing. {error}"])
    elif matcher:
        raise UsageError("--matcher needs the study's pictures: give its folder with --study.")
    return replace(analysis, matcher=matched, notes=analysis.notes + (matched.notes if matched else []))


def _match(responses: Responses, folder: Path, matcher: str | Path | None) -> MatcherResult:
    from bonaface.study.matcher_scores import match_study

    study = read_study(folder)
    if responses.studies - {study.id}:
        raise UsageError(f"There are answers to another study than {folder}, so the pairs are not the same.")
    if strange := {*map(keyword, responses.face_groups)} - {*map(keyword, study.face_groups)}:
        raise UsageError(f"The answers have the face group {min(strange)!r}, and {folder} does not.")
    return match_study(study, folder, matcher)


def analyse(responses: Responses, *, effect: float = DEFAULT_EFFECT) -> Analysis:
    """`effect` is the other-group effect, in AUC, for which the power is estimated."""
    auc, accuracy = rating_auc(responses.counts), same_identity_accuracy(responses.counts)
    means = _means(responses, auc, accuracy)
    overall = [each for each in means if each.participant_group is each.face_group is None]
    by_type = {each.image_type: each.auc.mean for each in overall}
    groups, notes = _groups_compared(responses, auc)
    used = groups >= 0
    faces = [keyword(name) for name in responses.face_groups]
    own = {
        group: faces.index(keyword(name))
        for group, name in enumerate(responses.participant_groups)
        if keyword(name) in faces
    }
    advantages = {
        kind: own_group_advantage(auc[used, :, at], groups[used], own)
        for at, kind in enumerate(responses.image_types)
    }
    try:
        power = estimate_power(_design(responses, groups, own, by_type, effect))
    except UsageError as error:
        power = None
        notes.append(f"There is no power estimate. {error}")
    if max((mean for mean in by_type.values() if mean is not None), default=1) < 0.5:
        notes.append("The AUC is below chance. Check that 1 means sure same and 5 sure different.")
    return Analysis(
        simulated=responses.simulated,
        participants=len(responses.participants),
        auc_by_image_type=by_type,
        same_identity_accuracy_by_image_type={
            each.image_type: each.same_identity_accuracy.mean for each in overall
        },
        means=means,
        participants_in_anova=int(used.sum()),
        anova=mixed_anova(auc[used], groups[used]),
        same_identity_anova=mixed_anova(accuracy[used], groups[used]),
        own_group_advantage=advantages,
        power=power,
        notes=[SIMULATED_NOTE] * responses.simulated + notes,
        responses=responses,
    )


def _means(responses: Responses, auc: Floats, accuracy: Floats) -> list[CellMean]:
    everyone = np.ones(len(auc), bool)
    groups = [(name, responses.membership == at) for at, name in enumerate(responses.participant_groups)]
    faces = [(name, np.array([at])) for at, name in enumerate(responses.face_groups)]
    all_faces = np.arange(len(faces))
    return [
        CellMean(
            group, face, kind, *(_mean(scores[..., at][np.ix_(members, shown)]) for scores in (auc, accuracy))
        )
        for group, members in [*groups, (None, everyone)]
        for face, shown in [*faces, (None, all_faces)]
        for at, kind in enumerate(responses.image_types)
    ]


def _mean(scores: Floats) -> Mean:
    """Each participant counts once, with the mean of the cells that they have."""
    with np.errstate(invalid="ignore"):
        return mean_of(np.nansum(scores, axis=1) / (~np.isnan(scores)).sum(1))


def _groups_compared(responses: Responses, auc: Floats) -> tuple[Floats, list[str]]:
    """Each participant's group in the ANOVA, or -1 for one who is not in it, and notes on why."""
    groups, notes = responses.membership.copy(), []
    if not responses.participant_groups:
        groups[:] = 0

    def note(which: Floats, fact: str) -> None:
        if len(places := np.flatnonzero(which)):
            names = ", ".join(responses.participants[at] for at in places[:5]) + ", ..." * (len(places) > 5)
            notes.append(f"{fact} ({len(places)}: {names}).")

    def leave_out(which: Floats, cause: str) -> None:
        note(which, f"The ANOVA leaves out participants {cause}")
        groups[which] = -1

    leave_out(groups < 0, "who named no group")
    leave_out((groups >= 0) & np.isnan(auc).any((1, 2)), "who lack same or different pairs in some cell")
    # Groups count alike, so a group of one would outweigh everyone else.
    sizes = np.bincount(groups + 1)[groups + 1]
    if (sizes[groups >= 0] > 1).any():
        leave_out((groups >= 0) & (sizes == 1), "who are alone in their group")
    answers = responses.counts.sum((1, 2, 3, 4))
    note(
        (groups >= 0) & (answers < answers.max()),
        f"Some who are counted gave fewer than {answers.max()} answers",
    )
    if responses.unanswered:
        notes.append(f"Rows without a response are left out ({responses.unanswered:,}).")
    return groups, notes


def _design(
    responses: Responses, groups: Floats, own: dict[int, int], by_type: dict[str, float | None], effect: float
) -> Design:
    """This study's size and difficulty. The effect is given, as the one observed would only restate p."""
    sizes: Sequence[int] = [size for group in own if (size := int((groups == group).sum()))]
    baseline, morph = by_type.get("baseline"), by_type.get("morph")
    if len(sizes) < 2 or baseline is None or morph is None:
        raise UsageError("It needs both image types, and two participant groups named as face groups are.")
    if responses.counts.sum() > _MOST_ANSWERS_FOR_POWER:
        raise UsageError("For a study this large, run 'bonaface study power'.")
    (low, high), reach = AUC_RANGE, abs(effect) / 2 + 1e-9
    return Design(
        participants=tuple(sizes),
        face_groups=len(responses.face_groups),
        pairs_per_cell=round(float(responses.counts[groups >= 0].sum(-1).mean())),
        baseline_auc=min(max(baseline, low), high),
        morph_auc=min(max(morph, low + reach), high - reach),
        effect=effect,
    )


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value
