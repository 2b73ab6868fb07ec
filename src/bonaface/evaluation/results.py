"""What an evaluation finds. Each rate is a fraction; None is a figure that the samples cannot support."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from bonaface.metrics.intervals import Estimate

if TYPE_CHECKING:
    from bonaface.evaluation.strata import Strata

Figure = Estimate | None


@dataclass(frozen=True, slots=True)
class Count:
    """The rows of one class or species. Error rates are shares of those that have a score."""

    rows: int
    failed: int
    subjects: int
    outcomes: Mapping[str, float] | None
    """The share of all rows with each outcome, where the file has them."""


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation:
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
    volume: int
    prevalence: float
    operating_points: tuple[OperatingPoint, ...]
    notes: tuple[str, ...]
    strata: "Strata" = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return as_json(self)


def as_json(result: Any) -> dict[str, Any]:
    """A result as JSON types. "intervals" repeats its shape, with [low, high] for each estimate."""
    return dict(_plain(result, float)) | {"intervals": _intervals(_plain(result, lambda figure: figure))}


def _plain(value: Any, convert: Callable[[Estimate], float]) -> Any:
    if is_dataclass(value):
        value = {part.name: getattr(value, part.name) for part in fields(value) if part.repr}
    if isinstance(value, Mapping):
        return {name: _plain(part, convert) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(part, convert) for part in value]
    return convert(value) if isinstance(value, Estimate) else value


def _intervals(value: Any) -> Any:
    if isinstance(value, Estimate):
        return [value.low, value.high]
    if isinstance(value, dict):
        return {name: found for name, part in value.items() if (found := _intervals(part))}
    return None
