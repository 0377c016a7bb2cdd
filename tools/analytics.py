"""Business figures. What can be asked is defined in metrics.yaml, beside this file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from deskhand import context, tool
from deskhand.codec import SHEET_HINT
from deskhand.importing.sent_sheets import metrics_for, read_again, sent_sheets
from deskhand.metrics import OPTIONS, Condition, Metrics, in_force
from tools._phrases import NOT_FOR, PHRASES

METRICS = Metrics(in_force(Path(__file__).with_name("metrics.yaml")))
ROLES = ["analyst", "staff"]
MAX_ROWS = 100

Metric = Annotated[str, METRICS.metric_field(or_sheets=True)]
Dimension = Annotated[str, METRICS.dimension_field(or_sheets=True)]
Scope = Annotated[dict[str, Condition], Field(json_schema_extra={"properties": {**OPTIONS}})] | None
"""The values to keep, with the period, the order and how many rows to keep."""


@tool(read_only=True, roles=ROLES, examples=PHRASES["list_metrics"], counterexamples=NOT_FOR["list_metrics"])
def list_metrics() -> dict[str, Any]:
    """List the business metrics, what each one counts, and the dimensions to break them down by.
    Use when the user asks what can be measured, or how a figure is defined.
    """
    sheets = [each.describe() for each in sent_sheets()]
    return ({"files": sheets} if sheets else {}) | METRICS.describe()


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
    source = metrics_for(METRICS, [*metrics, *by])
    with source.query(metrics, by, None, where, now=context().now, limit=MAX_ROWS) as answer:
        return {"rows": list(answer.rows), **answer.about}


class SheetOptions(BaseModel, extra="forbid"):
    """Those of `deskhand import`."""

    encoding: Literal["utf-8", "gbk", "big5", "shift_jis", "cp1252", "utf-16"] | None = None
    tabs: list[str] | None = None
    header_row: int | None = Field(None, ge=1)
    skip_rows: list[str] | None = Field(None, description="Each as 5, or as TAB!5.")
    keep_totals: bool | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    types: dict[str, Literal["text", "number", "time"]] | None = Field(None, description="By column.")
    empty: list[str] | None = Field(None, description="Texts that stand for an empty cell.")


@tool(read_only=True, roles=ROLES, timeout=120, examples=["encoding=gbk", "dates=dmy", "编码是 gbk"])
def read_sheet_again(
    options: SheetOptions, file: Annotated[str | None, Field(json_schema_extra={SHEET_HINT: "file"})] = None
) -> dict[str, Any]:
    """Parse an uploaded sheet again, with the options that its refusal named. Use once the user has chosen them.

    Args:
        options: How to parse it. Earlier ones still hold.
        file: Its name, if not the newest.
    """
    return read_again(file, options.model_dump(exclude_none=True)).describe()
