"""A database's tables, and the ways from one to another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, Table, UniqueConstraint, inspect

from deskhand.errors import suggest
from deskhand.metrics.model import Join

T = TypeVar("T")
Key = tuple[Column[Any], ...]


class Mismatch(Exception):
    """The metrics file does not fit the database. Whoever catches it adds the file and the entry."""


@dataclass(frozen=True, eq=False)
class Step:
    source: Key
    target: Key
    to_many: bool
    declared: bool

    @property
    def table(self) -> Table:
        return self.target[0].table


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
    return _named(dict(table.columns.items()), name, f"{table.name} has no column")


class Schema:
    def __init__(self, connection: Connection, joins: Sequence[Join]) -> None:
        metadata = MetaData()
        metadata.reflect(connection, views=True, resolve_fks=False)
        self._tables = metadata.tables
        self._steps: defaultdict[Table, dict[tuple[str, ...], Step]] = defaultdict(dict)
        self.readable_times: set[Column[Any]] = set()
        for source, target in self._foreign_keys(connection):
            self._link(source, target, declared=False)
        for join in joins:
            one, other = (
                column_of(self.table(end.table or ""), end.column) for end in (join.source, join.to)
            )
            self._link((one,), (other,), declared=True)

    def table(self, name: str) -> Table:
        return _named(self._tables, name, "the database has no table")

    def route(self, start: Table, goals: Sequence[Table], through: Sequence[Table] = ()) -> Route | None:
        """The way to the nearest goal: one that cannot repeat rows, if there is such a way."""
        for may_repeat in (False, True):
            if routes := self._shortest(start, goals, through, may_repeat):
                most = max(map(_declared, routes))
                best, *rivals = (route for route in routes if _declared(route) == most)
                if rivals:
                    raise Mismatch(
                        f"{start.name} has two ways to {best[-1].table.name}: by {_describe(best)}, and by "
                        f"{_describe(rivals[0])}. List the joins that you mean under `joins`."
                    )
                return best
        return None

    def _shortest(
        self, start: Table, goals: Sequence[Table], through: Sequence[Table], may_repeat: bool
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
                            if not step.to_many or not route or route[-1].to_many or table in through
                        ]
            # Two are enough to see a tie, and the count of all routes can grow exponentially.
            level = {
                table: sorted(routes, key=_declared, reverse=True)[:2]
                for table, routes in following.items()
                if routes
            }
            seen |= level.keys()
        return [route for goal in goals for route in level.get(goal, ())]

    def _foreign_keys(self, connection: Connection) -> Iterator[tuple[Key, Key]]:
        for (_, name), keys in inspect(connection).get_multi_foreign_keys().items():
            for key in keys:
                try:
                    child, parent = self.table(name), self.table(key["referred_table"])
                    source = tuple(column_of(child, column) for column in key["constrained_columns"])
                    target = tuple(column_of(parent, column) for column in key["referred_columns"])
                except Mismatch:
                    # SQLite keeps keys that point at tables long dropped.
                    continue
                if target and not key["referred_schema"]:
                    yield source, target

    def _link(self, child: Key, parent: Key, declared: bool) -> None:
        if is_unique(child) and not is_unique(parent):
            child, parent = parent, child
        for source, target, to_many in ((child, parent, False), (parent, child, not is_unique(child))):
            identity = tuple(map(str, source + target))
            self._steps[source[0].table][identity] = Step(source, target, to_many, declared)


def _declared(route: Route) -> int:
    return sum(step.declared for step in route)


def _describe(route: Route) -> str:
    return " then ".join(f"{step.source[0]} = {step.target[0]}" for step in route)


def _named(known: Mapping[str, T], name: str, lack: str) -> T:
    """Case is ignored where that leaves one match, as it is in SQL."""
    matches = [name] if name in known else [real for real in known if real.casefold() == name.casefold()]
    if len(matches) != 1:
        raise Mismatch(f"{lack} {name!r}. {suggest(name, known)}")
    return known[matches[0]]
