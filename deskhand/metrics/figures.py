"""From what the database returned to the number that people read, in decimal arithmetic."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from deskhand.metrics.model import Metric, Model

_EXACT = Context(prec=60, rounding=ROUND_HALF_UP)
_PLACES = 6


def figure(model: Model, name: str, aggregates: Mapping[str, Any]) -> Any:
    metric = model.metrics[name]
    value, *below = (_scaled(model.metrics[part], aggregates[part]) for part in model.parts(name))
    if below:
        value = _scaled(metric, _EXACT.divide(value, below[0])) if value is not None and below[0] else None
    return _rounded(metric, value)


def _scaled(metric: Metric, value: Any) -> Any:
    if value is None and (metric.sum or metric.count or metric.count_distinct):
        value = 0
    if isinstance(value, float):
        value = Decimal(f"{value:.15g}")
    if not isinstance(value, int | Decimal):
        return value
    # PostgreSQL gives a sum of whole numbers as a decimal, and SQLite as a whole number.
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        value = int(value)
    return _EXACT.multiply(value, metric.scale) if metric.scale else value


def _rounded(metric: Metric, value: Any) -> Any:
    if metric.round is not None and isinstance(value, int | Decimal):
        return _EXACT.quantize(value, Decimal(1).scaleb(-metric.round))
    if isinstance(value, Decimal) and value.is_finite() and int(value.as_tuple().exponent) < -_PLACES:
        return Decimal(f"{_EXACT.quantize(value, Decimal(1).scaleb(-_PLACES)).normalize(_EXACT):f}")
    return value
