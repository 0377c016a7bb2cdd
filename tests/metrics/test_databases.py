"""Tables in other schemas, and imported sheets beside a team's database."""

from pathlib import Path
from uuid import uuid4

import pytest

from deskhand import ConfigError, ToolError
from deskhand.importing.options import Options
from deskhand.importing.tables import import_table
from deskhand.metrics.draft import draft
from tests.importing.helpers import saved
from tests.metrics.support import asking, configure, run

FILE = Path("tools/metrics.yaml")
TABLES = """
CREATE SCHEMA crm;
CREATE TABLE owners (id integer PRIMARY KEY, team text);
CREATE TABLE crm.zones (id integer PRIMARY KEY, climate text);
CREATE TABLE crm.accounts (id integer PRIMARY KEY, region text, zone_id integer REFERENCES crm.zones (id),
    owner_id integer REFERENCES home.owners (id));
CREATE TABLE crm.calls (account_id integer REFERENCES crm.accounts (id), minutes integer);
CREATE TABLE accounts (id integer PRIMARY KEY, region text);
CREATE TABLE invoices (account_id integer REFERENCES crm.accounts (id), amount integer);
INSERT INTO owners VALUES (1, 'red');
INSERT INTO crm.zones VALUES (1, 'cold'), (2, 'warm');
INSERT INTO crm.accounts VALUES (1, 'North', 1, 1), (2, 'South', 2, NULL);
INSERT INTO crm.calls VALUES (2, 5);
INSERT INTO accounts VALUES (1, 'Wrong'), (2, 'Worse');
INSERT INTO invoices VALUES (1, 10), (1, 20), (2, 4)
"""


@pytest.fixture(params=["postgres", "both on the path", pytest.param("mariadb", marks=pytest.mark.slow)])
def schemas(request, monkeypatch):
    """The names of the connection's own schema and of another."""
    url = request.getfixturevalue("mariadb_url" if request.param == "mariadb" else "postgres_url")
    home, crm = (
        (url.rpartition("/")[2], f"crm{uuid4().int}") if request.param == "mariadb" else ("public", "crm")
    )
    run(url, TABLES.replace("crm", crm).replace("home", home))
    path = "?options=-csearch_path%3Dpublic,crm" if request.param == "both on the path" else ""
    configure(monkeypatch, analytics_url=url + path)
    yield home, crm
    run(url, f"DROP TABLE invoices; DROP SCHEMA {crm}" + (" CASCADE" if crm == "crm" else ""))


def test_the_draft_follows_a_key_into_another_schema_and_guesses_none(schemas):
    assert not [entry for entry in draft(FILE).entries if entry.section == "joins"]
    ask = asking(FILE)
    assert ask("invoices_amount_sum", f"{schemas[1]}_accounts_region") == [("North", 30), ("South", 4)]
    assert ask("invoices_amount_sum", "climate team") == [("cold", "red", 30), ("warm", None, 4)]
    with pytest.raises(ToolError, match="cannot split"):
        ask("invoices_amount_sum", "accounts_region")
    assert draft(FILE).entries == []


def test_a_file_names_schemas_and_a_join_against_a_key_is_refused(schemas):
    text = """
    metrics:
      revenue: {table: home.invoices, sum: amount, where: crm.accounts.region <> 'West'}
      minutes: {table: crm.calls, sum: minutes}
    dimensions:
      climate: {table: crm.zones, column: climate}
      region: {table: accounts, column: region}
    joins: [{from: invoices.account_id, to: accounts.id}]
    """

    def ask(text, *request):
        Path("m.yaml").write_text(text.replace("home", schemas[0]).replace("crm", schemas[1]))
        return asking("m.yaml")(*request)

    assert ask(text, "revenue minutes", "climate") == [("cold", 30, 0), ("warm", 4, 5)]
    with pytest.raises(ConfigError, match=r"against the foreign key to crm\d*\.accounts"):
        ask(text, "revenue", "region")
    assert ask(text.replace("to: ", "to: home."), "revenue", "region") == [("Wrong", 30), ("Worse", 4)]


@pytest.fixture
def team(database, tmp_path, monkeypatch):
    path = tmp_path / "team.sqlite"
    run(
        f"sqlite:///{path}",
        "CREATE TABLE sales (city text, amount integer); INSERT INTO sales VALUES ('Oslo', 7)",
    )
    import_table(saved("target_id,zone,goal\n1,North,100\n2,South,50\n"), "targets", Options())
    import_table(saved("target_id,amount\n1,1\n1,2\n"), "sales", Options())
    configure(monkeypatch, analytics_url=f"sqlite:///{path}")
    return path


def test_sheets_are_measured_beside_a_teams_database(team):
    draft(FILE)
    ask = asking(FILE)
    assert ask("sales_amount_sum", "city") == [("Oslo", 7)]
    assert ask("imported_sales_amount_sum goal", "zone") == [("North", 3, 100), ("South", 0, 50)]
    assert ask(by="zone") == [("North",), ("South",)]
    for request in (["goal sales_count"], ["goal", "city"], ["sales_count", "zone"]):
        with pytest.raises(ToolError, match="ask for each separately"):
            ask(*request)
    assert draft(FILE).entries == []
    team.unlink()
    assert ask("goal") == [(150,)]


def test_a_plain_name_is_the_teams_table_or_else_a_sheet_but_never_the_desks(team):
    tables = {"a": "sales", "b": "targets", "c": "deskhand_orders"}
    Path("m.yaml").write_text(str({"metrics": {n: {"table": t, "count": "*"} for n, t in tables.items()}}))
    ask = asking("m.yaml")
    assert (ask("a"), ask("b")) == ([(1,)], [(2,)])
    with pytest.raises(ConfigError, match="no table 'deskhand_orders'"):
        ask("c")
