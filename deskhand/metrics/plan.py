"""Plans a request as branches: one pass over a table for each set of metrics that read the same rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Select, func, select

from deskhand.errors import ToolError
from deskhand.metrics.calendars import calendar
from deskhand.metrics.conditions import as_text
from deskhand.metrics.expression import Sql
from deskhand.metrics.figures import passes_with_no_records
from deskhand.metrics.filters import FilterBuilder
from deskhand.metrics.model import TIME_UNITS, Metric, Model
from deskhand.metrics.profiling import Profiler
from deskhand.metrics.request import Filter, Request
from deskhand.metrics.schema import Schema, SchemaMismatch
from deskhand.metrics.source import Source
from deskhand.metrics.sources import Sources, reaches
from deskhand.metrics.statement import Branch, StatementBuilder
from deskhand.metrics.times import Times
from deskhand.metrics.visible_rows import VisibleRows
from deskhand.settings import settings


class Plan:
    def __init__(self, connection: Connection, schema: Schema, model: Model, request: Request) -> None:
        self._schema, self._model, self._request = schema, model, request
        self._profiler = Profiler(connection)
        self._calendar = calendar(connection, settings().timezone, request.today)
        self._filters = FilterBuilder(self._profiler, self._calendar, request.today)
        self._sources = Sources(self._profiler, schema, model, request.row_filters)
        self.notes: list[str] = []
        self.where = self._filters.applied
        self.knows_span = True
        """Whether the statement finds the first and last day of the data."""
        steps = () if request.period else TIME_UNITS
        self.step = next((unit for unit in steps if unit in request.by), None)
        """The finest unit of time that the rows are split by, if no period bounds them."""
        self._requested_by = {part: name for name in request.metrics for part in model.parts(name)}
        self.builder = StatementBuilder(model, request, list(self._requested_by))

        by_rows = defaultdict(list)
        for part in self._requested_by:
            metric = model.metrics[part]
            by_rows[metric.table, metric.where, metric.time, metric.through].append(part)
        branches = [*map(self._branch, by_rows.values())]
        with _prefix_errors("dimensions"):
            if not branches:
                branches.append(self._listing())
            elif request.by and passes_with_no_records(model, request):
                branches += self._empty_groups(branches)
        for test in request.having:
            self._filters.record(test, test.values)
        self.statement = self.builder.statement(branches)

    def _branch(self, parts: Sequence[str]) -> Branch:
        shared, asked = self._model.metrics[parts[0]], self._requested_by[parts[0]]
        with _prefix_errors(f"metrics.{parts[0]}"):
            table = self._schema.table(shared.table)
            source = self._sources.of_table(table, asked, shared.through)
            times = self._times(source, shared, asked)
            branch = self._grouped(source, self._request.where, times)
            if shared.where:
                branch.conditions.append(shared.where(source.value, False))
            if times and self._request.period:
                self._note_undated(branch, asked, times.column)
                branch.conditions.append(self._calendar.within(times, self._request.period))
            elif times and self._finds_span(source):
                for bound in ("min", "max"):
                    day = getattr(func, bound)(self._calendar.bucket(times, "day"))
                    branch.outputs[parts[0], f"day_{bound}"] = self._calendar.label(day, "day")
            for name, key in zip(self._request.by, branch.keys, strict=True):
                if name == self.step:
                    branch.outputs |= {(parts[0], "step_min"): key, (parts[0], "step_max"): key}
            for part in parts:
                if never_mix := self._model.metrics[part].never_mix:
                    value = as_text(source.dimension(never_mix))
                    branch.outputs |= {(part, "mix_min"): func.min(value), (part, "mix_max"): func.max(value)}
        for part in parts:
            metric, asked = self._model.metrics[part], self._requested_by[part]
            with _prefix_errors(f"metrics.{part}"):
                value = source.aggregate(metric, asked)
            if metric.median:
                branch.medians[part] = value
            else:
                branch.outputs[part, "value"] = value
            split = [name for name in source.overlapping if name in self._request.by]
            if split and metric.aggregate.startswith("count"):
                self.notes.append(
                    f"A record with more than one {split[0]} is counted under each, "
                    f"so the rows of {asked} do not add up to its total."
                )
        self.notes += source.notes + source.values.notes
        return branch

    def _grouped(self, source: VisibleRows, tests: Sequence[Filter], times: Times | None = None) -> Branch:
        branch = Branch(source)
        self.notes += source.unmatched_values()
        for name in self._request.by:
            if name in TIME_UNITS and times:
                group = self._calendar.bucket(times, name)
                key = self._calendar.label(group, name)
            else:
                column = source.dimension(name)
                key = group = as_text(column) if len(self._model.dimensions[name].table) > 1 else column
            branch.groups.append(group)
            branch.keys.append(key)
        branch.conditions += (
            self._filters.condition(source, self._sources.known_values(source, t.name), t) for t in tests
        )
        return branch

    def _times(self, source: Source, metric: Metric, asked: str) -> Times | None:
        needed = self._request.period or TIME_UNITS.keys() & self._request.by
        if needed and not metric.time:
            raise ToolError(f"There are no dates for {asked}. Ask for it with no period or time breakdown.")
        if not metric.time or not (needed or self._finds_span(source)):
            return None
        times = source.times(source.column(metric.time))
        zone = str(settings().timezone)
        if (
            needed
            and "bare" in times.clocks
            and not self._model.stored_times
            and zone not in ("UTC", "Etc/UTC")
        ):
            self.notes.append(
                f"The times behind {asked} are stored with no zone, and were read as written. "
                f"If they are UTC, put `stored_times: UTC` in the metrics file to count days in {zone}."
            )
        return times

    def _finds_span(self, source: Source) -> bool:
        """Whether to query the first and last day. On a large table that would add half to the query's cost."""
        self.knows_span = self.knows_span and not self._profiler.is_large(source.table)
        return self.knows_span

    def _note_undated(self, branch: Branch, asked: str, time: Sql) -> None:
        source = branch.source
        if self._profiler.is_large(source.table):
            if source.stored[time].nullable:
                self.notes.append(f"Any records behind {asked} that have no date are in no period.")
            return
        undated = func.coalesce(as_text(time), "") == ""
        if self._exists(branch.select(time).where(undated)):
            self.notes.append(f"Some records behind {asked} have no date, so no period includes them.")

    def _exists(self, rows: Select[Any]) -> bool:
        return bool(self._profiler.connection.scalar(select(rows.exists())))

    def _listing(self) -> Branch:
        by = self._request.by
        if personal := next((name for name in by if self._model.dimensions[name].personal), None):
            raise ToolError(f"The values of {personal} are personal, and are not listed. Name a metric too.")
        names = [*by, *(test.name for test in self._request.where)]
        linking = self._sources.linking
        source = linking(names, may_repeat=False) or linking(names, may_repeat=True)
        if not source and self._request.row_filters:
            raise ToolError(f"No records that your roles may see have {', '.join(by)}. Name a metric too.")
        if not source:
            raise ToolError(f"No records link {', '.join(dict.fromkeys(names))}. List them one at a time.")
        if several := next((name for name in by if len(self._model.dimensions[name].table) > 1), None):
            raise ToolError(f"What {several} means depends on the metric. Name one.")
        return self._grouped(source, self._request.where)

    def _empty_groups(self, branches: Sequence[Branch]) -> list[Branch]:
        """Add the groups with no records, which a request for the fewest or for zero must include."""
        by, dimensions = self._request.by, self._model.dimensions
        plain = {name for name, dimension in dimensions.items() if len(dimension.table) == 1}
        can_list = plain.issuperset(by) and not any(dimensions[name].personal for name in by)
        source = self._sources.linking(by, may_repeat=False) if can_list else None
        if (
            not source
            or self._request.row_filters
            or any(branch.source.table is source.table for branch in branches)
        ):
            self.notes.append("A group that has no records at all may be missing from these rows.")
        if not source:
            return []
        own = [t for t in self._request.where if t.name in plain and reaches(source, t.name, False)]
        return [self._grouped(source, own)]


@contextmanager
def _prefix_errors(entry: str) -> Iterator[None]:
    try:
        yield
    except SchemaMismatch as error:
        raise SchemaMismatch(f"{entry}: {error}") from None
