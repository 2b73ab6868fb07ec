"""What an evaluation finds. Each rate is a fraction; None is a figure that the samples cannot support."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bonaface.evaluation.measurement import Measurement
from bonaface.evaluation.strata import Count, Strata
from bonaface.metrics.intervals import Estimate

type Figure = Estimate | None


@dataclass(frozen=True, slots=True)
class GroupRates:
    bona_fide: int
    attacks: int
    failed: int
    bpcer: Figure
    apcer: Figure
    outcomes: Mapping[str, float] | None
    """Of the bona fide rows, as in `Count`."""


@dataclass(frozen=True, slots=True)
class Gap:
    """The difference between the groups with the highest and the lowest rate."""

    gap: Estimate
    highest: str
    lowest: str


@dataclass(frozen=True, slots=True)
class Grouping:
    rates: Mapping[str, GroupRates]
    largest_gap: Mapping[str, Gap | None]


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    """Expected numbers of photos, if all attacks are of the worst species."""

    use: str
    rule: str
    threshold: float
    bpcer: float
    apcer: float
    to_review: float
    most_to_review: float
    """With BPCER at the upper end of its interval."""
    attacks_in_review: float
    attacks_missed: float
    without_score: float


@dataclass(frozen=True, slots=True)
class AtThreshold:
    """All attacks are pooled."""

    threshold: float
    bpcer: float | None
    recall: float | None
    precision: float | None
    accuracy: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation(Measurement):
    name: str
    model: str | None
    terms: Mapping[str, str]
    """What to call `apcer` and `bpcer`: for morphs they are MACER and BSCER."""
    higher_is: str
    threshold: float
    threshold_source: str
    bpcer: Figure
    apcer: Figure
    """Of the worst species."""
    worst_species: str | None
    apcer_pooled: Figure
    apcer_by_species: Mapping[str, Figure]
    hter: Figure
    acer: Figure
    eer: Figure
    auc: Figure
    eer_by_species: Mapping[str, Figure]
    bpcer_at_apcer: Mapping[str, Figure]
    bpcer_at_pooled_apcer: Mapping[str, Figure]
    apcer_at_bpcer: Mapping[str, Figure]
    non_response: Mapping[str, float | None]
    accuracy: float
    precision: float | None
    recall: float | None
    confusion: Mapping[str, Mapping[str, int]]
    """For each true class, how many were flagged, passed or failed."""
    counts: Mapping[str, Count]
    counts_by_species: Mapping[str, Count]
    groups: Mapping[str, Grouping]
    by_quality: Mapping[str, Grouping] | None = None
    """For each quality measure, the rates in its thirds, if they were asked for."""
    at_thresholds: tuple[AtThreshold, ...] = ()
    volume: int
    prevalence: float
    operating_points: tuple[OperatingPoint, ...]
    notes: tuple[str, ...]
    strata: Strata = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """For morphs, the main rates stand under ISO/IEC 20059's names too."""
        record = Measurement.to_dict(self)
        if self.terms["apcer"] == "MACER":
            names = {"macer": "apcer", "macer_by_species": "apcer_by_species", "bscer": "bpcer"}
            for part in (record, record["intervals"]):
                part |= {name: part[usual] for name, usual in names.items() if usual in part}
        return record
