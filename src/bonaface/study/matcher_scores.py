"""The matcher as a participant: it compares the very pictures that people are shown."""

from dataclasses import dataclass
from pathlib import Path

from bonaface import metrics
from bonaface.errors import InputError, UsageError
from bonaface.face import read_portrait
from bonaface.face.matcher import Matcher, MatcherSource, load_matcher
from bonaface.study.folder import IMAGE_TYPES, SIDES, Study, Trial


@dataclass(frozen=True, slots=True)
class MatcherCell:
    face_group: str | None
    """None stands for all groups together."""
    image_type: str
    pairs: int
    auc: float | None


@dataclass(frozen=True, slots=True)
class MatcherResult:
    model: str
    auc_by_image_type: dict[str, float | None]
    cells: list[MatcherCell]
    similarities: dict[str, float | None]
    """By trial. None where no face was found in a picture; such a pair is in no AUC."""

    @property
    def notes(self) -> list[str]:
        failed = [trial for trial, similarity in self.similarities.items() if similarity is None]
        return [
            f"The matcher found no face in these pairs, which its AUC leaves out: {', '.join(failed)}."
        ] * bool(failed)


def match_study(study: Study, folder: Path, matcher: MatcherSource = None) -> MatcherResult:
    if study.task != "matching":
        raise UsageError(f"{folder} shows single faces, so there is nothing for a matcher to compare.")
    judge = load_matcher(matcher or "dlib")
    similarities = {trial.id: _similarity(judge, trial, folder) for trial in study.trials}

    has_same_morphs = any(each.image_type == "morph" and each.same_identity for each in study.trials)

    def cell(group: str | None, image_type: str) -> MatcherCell:
        same = scores(group, image_type if has_same_morphs else "baseline", True)
        different = scores(group, image_type, False)
        auc = metrics.auc(different, same) if same and different else None
        return MatcherCell(group, image_type, len(same) + len(different), auc)

    def scores(group: str | None, image_type: str, same: bool) -> list[float]:
        return [
            similarity
            for each in study.trials
            if (each.image_type, each.same_identity) == (image_type, same)
            and group in (None, each.face_group)
            and (similarity := similarities[each.id]) is not None
        ]

    cells = [cell(group, kind) for group in (*study.face_groups, None) for kind in IMAGE_TYPES]
    overall = {each.image_type: each.auc for each in cells if each.face_group is None}
    return MatcherResult(judge.identity, overall, cells, similarities)


def _similarity(matcher: Matcher, trial: Trial, folder: Path) -> float | None:
    embeddings = []
    for side in SIDES:
        try:
            portrait = read_portrait(trial.picture(folder, side))
        except InputError as error:
            raise InputError(f"{trial.picture(folder, side)}: {error}") from error
        if portrait is None:
            return None
        embeddings.append(matcher.embed(portrait))
    return float(embeddings[0] @ embeddings[1])
