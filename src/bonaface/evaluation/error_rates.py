"""From a score file to the figures of ISO/IEC 30107-3 and ISO/IEC 20059."""

from __future__ import annotations  # Or `inspect.signature` would fail on the names imported for typing.

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bonaface.datasets.scores import ScoreFile, read_scores
from bonaface.errors import TableError, UsageError
from bonaface.evaluation import operating_points
from bonaface.evaluation.choices import Criterion, HigherIs, Terms
from bonaface.evaluation.groups import rates_by_group
from bonaface.evaluation.performance import Evaluation, Figure
from bonaface.evaluation.strata import Strata, members
from bonaface.metrics import estimates
from bonaface.metrics.intervals import Estimate, Sample, largest

if TYPE_CHECKING:
    from bonaface.evaluation.data_sets import Progress

type ScoreSource = ScoreFile | str | os.PathLike[str]

_TERMS = {
    Terms.PRESENTATION: {"apcer": "APCER", "bpcer": "BPCER"},
    Terms.MORPH: {"apcer": "MACER", "bpcer": "BSCER"},
    Terms.MATCHER: {"apcer": "FMR", "bpcer": "FNMR"},
}
_ENOUGH_SUBJECTS = 20
_USUAL_THRESHOLDS = (0.3, 0.5, 0.7)


def evaluate(
    scores: ScoreSource,
    *,
    threshold: float | None = None,
    higher_is: HigherIs | str | None = None,
    dev: ScoreSource | None = None,
    choose: Criterion | str | None = None,
    target: float | None = None,
    by: Sequence[str] = (),
    attack_label: str | None = None,
    terms: Terms | str | None = None,
    volume: int = 1_000_000,
    prevalence: float = 0.001,
    at: Sequence[float] = (),
    by_quality: bool = False,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = lambda results, _: results,
) -> Evaluation:
    """Measure a detector from its scores. The options are those of `bonaface evaluate`.

    The threshold is, first that applies: `threshold`; the one for `choose` and `target`, on `dev` if given;
    the one that `bonaface score` wrote into the file; the one at which the error rates are equal.
    """
    if threshold is not None and (dev or choose or target is not None):
        raise UsageError("Give either --threshold or a way to choose one (--dev, --choose), not both.")
    if not all(map(math.isfinite, [threshold or 0, *at])):
        raise UsageError("The threshold must be a finite number.")
    if not 0 <= prevalence <= 1 or volume < 1:
        raise UsageError("The prevalence must lie between 0 and 1, and the volume must be at least 1.")
    if not isinstance(scores, ScoreFile):
        scores = read_scores(scores, by=[by] if isinstance(by, str) else by, attack_label=attack_label)
    names = _TERMS[Terms(terms or _usual_terms(scores))]
    notes: list[str] = []
    strata = _orient(scores, higher_is, notes, seed)

    if threshold is not None:
        source = "given"
    elif not (dev or choose or target is not None or strata.mirrored) and scores.threshold is not None:
        threshold, source = scores.threshold, "the detector's own, from the file"
    else:
        tuning = strata if dev is None else _development(dev, strata, higher_is, attack_label, notes)
        criterion = Criterion(choose or Criterion.EER)
        threshold = tuning.stated(operating_points.choose_threshold(tuning, criterion, target, cautious=True))
        where = "these scores" if dev is None else tuning.file.name
        source = f"chosen for {operating_points.describe(criterion, target, names)} on {where}"
        if dev is None:
            notes.append("The threshold was chosen on these same scores, which flatters the rates at it.")
    result = _measure(strata, threshold, source, names, notes, volume, prevalence)
    if by_quality:
        from bonaface.evaluation.quality_bands import quality_bands

        bands, turned = quality_bands(scores, workers, progress), strata.convert(threshold)
        result = replace(
            result, by_quality={name: rates_by_group(strata, bands[name], turned) for name in bands}
        )
    if not at and np.nanmin(scores.scores) >= 0 and np.nanmax(scores.scores) <= 1:
        at = _USUAL_THRESHOLDS
    return replace(result, at_thresholds=tuple(operating_points.at_threshold(strata, each) for each in at))


def _usual_terms(file: ScoreFile) -> Terms:
    if file.stated.get("task") == Terms.MATCHER:
        return Terms.MATCHER
    return Terms.MORPH if file.of_morphs else Terms.PRESENTATION


def _orient(file: ScoreFile, higher_is: str | None, notes: list[str], seed: int) -> Strata:
    direction = HigherIs(higher_is or (HigherIs.BONA_FIDE if file.convention else HigherIs.ATTACK))
    strata = Strata(file, mirrored=direction is HigherIs.BONA_FIDE, seed=seed)
    if file.convention and not higher_is:
        notes.append(f"{file.name}: in {file.convention}'s format, so a higher score is taken as bona fide.")
    if reversal := strata.reversal():
        area, is_clear = reversal
        other = HigherIs.ATTACK if strata.mirrored else HigherIs.BONA_FIDE
        cause = f"{file.name}: with --higher-is {direction} the AUC is {area:.3f}, worse than chance."
        if is_clear and not higher_is and not file.stated:
            raise TableError(
                f"{cause} The scores seem to run the other way, or the labels are swapped. "
                f"Give --higher-is {other}, or --higher-is {direction} if the detector really is that poor."
            )
        notes.append(f"{cause} If the scores run the other way, give --higher-is {other}.")
    return strata


def _development(
    dev: ScoreSource, test: Strata, higher_is: str | None, attack_label: str | None, notes: list[str]
) -> Strata:
    file = dev if isinstance(dev, ScoreFile) else read_scores(dev, attack_label=attack_label)
    strata = _orient(file, higher_is, notes, 0)
    if strata.mirrored != test.mirrored:
        raise UsageError(
            f"{file.name} and {test.file.name} are in formats whose scores run in opposite ways."
        )
    if len({each.stated.get("model") for each in (file, test.file)} - {None}) > 1:
        raise UsageError(f"{file.name} and {test.file.name} hold the scores of different models.")
    return strata


def _measure(
    strata: Strata,
    threshold: float,
    source: str,
    terms: Mapping[str, str],
    notes: list[str],
    volume: int,
    prevalence: float,
) -> Evaluation:
    file, genuine, attack, species = strata.file, strata.bona_fide, strata.attack, strata.scored_species
    turned, both = strata.convert(threshold), bool(genuine and attack)
    missed = {name: estimates.apcer(each, turned) if each else None for name, each in strata.species.items()}
    known = {name: rate for name, rate in missed.items() if rate is not None}
    eer, auc = estimates.eer_and_auc(genuine, attack) if both else (None, None)
    counts = {
        "bona_fide": strata.count(~file.is_attack, genuine),
        "attack": strata.count(file.is_attack, attack),
    }
    confusion = {}
    for (name, count), sample in zip(counts.items(), (genuine, attack), strict=True):
        passed = int(sample.scores.searchsorted(turned))
        confusion[name] = {"flagged": len(sample) - passed, "passed": passed, "failed": count.failed}
    overall = operating_points.at_threshold(strata, threshold)

    def species_eer(sample: Sample) -> Figure:
        if sample is attack or not (sample and genuine):
            return eer if sample else None
        return estimates.eer_and_auc(genuine, sample)[0]

    def along_curve(
        figure: Callable[..., Estimate], kinds: Sequence[Sample], criterion: Criterion
    ) -> dict[str, Figure]:
        targets = (
            operating_points.BPCER_TARGETS if criterion is Criterion.BPCER else operating_points.APCER_TARGETS
        )
        figures: dict[str, Figure] = dict.fromkeys(map(str, targets))
        for target in targets if both else ():
            if cause := operating_points.shortfall(strata, criterion, target):
                notes.append(
                    f"Too few samples: {operating_points.describe(criterion, target, terms)} {cause}."
                )
                break
            figures[str(target)] = figure(genuine, kinds, target=target)
        return figures

    at_apcer = along_curve(estimates.bpcer_at_apcer, species, Criterion.APCER)
    at_pooled = (
        along_curve(estimates.bpcer_at_apcer, [attack], Criterion.POOLED_APCER) if species[1:] else at_apcer
    )
    at_bpcer = along_curve(estimates.apcer_at_bpcer, species, Criterion.BPCER)
    return Evaluation(
        name=file.name,
        model=file.stated.get("model"),
        terms=terms,
        higher_is=(HigherIs.BONA_FIDE if strata.mirrored else HigherIs.ATTACK).value,
        threshold=threshold,
        threshold_source=source,
        bpcer=estimates.bpcer(genuine, turned) if genuine else None,
        apcer=largest(list(known.values())) if known else None,
        worst_species=max(known, key=known.__getitem__, default=None),
        apcer_pooled=estimates.apcer(attack, turned) if attack else None,
        apcer_by_species=missed,
        hter=estimates.mean_error(genuine, [attack], turned) if both else None,
        acer=estimates.mean_error(genuine, species, turned) if both else None,
        eer=eer,
        auc=auc,
        eer_by_species={name: species_eer(sample) for name, sample in strata.species.items()},
        bpcer_at_apcer=at_apcer,
        bpcer_at_pooled_apcer=at_pooled,
        apcer_at_bpcer=at_bpcer,
        non_response={
            name: operating_points.share(count.failed, count.rows) for name, count in counts.items()
        },
        accuracy=overall.accuracy,
        precision=overall.precision,
        recall=overall.recall,
        confusion=confusion,
        counts=counts,
        counts_by_species={
            name: strata.count(strata.of_species(code), strata.species[name])
            for name, code in members(file.species, file.is_attack).items()
        },
        groups={name: rates_by_group(strata, column, turned) for name, column in file.groups.items()},
        volume=volume,
        prevalence=prevalence,
        operating_points=tuple(
            operating_points.operating_points(strata, turned, terms, volume=volume, prevalence=prevalence)
        ),
        notes=(*notes, *_cautions(strata, threshold)),
        strata=strata,
    )


def _cautions(strata: Strata, threshold: float) -> Iterator[str]:
    file, samples = strata.file, [each for each in (strata.bona_fide, strata.attack) if each]
    if failed := int(strata.failed.sum()):
        yield (
            f"{failed:,} of {len(file.scores):,} rows failed and have no score. "
            "They make up the non-response rates, and are in no other rate."
        )
    if (file.subject < 0).all():
        yield "There are no subjects, so the intervals take each row as another person and may be too narrow."
    elif (subjects := min(sample.subjects for sample in samples)) < _ENOUGH_SUBJECTS:
        yield f"One class has only {subjects} of the {_ENOUGH_SUBJECTS} subjects that sound intervals need."
    turned = strata.convert(threshold)
    if len(samples) == 2 and not any(each.scores[0] < turned for each in samples):
        yield "The threshold flags every score. Is it on the same scale as they are?"
    if len(samples) == 2 and all(each.scores[-1] < turned for each in samples):
        yield "The threshold flags no score at all. Is it on the same scale as they are?"
