"""The study's statistics, on plain arrays.

References: Macmillan and Creelman, "Detection Theory: A User's Guide"; Greenhouse and Geisser, "On methods in
the analysis of profile data", 1959.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import helmert
from scipy.special import fdtrc, stdtr, stdtrit

from bonaface.arrays import Floats

FACTORS = ("participant_group", "face_group", "image_type")

# Scores lie in [0, 1], so a sum of squares this small is rounding error.
_NO_VARIANCE = 1e-20


@dataclass(frozen=True, slots=True)
class Mean:
    """A mean over participants with its 95% interval, which takes two of them."""

    participants: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class Advantage(Mean):
    p: float | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """One line of an ANOVA. It has either its figures or the reason why it is `undefined`."""

    term: str
    df: int | None = None
    df_error: int | None = None
    f: float | None = None
    mean_square_error: float | None = None
    p: float | None = None
    partial_eta_squared: float | None = None
    epsilon: float | None = None
    p_greenhouse_geisser: float | None = None
    undefined: str | None = None


def rating_auc(counts: Floats) -> Floats:
    """The area under the ROC that the scale's points give. NaN where a kind of pair is missing.

    The last two axes of `counts` are identity (different, same) and the points of the scale.
    """
    different, same = np.moveaxis(_shares(counts), -2, 0)
    return np.asarray((different * (same.cumsum(-1) - same / 2)).sum(-1))


def same_identity_accuracy(counts: Floats) -> Floats:
    """The share of same-identity pairs that got "sure" or "think they are the same"."""
    return np.asarray(_shares(counts)[..., 1, :2].sum(-1))


def called_different(counts: Floats) -> Floats:
    """For different and then same identities, the share rated 4 or 5. Of single faces, that means a morph."""
    return np.asarray(_shares(counts)[..., -2:].sum(-1))


def known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _shares(counts: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(counts / counts.sum(-1, keepdims=True))


def mean_of(scores: Floats) -> Mean:
    """Student's interval for scores in [0, 1]. NaN is a participant without one."""
    given = scores[~np.isnan(scores)]
    if len(given) < 2:
        return Mean(len(given), *given.tolist())
    mean = float(given.mean())
    margin = float(stdtrit(len(given) - 1, 0.975) * given.std(ddof=1) / math.sqrt(len(given)))
    return Mean(len(given), mean, max(mean - margin, 0.0), min(mean + margin, 1.0))


def mixed_anova(scores: Floats, groups: Floats) -> list[Term]:
    """The seven terms for scores by participant, face group and image type, with each participant's group.

    Sums of squares are of type III: groups count alike, whatever their size.
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    levels = dict(zip(FACTORS, (len(sizes), *scores.shape[1:]), strict=True))
    terms = []
    for by_type, by_face, by_group in list(product((False, True), repeat=3))[1:]:
        factors = [name for name, used in zip(FACTORS, (by_group, by_face, by_type), strict=True) if used]
        name = ":".join(factors)
        if not len(scores):
            terms.append(Term(name, undefined="no participant has a score in every cell"))
        elif single := [factor for factor in factors if levels[factor] < 2]:
            terms.append(Term(name, undefined=f"there is only one {single[0].replace('_', ' ')}"))
        elif len(scores) == len(sizes):
            terms.append(Term(name, undefined="no group has two participants"))
        else:
            # Orthonormal contrasts turn each error stratum into a one-way layout of the groups.
            faces, types = _contrasts(scores.shape[1], by_face), _contrasts(scores.shape[2], by_type)
            contrasts = (faces @ scores @ types.T).reshape(len(scores), -1)
            terms.append(_term(name, contrasts, members, sizes, by_group))
    return terms


def _contrasts(levels: int, compared: bool) -> Floats:
    rows: Floats = helmert(levels, full=True)
    return rows[1:] if compared else rows[:1]


def _term(name: str, contrasts: Floats, members: Floats, sizes: Floats, by_group: bool) -> Term:
    means = np.array([contrasts[members == group].mean(0) for group in range(len(sizes))])
    residuals = contrasts - means[members]
    scatter, width = residuals.T @ residuals, contrasts.shape[1]
    error, df_error = float(scatter.trace()), (len(contrasts) - len(sizes)) * width
    if error < _NO_VARIANCE:
        return Term(name, undefined="it does not vary between the participants of a group")
    if by_group:
        effect, df = float(sizes @ ((means - contrasts.mean(0)) ** 2).sum(1)), (len(sizes) - 1) * width
    else:
        effect, df = float((means.sum(0) ** 2).sum() / (1 / sizes).sum()), width
    f = effect / df / (error / df_error)
    epsilon = 1.0 if width == 1 else error**2 / (width * float((scatter**2).sum()))
    p, corrected = (float(fdtrc(df * scale, df_error * scale, f)) for scale in (1, epsilon))
    return Term(name, df, df_error, f, error / df_error, p, effect / (effect + error), epsilon, corrected)


def own_group_advantage(scores: Floats, groups: Floats, own: Mapping[int, int]) -> Advantage:
    """How much higher scores are on faces of one's own group, for scores by participant and face group.

    `own` gives each participant group's face group. Only those faces count and groups count alike, so that
    faces that are easier for everyone cancel out.
    """
    own = {group: face for group, face in own.items() if (groups == group).any()}
    if len(own) < 2:
        return Advantage(0)
    gains: Sequence[Floats] = [
        scores[groups == group, face] - scores[groups == group][:, list({*own.values()} - {face})].mean(1)
        for group, face in own.items()
    ]
    return contrast(gains, [1 / len(gains)] * len(gains))


def contrast(samples: Sequence[Floats], weights: Sequence[float]) -> Advantage:
    """A weighted sum of independent samples' means, with Student's test on their pooled variance."""
    count, mean = sum(map(len, samples)), float(np.dot(weights, [each.mean() for each in samples]))
    df, squares = count - len(samples), float(sum(len(each) * each.var() for each in samples))
    if squares < _NO_VARIANCE:
        return Advantage(count, mean)
    error = math.sqrt(squares / df * np.dot(np.square(weights), [1 / len(each) for each in samples]))
    margin = float(stdtrit(df, 0.975)) * error
    return Advantage(count, mean, mean - margin, mean + margin, float(2 * stdtr(df, -abs(mean) / error)))
