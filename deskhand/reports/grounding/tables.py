"""The figures that can be derived from rows: sums, averages, shares, differences and ratios.

A table of 100 rows has 10,000 percentage changes, so some pair gives almost any percentage. A derived figure
therefore counts only if it comes from the rows that its sentence is about, or is too precise to match by chance.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from math import fsum
from typing import Any

from deskhand.reports.grounding.figures import MONTHS, Figure

Candidates = Iterator[tuple[str, float]]
"""Values, each with the kind of figure that could show it."""

FEW = 4
_MAX_CHANCE_MATCH = 0.01
_DECIMAL = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d)?", re.ASCII)
_LABEL_KEY = re.compile(r"(?:^|_)id$|^year$", re.IGNORECASE)
_PERCENT_KEY = re.compile("percent|pct|rate|ratio|share|growth|margin|[%率比]", re.IGNORECASE)


def as_number(value: Any) -> float | None:
    return float(value) if isinstance(value, str) and _DECIMAL.fullmatch(value) else None


def _spellings(label: str) -> Iterator[str]:
    yield from {label.casefold(), label.casefold().replace("_", " ")}
    if match := re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])(?:-(\d\d))?", label):
        month, day = MONTHS[int(match[1]) - 1], int(match[2] or 0)
        for name in (month, month[:3]):
            yield from (f"{name} {day}", f"{day} {name}") if day else (name,)
        yield f"{int(match[1])}月{day or ''}"
        yield from _quarter((int(match[1]) + 2) // 3)
    elif match := re.fullmatch(r"\d{4}-Q([1-4])", label):
        yield from _quarter(int(match[1]))


def _quarter(number: int) -> tuple[str, ...]:
    half = ("h1", "first half", "上半年") if number <= 2 else ("h2", "second half", "下半年")
    return f"q{number}", f"{number}季度", f"{'一二三四'[number - 1]}季度", *half


def _mentions(text: str, word: str) -> bool:
    if word not in text:
        return False
    edge = r"(?:(?<![a-z\d])|(?![a-z\d]))"
    return bool(re.search(edge + re.escape(word) + edge, text))


def amounts(name: str, value: float) -> Candidates:
    """Yield the ways to display a value of the field `name`."""
    yield from (("amount", value), ("times", value), ("percent", value * 100))
    if _PERCENT_KEY.search(name):
        yield "percent", value
    if name.endswith("cents"):
        yield "amount", value / 100


def _differences(name: str, one: float, other: float) -> Candidates:
    yield from amounts(name, one - other)
    for top, base in ((one, other), (other, one)):
        if base:
            yield from (("percent", (top - base) / base * 100), ("times", top / base))


def comparisons(name: str, one: float, other: float) -> Candidates:
    """Like `_differences`, for figures from different columns, which may also be a part and its whole."""
    yield from _differences(name, one, other)
    if one and other:
        yield "percent", min(one / other, other / one) * 100


def contains_near(ordered: Sequence[float], value: float, tolerance: float) -> bool:
    tolerance += abs(value) * 1e-14
    at = bisect_left(ordered, value - tolerance)
    return at < len(ordered) and ordered[at] <= value + tolerance


class Column:
    def __init__(self, name: str, cells: dict[int, float]) -> None:
        self.name, self.cells = name, cells
        self.ordered, self.total = sorted(cells.values()), fsum(cells.values())

    def values(self, rows: Sequence[int] | None) -> list[float]:
        return (
            list(self.cells.values()) if rows is None else [self.cells[at] for at in rows if at in self.cells]
        )

    def derived(self, rows: Sequence[int] | None, *, top_rows: bool) -> Candidates:
        """Yield the figures derived from these rows or, with None, from the whole column."""
        values = self.values(rows)
        if not values:
            return
        if len(values) > FEW:
            low, high = min(values), max(values)
            pairs = [(values[0], values[1]), (values[0], values[-1]), (values[-2], values[-1]), (low, high)]
            parts = [values[0], values[-1], low, high]
        else:
            pairs, parts = list(combinations(values, 2)), list(values)
        if rows and len(values) == 1:
            others = [*self.values([rows[0] - 1, rows[0] + 1]), self.total / len(self.cells)]
            pairs = [(values[0], other) for other in others]
        sums = [fsum(values), *(fsum(values[:count]) for count in (2, 3, 5, 10) if top_rows)]
        if rows:
            sums.append(self.total - sums[0])
        for value in (*(values if rows else ()), *sums, sums[0] / len(values)):
            yield from amounts(self.name, value)
        if self.total:
            yield from (("percent", part / self.total * 100) for part in (*parts, *sums))
        for one, other in pairs:
            yield from _differences(self.name, one, other)

    def matches_precisely(self, figure: Figure) -> bool:
        """Whether any row or pair of rows gives the figure, if it is too precise for that to be chance."""
        count, size, tolerance = len(self.ordered), figure.size, figure.tolerance
        allowed = _MAX_CHANCE_MATCH * size / (2 * tolerance)
        if figure.kind == "amount":
            if count <= allowed and any(
                contains_near(self.ordered, side, tolerance) for side in (size, -size)
            ):
                return True
            return count**2 / 2 <= allowed and any(
                contains_near(self.ordered, low + size, tolerance) for low in self.ordered
            )
        size, tolerance = (size / 100, tolerance / 100) if figure.kind == "percent" else (size - 1, tolerance)
        may_be_share = figure.kind == "percent" and count <= allowed
        if may_be_share and contains_near(self.ordered, size * self.total, abs(tolerance * self.total)):
            return True
        return count**2 <= allowed and any(
            contains_near(self.ordered, base * (1 + change), abs(base * tolerance))
            for base in self.ordered
            for change in (size, -size)
            if base
        )


class Table:
    def __init__(self, rows: list[dict[str, Any]], answer: str) -> None:
        cells: defaultdict[str, dict[int, float]] = defaultdict(dict)
        labels: defaultdict[str, list[int]] = defaultdict(list)
        for at, row in enumerate(rows):
            for name, value in row.items():
                if (number := as_number(value)) is not None and not _LABEL_KEY.search(name):
                    cells[name][at] = number
                elif isinstance(value, str) and value.strip():
                    labels[value].append(at)
        self.columns = [Column(name, values) for name, values in cells.items()]
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for label, places in labels.items():
            for word in _spellings(label):
                if _mentions(answer, word):
                    self._rows[word] += places

    def named(self, sentence: str) -> list[int] | None:
        """Return the rows that have the most labels mentioned in the sentence."""
        hits = Counter(at for word, rows in self._rows.items() if _mentions(sentence, word) for at in rows)
        most = max(hits.values(), default=0)
        return sorted(at for at, count in hits.items() if count == most) or None

    def totals(self) -> Candidates:
        """Yield each column's total, and its subtotal for each label that the answer uses."""
        for column in self.columns:
            yield from amounts(column.name, column.total)
            for rows in self._rows.values():
                if len(rows) > 1:
                    yield from amounts(column.name, fsum(column.values(rows)))

    def ratios(self, rows: Sequence[int] | None) -> Candidates:
        """Yield the ratios of one column to another, such as revenue per order."""
        totals = (fsum(column.values(rows)) for column in self.columns[:FEW])
        for top, base in permutations(totals, 2):
            if base:
                yield from amounts("", top / base)
