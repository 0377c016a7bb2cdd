from datetime import date
from decimal import Decimal

import pytest

from deskhand import ToolError
from deskhand.reports import two_periods
from tests.reports.shop import sale, sell
from tools.analytics import MAX_ROWS
from tools.reports import compare_periods

pytestmark = pytest.mark.usefixtures("call")
MARCH = {"period": "March"}


@pytest.mark.parametrize(
    ("period", "baseline", "before", "after"),
    [
        ("last month", "", "2025-02-01 2025-02-28", "2025-03-01 2025-03-31"),
        ("February", "March", "2025-02-01 2025-02-28", "2025-03-01 2025-03-31"),
        ("from February to March", "", "2025-02-01 2025-02-28", "2025-03-01 2025-03-31"),
        ("between 2023 and 2024", "", "2023-01-01 2023-12-31", "2024-01-01 2024-12-31"),
        ("从1月到3月", "", "2025-01-01 2025-01-31", "2025-03-01 2025-03-31"),
        ("from 2025-03-03 to 2025-03-16", "", "2025-02-17 2025-03-02", "2025-03-03 2025-03-16"),
        ("Q1", "the quarter before", "2024-10-01 2024-12-31", "2025-01-01 2025-03-31"),
        ("February", "same period last year", "2024-02-01 2024-02-29", "2025-02-01 2025-02-28"),
        ("上个月", "去年同期", "2024-03-01 2024-03-31", "2025-03-01 2025-03-31"),
        ("March", "last year", "2024-03-01 2024-03-31", "2025-03-01 2025-03-31"),
        ("this year", "last year", "2024-01-01 2024-12-31", "2025-01-01 2025-12-31"),
        ("past 7 days", "previous period", "2025-03-28 2025-04-03", "2025-04-04 2025-04-10"),
        ("month to date", "", "2025-03-01 2025-03-10", "2025-04-01 2025-04-10"),
        ("year to date", "", "2024-01-01 2024-04-10", "2025-01-01 2025-04-10"),
    ],
)
def test_the_two_periods(period, baseline, before, after):
    found = two_periods(period, baseline, date(2025, 4, 10))
    assert [f"{each.start} {each.end}" for each in found] == [before, after]


def test_each_group_with_its_exact_change(database):
    sell(
        database,
        sale("2025-02-28T23:59", 3000),
        sale("2025-03-01", 4000),
        sale("2025-02-10", 999, customer="bo"),
        sale("2025-03-31T23:59", 5, customer="cy"),
    )
    found = compare_periods(["revenue"], ["region"], MARCH)
    assert [tuple(row.values()) for row in found["rows"]] == [
        ("North", "revenue", 30, 40, 10, Decimal("33.33")),
        ("华东", "revenue", Decimal("9.99"), 0, Decimal("-9.99"), -100),
        (None, "revenue", 0, Decimal("0.05"), Decimal("0.05"), None),
    ]
    assert (found["before"]["end"], found["after"]["start"]) == ("2025-02-28", "2025-03-01")
    (north,) = compare_periods(["revenue"], where=MARCH | {"region": "North"})["rows"]
    assert north["change"] == 10


def test_an_average_of_nothing_is_not_zero_and_an_unfinished_period_is_said_to_be(sqlite):
    sell(sqlite, sale("2025-04-02", 1000))
    found = compare_periods(["average_order_value"], ["region"], {"period": "this month"})
    assert [found["rows"][0][key] for key in ("before", "after", "change")] == [None, 10, None]
    assert "The later period is not over: today is day 10 of 30." in found["notes"]


def test_a_group_below_the_cap_in_one_period_keeps_its_true_figure(sqlite):
    others = [sale("2025-02-05", 500, f"P{number}") for number in range(MAX_ROWS + 5)]
    sell(sqlite, *others, sale("2025-02-05", 100), sale("2025-03-05", 900))
    found = compare_periods(["revenue"], ["product"], MARCH)
    assert tuple(found["rows"][0].values()) == ("Lamp", "revenue", 1, 9, 8, 800)
    assert len(found["rows"]) == MAX_ROWS
    assert any("largest groups" in note for note in found["notes"])


@pytest.mark.parametrize(
    ("by", "where", "reason"),
    [
        ([], None, "needs a period"),
        ([], MARCH | {"baseline": "last month"}, "Both periods are"),
        ([], MARCH | {"baseline": "the good old days"}, "good old days"),
        (["month"], MARCH, "no month in common"),
        ([], MARCH | {"top": "1"}, "break it down"),
        (["region"], MARCH | {"sort": "revenue"}, "sorted by `change`"),
        (["region"], MARCH | {"revenue": {">": "5"}}, "filter on a metric"),
        ([], MARCH, "mix EUR and USD"),
    ],
)
def test_a_comparison_that_cannot_be_right_is_refused(sqlite, by, where, reason):
    sell(sqlite, sale("2025-02-05", 100), sale("2025-03-05", 900, currency="EUR"))
    with pytest.raises(ToolError, match=reason):
        compare_periods(["revenue"], by, where)


def test_top_movers_are_found_among_all_groups(sqlite):
    steady = [sale(day, 5000, f"P{n}") for n in range(MAX_ROWS + 1) for day in ("2025-02-05", "2025-03-05")]
    moving = [sale("2025-02-05", 100), sale("2025-03-05", 400), sale("2025-02-05", 900, "Pen")]
    sell(sqlite, *steady, *moving, sale("2025-03-05", 500, "Ink"))

    def movers(**where):
        found = compare_periods(["revenue"], ["product"], MARCH | where)
        assert found["totals"] == {
            "revenue": {"before": 5060, "after": 5059, "change": -1, "change_percent": Decimal("-0.02")}
        }
        return [(row["product"], row["change"]) for row in found["rows"]]

    assert movers(top="3") == [("Pen", -9), ("Ink", 5), ("Lamp", 3)]
    assert movers(top="1", sort="change desc") == [("Ink", 5)]
    assert movers(top="1", sort="asc") == [("Pen", -9)]
    assert movers(top="1", sort="sales_change_percent desc") == [("Lamp", 3)]


def test_shares_in_each_period_and_no_total_of_two_currencies(sqlite):
    sales = [sale("2025-02-05", 100), sale("2025-02-05", 300, "Pen"), sale("2025-03-05", 900)]
    sell(sqlite, *sales, sale("2025-04-05", 900, currency="EUR"))
    rows = compare_periods(["revenue"], ["product"], MARCH | {"show": ["share", "change"]})["rows"]
    assert [(row["before_share"], row["after_share"]) for row in rows] == [(0.25, 1), (0.75, 0)]
    assert "totals" not in compare_periods(["revenue"], ["currency"], {"period": "April"})
