"""Scales, divides and rounds the database's aggregates, in decimal arithmetic."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from sqlalchemy import Numeric, cast, func, literal

from deskhand.metrics.expression import Sql
from deskhand.metrics.model import Metric, Model
from deskhand.metrics.request import COMPARISONS, Filter, Request

_EXACT = Context(prec=60, rounding=ROUND_HALF_UP)
_PLACES = 6


def figure(model: Model, name: str, aggregates: Mapping[str, Any]) -> Any:
    metric = model.metrics[name]
    value, *denominator = (_scaled(model.metrics[part], aggregates[part]) for part in model.parts(name))
    if denominator:
        value = (
            _scaled(metric, _EXACT.divide(value, denominator[0]))
            if value is not None and denominator[0]
            else None
        )
    return _rounded(metric, value)


def figure_in_sql(model: Model, name: str, aggregates: Mapping[str, Sql], *, shown: bool = False) -> Sql:
    """Build the same figure in SQL, to sort or filter by.

    It is rounded, or a float sum of 39.62 would be less than 39.62.
    """

    def scaled(metric: Metric, value: Sql) -> Sql:
        value = cast(func.coalesce(value, 0) if _is_zero_when_empty(metric) else value, Numeric)
        return value * literal(metric.scale) if metric.scale else value

    metric = model.metrics[name]
    value, *denominator = (scaled(model.metrics[part], aggregates[part]) for part in model.parts(name))
    if denominator:
        value = scaled(metric, value / func.nullif(denominator[0], 0, type_=Numeric))
    return func.round(value, metric.round if shown and metric.round is not None else _PLACES)


def passes_with_no_records(model: Model, request: Request) -> bool:
    """Whether the request looks for zeros: by its filters, or by putting the smallest first."""

    def is_zero(name: str) -> bool:
        return name in model.metrics and _is_zero_when_empty(model.metrics[name])

    def passes(test: Filter) -> bool:
        if test.operator in COMPARISONS:
            return bool(COMPARISONS[test.operator](0, test.numbers()[0]))
        return (0 in test.numbers()) == (test.operator == "=")

    if request.having:
        return all(is_zero(test.name) and passes(test) for test in request.having)
    return any(is_zero(name) and not descending for name, descending in request.sort[:1])


def _is_zero_when_empty(metric: Metric) -> bool:
    return bool(metric.sum or metric.count or metric.count_distinct)


def _scaled(metric: Metric, value: Any) -> Any:
    if value is None and _is_zero_when_empty(metric):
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
    if isinstance(value, Decimal) and not value.is_finite():
        return value
    if metric.round is not None and isinstance(value, int | Decimal):
        return _EXACT.quantize(value, Decimal(1).scaleb(-metric.round))
    if isinstance(value, Decimal) and int(value.as_tuple().exponent) < -_PLACES:
        return Decimal(f"{_EXACT.quantize(value, Decimal(1).scaleb(-_PLACES)).normalize(_EXACT):f}")
    return value
