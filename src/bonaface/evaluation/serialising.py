"""Results as JSON, with the interval of each estimate beside it."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from bonaface.metrics.intervals import Estimate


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
