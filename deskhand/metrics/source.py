"""The FROM clause of a set of metrics: their table, and the joins that they need."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    BindParameter,
    Column,
    Date,
    DateTime,
    FromClause,
    String,
    Table,
    and_,
    case,
    func,
    select,
)

from deskhand.errors import ToolError
from deskhand.metrics.expression import ColumnName, Sql
from deskhand.metrics.model import Metric, Model
from deskhand.metrics.profiling import Profiler, is_deskhand_table, is_duration
from deskhand.metrics.schema import Route, Schema, SchemaMismatch, Step, column_of, is_unique
from deskhand.metrics.stored import AsStored, refers_to
from deskhand.metrics.stored_times import FromEpoch
from deskhand.metrics.times import Times
from deskhand.metrics.values import Values


class Source:
    def __init__(
        self,
        profiler: Profiler,
        schema: Schema,
        model: Model,
        table: Table,
        asked: str,
        through: Sequence[str] = (),
    ) -> None:
        self._profiler, self._schema, self._model, self._asked = profiler, schema, model, asked
        self._through = [*map(schema.table, through)]
        self.table = table
        self.rows: FromClause = table
        self.overlapping: list[str] = []
        """The dimensions that can have several values for one row of the table."""
        self.notes: list[str] = []
        self._joined: dict[Route, FromClause] = {(): table}
        self.stored: dict[Sql, Column[Any]] = {}
        """Maps each returned column, which may be aliased, to the original in its table."""
        self.values = Values(profiler, self.stored)

    def value(self, name: ColumnName, as_number: bool) -> Sql:
        return self.values.value(self.column(name), as_number)

    def times(self, column: Sql) -> Times:
        stored = self.stored[column]
        contents = self._profiler.as_times(stored)
        if contents.kind != "time":
            raise SchemaMismatch(
                f"{stored} does not hold times. Choose a column of dates, such as 2025-03-01 09:30."
            )
        bare_is_utc = is_deskhand_table(stored.table) or self._model.stored_times == "UTC"
        if "epoch" not in contents.clocks:
            return Times(column, contents.clocks, bare_is_utc, contents.has_blanks)
        moment = FromEpoch(column)
        self.stored[moment] = stored
        epochs = column if contents.clocks == {"epoch"} else None
        return Times(moment, contents.clocks - {"epoch"} | {"utc"}, bare_is_utc, contents.has_blanks, epochs)

    def column(self, name: ColumnName) -> Sql:
        table = self._schema.table(name.table) if name.table else self.table
        route = self._schema.route(self.table, [table])
        if route is None or repeats(route):
            raise SchemaMismatch(
                f"a row of {self.table.name} does not lead to exactly one of {table.fullname}. "
                "Change the metric's `table`, or add the link under `joins`."
            )
        return self._joined_column(route, name.column)

    def route_to(self, name: str) -> Route | None:
        dimension = self._model.dimensions[name]
        # A copy of the shop's tables, say, lacks the history's. It is an error only if all are missing.
        goals = [*map(self._schema.table, [*filter(self._schema.has, dimension.table)] or dimension.table)]
        if not dimension.via:
            return self._schema.route(self.table, goals, self._through)
        last = self._schema.step(dimension.via, goals[0])
        route = self._schema.route(self.table, [last.source[0].table], self._through)
        return None if route is None else (*route, last)

    def dimension(self, name: str) -> Sql:
        route = self.route_to(name)
        if route is None:
            raise _cannot_split_error(self._asked, name, f"the records behind it have no {name} of their own")
        if any(step.to_many and not self._links_once(step) for step in route):
            self.overlapping.append(name)
        links = (step.table.name for step in route if step.to_many and step.to_link)
        self.notes += (f"{name} was reached through the table {link}." for link in links)
        return self._joined_column(route, self._model.dimensions[name].column.column)

    def aggregate(self, metric: Metric, asked: str) -> Sql:
        """Build the metric's aggregate. Call it last: how to count depends on what has been joined."""
        kind = metric.aggregate
        if self.overlapping and not self._survives_repeats(kind):
            name = self.overlapping[0]
            reason = f"one of its records can have more than one {name}, and would be counted for each"
            raise _cannot_split_error(asked, name, reason)
        adds = kind in ("sum", "avg", "median")
        value: Sql = getattr(metric, kind)(self._counted if kind.startswith("count") else self.value, adds)
        if adds and isinstance(value.type, String | Date | DateTime) and value not in self.stored:
            raise SchemaMismatch(f"its `{kind}` does not hold numbers. Choose a numeric column.")
        if (
            kind in ("min", "max")
            and value in self.stored
            and (is_duration(self.stored[value]) or self._profiler.holds_numerals(self.stored[value]))
        ):
            value = self.values.number(value)
        if kind == "median":
            return value  # The statement ranks the rows by it.
        if kind == "count" and self.overlapping:
            (key,) = self.table.primary_key
            kind, value = "count_distinct", case((value.is_not(None), key))
        elif kind == "count" and isinstance(value, BindParameter):
            return func.count()
        aggregate: Sql = (
            func.count(value.distinct()) if kind == "count_distinct" else getattr(func, kind)(value)
        )
        return aggregate

    def _links_once(self, step: Step) -> bool:
        """Whether the link table has one row a record. It allows a film many categories, but often has just one."""
        return step.to_link and has_no_repeats(self._profiler, step.target)

    def _counted(self, name: ColumnName, as_number: bool) -> Sql:
        return self.value(name, as_number) if as_number else self.column(name)

    def _survives_repeats(self, kind: str) -> bool:
        return len(self.table.primary_key) == 1 if kind == "count" else kind not in ("sum", "avg", "median")

    def _joined_column(self, route: Route, name: str) -> Sql:
        stored = column_of(route[-1].table if route else self.table, name)
        column = self._join(route).c[stored.name]
        self.stored[column] = stored
        return column

    def _join(self, route: Route) -> FromClause:
        if route not in self._joined:
            step, left = route[-1], self._join(route[:-1])
            self._require_one_match(step)
            right = self._joined[route] = step.table.alias()
            matches = (
                refers_to(right.c[b.name], left.c[a.name], b, a)
                if step.to_many
                else refers_to(left.c[a.name], right.c[b.name], a, b)
                for a, b in zip(step.source, step.target, strict=True)
            )
            # An outer join, so that rows with an empty or dangling key stay in the total.
            self.rows = self.rows.outerjoin(right, and_(*matches))
        return self._joined[route]

    def _require_one_match(self, step: Step) -> None:
        if step.conflict:
            raise SchemaMismatch(step.conflict)
        if not step.to_many and not has_no_repeats(self._profiler, step.target):
            raise SchemaMismatch(
                f"{step.target[0]} repeats, so joining to it would count rows twice. "
                "A join must point `to` a column whose values are unique."
            )


def has_no_repeats(profiler: Profiler, key: tuple[Column[Any], ...]) -> bool:
    """Whether the key is unique. With no constraint, as in a view or an imported sheet, check the data."""
    not_null = (column.is_not(None) for column in key)
    duplicates = select(func.count()).where(*not_null).group_by(*map(AsStored, key)).having(func.count() > 1)
    return is_unique(key) or not profiler.connection.scalar(duplicates.limit(1))


def repeats(route: Route) -> bool:
    return any(step.to_many for step in route)


def _cannot_split_error(asked: str, dimension: str, reason: str) -> ToolError:
    return ToolError(
        f"I cannot split or filter {asked} by {dimension}: {reason}. "
        f"Leave out {dimension}, or choose another metric."
    )
