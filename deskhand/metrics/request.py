"""Validates a request, and resolves its words to the names in the metrics file."""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from deskhand import periods
from deskhand.errors import InvalidInput, ToolError
from deskhand.metrics.model import TIME_UNITS, Model, RowFilters, spelling
from deskhand.metrics.names import meanings, name_of
from deskhand.metrics.options import (
    Condition,
    Filters,
    change_columns,
    is_option,
    option,
    parse_top,
    share_column,
    shown,
)
from deskhand.metrics.roles import caller_roles, row_filters_for

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MAX_VALUES = 1000

_OPERATORS = ("=", "!=", *COMPARISONS, "contains")
_ALIASES = {"in": "=", "==": "=", "eq": "=", "not in": "!=", "<>": "!=", "ne": "!=", "not": "!="}
_ALIASES |= {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_ALL_TIME = {"", "all", "all time", "all-time", "ever", "全部", "所有时间", "全部时间"}
_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})", re.ASCII)
_SORT = re.compile(r"(?P<minus>-)?(?P<name>.*?)(?: (?P<way>asc|desc)(?:ending)?)?", re.IGNORECASE)


class Filter(NamedTuple):
    """One condition on a dimension or a metric. `=` and `contains` hold for any of the values."""

    name: str
    operator: str
    values: list[str]

    def numbers(self) -> list[Decimal]:
        for word in self.values:
            if not _NUMBER.fullmatch(word.strip()):
                raise ToolError(
                    f"{self.name} holds numbers, and {word[:100]!r} is not one. Write it as 1234.5."
                )
        return [Decimal(word) for word in self.values]

    def holds_for(self, figure: Any) -> bool:
        numbers = self.numbers()
        if not isinstance(figure, int | Decimal) or Decimal(figure).is_nan():
            return False
        if self.operator in COMPARISONS:
            return bool(COMPARISONS[self.operator](figure, numbers[0]))
        return (figure in numbers) == (self.operator == "=")


class Sort(NamedTuple):
    name: str
    descending: bool


@dataclass(frozen=True)
class Request:
    metrics: list[str]
    """Those asked for, then any that a filter or the order names. With none, it is a listing."""
    by: list[str]
    period: periods.Period | None
    today: date
    row_filters: RowFilters
    """Those of the caller's roles."""
    where: list[Filter] = field(default_factory=list)
    having: list[Filter] = field(default_factory=list)
    sort: list[Sort] = field(default_factory=list)
    top: int | None = None
    show: list[str] = field(default_factory=list)

    @property
    def ranking(self) -> list[Sort]:
        # With `top`, months are ranked by the metric and not by date.
        by_time = [] if self.top else [Sort(name, False) for name in self.by if name in TIME_UNITS]
        return self.sort or [*by_time, *(Sort(name, True) for name in self.metrics[:1])]


def understand(
    model: Model,
    metrics: Sequence[str],
    by: Sequence[str],
    period: str | None,
    where: Filters,
    today: date,
    roles: Collection[str] | None = None,
) -> Request:
    """Parse and validate a query. Raise ToolError if it is invalid or the roles do not allow it."""
    roles = caller_roles(model) if roles is None else roles
    words = {"metric": model.metric_words, "dimension": model.dimension_words}
    words["dimension or metric"] = words["dimension"] | words["metric"]

    def resolve_name(kind: str, word: str) -> str:
        if word in words[kind] and not model.allows(word, roles):
            raise ToolError(f"Your roles do not let you use {word}. Leave it out, or ask for access.")
        return name_of(kind, word, {n: also for n, also in words[kind].items() if model.allows(n, roles)})

    def dimension_or_metric(word: str) -> str:
        name = resolve_name("dimension or metric", word)
        matches = [meanings(words[kind]).get(spelling(word)) for kind in ("dimension", "metric")]
        if name != word and all(matches):
            raise ToolError(
                f"{word!r} could be the dimension {matches[0]} or the metric {matches[1]}. Name one."
            )
        return name

    options = {key: value for key, value in where.items() if is_option(model, key, value)}
    text, sort, top = (option(options, key) for key in ("period", "sort", "top"))
    show = shown(model, where)
    if text and period and text != period:
        raise ToolError("The period is given twice. Keep one.")
    tests = [
        t
        for word, value in where.items()
        if word not in options
        for t in _tests(dimension_or_metric(word), value)
    ]
    if metrics and sort.strip().lower() in ("asc", "desc"):
        sort = f"{metrics[0]} {sort}"
    asked = [resolve_name("metric", word) for word in metrics]
    # The columns that `show` adds can be sorted by. Shares come in the order of their metric.
    added = {spelling(share_column(name)): name for name in asked if "share" in show}
    added |= {spelling(each): each for name in asked for each in change_columns(name) if "change" in show}

    def column(word: str) -> str:
        return added.get(spelling(word)) or dimension_or_metric(word)

    order = [_sort(model, term, column) for term in sort.split(",") if term.strip()]
    implied = (name for name in [*(s.name for s in order), *(t.name for t in tests)] if name in model.metrics)
    request = Request(
        metrics=list(dict.fromkeys([*asked, *implied])),
        by=list(dict.fromkeys(resolve_name("dimension", word) for word in by)),
        period=None if is_all_time(text or period or "") else days(text or period or "", today),
        today=today,
        row_filters=row_filters_for(model, roles),
        where=[test for test in tests if test.name not in model.metrics],
        having=[test for test in tests if test.name in model.metrics],
        sort=order,
        top=parse_top(top),
        show=show,
    )
    if problem := next(_problems(request), None):
        raise ToolError(problem)
    return request


def is_all_time(period: str) -> bool:
    return spelling(period) in _ALL_TIME


def days(text: str, today: date) -> periods.Period:
    try:
        return periods.resolve(text, today)
    except InvalidInput as error:
        raise ToolError(str(error)) from None


def _tests(name: str, condition: Condition) -> Iterator[Filter]:
    if name in TIME_UNITS:
        raise ToolError(f"Give the {name} as the period, such as '2025-03', and not as a filter.")
    if not condition:
        raise ToolError(f"The filter on {name} has no value. Give one, or leave the filter out.")
    by_operator = condition if isinstance(condition, dict) else {"=": condition}
    for word, given in by_operator.items():
        test = Filter(name, _ALIASES.get(word, word), [given] if isinstance(given, str) else list(given))
        if test.operator not in _OPERATORS:
            raise ToolError(f"There is no test {word[:100]!r}. Choose from: {', '.join(_OPERATORS)}.")
        if test.operator in COMPARISONS:
            max_values = 1
        elif test.operator == "contains":
            max_values = 20
        else:
            max_values = MAX_VALUES
        if not 1 <= len(test.values) <= max_values or any(len(value) > 1000 for value in test.values):
            count = "one value" if max_values == 1 else f"1 to {max_values} values"
            raise ToolError(f"Give `{name} {test.operator}` {count}, of at most 1,000 characters.")
        yield test


def _sort(model: Model, term: str, column: Callable[[str], str]) -> Sort:
    parts = _SORT.fullmatch(" ".join(term[:200].split()))
    assert parts
    name = column(parts["name"])
    if parts["way"]:
        return Sort(name, parts["way"].lower() == "desc")
    return Sort(name, bool(parts["minus"]) or name not in model.dimension_words)


def _problems(request: Request) -> Iterator[str]:
    if not request.metrics and not request.by:
        yield "Name at least one metric, or a dimension to list."
    if not request.metrics and (request.period or TIME_UNITS.keys() & request.by):
        yield "Only metrics have dates. Name the metric whose dates you mean."
    if request.show and not request.metrics:
        yield f"Only metrics have a {request.show[0]}. Name one."
    if "share" in request.show and not request.by:
        yield "A share is a row's part of the total. Say what to break it down by."
    units = [unit for unit in TIME_UNITS if unit in request.by]
    if "change" in request.show and not units:
        yield "A change is from the previous day, month or year. Break it down by time, or compare two periods."
    if "change" in request.show and len(units) > 1 and units[0] == "week":
        yield f"A week can lie in two {units[1]}s. Ask for the change by one of them."
    changes = [column for name in request.metrics for column in change_columns(name)]
    for name, _ in request.sort:
        if name not in (*request.metrics, *request.by, *(changes if "change" in request.show else ())):
            yield f"To sort by {name}, break the figures down by it too."
    for test in request.having:
        if not request.by:
            yield f"A filter on {test.name} chooses among groups. Say what to break it down by."
        if test.operator == "contains":
            yield f"{test.name} is a figure, so compare it with =, !=, <, <=, > or >=."
