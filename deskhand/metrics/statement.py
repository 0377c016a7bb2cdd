"""Combines branches into one statement. Each is aggregated separately, then the results are merged by group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import (
    Date,
    DateTime,
    Float,
    Numeric,
    Select,
    String,
    Subquery,
    cast,
    func,
    null,
    select,
    type_coerce,
    union_all,
)
from sqlalchemy.types import NullType

from deskhand.errors import ToolError
from deskhand.metrics.conditions import compared
from deskhand.metrics.expression import Sql, Untyped
from deskhand.metrics.figures import figure_in_sql
from deskhand.metrics.model import Model
from deskhand.metrics.request import Request, Sort
from deskhand.metrics.visible_rows import VisibleRows

Outputs = dict[tuple[str, str], Sql]
"""By metric and kind: its `value`, or the `_min` and `_max` of its `day`, time `step` and `mix`."""
# How a total follows from the groups' values. Any other aggregate needs a pass of its own.
_TOTAL_OF_GROUPS: dict[str, Any] = {"sum": func.sum, "count": func.sum, "min": func.min, "max": func.max}


@dataclass
class Branch:
    source: VisibleRows
    groups: list[Sql] = field(default_factory=list)
    keys: list[Sql] = field(default_factory=list)
    """The displayed value of each group."""
    conditions: list[Sql] = field(default_factory=list)
    outputs: Outputs = field(default_factory=dict)
    medians: dict[str, Sql] = field(default_factory=dict)
    """By metric, the value of a row whose median is wanted."""

    def select(self, *columns: Sql) -> Select[Any]:
        return self.source.select(*columns).where(*self.conditions)

    def median(self, part: str, *, grouped: bool) -> Select[Any]:
        """Select each group's keys, and the mean of its middle one or two values.

        Only PostgreSQL has an aggregate for this, and it works in floating point.
        """
        value = self.medians[part]
        keys, groups = (self.keys, self.groups) if grouped else ([], [])
        # Rows with no value are ranked apart: they keep their group in the result, and `avg` skips them.
        peers = [*groups, value.is_(None)]
        ranked = self.select(
            *_labelled(keys),
            value.label("value"),
            func.row_number().over(partition_by=peers, order_by=value).label("place"),
            func.count().over(partition_by=peers).label("size"),
        ).subquery()
        *group, _, place, size = ranked.c
        middle = select(*group, func.avg(ranked.c.value)).where((place * 2).between(size, size + 2))
        return middle.group_by(*group)


class StatementBuilder:
    """The statement's columns are the dimensions, each part's value, and then some that describe the whole
    result: `row_count`, each part's `total`, and every `_min` and `_max`.
    """

    def __init__(self, model: Model, request: Request, parts: list[str]) -> None:
        self._model, self._request, self.parts = model, request, parts

    def output(self, part: str, what: str) -> str:
        return f"m{self.parts.index(part)}_{what}"

    def statement(self, branches: Sequence[Branch]) -> Select[Any]:
        request = self._request
        passes = [each for branch in branches for each in self._passes(branch)]
        outputs = {key: sql for _, own in passes for key, sql in own.items()}
        rows = self._merged(passes, outputs).subquery()
        summary = dict(self._summary(branches, outputs, rows))
        # Changes are worked out from every row, and only then filtered and sorted.
        is_final = "change" not in request.show
        if request.having and is_final:
            # Before any group is dropped: it belongs to the total, and may be the one that mixes currencies.
            own = (column for column in rows.c if column.name not in summary)
            rows = select(*own, *(sql.label(name) for name, sql in summary.items())).subquery()
            summary = {name: rows.c[name] for name in summary}
        keys = {name: rows.c[f"key_{at}"] for at, name in enumerate(request.by)}
        values = {part: rows.c[self.output(part, "value")] for part in self.parts}
        shown: dict[str, Sql] = {column.name: column for column in (*keys.values(), *values.values())}
        # Untyped, or SQLAlchemy would round a result to the scale of the column that it came from.
        statement = select(
            *(type_coerce(sql, Untyped()).label(name) for name, sql in (shown | summary).items()),
            func.count().over().label("row_count"),
        )

        def is_figure(name: str) -> bool:
            kinds = (outputs[part, "value"].type for part in self._model.parts(name))
            return not any(isinstance(kind, String | Date | DateTime) for kind in kinds)

        for test in request.having:
            if not is_figure(test.name):
                raise ToolError(
                    f"{test.name} is not a number, so it cannot be filtered on. Sort by it instead."
                )
        if not is_final:
            return statement
        for test in request.having:
            statement = statement.where(
                compared(figure_in_sql(self._model, test.name, values, shown=True), test)
            )
        for name, descending in [*request.ranking, *(Sort(name, False) for name in keys)]:
            if name in keys:
                term: Sql = keys[name]
            elif is_figure(name):
                term = figure_in_sql(self._model, name, values)
            else:
                term = values[self._model.parts(name)[0]]
            statement = statement.order_by((term.desc() if descending else term.asc()).nulls_last())
        return statement

    def _passes(self, branch: Branch) -> Iterator[tuple[Select[Any], Outputs]]:
        """Yield each pass over the branch's rows: a select of its keys, and what to add to that."""
        if branch.outputs or not branch.medians:
            yield branch.select(*_labelled(branch.keys)).group_by(*branch.groups), branch.outputs
        for part in branch.medians:
            medians = branch.median(part, grouped=True)
            *keys, value = medians.selected_columns
            yield medians.with_only_columns(*keys, maintain_column_froms=True), {(part, "value"): value}

    def _merged(
        self, passes: Sequence[tuple[Select[Any], Outputs]], outputs: Mapping[tuple[str, str], Sql]
    ) -> Select[Any]:
        selects = [
            keys.add_columns(
                *(own.get(key, _typed_null(sql)).label(self.output(*key)) for key, sql in outputs.items())
            )
            for keys, own in passes
        ]
        if len(selects) == 1:
            return selects[0]
        stacked = union_all(*selects).subquery()
        keys = [stacked.c[f"key_{at}"] for at in range(len(self._request.by))]
        names = (self.output(*key) for key in outputs)
        return select(*keys, *(_min_or_max(name)(stacked.c[name]).label(name) for name in names)).group_by(
            *keys
        )

    def _summary(
        self, branches: Sequence[Branch], outputs: Outputs, rows: Subquery
    ) -> Iterator[tuple[str, Sql]]:
        for part, what in outputs:
            name = self.output(part, what)
            if what != "value":
                yield name, _min_or_max(name)(rows.c[name]).over()
            elif self._request.by:
                yield self.output(part, "total"), self._total(part, branches, rows.c[name])

    def _total(self, part: str, branches: Sequence[Branch], of_group: Sql) -> Sql:
        (branch,) = (each for each in branches if part in each.medians or (part, "value") in each.outputs)
        if part in branch.medians:
            return branch.median(part, grouped=False).scalar_subquery()
        combine = _TOTAL_OF_GROUPS.get(self._model.metrics[part].aggregate)
        if combine and not branch.source.overlapping:
            total: Sql = combine(of_group).over()
            return total
        return branch.select(branch.outputs[part, "value"]).scalar_subquery()


def _labelled(keys: Sequence[Sql]) -> list[Sql]:
    return [key.label(f"key_{at}") for at, key in enumerate(keys)]


def _min_or_max(name: str) -> Any:
    return func.min if name.endswith("_min") else func.max


def _typed_null(like: Sql) -> Sql:
    """PostgreSQL takes a bare NULL in a union for text."""
    return cast(null(), Numeric if isinstance(like.type, NullType | Numeric | Float | Untyped) else like.type)
