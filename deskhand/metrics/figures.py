"""Turns the database's aggregates into figures, shares and changes, in decimal arithmetic."""

import operator
from collections.abc import Callable, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

from sqlalchemy import Numeric, cast, func, literal

from deskhand.errors import ToolError
from deskhand.metrics.expression import Sql
from deskhand.metrics.formula import Formula, Operation, evaluate, names_in
from deskhand.metrics.model import Metric, Model
from deskhand.metrics.request import Request

_EXACT = Context(prec=60, rounding=ROUND_HALF_UP)
_PLACES = 6


def is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value.is_finite())


def _calculate(function: Callable[[Any, Any], Decimal], left: Any, right: Any) -> Any:
    """Return None if a side has no value, or the divisor is zero."""
    if not (is_number(left) and is_number(right)) or (function == _EXACT.divide and not right):
        return None
    return _EXACT.plus(function(left, right))


_IN_DECIMALS = {
    "+": partial(_calculate, _EXACT.add),
    "-": partial(_calculate, _EXACT.subtract),
    "*": partial(_calculate, _EXACT.multiply),
    "/": partial(_calculate, _EXACT.divide),
}
_IN_SQL = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / func.nullif(right, 0, type_=Numeric),
}


def figure(model: Model, name: str, aggregates: Mapping[str, Any]) -> Any:
    return _rounded(_unrounded(model, name, aggregates), model.metrics[name].round)


def figure_of_no_records(model: Model, name: str) -> Any:
    """Return zero for sums and counts, and None for a mean or a ratio."""
    return figure(model, name, dict.fromkeys(model.parts(name)))


def share(model: Model, name: str, aggregates: Mapping[str, Any], totals: Mapping[str, Any]) -> Any:
    return fraction(_unrounded(model, name, aggregates), _unrounded(model, name, totals))


def fraction(part: Any, whole: Any) -> Any:
    """Return a part's fraction of the whole, or None if that is zero."""
    return _rounded(_IN_DECIMALS["/"](part, whole))


def change(before: Any, after: Any) -> tuple[Any, Decimal | None]:
    """Return the difference, and that as a percentage. A change from zero has no percentage."""
    if not (is_number(before) and is_number(after)):
        return None, None
    are_integers = type(before) is int and type(after) is int
    difference = after - before if are_integers else _EXACT.subtract(after, before)
    if not before:
        return difference, None
    # Divided by the absolute base, so that a shrinking loss is a rise.
    percent = _EXACT.divide(_EXACT.multiply(difference, 100), _EXACT.abs(before))
    return difference, _EXACT.plus(_EXACT.quantize(percent, Decimal("0.01")))


def has_shares(model: Model, formula: Formula) -> bool:
    """Whether a group's figure is a part of the total: true of sums and counts, and not of a mean or a ratio."""
    if isinstance(formula, str):
        metric = model.metrics[formula]
        return has_shares(model, metric.calculation) if metric.calculation else _is_zero_when_empty(metric)
    if not isinstance(formula, Operation):
        return False
    sign, left, right = formula
    if sign in "+-":
        return all(side == 0 or has_shares(model, side) for side in (left, right))
    if not any(names_in(right)):
        return has_shares(model, left)
    return sign == "*" and not any(names_in(left)) and has_shares(model, right)


def figure_in_sql(model: Model, name: str, aggregates: Mapping[str, Sql], *, shown: bool = False) -> Sql:
    """Build the same figure in SQL, to sort or filter by.

    It is rounded, or a float sum of 39.62 would be less than 39.62.
    """

    def unrounded(name: str) -> Sql:
        metric = model.metrics[name]
        if metric.calculation:
            value: Sql = evaluate(metric.calculation, unrounded, literal, _IN_SQL)
        else:
            value = aggregates[name]
            value = cast(func.coalesce(value, 0) if _is_zero_when_empty(metric) else value, Numeric)
        return value * literal(metric.scale) if metric.scale else value

    places = model.metrics[name].round
    return func.round(unrounded(name), places if shown and places is not None else _PLACES)


def passes_with_no_records(model: Model, request: Request) -> bool:
    """Whether the request looks for zeros: by its filters, or by putting the smallest first."""

    def empty(name: str) -> Any:
        return figure_of_no_records(model, name) if name in model.metrics else None

    if request.having:
        return all(test.holds_for(empty(test.name)) for test in request.having)
    return any(empty(name) is not None and not descending for name, descending in request.sort[:1])


def _is_zero_when_empty(metric: Metric) -> bool:
    return bool(metric.sum or metric.count or metric.count_distinct)


def _unrounded(model: Model, name: str, aggregates: Mapping[str, Any]) -> Any:
    metric = model.metrics[name]
    if metric.calculation:

        def operand(part: str) -> Any:
            value = _unrounded(model, part, aggregates)
            if not isinstance(value, int | Decimal | None):
                raise ToolError(f"{part} is not a number, so {name} cannot be worked out from it.")
            return value

        value = evaluate(metric.calculation, operand, Decimal, _IN_DECIMALS)
    else:
        value = aggregates[name]
        if value is None and _is_zero_when_empty(metric):
            value = 0
    if isinstance(value, float):
        value = Decimal(f"{value:.15g}")
    if not isinstance(value, int | Decimal):
        return value
    # PostgreSQL gives a sum of whole numbers as a decimal, and SQLite as a whole number.
    if isinstance(value, Decimal) and value.is_finite() and int(value.as_tuple().exponent) >= 0:
        value = int(value)
    return _EXACT.multiply(value, metric.scale) if metric.scale else value


def _rounded(value: Any, places: int | None = None) -> Any:
    if isinstance(value, Decimal) and not value.is_finite():
        return value
    if places is not None and isinstance(value, int | Decimal):
        return _EXACT.plus(_EXACT.quantize(value, Decimal(1).scaleb(-places)))
    if isinstance(value, Decimal) and int(value.as_tuple().exponent) < -_PLACES:
        value = _rounded(value, _PLACES).normalize(_EXACT)
    # A quotient may have an exponent: 0 / 6.01 would be shown as 0E+2.
    return Decimal(f"{value:f}") if isinstance(value, Decimal) else value
