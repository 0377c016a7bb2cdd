"""Filters, order, listings and roles."""

from decimal import Decimal

import pytest

from deskhand import ConfigError, ToolError, acting_as
from deskhand.metrics import Metrics, profiling
from tests.metrics.support import asking, configure, run

TABLES = """
CREATE TABLE shops (id integer PRIMARY KEY, name text, city text);
CREATE TABLE sales (id integer PRIMARY KEY, shop integer REFERENCES shops (id), freight numeric(8, 2), at timestamp);
CREATE TABLE "lines" (sale integer REFERENCES sales (id), item varchar(9), price real, PRIMARY KEY (sale, item));
INSERT INTO shops VALUES (1, 'Émile', 'Oslo'), (2, 'A_B', 'Oslo'), (3, 'Idle', 'Rome'), (4, 'AxB', NULL);
INSERT INTO sales VALUES (1, 1, 0.1, '2025-01-31 23:30:00'), (2, 1, 0.2, '2025-02-01 00:00:00'),
    (3, 2, 9, '2025-03-05 08:00:00'), (4, 4, 10, '2025-03-06 08:00:00'), (5, NULL, 1, NULL);
INSERT INTO "lines" VALUES (1, 'pen', 0.1), (1, 'ink', 2), (3, 'pen', 0.7)
"""
FILE = """
metrics:
  sales: {table: sales, count: id, time: at}
  freight: {table: sales, sum: freight, time: at, synonyms: [cost]}
  goods: {table: lines, sum: price, time: sales.at, roles: [finance]}
  share: {ratio: [freight, goods]}
dimensions:
  shop: {table: shops, column: name}
  city: {table: shops, column: city, values: {Paris: [巴黎]}}
  item: {table: lines, column: item}
  price: {table: lines, column: price, roles: finance}
  fee: {table: sales, column: freight, synonyms: [cost]}
  sold: {table: sales, column: at}
"""


@pytest.fixture
def ask(analytics_url, monkeypatch, tmp_path):
    run(analytics_url, TABLES)
    configure(monkeypatch, analytics_url=analytics_url)
    (tmp_path / "m.yaml").write_text(FILE)
    with acting_as("sam", ["finance"]):
        yield asking(tmp_path / "m.yaml")


def test_filters_on_dimensions(ask):
    for where, count in [
        ({"city": {"!=": "oslo"}}, 2),
        ({"city": {"=": ""}}, 2),
        ({"city": {"!=": ["", "Rome"]}}, 3),
        ({"city": "巴黎"}, 0),
        ({"shop": {"contains": "_"}}, 1),
        ({"shop": {"contains": ["éMI", "axb"]}}, 3),
        ({"fee": {">": "2", "<=": "10"}}, 2),
        ({"fee": ["9.00", ".1"]}, 2),
        ({"price": "0.1"}, 1),
        ({"price": {"gte": "0.7"}}, 2),
        ({"sold": {"<=": "2025-01-31"}}, 1),
        ({"sold": {">": "February"}}, 2),
        ({"sold": "2025-03"}, 2),
    ]:
        assert ask("sales", **where) == [(count,)], where
    ask("sales", "month", city={"!=": "oslo"}, period="Q1", sales={">": "0"})
    assert {key: ask.about[key] for key in ("metrics", "by", "where", "start", "end")} == {
        "metrics": ["sales"],
        "by": ["month"],
        "where": {"city": ["!= Oslo"], "sales": ["> 0"]},
        "start": "2025-01-01",
        "end": "2025-03-31",
    }


def test_metrics_of_different_grain_are_summed_apart(ask):
    assert ask("freight goods share") == [(Decimal("20.3"), Decimal("2.8"), Decimal("7.25"))]


def test_filters_on_metrics_use_the_figure_shown(ask):
    assert ask("", "shop", freight="0.3") == [("Émile", Decimal("0.3"))]
    assert ask("sales", "shop", share={">": "1"}) == [("A_B", 1, Decimal("12.857143"))]


def test_the_fewest_include_those_with_none(ask):
    assert ask("", "shop", sales="0") == [("Idle", 0)]
    assert ask("", "shop", sales="0", city="Oslo", period="March") == [("Émile", 0)]
    assert ask("sales", "shop", sort="sales asc", top="1") == [("Idle", 0)]
    assert ask("", "month", sales="0") == []
    assert "may be missing" in ask.notes


def test_order_and_top(ask):
    assert ask("freight", "month", top="1") == [("2025-03", 19)]
    assert "ties" not in ask.notes
    assert ask("sales", "shop", top="2") == [("Émile", 2), ("A_B", 1)]
    assert "ties" in ask.notes
    assert ask("sales", "city", sort="-city") == [("Oslo", 3), (None, 2)]


def test_listings(ask):
    assert ask(by="city") == [("Oslo",), ("Rome",), (None,)]
    assert ask(by="shop item", city="Oslo") == [("A_B", "pen"), ("Émile", "ink"), ("Émile", "pen")]


def test_what_cannot_be_right_is_refused(ask):
    for metrics, by, where, message in [
        ("freight", "item", {}, "more than one item"),
        ("sales", "", {"item": {"!=": "pen"}}, "no single meaning"),
        ("sales", "", {"shop": {">": "A"}}, "neither numbers nor dates"),
        ("sales", "", {"shop": {"contains": "Idel"}}, "Did you mean 'Idle'"),
        ("sales", "", {"shop": {"like": "A"}}, "no test 'like'"),
        ("sales", "", {"fee": {">": "1,000"}}, "is not one"),
        ("sales", "", {"fee": {">": ["1", "2"]}}, "one value"),
        ("sales", "", {"fee": "7"}, "No record has the fee"),
        ("sales", "", {"freight": {">": "1"}}, "break it down"),
        ("sales", "shop", {"cost": {">": "1"}}, "dimension fee or the metric freight"),
        ("sales", "", {"sort": "city"}, "break the figures down"),
        ("sales", "", {"top": "0"}, "whole number"),
        ("", "city", {"period": "2025"}, "Only metrics have dates"),
    ]:
        with pytest.raises(ToolError, match=message):
            ask(metrics, by, **where)


def test_roles_guard_every_way_to_a_figure(ask, tmp_path):
    for metrics, by, where in [
        ("goods", "", {}),
        ("share", "", {}),
        ("sales", "price", {}),
        ("sales", "", {"price": {">": "1"}}),
        ("sales", "shop", {"goods": {">": "1"}}),
        ("sales", "shop", {"sort": "goods"}),
    ]:
        with acting_as("al", ["analyst"]), pytest.raises(ToolError, match="Your roles"):
            ask(metrics, by, **where)
    with pytest.raises(ToolError, match="no metric") as refusal:
        ask("Good", roles=["analyst"])
    assert "goods" not in str(refusal.value) + str(Metrics(tmp_path / "m.yaml").describe(["analyst"]))


def test_times_with_no_zone_are_read_as_written_and_say_so(ask, monkeypatch):
    configure(monkeypatch, timezone="Asia/Shanghai")
    assert ask("sales", period="January") == [(1,)]
    assert "stored_times: UTC" in ask.notes


def test_a_large_table_is_read_once(ask, monkeypatch):
    monkeypatch.setattr(profiling, "LARGE", 2)
    assert (ask("sales"), ask.about["start"]) == ([(5,)], None)
    ask("sales", "quarter")
    assert (ask.about["start"], ask.about["end"]) == ("2025-01-01", "2025-03-31")


def test_sqlite_never_takes_text_for_zero(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/loose.sqlite"
    run(url, "CREATE TABLE t (n real); INSERT INTO t VALUES (4), (''), (2)")
    configure(monkeypatch, analytics_url=url)
    monkeypatch.setattr(profiling, "_SAMPLED", 2)
    (tmp_path / "m.yaml").write_text("metrics: {mean: {table: t, avg: n}}")
    ask = asking(tmp_path / "m.yaml")
    assert ask("mean") == [(3,)]
    run(url, "INSERT INTO t VALUES ('$1,200')")
    with pytest.raises(ConfigError, match="text among its numbers"):
        ask("mean")
