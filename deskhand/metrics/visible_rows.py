"""The rows of a table that the caller may see. Row filters are enforced here, and nowhere else.

Whatever a caller can be shown, be it a figure, a total, a list or a suggestion, is read through `VisibleRows.select`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, Table, and_, func, or_, select

from deskhand.errors import ToolError
from deskhand.metrics.conditions import as_text, one_of
from deskhand.metrics.expression import Sql
from deskhand.metrics.model import Model, RowFilters
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.schema import Route, Schema, Step
from deskhand.metrics.source import Source, repeats


class CannotFilter(ToolError):
    """The caller's row filter does not say which of these rows are theirs."""


class VisibleRows(Source):
    """Raises CannotFilter unless each row has at most one value of every dimension that the filters name."""

    def __init__(
        self,
        profiler: Profiler,
        schema: Schema,
        model: Model,
        row_filters: RowFilters,
        table: Table,
        asked: str,
        through: Sequence[str] = (),
    ) -> None:
        super().__init__(profiler, schema, model, table, asked, through)
        self._row_filters = row_filters
        names = dict.fromkeys(name for kept in row_filters.values() for name in kept)
        self._columns = {name: self._filtered_column(name) for name in names}
        # A row with no value, or with a key that leads nowhere, matches no role.
        of_roles = [
            and_(*(self._is_one_of(self._columns[name], name, values) for name, values in kept.items()))
            for kept in row_filters.values()
        ]
        self._limit = [or_(*of_roles)] if of_roles else []

    def select(self, *columns: Sql) -> Select[Any]:
        return select(*columns).select_from(self.rows).where(*self._limit).correlate(None)

    def dimension(self, name: str) -> Sql:
        route = self.route_to(name) or ()
        for filtered in self._columns:
            if not all(self._stays_inside(route[:at], filtered) for at in range(1, len(route) + 1)):
                raise CannotFilter(
                    f"Your roles are limited by {filtered}, and the records that give {self._asked} its {name} "
                    f"may have another {filtered}. Leave out {name}."
                )
        return super().dimension(name)

    def unmatched_values(self) -> Iterator[str]:
        """Yield a note on each of the filters' values that no record has. A typo would pass for low figures."""
        for role, kept in self._row_filters.items():
            for name, values in kept.items():
                stored = self.stored[self._columns[name]]
                present = select(as_text(stored)).where(self._is_one_of(stored, name, values)).distinct()
                if len(self._profiler.connection.scalars(present.limit(len(values))).all()) == len(values):
                    continue
                for value in values:
                    if self._has_row(stored, self._is_one_of(stored, name, [value])):
                        continue
                    if self._has_row(stored, func.lower(as_text(stored)) == func.lower(value)):
                        raise ToolError(
                            f"The metrics file limits {role} to the {name} {value!r}, which is stored in "
                            "other capitals. Write it under `row_filters` exactly as it is stored."
                        )
                    yield f"No record has the {name} {value!r}, which the row filter of {role} names."

    def _has_row(self, stored: Sql, condition: Sql) -> bool:
        return bool(self._profiler.connection.scalar(select(select(stored).where(condition).exists())))

    def _is_one_of(self, column: Sql, name: str, values: Sequence[str]) -> Sql:
        stored: Any = self.stored.get(column, column)
        return one_of(self.values.exact(column), self._profiler.contents(stored), name, values)

    def _filtered_column(self, name: str) -> Sql:
        # An imported sheet's database may lack the dimension's table altogether.
        has_table = any(map(self._schema.has, self._model.dimensions[name].table))
        column = super().dimension(name) if has_table and self.route_to(name) is not None else None
        if column is None or self.overlapping:
            raise CannotFilter(
                f"Your roles are limited by {name}, and the records behind {self._asked} do not each have one "
                f"{name}, so you cannot use {self._asked}. Choose another, or ask for access."
            )
        return column

    def _stays_inside(self, route: Route, filtered: str) -> bool:
        """Whether the rows at the end of the route cannot be another role's.

        An order's lines have the order's region. Its tickets may each have a customer, and so a region, of their own.
        """
        if not route[-1].to_many:
            return True
        children = Source(self._profiler, self._schema, self._model, route[-1].table, self._asked)
        own = children.route_to(filtered)
        return own is None or repeats(own) or _shortened((*route, *own)) == self.route_to(filtered)


def _shortened(route: Route) -> Route:
    """Leave out each step down to a row's children that is followed by the step back up."""
    steps: list[Step] = []
    for step in route:
        if steps and not step.to_many and (steps[-1].source, steps[-1].target) == (step.target, step.source):
            steps.pop()
        else:
            steps.append(step)
    return tuple(steps)
