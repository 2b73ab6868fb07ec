"""From answers to the paper's results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bonaface.arrays import Floats
from bonaface.errors import BonafaceError, UsageError
from bonaface.study.cohort import Cohort, groups_compared, read_cohort
from bonaface.study.detection import Detection, analyse_detection
from bonaface.study.folder import RESPONSES_FILE, STUDY_FILE, read_study
from bonaface.study.responses import Responses
from bonaface.study.simulation import AUC_RANGE, DEFAULT_EFFECT, Design, Power, estimate_power
from bonaface.study.statistics import (
    Advantage,
    Mean,
    Term,
    known,
    mean_of,
    mixed_anova,
    own_group_advantage,
    rating_auc,
    same_identity_accuracy,
)

if TYPE_CHECKING:
    from bonaface.study.matcher_scores import MatcherResult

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


@dataclass(frozen=True, kw_only=True)
class Analysis(Cohort):
    """Of the matching task."""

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

    def participant_cells(self) -> list[dict[str, Any]]:
        given = self.responses
        auc, accuracy = rating_auc(given.roc_counts), same_identity_accuracy(given.counts)
        return [
            {
                "participant": given.participants[who],
                "participant_group": given.group_of(who),
                "face_group": given.face_groups[face],
                "image_type": given.conditions[kind],
                "answers": int(answers),
                "auc": known(auc.item(who, face, kind)),
                "same_identity_accuracy": known(accuracy.item(who, face, kind)),
            }
            for (who, face, kind), answers in np.ndenumerate(given.counts.sum((3, 4)))
        ]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"participant_cells": self.participant_cells()}


def analyse_study(
    source: Path,
    folder: Path | None = None,
    *,
    matcher: str | Path | None = None,
    effect: float = DEFAULT_EFFECT,
    groups: Sequence[str] = (),
    include_unfinished: bool = False,
) -> Analysis | Detection:
    """Analyse a table of answers, or a study folder's own. With the folder, the matcher takes part too."""
    table = source / RESPONSES_FILE if source.is_dir() else source
    if (source / STUDY_FILE).exists() and not table.exists():
        raise UsageError(f"Nobody has answered yet, so there is no {table}.")
    cohort = read_cohort(table, folder, include_unfinished=include_unfinished)
    if cohort.task != "matching":
        if matcher:
            raise UsageError("--matcher is for the matching task, and these answers are about single faces.")
        return analyse_detection(cohort, groups)
    analysis = analyse_matching(cohort, groups, effect=effect)
    if cohort.folder is None:
        if matcher:
            raise UsageError("--matcher needs the study's pictures: give its folder with --study.")
        return analysis

    from bonaface.study.matcher_scores import match_study

    try:
        matched = match_study(read_study(cohort.folder), cohort.folder, matcher)
    except BonafaceError as error:
        if folder or matcher:
            raise
        # The matcher was not asked for, so it must not stand in the way of the people's results.
        return replace(analysis, notes=[*analysis.notes, f"The matcher's AUC is missing. {error}"])
    return replace(analysis, matcher=matched, notes=analysis.notes + matched.notes)


def analyse_matching(
    cohort: Cohort, wanted: Sequence[str] = (), *, effect: float = DEFAULT_EFFECT
) -> Analysis:
    """`wanted` are the groups to compare. The power is for an other-group `effect` of this much AUC."""
    responses = cohort.responses
    auc, accuracy = rating_auc(responses.roc_counts), same_identity_accuracy(responses.counts)
    means = _means(responses, auc, accuracy)
    overall = [each for each in means if each.participant_group is each.face_group is None]
    by_type = {each.image_type: each.auc.mean for each in overall}
    groups, notes = groups_compared(responses, auc, wanted)
    used, own = groups >= 0, responses.own_faces
    if responses.lacks_same_morphs:
        accuracy = accuracy[..., :1]
        notes.append(
            "There are no same-identity morphs, so the AUC on morphs sets them against the baseline's "
            "same-identity pairs. Any visible trace of morphing then helps, as it did not in the paper."
        )
    advantages = {
        kind: own_group_advantage(auc[used, :, at], groups[used], own)
        for at, kind in enumerate(responses.conditions)
    }
    try:
        power = estimate_power(_design(responses, groups, own, by_type, effect))
    except UsageError as error:
        power = None
        notes.append(f"There is no power estimate. {error}")
    if max((mean for mean in by_type.values() if mean is not None), default=1) < 0.5:
        notes.append("The AUC is below chance. Check that 1 means sure same and 5 sure different.")
    return Analysis(
        **vars(replace(cohort, notes=cohort.notes + notes)),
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
        for at, kind in enumerate(responses.conditions)
    ]


def _mean(scores: Floats) -> Mean:
    """Each participant counts once, with the mean of the cells that they have."""
    with np.errstate(invalid="ignore"):
        return mean_of(np.nansum(scores, axis=1) / (~np.isnan(scores)).sum(1))


def _design(
    responses: Responses, groups: Floats, own: dict[int, int], by_type: dict[str, float | None], effect: float
) -> Design:
    """This study's size and difficulty. The effect is given, as the one observed would only restate p."""
    sizes: Sequence[int] = [size for group in own if (size := int((groups == group).sum()))]
    baseline, morph = by_type.get("baseline"), by_type.get("morph")
    if len(sizes) < 2 or baseline is None or morph is None:
        raise UsageError("It needs both image types, and two participant groups named as face groups are.")
    if responses.lacks_same_morphs:
        raise UsageError("It simulates studies with all four kinds of pair.")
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
