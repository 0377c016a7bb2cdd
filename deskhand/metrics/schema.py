"""A database's tables, and the join paths between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    DateTime,
    PrimaryKeyConstraint,
    Table,
    UniqueConstraint,
    inspect,
)

from deskhand.errors import suggest
from deskhand.metrics.expression import ColumnName
from deskhand.metrics.model import Join
from deskhand.metrics.reflection import ignore_reflection_warnings, reflect, visible_columns
from deskhand.records.history import tables as history

Key = tuple[Column[Any], ...]


class SchemaMismatch(Exception):
    """The metrics file does not match the database. The code that catches it adds the file and entry names."""


@dataclass(frozen=True, eq=False)
class Step:
    source: Key
    target: Key
    to_many: bool
    declared: bool
    conflict: str = ""
    """Why no query may take this step, if none may."""

    @property
    def table(self) -> Table:
        return self.target[0].table

    @property
    def to_link(self) -> bool:
        """Whether it leads to a link table: one that only pairs two others, with nothing to measure."""
        keys = self.table.info.get("keys", ())
        pair = tuple(column for key in keys for column in key)
        rest = set(self.table.columns) - {*pair, *self.table.primary_key}
        # With times, and the same pair allowed again, its rows are events.
        is_plain = not rest or (is_unique(pair) and all(isinstance(each.type, DateTime) for each in rest))
        return len(keys) == 2 and is_plain


Route = tuple[Step, ...]


def is_unique(key: Key) -> bool:
    names = {column.name for column in key}
    return any(
        isinstance(constraint, PrimaryKeyConstraint | UniqueConstraint)
        and len(constraint.columns) > 0
        and {column.name for column in constraint.columns} <= names
        for constraint in key[0].table.constraints
    )


def column_of(table: Table, name: str) -> Column[Any]:
    columns = visible_columns(table)
    if len(matches := _matches(columns, name)) != 1:
        raise SchemaMismatch(f"{table.fullname} has no column {name!r}. {suggest(name, columns)}")
    return columns[matches[0]]


class Schema:
    def __init__(self, connection: Connection, named: Iterable[str] = (), only_sheets: bool = False) -> None:
        self._names = reflect(connection, named, only_sheets)
        self.tables = {table.fullname: table for table in self._names.values()}
        self._steps: defaultdict[Table, dict[tuple[int, ...], Step]] = defaultdict(dict)
        self.keys = list(self._foreign_keys(connection))
        """Each foreign key's columns, and those that they point at."""
        for source, target in self.keys:
            self._link(source, target, declared=False)

    def add(self, joins: Sequence[Join]) -> None:
        for join in joins:
            ends = (join.source, join.to)
            # A join of another database's tables affects no metric, so it is skipped.
            if any(self.has(end.table or "") for end in ends):
                try:
                    one, other = (column_of(self.table(end.table or ""), end.column) for end in ends)
                except SchemaMismatch as error:
                    raise SchemaMismatch(f"joins: {error}") from None
                self._link((one,), (other,), declared=True, conflict=self._conflict(join, one, other))

    def has(self, name: str) -> bool:
        return bool(_matches(self._names, name))

    def names_of(self, table: Table) -> list[str]:
        return [name for name, each in self._names.items() if each is table]

    def table(self, name: str) -> Table:
        if name in history.metadata.tables and not self.has(history.threads.name):
            raise SchemaMismatch(
                "this database does not hold the desk's history. To ask about the desk itself, unset "
                "DESKHAND_ANALYTICS_URL, or point it at a replica of DESKHAND_DATABASE_URL."
            )
        if len(matches := {self._names[match] for match in _matches(self._names, name)}) == 1:
            return matches.pop()
        raise SchemaMismatch(f"the database has no table {name!r}. {suggest(name, self.tables)}")

    def step(self, key: ColumnName, goal: Table) -> Step:
        """Return the single join from this column to the goal table."""
        column = column_of(self.table(key.table or ""), key.column)
        steps = [
            step
            for step in self._steps[column.table].values()
            if step.table is goal and not step.to_many and any(each is column for each in step.source)
        ]
        if len(steps) != 1:
            raise SchemaMismatch(
                f"{column} is not one key to {goal.name}. Correct `via`, or add it under `joins`."
            )
        return steps[0]

    def route(self, start: Table, goals: Sequence[Table], through: Sequence[Table] = ()) -> Route | None:
        """Return the join path to the nearest goal, preferring one that cannot repeat rows."""
        for may_repeat, by_links in ((False, False), (True, False), (True, True)):
            if routes := self._shortest(start, goals, through, may_repeat, by_links):
                most = max(map(_declared_count, routes))
                best, *tied = (route for route in routes if _declared_count(route) == most)
                if tied:
                    raise SchemaMismatch(
                        f"{start.name} has two ways to {best[-1].table.name}: by {_describe(best)}, and by "
                        f"{_describe(tied[0])}. Give the dimension a `via`, or list the join that you "
                        "mean under `joins`."
                    )
                return best
        return None

    def _shortest(
        self, start: Table, goals: Sequence[Table], through: Sequence[Table], may_repeat: bool, by_links: bool
    ) -> list[Route]:
        level: dict[Table, list[Route]] = {start: [()]}
        seen = {start}
        while level and level.keys().isdisjoint(goals):
            following: defaultdict[Table, list[Route]] = defaultdict(list)
            for table, routes in level.items():
                for step in self._steps[table].values():
                    if step.table not in seen and (may_repeat or not step.to_many):
                        following[step.table] += [
                            (*route, step)
                            for route in routes
                            # Up to a parent and down again reaches rows that merely share that parent.
                            if not step.to_many
                            or not route
                            or route[-1].to_many
                            or table in through
                            or (by_links and step.to_link)
                        ]
            # Two are enough to see a tie, and the count of all routes can grow exponentially.
            level = {
                table: sorted(routes, key=_declared_count, reverse=True)[:2]
                for table, routes in following.items()
                if routes
            }
            seen |= level.keys()
        return [route for goal in goals for route in level.get(goal, ())]

    def _foreign_keys(self, connection: Connection) -> Iterator[tuple[Key, Key]]:
        for schema in dict.fromkeys(table.schema for table in self.tables.values()):
            children = {table.name: table for table in self.tables.values() if table.schema == schema}
            with ignore_reflection_warnings():
                found = inspect(connection).get_multi_foreign_keys(schema, filter_names=list(children))
            for (_, name), key in ((table, key) for table, keys in found.items() for key in keys):
                try:
                    parent = self.table(
                        ".".join(filter(None, (key["referred_schema"], key["referred_table"])))
                    )
                    source = tuple(column_of(children[name], column) for column in key["constrained_columns"])
                    target = tuple(column_of(parent, column) for column in key["referred_columns"])
                except SchemaMismatch:
                    # SQLite keeps keys that point at tables long dropped.
                    continue
                if len(target) == len(source):
                    yield source, target

    def _conflict(self, join: Join, child: Column[Any], parent: Column[Any]) -> str:
        """Explain why a join looks like a mistake for a foreign key into another schema, if it does."""
        if parent.table.info["view"] or parent.foreign_keys or "." in (join.to.table or ""):
            return ""
        referred = [to[0].table for key, to in self.keys if len(key) == 1 and key[0] is child]
        if not referred or not all(table.schema for table in referred):
            return ""
        return (
            f"the join from {child} to {parent} goes against the foreign key to {referred[0].fullname}. Delete it "
            "from `joins` and run `deskhand metrics init`, or if you mean it, put the schema before its `to`."
        )

    def _link(self, child: Key, parent: Key, declared: bool, conflict: str = "") -> None:
        if is_unique(child) and not is_unique(parent):
            child, parent = parent, child
        child[0].table.info.setdefault("keys", set()).add(frozenset(child))
        for source, target, to_many in ((child, parent, False), (parent, child, not is_unique(child))):
            identity = tuple(map(id, source + target))
            self._steps[source[0].table][identity] = Step(source, target, to_many, declared, conflict)


def _declared_count(route: Route) -> int:
    return sum(step.declared for step in route)


def _describe(route: Route) -> str:
    return " then ".join(f"{step.source[0]} = {step.target[0]}" for step in route)


def _matches(known: Mapping[str, Any], name: str) -> list[str]:
    """Return the exact match, or else the case-insensitive ones, as SQL would."""
    return [name] if name in known else [real for real in known if real.strip().casefold() == name.casefold()]
