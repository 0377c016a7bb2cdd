"""Collects the numbers in tool results and user messages that can support an answer's figures."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from itertools import combinations
from math import fsum
from typing import Any

from deskhand.reports.grounding.figures import Figure, find_figures
from deskhand.reports.grounding.tables import (
    FEW,
    Candidates,
    Table,
    amounts,
    as_number,
    comparisons,
    contains_near,
)

_RECENT_TABLES = 6
_MONTH_DAYS = 30.44
_TOP_ROWS = re.compile(r"\b(?:top|first|largest|biggest|best|together|combined)\b|前|合计")


class Evidence:
    def __init__(self, results: Iterable[str], asked: Iterable[str], answer: str) -> None:
        self._answer = answer
        self._tables: list[Table] = []
        self._exact: list[float] = []
        self._approximate: defaultdict[str, list[float]] = defaultdict(list)
        for text in asked:
            self._add_text(text)
        for text in results:
            try:
                self._add(json.loads(text, parse_float=str, parse_int=str), "")
            except (ValueError, RecursionError):
                self._add_text(text)
        for values in (self._exact, *self._approximate.values()):
            values.sort()

    def unsupported(self, figures: list[Figure], sentence: str, before: str) -> list[Figure]:
        """Return the figures of a sentence that are neither stated in the evidence nor derived from it."""
        stated = [figure for figure in figures if self._is_stated(figure)]
        if len(stated) == len(figures):
            return []
        derived: defaultdict[str, list[float]] = defaultdict(list)
        for kind, value in self._derived(stated, sentence, before):
            derived[kind].append(abs(value))
        for values in derived.values():
            values.sort()
        return [
            figure
            for figure in figures
            if self._has_wrong_sign(figure)
            or not (
                self._is_stated(figure)
                or contains_near(derived[figure.kind], figure.size, figure.tolerance)
                or any(column.matches_precisely(figure) for table in self._recent for column in table.columns)
            )
        ]

    @property
    def _recent(self) -> list[Table]:
        return self._tables[-_RECENT_TABLES:]

    def _is_stated(self, figure: Figure) -> bool:
        approximate = self._approximate[figure.kind]
        return any(
            contains_near(self._exact, side, 0) or contains_near(approximate, side, figure.tolerance)
            for side in figure.values
        )

    def _has_wrong_sign(self, figure: Figure) -> bool:
        """Whether the evidence has this figure, but with the opposite sign."""
        return not self._is_stated(figure) and self._is_stated(figure._replace(sign=0))

    def _derived(self, stated: list[Figure], sentence: str, before: str) -> Candidates:
        for one, other in combinations(stated[:FEW], 2):
            if one.kind == other.kind:
                yield from comparisons("%" if one.kind == "percent" else "", one.size, other.size)
        totals_by_name: defaultdict[str, list[float]] = defaultdict(list)
        top_rows = bool(_TOP_ROWS.search(sentence))
        for table in self._recent:
            named = table.named(sentence)
            # "That is 12% of the total" is about the rows of the sentence before.
            for rows in [named] if named else [None, *filter(None, [table.named(before)])]:
                for column in table.columns:
                    yield from column.derived(rows, top_rows=top_rows)
            yield from table.ratios(named)
            for column in table.columns:
                totals_by_name[column.name].append(fsum(column.values(named)))
                if not named:
                    yield from (shown for value in column.ordered for shown in amounts(column.name, value))
        # The same column of two results, such as two periods; and the totals of a comparison.
        totals_by_name["change"] = [
            *totals_by_name.pop("before", [])[-1:],
            *totals_by_name.pop("after", [])[-1:],
        ]
        for name, totals in totals_by_name.items():
            yield from amounts(name, fsum(totals))
            for pair in combinations(totals[-FEW:], 2):
                yield from comparisons(name, *pair)

    def _add(self, value: Any, name: str, *, in_table: bool = False) -> None:
        if (number := as_number(value)) is not None:
            self._exact.append(number)
            if not in_table:
                self._add_approximate(amounts(name, number))
        elif isinstance(value, str):
            self._add_text(value)
        elif isinstance(value, dict):
            with suppress(KeyError, TypeError, ValueError):
                days = (date.fromisoformat(value["end"]) - date.fromisoformat(value["start"])).days + 1
                self._exact += [days, round(days / _MONTH_DAYS)]
            for key, part in value.items():
                self._add(part, key, in_table=in_table and not isinstance(part, dict | list))
        elif isinstance(value, list):
            self._exact.append(len(value))
            table = Table([row if isinstance(row, dict) else {name: row} for row in value], self._answer)
            self._add_approximate(table.totals())
            if table.columns:
                self._tables.append(table)
            for row in value:
                self._add(row, name, in_table=True)

    def _add_text(self, text: str) -> None:
        self._add_approximate(
            (figure.kind, value) for figure in find_figures(text) for value in figure.values
        )

    def _add_approximate(self, candidates: Candidates) -> None:
        for kind, value in candidates:
            self._approximate[kind].append(value)
