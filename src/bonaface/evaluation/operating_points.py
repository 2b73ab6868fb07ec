"""Choosing a threshold, and what one means for the people who review the flagged photos."""

from collections.abc import Iterator, Mapping

from bonaface import metrics
from bonaface.errors import UsageError
from bonaface.evaluation.choices import Criterion
from bonaface.evaluation.performance import AtThreshold, OperatingPoint
from bonaface.evaluation.strata import Strata
from bonaface.metrics import estimates

APCER_TARGETS = (0.1, 0.05, 0.01)
BPCER_TARGETS = (0.1, 0.01, 0.001)


def shortfall(strata: Strata, criterion: Criterion, target: float | None = None) -> str | None:
    """Why these scores cannot support a threshold for `criterion`, if they cannot."""
    if target is None:
        both = strata.bona_fide and strata.attack
        return None if both else "needs both bona fide and attack scores"
    have, kind = {
        Criterion.BPCER: (len(strata.bona_fide), "bona fide scores"),
        Criterion.APCER: (min(map(len, strata.scored_species), default=0), "attack scores of each species"),
        Criterion.POOLED_APCER: (len(strata.attack), "attack scores"),
    }[criterion]
    needed = metrics.samples_needed(target)
    return f"needs at least {needed:,} {kind}, and there are {have:,}" if have < needed else None


def describe(criterion: Criterion, target: float | None, terms: Mapping[str, str]) -> str:
    rate = f"at most {100 * (target or 0):g}%"
    return {
        Criterion.EER: "equal error rates",
        Criterion.HTER: "the lowest HTER",
        Criterion.BPCER: f"{terms['bpcer']} {rate}",
        Criterion.APCER: f"{terms['apcer']} {rate}",
        Criterion.POOLED_APCER: f"pooled {terms['apcer']} {rate}",
    }[criterion]


def choose_threshold(
    strata: Strata, criterion: Criterion, target: float | None = None, *, cautious: bool = False
) -> float:
    """The threshold, where higher means attack. `cautious` is as for `threshold_for_apcer`."""
    if (target is None) != (criterion in (Criterion.EER, Criterion.HTER)):
        raise UsageError(
            "A --target rate goes with --choose bpcer, apcer or pooled-apcer, and only with them."
        )
    if target is not None and not 0 < target < 1:
        raise UsageError(f"The target must lie between 0 and 1, not {target}.")
    if cause := shortfall(strata, criterion, target):
        raise UsageError(f"{strata.file.name}: choosing a threshold {cause}. Or give one with --threshold.")
    genuine, attacks = strata.bona_fide.scores, strata.attack.scores
    if target is None:
        choose = (
            metrics.threshold_for_eer if criterion is Criterion.EER else metrics.threshold_for_lowest_hter
        )
        return choose(genuine, attacks)
    if criterion is Criterion.BPCER:
        return metrics.threshold_for_bpcer(genuine, target=target)
    species = strata.scored_species if criterion is Criterion.APCER else [strata.attack]
    return metrics.threshold_for_apcer(
        *(sample.scores for sample in species), target=target, cautious=cautious
    )


def operating_points(
    strata: Strata, threshold: float, terms: Mapping[str, str], *, volume: int, prevalence: float
) -> Iterator[OperatingPoint]:
    """A gate that sees everyone must raise few false alarms; a second look must miss few attacks."""
    if shortfall(strata, Criterion.EER):
        return
    uses = [("Primary gate", Criterion.BPCER, target) for target in BPCER_TARGETS[1:]]
    uses += [("Secondary screening", Criterion.APCER, target) for target in APCER_TARGETS]
    thresholds = [("As evaluated", "the threshold above", threshold)] + [
        (use, describe(criterion, target, terms), choose_threshold(strata, criterion, target))
        for use, criterion, target in uses
        if not shortfall(strata, criterion, target)
    ]
    attack_rows = int(strata.file.is_attack.sum())
    attacks = volume * prevalence * len(strata.attack) / attack_rows
    genuine = volume * (1 - prevalence) * len(strata.bona_fide) / (len(strata.failed) - attack_rows)
    for use, rule, chosen in thresholds:
        bpcer = estimates.bpcer(strata.bona_fide, chosen)
        apcer = max(metrics.apcer(sample.scores, chosen) for sample in strata.scored_species)
        caught = attacks * (1 - apcer)
        yield OperatingPoint(
            use,
            rule,
            strata.convert(chosen),
            float(bpcer),
            apcer,
            to_review=genuine * bpcer + caught,
            most_to_review=genuine * bpcer.high + caught,
            attacks_in_review=caught,
            attacks_missed=attacks * apcer,
            without_score=max(volume - genuine - attacks, 0),
        )


def at_threshold(strata: Strata, threshold: float) -> AtThreshold:
    """The plain rates at a threshold on the file's own scale."""
    genuine, attacks = len(strata.bona_fide), len(strata.attack)
    false_alarms, caught = (
        len(each) - int(each.scores.searchsorted(strata.convert(threshold)))
        for each in (strata.bona_fide, strata.attack)
    )
    return AtThreshold(
        threshold,
        bpcer=share(false_alarms, genuine),
        recall=share(caught, attacks),
        precision=share(caught, caught + false_alarms),
        accuracy=(caught + genuine - false_alarms) / (genuine + attacks),
    )


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
