"""The base of every result that holds estimates."""

from typing import Any

from bonaface.metrics.intervals import Estimate
from bonaface.results import as_json


class Measurement:
    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON types. "intervals" repeats its shape, with [low, high] for each estimate."""
        record = as_json(self)
        return {**record, "intervals": _intervals(record)}


def _intervals(value: Any) -> Any:
    if isinstance(value, Estimate):
        return [value.low, value.high]
    if isinstance(value, dict):
        return {name: found for name, part in value.items() if (found := _intervals(part))}
    return None
