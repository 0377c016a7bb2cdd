"""Collects the numbers in tool results and user messages, each with the labels of its row."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import pairwise
from typing import Any

from deskhand.periods.labels import time_label
from deskhand.periods.period import containing
from deskhand.reports.grounding.figures import Figure, find_figures
from deskhand.reports.grounding.mentions import TIME_UNITS, time_unit
from deskhand.toolcalls.serializing import json_bytes

_MONTH_DAYS = 30.44
_OF_THE_QUERY = ("metrics", "by", "show", "sort", "notes")
_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d)?", re.ASCII)
_IN_PERCENT = re.compile("percent|pct|%", re.IGNORECASE)
_MAY_BE_PERCENT = re.compile("rate|ratio|^share|growth|margin|[率比]", re.IGNORECASE)
_ADDED = re.compile("_(?:share|change|change_percent)$")
_CHANGE = re.compile("change|growth|delta|diff|increase|yoy|mom|[增涨]|[同环]比", re.IGNORECASE)

Labels = Mapping[str, str]
"""A value for each dimension. Those of time go by their unit, whatever their column is called."""


@dataclass(frozen=True)
class Source:
    """Where a number stands."""

    row: Labels = field(default_factory=dict)
    """Empty for a total, and for whatever else is in no row."""
    table: Sequence[Labels] = ()
    scope: Labels = field(default_factory=dict)
    """The period and the filters of the whole result."""
    following: Labels = field(default_factory=dict)
    """The next step in time, which is said to come "from" this number."""
    preceding: Labels = field(default_factory=dict)
    """The step before, which a change is measured from."""
    sides: Mapping[str, Labels] = field(default_factory=dict)
    """In a comparison, the periods of the columns `before` and `after`."""
    is_later_side: bool = False
    column: str = ""
    metric: str = ""
    """What it is a figure, a share or a change of, if it is in a result of analytics."""
    is_text: bool = False
    """It is in prose, which does not say what kind of number it is."""

    @property
    def is_change(self) -> bool:
        return bool(_CHANGE.search(self.column))


class Evidence:
    def __init__(self, results: Iterable[Any], asked: Iterable[str]) -> None:
        self.labels: defaultdict[str, set[str]] = defaultdict(set)
        self.breakdowns: set[str] = set()
        self.metrics: set[str] = set()
        self.lengths: set[int] = set()
        """Of the results' periods, in days and in months."""
        self._numbers: defaultdict[str, list[tuple[float, Source]]] = defaultdict(list)
        self.asked = [figure for text in asked for figure in find_figures(text)]
        for result in results:
            text = result if isinstance(result, str) else json_bytes(result).decode()
            try:
                self._add(json.loads(text, parse_float=str, parse_int=str), "", Source())
            except (ValueError, RecursionError):
                self._add(text, "", Source())
        for numbers in self._numbers.values():
            numbers.sort(key=_size)

    def matching(self, figure: Figure) -> Iterator[tuple[float, Source]]:
        """Yield the numbers that the figure may stand for, of either sign."""
        numbers = self._numbers[figure.kind]
        start, end = (bisect_left(numbers, bound, key=_size) for bound in (figure.low, figure.high))
        yield from numbers[start:end]

    def _add(self, value: Any, name: str, source: Source) -> None:
        if isinstance(value, dict):
            self._add_object(value, name, source)
        elif isinstance(value, list):
            self._add_rows(value, name, source)
        elif isinstance(value, str) and _NUMBER.fullmatch(value):
            self._add_number(float(value), name, source)
        elif isinstance(value, str):
            for figure in find_figures(value):
                number = figure.size * (figure.sign or 1)
                self._numbers[figure.kind].append((number, replace(source, is_text=True)))

    def _add_number(self, number: float, name: str, source: Source) -> None:
        metric = name if name in self.metrics else _ADDED.sub("", name)
        source = replace(source, column=name, metric=metric if metric in self.metrics else source.metric)
        if _IN_PERCENT.search(name):
            shown = [("percent", number)]
        else:
            shown = [("amount", number), ("times", number), ("percent", number * 100)]
        if _MAY_BE_PERCENT.search(name) and not name.endswith("_share"):
            shown.append(("percent", number))
        if name.endswith("cents"):
            shown.append(("amount", number / 100))
        for kind, value in shown:
            self._numbers[kind].append((value, source))

    def _add_object(self, result: dict[str, Any], key: str, source: Source) -> None:
        if isinstance(result.get("metrics"), list):
            self.metrics.update(each for each in result["metrics"] if isinstance(each, str))
        if source.sides and "change" in result:
            # A row of a comparison names its metric, and a total stands under that name.
            source = replace(source, metric=str(result.get("metric", key)))
            self.metrics.add(source.metric)
        if scope := _period_labels(result) | _filter_labels(result.get("where")):
            source = replace(source, scope=self._known(scope))
        with suppress(KeyError, TypeError, ValueError):
            days = (date.fromisoformat(result["end"]) - date.fromisoformat(result["start"])).days + 1
            self.lengths |= {days, round(days / _MONTH_DAYS)}
        if isinstance(result.get("before"), dict) and isinstance(result.get("after"), dict):
            sides = {side: self._known(_period_labels(result[side])) for side in ("before", "after")}
            source = replace(source, sides=sides)
        for name, part in result.items():
            if name in source.sides:
                scope, following = {**source.scope, **source.sides[name]}, source.sides["after"]
                self._add(
                    part,
                    name,
                    replace(source, scope=scope, following=following, is_later_side=name == "after"),
                )
            else:
                self._add(part, name, source)

    def _add_rows(self, rows: list[Any], name: str, source: Source) -> None:
        table = [self._known(_row_labels(row)) if isinstance(row, dict) else {} for row in rows]
        values = {key: sorted({row[key] for row in table if key in row}) for key in set().union(*table)}
        self.breakdowns.update(values)
        for count in () if name in _OF_THE_QUERY else (len(rows), *map(len, values.values())):
            self._numbers["amount"].append((count, Source(column="groups")))
        steps = {unit: values[unit] for unit in TIME_UNITS if unit in values}
        following = {label: after for labels in steps.values() for label, after in pairwise(labels)}
        preceding = {after: label for label, after in following.items()}
        for row, labels in zip(rows, table, strict=True):
            after, before = (
                {unit: near.get(labels.get(unit, ""), "") for unit in steps}
                for near in (following, preceding)
            )
            self._add(row, name, replace(source, row=labels, table=table, following=after, preceding=before))

    def _known(self, labels: dict[str, str]) -> dict[str, str]:
        for dimension, label in labels.items():
            self.labels[dimension].add(label)
        return labels


def _size(number: tuple[float, Source]) -> float:
    return abs(number[0])


def _row_labels(row: dict[str, Any]) -> dict[str, str]:
    labels = {}
    for name, value in row.items():
        # In a comparison, `metric` says what the row's figures measure.
        if not isinstance(value, str) or not value.strip() or name == "metric":
            continue
        if not _NUMBER.fullmatch(value) or name.lower().endswith("year"):
            labels[time_unit(value) or (f"{name}_" if name in TIME_UNITS else name)] = value
    return labels


def _period_labels(result: dict[str, Any]) -> dict[str, str]:
    """Return the day, month, quarter and year that a result's dates lie within."""
    try:
        start, end = date.fromisoformat(result["start"]), date.fromisoformat(result["end"])
        steps = {unit: containing(start, unit) for unit in TIME_UNITS}
    except (KeyError, TypeError, ValueError, OverflowError):
        return {}
    return {unit: time_label(step.start, unit) for unit, step in steps.items() if end <= step.end}


def _filter_labels(where: Any) -> dict[str, str]:
    """Return the filters that keep one value."""
    if not isinstance(where, dict):
        return {}
    single = {name: kept[0] for name, kept in where.items() if isinstance(kept, list) and len(kept) == 1}
    return _row_labels(where | single)
