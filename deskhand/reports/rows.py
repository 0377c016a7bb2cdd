"""Helpers for result rows."""

from typing import Any

from deskhand.metrics.figures import figure_of_no_records
from deskhand.metrics.model import Model

Row = dict[str, Any]
Key = tuple[Any, ...]


def key_of(row: Row, dimensions: list[str]) -> Key:
    return tuple(row[name] for name in dimensions)


def empty_row(model: Model, metrics: list[str]) -> Row:
    """Return the row of a group with no records: zero for sums and counts, and None for other metrics."""
    return {name: figure_of_no_records(model, name) for name in metrics}
