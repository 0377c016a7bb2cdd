"""The keys of `where` that are not filters: the period, the order, the cut and the added columns."""

import re
from collections.abc import Mapping
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.model import Model, spelling
from deskhand.metrics.names import meanings

Condition = str | list[str] | dict[str, str | list[str]] | None
Filters = Mapping[str, Condition]
OPTIONS: dict[str, Any] = {
    "period": {
        "type": "string",
        "format": "period",
        "description": "The user's own words, such as 'Q3 2025' or '上个月'. Leave it out for all time.",
    },
    "sort": {"type": "string", "description": "A metric or dimension, then asc or desc."},
    "top": {"type": "integer", "description": "How many rows to keep."},
    "show": {
        "type": "array",
        "items": {"enum": ["share", "change"]},
        "description": "Adds each row's share of the total, or its change from the previous day, month or year.",
    },
}
"""The keys of a filter that name no dimension or metric, as JSON Schema."""
MAX_TOP = 10_000
_SHOWN = ("share", "change")


def share_column(metric: str) -> str:
    return f"{metric}_share"


def change_columns(metric: str) -> tuple[str, str]:
    return f"{metric}_change", f"{metric}_change_percent"


def shown(model: Model, where: Filters) -> list[str]:
    """Return what `show` asks to add to each row."""
    if not is_option(model, "show", where.get("show")):
        return []
    words = spelling(option(where, "show").replace(",", " ")).split()
    if unknown := next((word for word in words if word not in _SHOWN), None):
        raise ToolError(f"`show` cannot add {unknown[:100]!r}. Choose share, change or both.")
    return [word for word in _SHOWN if word in words]


def is_option(model: Model, key: str, value: Condition) -> bool:
    if key == "show" and key in meanings(model.dimension_words | model.metric_words):
        # A theatre's file may have a dimension of this name.
        return all(word in _SHOWN for word in ([value] if isinstance(value, str) else value or ()))
    return key in OPTIONS


def option(where: Filters, key: str) -> str:
    value = where.get(key)
    if isinstance(value, list) and (key in ("sort", "show") or len(value) < 2):
        return ",".join(value)
    if isinstance(value, list | dict):
        raise ToolError(f"Give `{key}` as one plain value, with no list or object around it.")
    return "" if value is None else str(value)


def parse_top(text: str) -> int | None:
    if text and not (re.fullmatch(r"[0-9]{1,5}", text) and 1 <= int(text) <= MAX_TOP):
        raise ToolError(f"`top` must be a whole number from 1 to {MAX_TOP:,}.")
    return int(text) if text else None
