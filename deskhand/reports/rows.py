"""Rows of figures, and the rows that a result lacks."""

from decimal import Decimal
from typing import Any

from deskhand.metrics.figures import figure
from deskhand.metrics.model import Model

Row = dict[str, Any]
Key = tuple[Any, ...]


def key_of(row: Row, dimensions: list[str]) -> Key:
    return tuple(row[name] for name in dimensions)


def empty_row(model: Model, metrics: list[str]) -> Row:
    """Where there are no records, a sum or a count is zero, and an average, an extreme or a ratio is None."""
    return {name: figure(model, name, dict.fromkeys(model.parts(name))) for name in metrics}


def is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value.is_finite())
