"""A column of times, and what the calendars of all databases share."""

from typing import NamedTuple, Protocol

from sqlalchemy import (
    Text,
    case,
    cast,
    literal,
)

from deskhand.metrics.expression import Sql
from deskhand.metrics.profiling import Clock
from deskhand.periods import Period
from deskhand.periods.period import first_month


class Times(NamedTuple):
    """A column of times, and how to read it."""

    column: Sql
    clocks: frozenset[Clock]
    bare_is_utc: bool
    has_blanks: bool
    epochs: Sql | None = None
    """The numbers that the times are stored as, if they all are."""

    @property
    def as_written(self) -> bool:
        return self.clocks <= ({"date"} if self.bare_is_utc else {"date", "bare"})

    @property
    def in_utc(self) -> bool:
        return self.clocks <= ({"utc", "bare"} if self.bare_is_utc else {"utc"})


class Calendar(Protocol):
    def bucket(self, times: Times, unit: str) -> Sql:
        """Return the expression to group by, NULL where there is no time. It runs for every row: keep it cheap."""

    def label(self, bucket: Sql, unit: str) -> Sql: ...

    def within(self, times: Times, period: Period) -> Sql: ...


def fiscal_label(year: Sql, month: Sql, unit: str) -> Sql:
    """Spell FY2026 or FY2026-Q1 from a calendar year and month."""
    first = first_month()
    label = literal("FY").concat(cast(year + case((month >= first, 1), else_=0), Text))
    if unit == "year":
        return label
    return label.concat("-Q").concat(cast((month + 12 - first) % 12 // 3 + 1, Text))


def is_fiscal(unit: str) -> bool:
    return unit in ("quarter", "year") and first_month() != 1
