"""Chooses the rows that a query reads: for a metric, for a list of values, or to look a value up."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Table

from deskhand.metrics.expression import Sql
from deskhand.metrics.known_values import KnownValues
from deskhand.metrics.model import Model, RowFilters
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.schema import Schema, SchemaMismatch
from deskhand.metrics.source import Source, repeats
from deskhand.metrics.visible_rows import CannotFilter, VisibleRows


class Sources:
    def __init__(self, profiler: Profiler, schema: Schema, model: Model, row_filters: RowFilters) -> None:
        self._profiler, self._schema, self._model, self._row_filters = profiler, schema, model, row_filters

    def of_table(self, table: Table, asked: str, through: Sequence[str] = ()) -> VisibleRows:
        return VisibleRows(
            self._profiler, self._schema, self._model, self._row_filters, table, asked, through
        )

    def linking(self, names: Sequence[str], *, may_repeat: bool) -> VisibleRows | None:
        """Return the first of these dimensions' tables from which all of them can be reached.

        A genre has no country, so under a row filter the genres are reached from the filter's own table.
        """
        filtered = (name for kept in self._row_filters.values() for name in kept)
        for name in dict.fromkeys([*names, *filtered]):
            dimension = self._model.dimensions[name]
            via_table = dimension.via.table if dimension.via else None
            with suppress(CannotFilter):
                source = self.of_table(self._schema.table(via_table or dimension.table[0]), names[0])
                if all(reaches(source, each, may_repeat) for each in names):
                    return source
        return None

    def known_values(self, source: VisibleRows, name: str) -> KnownValues:
        """Return the values that a filter on this source may name. It need not have records of each."""
        column = source.dimension(name)
        stored = source.stored[column]
        places: list[tuple[VisibleRows, Sql]] = []
        if not self._row_filters:
            places.append((self.of_table(stored.table, name), stored))
        else:
            with suppress(CannotFilter, SchemaMismatch):
                listed = self.linking([name], may_repeat=True)
                if listed and listed.stored[own := listed.dimension(name)] is stored:
                    places.append((listed, own))
            places.append((source, column))
        dimension = self._model.dimensions[name]
        return KnownValues(self._profiler.connection, name, dimension, places, bool(self._row_filters))


def reaches(source: Source, name: str, may_repeat: bool) -> bool:
    try:
        route = source.route_to(name)
    except SchemaMismatch:
        # An ambiguous join path is an error only on the last attempt, when no other table will do.
        if may_repeat:
            raise
        return False
    return route is not None and (may_repeat or not repeats(route))
