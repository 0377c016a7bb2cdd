"""Combines branches into one statement. Each is aggregated separately, then the results are merged by group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    Date,
    DateTime,
    Float,
    Numeric,
    Select,
    String,
    cast,
    func,
    null,
    select,
    type_coerce,
    union_all,
)
from sqlalchemy.types import NullType

from deskhand.errors import ToolError
from deskhand.metrics.expression import Sql, Untyped
from deskhand.metrics.figures import figure_in_sql
from deskhand.metrics.filters import compared
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.request import Request, Sort
from deskhand.metrics.source import Source


@dataclass
class Branch:
    source: Source
    groups: list[Sql] = field(default_factory=list)
    keys: list[Sql] = field(default_factory=list)
    """The displayed value of each group."""
    conditions: list[Sql] = field(default_factory=list)
    outputs: dict[tuple[str, str], Sql] = field(default_factory=dict)
    """By metric and kind: its `value`, or the `_min` and `_max` of its `day`, time `step` and `mix`."""


class StatementBuilder:
    """The statement's columns are the dimensions, each part's value, and then some that describe the whole
    result: `total`, and every `_min` and `_max`.
    """

    def __init__(self, model: Model, request: Request, parts: list[str]) -> None:
        self._model, self._request, self.parts = model, request, parts
        # With `top`, months are ranked by the metric and not by date.
        by_time = [] if request.top else [Sort(name, False) for name in request.by if name in TIME_UNITS]
        self.ranking = request.sort or [*by_time, *(Sort(name, True) for name in request.metrics[:1])]

    def output(self, part: str, what: str) -> str:
        return f"m{self.parts.index(part)}_{what}"

    def statement(self, branches: Sequence[Branch]) -> Select[Any]:
        outputs = {key: sql for branch in branches for key, sql in branch.outputs.items()}
        rows = self._merged(branches, outputs).subquery()
        extremes = [self.output(*key) for key in outputs if key[1] != "value"]
        if self._request.having:
            # Before any group is dropped, since one that mixes currencies may be dropped for that reason.
            overall = (_min_or_max(name)(rows.c[name]).over().label(name) for name in extremes)
            rows = select(*(column for column in rows.c if column.name not in extremes), *overall).subquery()
        keys = {name: rows.c[f"key_{at}"] for at, name in enumerate(self._request.by)}
        values = {part: rows.c[self.output(part, "value")] for part in self.parts}
        # Untyped, or SQLAlchemy would round a result to the scale of the column that it came from.
        shown = [
            type_coerce(column, Untyped()).label(column.name) for column in (*keys.values(), *values.values())
        ]
        shown += (
            type_coerce(_min_or_max(name)(rows.c[name]).over(), Untyped()).label(name) for name in extremes
        )
        statement = select(*shown, func.count().over().label("total"))

        def is_figure(name: str) -> bool:
            kinds = (outputs[part, "value"].type for part in self._model.parts(name))
            return not any(isinstance(kind, String | Date | DateTime) for kind in kinds)

        for test in self._request.having:
            if not is_figure(test.name):
                raise ToolError(
                    f"{test.name} is not a number, so it cannot be filtered on. Sort by it instead."
                )
            statement = statement.where(
                compared(figure_in_sql(self._model, test.name, values, shown=True), test)
            )
        order = []
        for name, descending in [*self.ranking, *(Sort(name, False) for name in keys)]:
            if name in keys:
                term: Sql = keys[name]
            else:
                term = figure_in_sql(self._model, name, values) if is_figure(name) else values[name]
            order.append((term.desc() if descending else term.asc()).nulls_last())
        return statement.order_by(*order)

    def _merged(self, branches: Sequence[Branch], outputs: Mapping[tuple[str, str], Sql]) -> Select[Any]:
        selects = [self._select(branch, outputs) for branch in branches]
        if len(selects) == 1:
            return selects[0]
        stacked = union_all(*selects).subquery()
        keys = [stacked.c[f"key_{at}"] for at in range(len(self._request.by))]
        names = (self.output(*key) for key in outputs)
        return select(*keys, *(_min_or_max(name)(stacked.c[name]).label(name) for name in names)).group_by(
            *keys
        )

    def _select(self, branch: Branch, outputs: Mapping[tuple[str, str], Sql]) -> Select[Any]:
        keys = (key.label(f"key_{at}") for at, key in enumerate(branch.keys))
        values = (
            branch.outputs.get(key, _typed_null(sql)).label(self.output(*key)) for key, sql in outputs.items()
        )
        rows = select(*keys, *values).select_from(branch.source.rows)
        return rows.where(*branch.conditions).group_by(*branch.groups)


def _min_or_max(name: str) -> Any:
    return func.min if name.endswith("_min") else func.max


def _typed_null(like: Sql) -> Sql:
    """PostgreSQL takes a bare NULL in a union for text."""
    return cast(null(), Numeric if isinstance(like.type, NullType | Numeric | Float | Untyped) else like.type)
