"""The rows behind one metric: its table, with whatever else it needs joined on."""

from typing import Any

from sqlalchemy import (
    REAL,
    Column,
    Connection,
    Date,
    DateTime,
    FromClause,
    Numeric,
    String,
    Text,
    and_,
    case,
    cast,
    func,
    select,
)

from deskhand.errors import ToolError
from deskhand.metrics.expression import ColumnName, Sql
from deskhand.metrics.model import Model
from deskhand.metrics.schema import Mismatch, Route, Schema, Step, column_of, is_unique


class Source:
    def __init__(self, connection: Connection, schema: Schema, model: Model, name: str, asked: str) -> None:
        self._connection, self._schema, self._model, self._asked = connection, schema, model, asked
        self.metric = model.metrics[name]
        self.table = schema.table(self.metric.table)
        self.rows: FromClause = self.table
        self.overlapping: list[str] = []
        """The dimensions that can have several values for one row of the table."""
        self._joined: dict[Route, FromClause] = {(): self.table}
        self.stored: dict[Sql, Column[Any]] = {}
        """For each column handed out, the same one in its own table."""

    def value(self, name: ColumnName) -> Sql:
        column = self.column(name)
        # PostgreSQL adds up `real` in single precision, which loses cents. Its text is what was stored.
        if self._connection.dialect.name == "postgresql" and isinstance(column.type, REAL):
            return cast(cast(column, Text), Numeric)
        return column

    def column(self, name: ColumnName) -> Sql:
        table = self._schema.table(name.table) if name.table else self.table
        route = self._schema.route(self.table, [table])
        if route is None or any(step.to_many for step in route):
            raise Mismatch(
                f"a row of {self.table.name} does not lead to exactly one of {table.name}. "
                "Change the metric's `table`, or add the link under `joins`."
            )
        return self._reach(route, name.column)

    def dimension(self, name: str) -> Sql:
        dimension = self._model.dimensions[name]
        goals, through = (
            [*map(self._schema.table, names)] for names in (dimension.table, self.metric.through)
        )
        route = self._schema.route(self.table, goals, through)
        if route is None:
            raise self._refusal(name, f"the records behind it have no {name} of their own")
        if any(step.to_many for step in route):
            if not self._survives_repeats():
                raise self._refusal(
                    name, f"one of its records can have more than one {name}, and would be counted for each"
                )
            self.overlapping.append(name)
        return self._reach(route, dimension.column.column)

    def aggregate(self) -> Sql:
        """Call it last: how to count depends on what has been joined."""
        kind = self.metric.aggregate
        value: Sql = getattr(self.metric, kind)(self.value)
        # SQLite would add up "$1,200" as 0.
        if kind in ("sum", "avg") and isinstance(value.type, String | Date | DateTime):
            raise Mismatch(f"its `{kind}` does not hold numbers. Choose a numeric column.")
        if kind == "count" and self.overlapping:
            (key,) = self.table.primary_key
            kind, value = "count_distinct", case((value.is_not(None), key))
        aggregate: Sql = (
            func.count(value.distinct()) if kind == "count_distinct" else getattr(func, kind)(value)
        )
        return aggregate

    def _survives_repeats(self) -> bool:
        if self.metric.aggregate == "count":
            return len(self.table.primary_key) == 1
        return self.metric.aggregate in ("count_distinct", "min", "max")

    def _reach(self, route: Route, name: str) -> Sql:
        stored = column_of(route[-1].table if route else self.table, name)
        column = self._join(route).c[stored.name]
        self.stored[column] = stored
        return column

    def _join(self, route: Route) -> FromClause:
        if route not in self._joined:
            step, near = route[-1], self._join(route[:-1])
            self._require_one_match(step)
            far = self._joined[route] = step.table.alias()
            pairs = zip(step.source, step.target, strict=True)
            # An outer join, so that rows with an empty or dangling key stay in the total.
            self.rows = self.rows.outerjoin(far, and_(*(near.c[a.name] == far.c[b.name] for a, b in pairs)))
        return self._joined[route]

    def _require_one_match(self, step: Step) -> None:
        """Where no constraint promises it, as in a view or an imported sheet, the data must show it."""
        if step.to_many or is_unique(step.target):
            return
        filled = (column.is_not(None) for column in step.target)
        repeats = select(func.count()).where(*filled).group_by(*step.target).having(func.count() > 1)
        if self._connection.scalar(repeats.limit(1)):
            raise Mismatch(
                f"{step.target[0]} repeats, so joining to it would count rows twice. "
                "A join must point `to` a column whose values are unique."
            )

    def _refusal(self, dimension: str, reason: str) -> ToolError:
        return ToolError(
            f"I cannot split or filter {self._asked} by {dimension}: {reason}. "
            f"Leave out {dimension}, or choose another metric."
        )
