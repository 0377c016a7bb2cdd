"""A fiscal year's first month and the week's first day, in phrases, labels, comparisons and SQL."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from deskhand.errors import ConfigError, InvalidInput
from deskhand.periods import find, resolve
from deskhand.periods.labels import period_of_label, time_label
from deskhand.reports import two_periods
from deskhand.settings import settings
from tests.metrics.support import asking, configure, run

TODAY = date(2026, 5, 13)  # a Wednesday
MEANINGS = {
    "2026-02-01 2027-01-31": [
        "this year",
        "this fiscal year",
        "FY2027",
        "FY27",
        "fiscal 2027",
        "今年",
        "本财年",
    ],
    "2025-02-01 2026-01-31": ["last year", "last financial year", "去年", "上一财年", "2026财年"],
    "2026-02-01 2026-05-13": ["year to date", "FYTD", "fiscal year to date", "今年以来", "年初至今"],
    "2026-02-01 2026-04-30": [
        "Q1",
        "last quarter",
        "Q1 FY2027",
        "FY2027-Q1",
        "fiscal Q1",
        "2027财年第一季度",
    ],
    "2025-11-01 2026-01-31": ["Q4", "Q4 last year", "fiscal Q4 2026", "去年第四季度"],
    "2026-02-01 2026-07-31": ["H1", "上半年"],
    "2025-01-01 2025-12-31": ["2025", "2025年", "last calendar year", "calendar year 2025"],
    "2025-01-01 2025-01-31": ["January last year", "去年1月"],
    "2026-01-01 2026-03-31": ["last calendar quarter"],
    "2026-05-10 2026-05-16": ["this week", "本周", "the week of May 12"],
    "2026-05-03 2026-05-03": ["上周日"],
    "2026-05-08 2026-05-08": ["上周五"],
}


@pytest.fixture
def february_and_sunday(monkeypatch):
    configure(monkeypatch, fiscal_year_start="February", week_start="sunday")


def days(period):
    return f"{period.start} {period.end}"


def test_phrases_follow_the_settings(february_and_sunday):
    for dates, texts in MEANINGS.items():
        for text in texts:
            assert days(resolve(text, TODAY)) == dates, text
            assert find(f"sales: {text}?") == [(7, 7 + len(text))], text


def test_a_quarter_of_a_numbered_year_must_say_which_kind(february_and_sunday):
    for text in ("Q3 2025", "2025年上半年"):
        with pytest.raises(InvalidInput, match=r"FY2025|2025财年"):
            resolve(text, TODAY)


@pytest.mark.parametrize("text", ["FY2025", "FY2025-26", "this fiscal year", "本财年"])
def test_a_fiscal_year_is_never_guessed(text):
    assert find(text) == [(0, len(text))]
    with pytest.raises(InvalidInput, match="DESKHAND_FISCAL_YEAR_START"):
        resolve(text, TODAY)


@pytest.mark.parametrize(
    ("period", "baseline", "before"),
    [
        ("year to date", "", "2025-02-01 2025-05-13"),
        ("quarter to date", "", "2026-02-01 2026-02-13"),
        ("FY2025", "the previous fiscal year", "2023-02-01 2024-01-31"),
        ("from FY2025 to FY2026", "", "2024-02-01 2025-01-31"),
        ("from 2024 to 2025", "", "2024-01-01 2024-12-31"),
        ("this week", "", "2026-05-03 2026-05-09"),
    ],
)
def test_comparisons_follow_the_settings(february_and_sunday, period, baseline, before):
    assert days(two_periods(period, baseline, TODAY)[0]) == before


@pytest.mark.parametrize(
    ("name", "value"), [("week_start", "1"), ("fiscal_year_start", "13"), ("fiscal_year_start", "spring")]
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    configure(monkeypatch, **{name: value})
    with pytest.raises(ConfigError, match=name.upper()):
        settings()


@pytest.mark.slow
def test_each_database_puts_a_time_in_the_step_that_its_label_names(analytics_url, monkeypatch, tmp_path):
    moments = [datetime(2023, 12, 1, tzinfo=UTC) + timedelta(hours=37 * step) for step in range(300)]
    rows = ", ".join(f"('{moment:%F %T}')" for moment in moments)
    run(analytics_url, f"CREATE TABLE sales (sold timestamp); INSERT INTO sales VALUES {rows}, (NULL)")
    (tmp_path / "m.yaml").write_text(
        "stored_times: UTC\nmetrics: {sales: {table: sales, count: '*', time: sold}}"
    )
    zone = ZoneInfo("America/New_York")
    local = [moment.astimezone(zone).date() for moment in moments]
    configure(monkeypatch, analytics_url=analytics_url, database_url="", timezone=str(zone))
    ask = asking(tmp_path / "m.yaml")
    for month, weekday in ((2, "sun"), (4, "sat"), (12, "tue"), (1, "mon")):
        configure(monkeypatch, fiscal_year_start=str(month), week_start=weekday)
        for unit in ("week", "quarter", "year"):
            counts = dict(ask("sales", unit))
            assert counts.pop(None) == 1
            steps = {label: period_of_label(label, unit) for label in counts}
            assert counts == Counter(
                label for day in local for label, step in steps.items() if step.start <= day <= step.end
            )
            assert [time_label(step.start, unit) for step in steps.values()] == list(counts)
            if unit == "week":
                assert {step.start.strftime("%a").lower() for step in steps.values()} == {weekday}
            if unit == "year":
                assert {step.start.month for step in steps.values()} == {month}
    configure(monkeypatch, fiscal_year_start="april")
    assert [row[0] for row in ask("sales", "quarter", period="2024", show="change")] == [
        *("FY2024-Q4", "FY2025-Q1", "FY2025-Q2", "FY2025-Q3")
    ]
