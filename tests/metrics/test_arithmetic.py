"""Totals, shares, changes, medians and formulas."""

from decimal import Decimal

import pytest

from deskhand import ToolError
from deskhand.metrics import changes
from tests.metrics.support import asking, configure, run

TABLES = """
CREATE TABLE sales (id integer PRIMARY KEY, buyer text, city text, unit text, amount numeric(8, 2), sold date);
CREATE TABLE refunds (id integer PRIMARY KEY, sale integer, amount numeric(8, 2), paid date,
    FOREIGN KEY (sale) REFERENCES sales (id));
CREATE TABLE tags (sale integer, tag text, FOREIGN KEY (sale) REFERENCES sales (id));
INSERT INTO sales VALUES (1, 'ada', 'Oslo', 'NOK', 10, '2024-11-05'), (2, 'ada', 'Rome', 'EUR', 20.5, '2025-01-10'),
    (3, 'bo', 'Oslo', 'NOK', 30, '2025-01-20'), (4, 'cy', 'Oslo', 'NOK', 35, '2025-03-01'),
    (5, 'cy', 'Bern', 'EUR', NULL, '2025-03-02'), (6, 'di', NULL, 'EUR', 4.5, NULL);
INSERT INTO refunds VALUES (1, 2, 0.5, '2025-02-01'), (2, 3, 30, '2025-03-03');
INSERT INTO tags VALUES (1, 'new'), (1, 'gift'), (2, 'gift')
"""
FILE = """
metrics:
  revenue: {table: sales, sum: amount, time: sold}
  money: {table: sales, sum: amount, time: sold, never_mix: unit}
  sales: {table: sales, count: id, time: sold}
  buyers: {table: sales, count_distinct: buyer, time: sold}
  mean: {table: sales, avg: amount, time: sold}
  typical: {table: sales, median: amount, time: sold}
  last_buyer: {table: sales, max: buyer}
  refunded: {table: refunds, sum: amount, time: paid}
  net: {formula: revenue - refunded}
  net_each: {formula: net ÷ sales × 100, round: 1}
  nonsense: {formula: last_buyer + 1}
dimensions:
  city: {table: sales, column: city}
  unit: {table: sales, column: unit}
  tag: {table: tags, column: tag}
  show: {table: sales, column: buyer}
"""


@pytest.fixture
def ask(analytics_url, monkeypatch, tmp_path):
    run(analytics_url, TABLES)
    configure(monkeypatch, analytics_url=analytics_url, database_url="")
    (tmp_path / "m.yaml").write_text(FILE)
    return asking(tmp_path / "m.yaml")


def numbers(text):
    return [None if word == "-" else Decimal(word) for word in text.split()]


def column(rows, at):
    return [row[at] for row in rows]


def test_a_share_is_written_without_an_exponent(ask):
    assert str(ask("net", "city", show="share")[-1][2]) == "0"


def test_totals_and_shares_cover_the_rows_that_were_cut(ask):
    totals = {"revenue": 100, "buyers": 4, "mean": 20, "typical": Decimal("20.5"), "net": Decimal("69.5")}
    for cut in ({"top": "1"}, {"revenue": {">": "50"}}):
        (row,) = ask(" ".join(totals), "city", show="share", **cut)
        assert row == ("Oslo", *numbers("75 0.75 3 0.75 25 30 45 0.647482"))
        assert ask.about["totals"] == totals
    assert "mean is not a sum or a count" in ask.notes
    assert (sum(column(ask("sales", "tag"), 1)), ask.about["totals"]) == (7, {"sales": 6})


def test_currencies_have_no_total_and_no_shares(ask):
    ask("money sales", "unit")
    assert ask.about["totals"] == {"sales": 6}
    with pytest.raises(ToolError, match="would mix EUR and NOK"):
        ask("money", "unit", show="share")


def test_changes_run_through_empty_months(ask):
    rows = ask("revenue mean", "month", show="change")
    assert column(rows, 0) == ["2024-11", "2024-12", "2025-01", "2025-02", "2025-03", None]
    assert column(rows, 1) == numbers("10 0 50.5 0 35 4.5")
    assert column(rows, 2) == numbers("- -10 50.5 -50.5 35 -")
    assert column(rows, 3) == numbers("- -100 - -100 - -")
    assert column(rows, 5) == [None] * 6

    rows = ask("sales", "city year month", show="change", period="2025", city=["Oslo", "Rome"])
    assert [row[2:5] for row in rows if row[0] == "Rome"] == [
        ("2025-01", 1, None),
        ("2025-02", 0, -1),
        ("2025-03", 0, 0),
        ("2025-04", 0, 0),
    ]
    assert "Not a whole month: 2025-04." in ask.notes


def test_a_change_is_from_the_step_before_however_rows_are_cut_or_sorted(ask):
    assert ask("revenue", "month", show="change", top="2")[1] == ("2025-03", 35, 35, None)
    assert ask("revenue", "month", show="change", revenue="35") == [("2025-03", 35, 35, None)]
    fall = ask("revenue", "month", show="change", sort="revenue_change asc", top="1")
    assert (column(fall, 0), ask.about["groups"]) == (["2025-02"], 6)


def test_medians(ask):
    assert ask("typical") == [(Decimal("20.5"),)]
    assert ask("typical", period="January") == [(Decimal("25.25"),)]
    assert ask("typical", period="2020") == [(None,)]
    assert column(ask("typical", "city"), 1) == numbers("30 20.5 4.5 -")
    assert ask("sales", "city", typical={">": "25"}) == [("Oslo", 3, 30)]


def test_formulas(ask):
    assert ask("net net_each") == [tuple(numbers("69.5 1158.3"))]
    assert ask("net net_each", period="February") == [(Decimal("-0.5"), None)]
    assert column(ask("net", "city", sort="net_each", net={">": "0"}), 0) == ["Rome", "Oslo", None]


def test_a_dimension_may_be_called_show(ask):
    assert ask("sales", show="ada") == [(2,)]


def test_what_has_no_meaning_is_refused(ask, monkeypatch):
    monkeypatch.setattr(changes, "MAX_ROWS", 100)
    for metrics, by, where, message in [
        ("revenue", "", {"show": "share"}, "break it down"),
        ("mean", "city", {"show": "share"}, "no share of its total"),
        ("net_each", "city", {"show": "share"}, "no share of its total"),
        ("revenue", "city", {"show": "change"}, "Break it down by time"),
        ("revenue", "week month", {"show": "change"}, "two months"),
        ("revenue", "day", {"show": "change"}, "at most 100 rows"),
        ("", "city", {"show": "share"}, "Only metrics"),
        ("typical", "tag", {}, "more than one tag"),
        ("nonsense", "", {}, "last_buyer is not a number"),
    ]:
        with pytest.raises(ToolError, match=message):
            ask(metrics, by, **where)
