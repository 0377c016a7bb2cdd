"""`metrics init` and `metrics query`, in a folder that is no project."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from deskhand import ConfigError, InvalidInput, ToolError, acting_as, layout
from deskhand.cli import app
from deskhand.metrics import in_force
from deskhand.metrics.draft import draft
from tests.metrics.support import asking, configure, run, switch_on_personal
from tools.analytics import query_metrics
from tools.tickets import create_support_ticket

FILE = Path("tools/metrics.yaml")
ODD = """
CREATE TABLE "City" (id integer PRIMARY KEY, name text);
CREATE TABLE staff (id integer PRIMARY KEY, name text, team text, boss_id integer REFERENCES staff,
    password_hash text, "apiKey" text, salary integer, handle text);
CREATE TABLE "Orders" (tenant integer, no integer, origin integer REFERENCES "City", goal integer REFERENCES "City",
    "Shipped" text, "Order Date" text, "Freight ($)" numeric(8, 2), "a.b ""c"" #" text, "in" text, "2024" integer,
    PRIMARY KEY (tenant, no));
CREATE TABLE "Order Details" (tenant integer, no integer, product_id integer, "UnitPrice" real, "Qty" integer,
    FOREIGN KEY (tenant, no) REFERENCES "Orders" (tenant, no));
CREATE TABLE products (id integer, 类别 text);
CREATE TABLE empty (id integer, amount real, at timestamp);
CREATE VIEW "Big Orders" AS SELECT "Order Date", "Freight ($)" * 2 AS doubled FROM "Orders" WHERE tenant = 2;
INSERT INTO "City" VALUES (1, 'Oslo'), (2, 'Rome');
INSERT INTO staff VALUES (1, 'Al', 'red', NULL, 'x', 'k', 5, 'al@example.com'), (2, 'Bo', 'blue', 1, 'y', 'k', 6, NULL);
INSERT INTO "Orders" VALUES (1, 1, 1, 2, '2025-04-02', '2025-03-01', 1.5, 'x', 'y', 3),
    (2, 1, 1, NULL, '', '2025-04-01 09:00', 10, 'x', 'z', 4);
INSERT INTO "Order Details" VALUES (1, 1, 7, 0.1, 3), (1, 1, 8, 2, 1), (2, 1, 7, 5, 1);
INSERT INTO products VALUES (7, '笔'), (8, '墨')
"""


@pytest.fixture
def odd(database_url, monkeypatch):
    run(database_url, ODD)
    configure(monkeypatch, analytics_url=database_url, database_url="")
    return database_url


@pytest.fixture
def small(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/small.sqlite"
    run(
        url,
        "CREATE TABLE visits (region text, cost real); INSERT INTO visits VALUES ('North', 0.1), ('N=2', 0.2)",
    )
    run(url, "CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone")
    configure(monkeypatch, analytics_url=url)
    return url


def command(*arguments):
    done = CliRunner().invoke(app, ["metrics", *arguments], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_draft_answers_on_an_odd_database(odd):
    draft(FILE)
    ask = asking(FILE)
    assert ask("order_details_gross orders_freight_sum", "month") == [
        ("2025-03", Decimal("2.3"), 1.5),
        ("2025-04", 5, 10),
    ]
    assert ask("order_details_qty_sum", "类别") == [("笔", 4), ("墨", 1)]
    assert ask("orders_count", "orders_origin_name orders_goal_name") == [
        ("Oslo", "Rome", 1),
        ("Oslo", None, 1),
    ]
    assert ask("staff_count", "staff_boss_team", staff_team="blue") == [("red", 1)]
    assert ask("orders_2024_sum", "orders_a_b_c", orders_in="z") == [("x", 4)]
    assert ask("big_orders_doubled_sum", "year") == [("2025", 20)]
    assert ask("empty_count empty_amount_sum", period="2025") == [(0, 0)]
    with pytest.raises(ToolError, match="two ways to City"):
        ask("orders_count", "city_name")


def test_personal_columns_are_off_and_secret_ones_absent(odd):
    assert draft(FILE).left_out == ["staff.password_hash", "staff.apiKey"]
    text = FILE.read_text()
    assert "password" not in text
    assert "apiKey" not in text
    for personal in ("staff_name", "staff_boss_name", "staff_handle", "staff_salary", "staff_salary_sum"):
        assert f"\n  # {personal}: " in text
    FILE.write_text(switch_on_personal(text))
    assert asking(FILE)("staff_salary_sum", "staff_boss_name") == [("Al", 6), (None, 5)]


def test_postgresqls_own_kinds_of_table_and_column(postgres_url, monkeypatch):
    run(
        postgres_url,
        """CREATE TYPE mood AS ENUM ('ok', 'bad');
        CREATE DOMAIN flag AS boolean;
        CREATE TABLE events (at timestamptz, mood mood, done flag, body json) PARTITION BY RANGE (at);
        CREATE TABLE events_rest PARTITION OF events DEFAULT;
        CREATE MATERIALIZED VIEW waiting AS SELECT 1 AS n WITH NO DATA;
        INSERT INTO events VALUES ('2025-01-01 00:00Z', 'ok', true, '{}')""",
    )
    configure(monkeypatch, analytics_url=postgres_url, timezone="America/Lima")
    assert {entry.table for entry in draft(FILE).entries} == {"events"}
    assert asking(FILE)("events", "year done", mood="OK") == [("2024", True, 1)]


def test_the_first_answer_takes_two_commands(small):
    following = command("init").rpartition("Next: deskhand metrics ")[2]
    assert command(*following.split()).split()[-1] == "2"
    assert "visits_cost_sum" in command("list")
    printed = command(
        "query", "cost", "--by", "region", "--where", "region=N=2", "--where", "cost>0", "--json"
    )
    assert json.loads(printed)["rows"] == [{"visits_region": "N=2", "visits_cost_sum": 0.2}]
    assert "first 1 of 2" in command("query", "--by", "region", "--limit", "1", "--json")
    with pytest.raises(InvalidInput, match="region=North"):
        command("query", "cost", "--where", "North")


def test_the_built_in_project_takes_the_current_folders_file(small):
    shipped = layout.carried() / FILE
    assert in_force(shipped) == shipped
    draft(FILE)
    assert in_force(shipped) == FILE.absolute()
    assert in_force(Path("/elsewhere") / FILE) == Path("/elsewhere") / FILE


def test_a_new_table_is_added_and_every_edit_stays(small):
    draft(FILE)
    kept = [line for line in FILE.read_text().splitlines() if "_avg" not in line]
    kept.insert(kept.index("metrics:") + 1, "  trips_count:  # mine\n    table: visits\n    count: cost")
    edited = "\n".join(kept)
    FILE.write_text(edited)
    assert (draft(FILE).entries, FILE.read_text()) == ([], edited)
    run(small, "CREATE TABLE trips (km integer); INSERT INTO trips VALUES (7)")
    draft(FILE)
    assert [
        line for line in FILE.read_text().splitlines() if "trips" not in line or "mine" in line
    ] == edited.split("\n")
    assert asking(FILE)("trips_count trips_count_2 km") == [(2, 1, 7)]


def test_a_file_written_by_hand_is_never_touched(small):
    FILE.parent.mkdir()
    for text in ("metrics: [", "metrics: {n: {table: other, count: id}}"):
        FILE.write_text(text)
        if text.endswith("}"):
            assert asking(draft(FILE).path)("visits_count") == [(2,)]
        with pytest.raises(ConfigError, match=r"line 1|there already"):
            draft(FILE)
        assert FILE.read_text() == text


def test_the_shipped_file_gives_way_only_while_untouched(small):
    layout.copy_out(Path())
    shipped = FILE.read_text()
    draft(FILE)
    assert "deskhand_orders" not in FILE.read_text()
    FILE.write_text(shipped + "# mine\n")
    draft(FILE)
    assert {*shipped.splitlines(), "# mine"} < {*FILE.read_text().splitlines()}
    assert asking(FILE)("visits_count") == [(2,)]


def test_the_shipped_file_on_a_teams_database_stops_only_analytics(small):
    with acting_as("ada", ["customer", "analyst"]):
        assert create_support_ticket("The lamp is broken").status == "open"
        with pytest.raises(ToolError, match="deskhand metrics init"):
            query_metrics(["revenue"])
