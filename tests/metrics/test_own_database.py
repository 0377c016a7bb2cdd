"""A team's own database, named by DESKHAND_ANALYTICS_URL."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from deskhand import ConfigError, ToolError, Unavailable
from deskhand.metrics import Metrics
from deskhand.metrics.connection import address, reading
from tests.metrics.support import configure, run

TABLES = """
CREATE TABLE "City" (id integer PRIMARY KEY, name varchar(20));
CREATE TABLE "Trip" (id integer PRIMARY KEY, origin integer REFERENCES "City" (id),
    goal integer REFERENCES "City" (id),
    "Unit Price" numeric(10, 2), seats integer, tip real, driver text, at timestamp, day date, typed text);
CREATE TABLE drivers (name text, team text);
INSERT INTO "City" VALUES (1, 'Oslo'), (2, 'Rome');
INSERT INTO drivers VALUES ('al', 'red'), ('al', 'blue');
INSERT INTO "Trip" VALUES (1, 1, 2, 0.10, 1, 123456.7, 'al', '2025-03-01 00:00:00', '2025-03-01', '3/1/2025'),
    (2, 1, NULL, 0.20, 2, 0.01, 'o''neil', '2025-03-31T23:59:59', '2025-03-31', '3/31/2025'),
    (3, 2, 1, NULL, 0, NULL, NULL, NULL, NULL, NULL)
"""
CITY = "dimensions: {city: {table: City, column: name}, seats: {table: Trip, column: seats}}\n"


@pytest.fixture
def trips(analytics_url, monkeypatch):
    run(analytics_url, TABLES)
    configure(monkeypatch, analytics_url=analytics_url)


@pytest.fixture
def ask(tmp_path):
    def ask(metric, rest="", **request):
        (tmp_path / "m.yaml").write_text(f"metrics:\n  m: {{{metric}}}\n{rest}")
        names = request.pop("metrics", ["m"])
        with Metrics(tmp_path / "m.yaml").query(names, now=datetime.now(UTC), **request) as answer:
            return [tuple(row.values()) for row in answer.rows]

    return ask


def test_aggregates_and_expressions(trips, ask):
    for metric, value in [
        ("sum: Unit Price", "0.3"),
        ('sum: seats * "unit price"', "0.5"),
        ("sum: tip", "123456.71"),
        ("sum: seats / 2", "1.5"),
        ("sum: 1 / seats", "1.5"),
        ("sum: 10 - (seats - 1) * -2", "30"),
        ("sum: 'coalesce(Unit Price, 1)'", "1.3"),
        ("avg: Unit Price / 4", "0.0375"),
        ("min: seats", "0"),
        ("max: Unit Price", "0.2"),
        ("count: '*'", "3"),
        ("count: goal", "2"),
        ("count_distinct: origin", "2"),
        ("count: id, where: driver = 'o''neil'", "1"),
        ("count: id, where: 'seats not in (1, 2) or goal is null'", "2"),
        ("count: id, where: NOT seats > 1 AND driver IS NOT NULL", "1"),
        ("count: id, where: day > '2025-03-15'", "1"),
        ("max: 'hours_between(day, at) * 3600'", "86399"),
        ("avg: 'days_between(day, at)', round: 3", "0.5"),
    ]:
        assert ask(f"table: trip, {metric}") == [(Decimal(value),)], metric


def test_metrics_of_every_type_line_up(trips, ask):
    rest = "  a: {table: Trip, max: driver}\n  b: {table: Trip, avg: seats}\n"
    rest += "  c: {table: Trip, sum: seats / 2}\n"
    assert ask("table: City, count: id", rest, metrics=[*"mabc"]) == [(2, "o'neil", 1, 1.5)]


def test_dates_and_local_times_are_not_moved(trips, ask, monkeypatch):
    configure(monkeypatch, timezone="America/New_York")
    assert ask("table: Trip, count: id, time: at", "stored_times: UTC", by=["month"]) == [
        ("2025-02", 1),
        ("2025-03", 1),
        (None, 1),
    ]
    assert ask("table: Trip, count: id, time: at", "stored_times: UTC", period="2025-03") == [(1,)]
    for column, rest in (("day", "stored_times: UTC"), ("at", "stored_times: local"), ("at", "")):
        assert ask(f"table: Trip, count: id, time: {column}", rest, by=["month"], period="2025-03") == [
            ("2025-03", 2)
        ]


def test_of_two_ways_to_a_table_the_file_must_choose(trips, ask):
    with pytest.raises(ConfigError, match=r"metrics\.m: Trip has two ways to City"):
        ask("table: Trip, count: id", CITY, by=["city"])
    chosen = CITY + "joins: [{from: Trip.goal, to: City.id}]"
    assert ask("table: Trip, sum: seats", chosen, by=["city"]) == [(None, 2), ("Rome", 1), ("Oslo", 0)]


def test_a_number_can_be_filtered_on(trips, ask):
    assert ask("table: Trip, count: id", CITY, by=["seats"], where={"seats": "2"}) == [(2, 1)]


def test_a_join_to_repeated_values_is_refused(trips, ask):
    rest = (
        "dimensions: {team: {table: drivers, column: team}}\njoins: [{from: Trip.driver, to: drivers.name}]"
    )
    with pytest.raises(ConfigError, match=r"drivers\.name repeats"):
        ask("table: Trip, sum: seats", rest, by=["team"])


def test_a_file_that_does_not_fit_the_database_is_named(trips, ask):
    for metric, message in [
        ("table: Trip, sum: Citi.id", "no table 'Citi'. Did you mean 'City'"),
        ("table: Trip, sum: seat", "no column 'seat'. Did you mean 'seats'"),
        ("table: Trip, count: id, time: typed", "does not hold times"),
        ("table: Trip, count: id, time: seats", "does not hold times"),
        ("table: Trip, sum: driver", "does not hold numbers"),
        ("table: drivers, sum: Trip.seats", "does not lead to exactly one"),
    ]:
        with pytest.raises(ConfigError, match=rf"m\.yaml, metrics\.m: .*{message}"):
            ask(metric)


def test_a_metric_with_no_time_takes_no_period(trips, ask):
    with pytest.raises(ToolError, match="no dates for m"):
        ask("table: Trip, count: id", period="2025")


def test_the_connection_cannot_write(trips):
    with pytest.raises(ConfigError, match=r"(?i)read.?only"), reading(address(), 5) as connection:
        connection.exec_driver_sql("DELETE FROM drivers")


def test_an_endless_statement_is_stopped(trips):
    endless = "SELECT sum(t0.id + t24.id) FROM " + ", ".join(f'"Trip" t{n}' for n in range(25))
    endless = endless.replace('"', "`") if address().drivername.startswith("mysql") else endless
    with pytest.raises(ToolError, match="took over"), reading(address(), 0.1) as connection:
        connection.exec_driver_sql(endless)


def test_a_missing_database_is_not_created(ask, tmp_path, monkeypatch):
    configure(monkeypatch, analytics_url=f"sqlite:///{tmp_path}/absent.sqlite")
    with pytest.raises(Unavailable, match="DESKHAND_ANALYTICS_URL"):
        ask("table: Trip, count: id")
    assert not (tmp_path / "absent.sqlite").exists()
