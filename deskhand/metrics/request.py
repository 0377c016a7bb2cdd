"""A request in people's words, checked and put in the file's own names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import Any

from deskhand import periods
from deskhand.errors import InvalidInput, ToolError
from deskhand.metrics.model import TIME_UNITS, Model, spelling

Condition = str | list[str]
Filters = Mapping[str, Condition]
OPTIONS: dict[str, Any] = {
    "period": {
        "type": "string",
        "format": "period",
        "description": "The user's own words, such as 'Q3 2025' or '上个月'. Leave it out for all time.",
    },
}
"""The keys of a filter that name no dimension, as JSON Schema."""
_ALL_TIME = {"", "all", "all time", "all-time", "ever", "全部", "所有时间", "全部时间"}
_LISTED = 20


@dataclass(frozen=True)
class Request:
    metrics: list[str]
    by: list[str]
    period: periods.Period | None
    where: dict[str, list[str]]


def understand(
    model: Model, metrics: Sequence[str], by: Sequence[str], period: str | None, where: Filters, today: date
) -> Request:
    if not metrics:
        raise ToolError(f"Name at least one metric. Choose from: {', '.join(model.metrics)}.")
    where = dict(where)
    period = str(where.pop("period", period) or "")
    filters: dict[str, list[str]] = {}
    for word, values in where.items():
        name = _name("dimension", word, model.dimension_words)
        if name in TIME_UNITS:
            raise ToolError(f"Give the {name} as the period, such as '2025-03', and not as a filter.")
        if not values:
            raise ToolError(f"The filter on {name} has no value. Give one, or leave the filter out.")
        filters.setdefault(name, []).extend([values] if isinstance(values, str) else values)
    return Request(
        metrics=list(dict.fromkeys(_name("metric", word, model.metric_words) for word in metrics)),
        by=list(dict.fromkeys(_name("dimension", word, model.dimension_words) for word in by)),
        period=_period(period or "", today),
        where=filters,
    )


def meanings(names: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Each spelling with the name that it stands for. A name beats another's synonym."""
    synonyms = {spelling(word): name for name, words in reversed(list(names.items())) for word in words}
    return synonyms | {spelling(name): name for name in names}


def nearest(word: str, known: Mapping[str, str]) -> str:
    """The sentence that follows "there is no `word`", given the `meanings` of what there is."""
    if close := get_close_matches(spelling(word[:100]), known):
        return f"Did you mean {' or '.join(dict.fromkeys(repr(known[match]) for match in close))}?"
    names = sorted(set(known.values()))
    more = " and others" if len(names) > _LISTED else ""
    return f"Choose from: {', '.join(names[:_LISTED])}{more}." if names else "There are none yet."


def _name(kind: str, word: str, names: Mapping[str, list[str]]) -> str:
    known = meanings(names)
    if name := (word if word in names else known.get(spelling(word))):
        return name
    raise ToolError(f"There is no {kind} {word[:100]!r}. {nearest(word, known)}")


def _period(text: str, today: date) -> periods.Period | None:
    try:
        return None if spelling(text) in _ALL_TIME else periods.resolve(text, today)
    except InvalidInput as error:
        raise ToolError(str(error)) from None
