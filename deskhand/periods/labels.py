"""The labels of a time breakdown, such as 2025-03, 2025-Q1 or FY2026-Q1. The databases spell them the same."""

from datetime import date

from deskhand.periods.period import Period, containing, first_month, fiscal_year, shift


def time_label(day: date, unit: str) -> str:
    """Return the label of the step that starts on this day."""
    if unit not in ("quarter", "year"):
        return day.isoformat()[: 7 if unit == "month" else None]
    year = f"{day.year:04}" if first_month() == 1 else f"FY{containing(day, 'year').end.year:04}"
    return year if unit == "year" else f"{year}-Q{(day.month - first_month()) % 12 // 3 + 1}"


def period_of_label(label: str, unit: str) -> Period:
    """Return the period that a label stands for."""
    if unit not in ("quarter", "year"):
        return containing(date.fromisoformat(f"{label}-01"[:10]), unit)
    year, _, quarter = label.removeprefix("FY").partition("-Q")
    return containing(shift(fiscal_year(int(year)).start, "quarter", int(quarter or 1) - 1), unit)
