"""Comparisons, charts and files of the figures in analytics.py."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from deskhand import ToolError, context, reports, tool
from deskhand.codec import SHEET_HINT
from deskhand.importing.sent_sheets import metrics_for
from deskhand.metrics import OPTIONS, Answer, Condition, Metrics
from deskhand.metrics.model import TIME_UNITS
from deskhand.metrics.options import shown
from deskhand.metrics.request import Request, understand
from tools._phrases import NOT_FOR, PHRASES
from tools.analytics import MAX_ROWS, METRICS, ROLES, Dimension, Metric, Scope, query_metrics

_GROUPS = {name: words for name, words in METRICS.model.dimension_words.items() if name not in TIME_UNITS}
_GROUP: dict[str, Any] = {"enum": list(_GROUPS), "x-synonyms": _GROUPS}
_PERIODS: dict[str, Any] = {
    "period": OPTIONS["period"] | {"description": "The user's own words, such as 'Q3 2025'."},
    "baseline": OPTIONS["period"]
    | {"description": "The other period. Leave it out for the one just before."},
    "top": OPTIONS["top"] | {"description": "How many groups to keep: those that changed most."},
    "sort": OPTIONS["sort"]
    | {
        "description": "change or change_percent, then desc for the largest rises or asc for the largest falls."
    },
}
_FORMAT: dict[str, Any] = {
    "enum": ["xlsx", "csv"],
    "x-synonyms": {"xlsx": ["excel", "workbook", "工作簿"]},
    "description": "xlsx, the default, also holds the dates, the definitions and a chart.",
}

Group = Annotated[str, Field(json_schema_extra={**(_GROUP if _GROUPS else {}), SHEET_HINT: "group"})]
TwoPeriods = Annotated[dict[str, Condition], Field(json_schema_extra={"properties": _PERIODS})] | None
FileScope = (
    Annotated[dict[str, Condition], Field(json_schema_extra={"properties": OPTIONS | {"format": _FORMAT}})]
    | None
)


@tool(
    read_only=True,
    roles=ROLES,
    unmasked=["change", "change_percent"],
    examples=PHRASES["compare_periods"],
    counterexamples=NOT_FOR["compare_periods"],
)
def compare_periods(
    metrics: list[Metric],
    by: list[Group] = [],  # noqa: B006
    where: TwoPeriods = None,
) -> dict[str, Any]:
    """Compare two periods, with the exact change and percentage from the earlier to the later.
    Use when the user asks about growth, a rise or a fall; not for ranking within one period.

    Args:
        metrics: What to measure.
        by: What to break it down by. Leave it out for one total.
        where: The two periods and any values to keep, such as {"period": "May", "baseline": "April"}.
    """
    source = metrics_for(METRICS, [*metrics, *by])
    filters, today = dict(where or {}), context().now.date()
    periods = reports.two_periods(str(filters.pop("period", "")), str(filters.pop("baseline", "")), today)
    ranking = {key: filters.pop(key, None) for key in ("top", "sort")}
    if show := shown(source.model, filters):
        del filters["show"]
    request = replace(_understand(source, metrics, by, filters), show=show)

    def scan(metrics: Sequence[str], by: Sequence[str], dates: str) -> Iterator[dict[str, Any]]:
        with _query(source, metrics, by, filters | {"period": dates}) as answer:
            yield from answer.rows

    return reports.compare(
        source.model,
        request,
        periods,
        ask=lambda dates: query_metrics(request.metrics, request.by, filters | {"period": dates}),
        scan=scan,
        cap=MAX_ROWS,
        today=today,
        movers=reports.movers_asked(source.model, request.metrics, ranking),
    )


@tool(
    read_only=True,
    roles=ROLES,
    unmasked=METRICS.figure_names(),
    examples=PHRASES["draw_chart"],
    counterexamples=NOT_FOR["draw_chart"],
)
def draw_chart(
    metrics: list[Metric],
    by: list[Dimension] = [],  # noqa: B006
    where: Scope = None,
) -> dict[str, Any]:
    """Draw a chart as a picture: lines over time, otherwise bars. Use when the user wants a graph or a plot.
    It also gives the rows that it drew.

    Args:
        metrics: What to measure.
        by: What runs along the axis, and then what to split into colours. Leave it out for a line over time.
        where: The period and the values to keep, such as {"period": "Q3 2025", "region": "North"}.
    """
    source = metrics_for(METRICS, [*metrics, *by])
    call = context()
    by = by or [reports.fitting_unit(_understand(source, metrics, by, where).period, call.now.date())]
    with _query(source, metrics, by, where, limit=reports.MAX_READ) as answer:
        plot = reports.Plot(source.model, answer, list(answer.rows), call.now.date())
    name = reports.file_name(answer, "svg", where)
    call.attach(name, reports.to_svg(plot, answer.about))
    about = answer.about | {"notes": list(dict.fromkeys([*reports.caveats(answer.about), *plot.notes]))}
    return {"file": name, "rows": plot.rows, **{key: value for key, value in about.items() if value != []}}


@tool(
    read_only=True,
    slow=True,
    roles=ROLES,
    examples=PHRASES["export_report"],
    counterexamples=NOT_FOR["export_report"],
)
def export_report(
    metrics: list[Metric],
    by: list[Dimension] = [],  # noqa: B006
    where: FileScope = None,
) -> dict[str, Any]:
    """Export every row as an Excel workbook or a CSV file. Use when the user wants a file or a report.

    Args:
        metrics: What to measure.
        by: What to break it down by. Leave it out for one total.
        where: The period, the format and the values to keep, such as {"period": "Q3 2025", "format": "csv"}.
    """
    source = metrics_for(METRICS, [*metrics, *by])
    call, filters = context(), dict(where or {})
    kind = str(filters.pop("format", "xlsx")).lower()
    if kind not in _FORMAT["enum"]:
        raise ToolError(f"There is no format {kind[:100]!r}. Choose xlsx or csv.")
    call.progress(0, "Adding up the figures")
    with _query(source, metrics, by, filters, timeout=600) as answer:
        name = reports.file_name(answer, kind, filters)
        if kind == "csv":
            call.attach(name, reports.to_csv(answer, call.progress))
        else:
            call.attach(name, reports.to_xlsx(source.model, answer, call.progress, call.now.date()))
    call.progress(1, f"Wrote {name}")
    return {"file": name, "row_count": answer.total, **answer.about}


def _understand(source: Metrics, metrics: Sequence[str], by: Sequence[str], where: Scope) -> Request:
    return understand(source.model, metrics, by, None, where or {}, context().now.date())


def _query(
    source: Metrics, metrics: Sequence[str], by: Sequence[str], where: Scope, **options: Any
) -> AbstractContextManager[Answer]:
    return source.query(metrics, by, None, where, now=context().now, **options)
