"""Comparisons, charts and files of the figures in analytics.py."""

from typing import Any

from deskhand import context, tool
from deskhand.reports import to_csv
from tools._phrases import NOT_FOR, PHRASES
from tools.analytics import METRICS, ROLES, Dimension, Metric, Period, Where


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
    period: Period = None,
    where: Where = None,
) -> dict[str, Any]:
    """Export business figures as a CSV file with every row. Use when the user wants a file or a report.

    Args:
        metrics: What to measure.
        by: What to break it down by. Leave it out for one total.
        period: The user's own words, such as "last month", "Q3 2025" or "上个月". Leave it out for all time.
        where: Dimensions with the value, or values, to keep, such as {"region": "North"}.
    """
    call = context()
    call.progress(0, "Adding up the figures")
    with METRICS.query(metrics, by, period, where, now=call.now, timeout=600) as answer:
        name = answer.file_name("csv")
        call.attach(name, to_csv(answer, call.progress))
    call.progress(1, f"Wrote {name}")
    return {"file": name, "row_count": answer.total, **answer.about}
