"""Ranks the groups of a comparison by how much they changed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from deskhand.errors import ToolError
from deskhand.metrics.model import Model, spelling
from deskhand.metrics.names import meanings
from deskhand.metrics.options import Condition, option, parse_top
from deskhand.reports.rows import Key

_SORT = re.compile(r"(?:(?P<metric>.+?) )??change(?P<percent> percent)?(?: (?P<way>asc|desc)(?:ending)?)?")


@dataclass(frozen=True)
class Movers:
    metric: str
    by_percent: bool
    way: str | None
    """`desc` puts the largest rise first, `asc` the largest fall, and None the largest of either."""
    top: int | None

    @property
    def about(self) -> dict[str, Any]:
        column = "change_percent" if self.by_percent else "change"
        order = f"{self.metric} {column} {self.way or 'largest either way'}"
        return {"sort": [order]} | ({"top": self.top} if self.top else {})

    def rank(self, changes: Mapping[Key, tuple[Any, Any]]) -> tuple[list[Key], list[str]]:
        """Order and cut the groups, given the change and percentage of each. Also return notes."""
        sizes = {}
        for group, (difference, percent) in changes.items():
            if (value := percent if self.by_percent else difference) is not None:
                sizes[group] = {"desc": value, "asc": -value, None: abs(value)}[self.way]
        unranked = [group for group in changes if group not in sizes]
        ranked = [*sorted(sizes, key=sizes.__getitem__, reverse=True), *unranked]
        notes = []
        if unranked:
            what = "percentage" if self.by_percent else "change"
            notes.append(f"Groups with no {what}, such as those that are new, are ranked last.")
        if self.top and self.top < len(sizes) and sizes[ranked[self.top - 1]] == sizes[ranked[self.top]]:
            notes.append("The last group ties with at least one that is not shown.")
        return ranked[: self.top], notes


def movers_asked(model: Model, metrics: list[str], where: Mapping[str, Condition]) -> Movers | None:
    """Read a comparison's `top` and `sort`. Return None if it has neither."""
    top, sort = parse_top(option(where, "top")), spelling(option(where, "sort")[:200])
    if not metrics or not (top or sort):
        return None
    match = _SORT.fullmatch(f"change {sort}".strip() if sort in ("", "asc", "desc") else sort)
    names = meanings({name: model.metric_words[name] for name in metrics})
    if not match or (match["metric"] and match["metric"] not in names):
        raise ToolError(
            "A comparison is sorted by `change` or `change_percent`: add desc for the largest rises, or asc "
            "for the largest falls. To rank by a metric itself, query one period."
        )
    return Movers(names.get(match["metric"], metrics[0]), bool(match["percent"]), match["way"], top)
