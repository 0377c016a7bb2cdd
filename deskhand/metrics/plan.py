"""A request as one statement. Each metric is aggregated apart, and only then are the results lined up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Float, Numeric, Select, cast, func, null, select, type_coerce, union_all
from sqlalchemy.types import NullType

from deskhand.errors import ToolError
from deskhand.metrics.expression import Sql, Untyped
from deskhand.metrics.filters import as_text, stored_values
from deskhand.metrics.model import TIME_UNITS, Model
from deskhand.metrics.request import Request
from deskhand.metrics.schema import Mismatch, Schema
from deskhand.metrics.source import Source
from deskhand.metrics.times import calendar
from deskhand.settings import settings


@dataclass
class _Branch:
    """One metric's share of the statement."""

    source: Source
    keys: list[Sql]
    conditions: list[Sql]
    outputs: dict[str, Sql]


class Plan:
    """The statement's columns are `key_N` for each dimension, `N_value` for each part, and some that describe
    the whole result: `total`, and the `_min` and `_max` of `N_day` and of `N_mix`, the `never_mix` value.
    """

    def __init__(self, connection: Connection, schema: Schema, model: Model, request: Request) -> None:
        self._connection, self._schema, self._model, self._request = connection, schema, model, request
        self._calendar = calendar(connection, settings().timezone, model.stored_times == "UTC")
        self.notes: list[str] = []
        self.where: dict[str, list[str]] = {}
        askers = {part: name for name in request.metrics for part in model.parts(name)}
        self.parts = list(askers)
        branches = []
        for part, asked in askers.items():
            try:
                branches.append(self._branch(part, asked))
            except Mismatch as error:
                raise Mismatch(f"metrics.{part}: {error}") from None
        self.statement = self._line_up(branches)

    def output(self, part: str, what: str) -> str:
        return f"{self.parts.index(part)}_{what}"

    def _branch(self, part: str, asked: str) -> _Branch:
        request = self._request
        source = Source(self._connection, self._schema, self._model, part, asked)
        metric = source.metric
        time = self._time(source, asked)
        keys = [self._key(source, name, time) for name in request.by]
        if source.overlapping and metric.aggregate.startswith("count"):
            self.notes.append(
                f"A record with more than one {source.overlapping[0]} is counted under each, "
                f"so the rows of {asked} do not add up to its total."
            )
        conditions = [metric.where(source.value)] if metric.where else []
        conditions += [self._filter(source, name, words) for name, words in request.where.items()]
        outputs = {}
        if time is not None and request.period:
            self._note_undated(source, asked, time, conditions)
            conditions.append(self._calendar.within(time, request.period))
        for edge in ("min", "max"):
            if time is not None and not request.period:
                moment = getattr(func, edge)(self._calendar.moment(time))
                outputs[f"day_{edge}"] = self._calendar.label(moment, "day")
            if metric.never_mix and metric.never_mix not in request.by:
                outputs[f"mix_{edge}"] = getattr(func, edge)(as_text(source.dimension(metric.never_mix)))
        outputs["value"] = source.aggregate()
        return _Branch(
            source, keys, conditions, {self.output(part, key): sql for key, sql in outputs.items()}
        )

    def _time(self, source: Source, asked: str) -> Sql | None:
        if not source.metric.time:
            if self._request.period or TIME_UNITS.keys() & self._request.by:
                raise ToolError(
                    f"There are no dates for {asked}. Ask for it with no period or time breakdown."
                )
            return None
        time = source.column(source.metric.time)
        stored = source.stored[time]
        if stored not in self._schema.readable_times and not self._calendar.can_read(stored):
            raise Mismatch(
                f"{stored} does not hold times. Choose a column of dates, such as 2025-03-01 09:30."
            )
        self._schema.readable_times.add(stored)
        return time

    def _key(self, source: Source, name: str, time: Sql | None) -> Sql:
        if name in TIME_UNITS and time is not None:
            return self._calendar.label(self._calendar.moment(time), name)
        column = source.dimension(name)
        return as_text(column) if len(self._model.dimensions[name].table) > 1 else column

    def _filter(self, source: Source, name: str, words: Sequence[str]) -> Sql:
        column = source.dimension(name)
        values = stored_values(
            self._connection, source.stored[column], name, self._model.dimensions[name], words
        )
        self.where[name] = list(dict.fromkeys([*self.where.get(name, ()), *values]))
        return as_text(column).in_(values)

    def _note_undated(self, source: Source, asked: str, time: Sql, conditions: list[Sql]) -> None:
        stored = source.stored[time]
        # The column's own table is asked first, because an index answers that at once.
        if self._exists(select(stored).where(stored.is_(None))) and self._exists(
            select(time).select_from(source.rows).where(time.is_(None), *conditions)
        ):
            self.notes.append(f"Some records behind {asked} have no date, so no period includes them.")

    def _exists(self, rows: Select[Any]) -> bool:
        return bool(self._connection.scalar(select(rows.exists())))

    def _line_up(self, branches: list[_Branch]) -> Select[Any]:
        outputs = {name: sql for branch in branches for name, sql in branch.outputs.items()}
        stacked = union_all(*(self._select(branch, outputs) for branch in branches)).subquery()
        keys = {name: stacked.c[f"key_{at}"] for at, name in enumerate(self._request.by)}
        columns: dict[str, Sql] = {"total": func.count().over()}
        for name in outputs:
            edge = func.min if name.endswith("_min") else func.max
            value = edge(stacked.c[name])
            columns[name] = value if name.endswith("_value") else edge(value).over()
        above, *below = (
            columns[self.output(part, "value")] for part in self._model.parts(self._request.metrics[0])
        )
        rank = cast(above, Float) / func.nullif(below[0], 0) if below else above
        order = [key.asc() for name, key in keys.items() if name in TIME_UNITS]
        order += [rank.desc(), *(key.asc() for key in keys.values())]
        # Untyped, or SQLAlchemy would round a result to the scale of the column that it came from.
        shown = (type_coerce(sql, Untyped()).label(name) for name, sql in columns.items())
        statement = select(*keys.values(), *shown).group_by(*keys.values())
        return statement.order_by(*(term.nulls_last() for term in order))

    def _select(self, branch: _Branch, outputs: dict[str, Sql]) -> Select[Any]:
        keys = [key.label(f"key_{at}") for at, key in enumerate(branch.keys)]
        values = (branch.outputs.get(name, _blank(sql)).label(name) for name, sql in outputs.items())
        return (
            select(*keys, *values).select_from(branch.source.rows).where(*branch.conditions).group_by(*keys)
        )


def _blank(like: Sql) -> Sql:
    """PostgreSQL takes a bare NULL in a union for text."""
    return cast(null(), Numeric if isinstance(like.type, NullType | Numeric | Untyped) else like.type)
