"""Helpers for result rows."""

from decimal import Decimal
from typing import Any

from deskhand.metrics.figures import figure
from deskhand.metrics.model import Model

Row = dict[str, Any]
Key = tuple[Any, ...]


def key_of(row: Row, dimensions: list[str]) -> Key:
    return tuple(row[name] for name in dimensions)


def empty_row(model: Model, metrics: list[str]) -> Row:
    """Return the row of a group with no records: zero for sums and counts, and None for other metrics."""
    return {name: figure(model, name, dict.fromkeys(model.parts(name))) for name in metrics}


def is_number(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Decimal) and value.is_finite())
