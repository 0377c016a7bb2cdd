"""Business figures. What can be asked is defined in metrics.yaml, beside this file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from deskhand import context, tool
from deskhand.metrics import OPTIONS, Condition, Metrics, in_force
from tools._phrases import NOT_FOR, PHRASES

METRICS = Metrics(in_force(Path(__file__).with_name("metrics.yaml")))
ROLES = ["analyst", "staff"]
MAX_ROWS = 100

Metric = Annotated[str, METRICS.metric_field()]
Dimension = Annotated[str, METRICS.dimension_field()]
Scope = Annotated[dict[str, Condition], Field(json_schema_extra={"properties": {**OPTIONS}})] | None
"""The values to keep, with the period, the order and how many rows to keep."""


@tool(read_only=True, roles=ROLES, examples=PHRASES["list_metrics"], counterexamples=NOT_FOR["list_metrics"])
def list_metrics() -> dict[str, Any]:
    """List the business metrics, what each one counts, and the dimensions to break them down by.
    Use when the user asks what can be measured, or how a figure is defined.
    """
    return METRICS.describe()


@tool(
    read_only=True,
    roles=ROLES,
    unmasked=METRICS.figure_names(),
    examples=PHRASES["query_metrics"],
    counterexamples=NOT_FOR["query_metrics"],
)
def query_metrics(
    metrics: list[Metric],
    by: list[Dimension] = [],  # noqa: B006
    where: Scope = None,
) -> dict[str, Any]:
    """Get business figures, in total or broken down. Use for any question on numbers, rankings or lists.
    Rows come in time order, then largest first. `totals` covers all records, also those in rows not shown.

    Args:
        metrics: What to measure. With none, the values of `by` are listed.
        by: What to break it down by. Leave it out for one total.
        where: The period and the values to keep, such as {"period": "last month", "region": "North"}.
            A dimension or metric may take a test: {"revenue": {">": 100}}, with != < <= > >= or contains.
    """
    with METRICS.query(metrics, by, None, where, now=context().now, limit=MAX_ROWS) as answer:
        return {"rows": list(answer.rows), **answer.about}
