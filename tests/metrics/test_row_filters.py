"""Each role sees only its rows. Everything in the other rows is spelt with "hidden", or is 7777."""

import io
import zipfile
from contextlib import suppress
from decimal import Decimal
from itertools import product

import pytest

from deskhand import ConfigError, ToolError, acting_as
from deskhand.metrics import Metrics
from tests.metrics.support import NOW, asking, configure, run
from tools import analytics, reports

TABLES = """
CREATE TABLE clients (id integer PRIMARY KEY, name text, country text, tier integer, vip boolean);
CREATE TABLE goods (id integer PRIMARY KEY, name text);
CREATE TABLE sales (id integer PRIMARY KEY, client integer, good integer, amount integer, unit text, sold date,
    FOREIGN KEY (client) REFERENCES clients (id), FOREIGN KEY (good) REFERENCES goods (id));
CREATE TABLE refunds (id integer PRIMARY KEY, sale integer, amount integer, paid date,
    FOREIGN KEY (sale) REFERENCES sales (id));
CREATE TABLE calls (id integer PRIMARY KEY, sale integer, client integer, topic text,
    FOREIGN KEY (sale) REFERENCES sales (id), FOREIGN KEY (client) REFERENCES clients (id));
CREATE TABLE rents (amount integer);
INSERT INTO clients VALUES (1, 'Ada', 'Canada', 1, true), (2, 'Bo', 'Canada', 2, false),
    (3, 'Cy', 'Peru', 1, true), (4, 'Adahidden', 'Canadahidden', 7777, true),
    (5, 'Bohidden', NULL, 7777, NULL), (6, 'Hidden', 'Cánada', 7777, NULL);
INSERT INTO goods VALUES (1, 'Lamp'), (2, 'Pen'), (3, 'Lamphidden'), (4, 'Unsoldhidden');
INSERT INTO sales VALUES (1, 1, 1, 10, 'CAD', '2025-02-01'), (2, 2, 2, 30, 'CAD', '2025-03-01'),
    (3, 3, 1, 5, 'CAD', '2025-03-02'), (4, 4, 3, 7777, 'HIDDEN', '2019-07-07'), (5, 5, 1, 7777, 'CAD', '2025-03-03'),
    (6, NULL, 1, 7777, 'CAD', NULL), (7, 6, 3, 7777, 'CAD', '2025-02-03');
INSERT INTO refunds VALUES (1, 1, 4, '2025-03-05'), (2, 4, 7777, '2025-03-06');
INSERT INTO calls VALUES (1, 1, 1, 'late'), (2, 1, 4, 'hidden');
INSERT INTO rents VALUES (7777)
"""
FILE = """
metrics:
  revenue: {table: sales, sum: amount, time: sold, never_mix: unit}
  sales: {table: sales, count: id, time: sold}
  typical: {table: sales, median: amount, time: sold}
  buyers: {table: sales, count_distinct: client, time: sold}
  refunded: {table: refunds, sum: amount, time: paid}
  net: {formula: revenue - refunded}
  rent: {table: rents, sum: amount}
  profit: {formula: revenue - rent}
  goods: {table: goods, count: id}
dimensions:
  country: {table: clients, column: country, values: {Canadahidden: [other]}}
  client: {table: clients, column: name}
  tier: {table: clients, column: tier}
  vip: {table: clients, column: vip}
  good: {table: goods, column: name}
  unit: {table: sales, column: unit}
  topic: {table: calls, column: topic}
row_filters:
  manager_canada: {country: [Canada]}
  manager_peru: {country: Peru}
  best_of_canada: {country: [Canada], tier: [1], vip: [yes]}
  lamps: {good: [Lamp]}
  typo: {country: [Canada, Preu]}
  capitals: {country: [peru]}
"""
CANADA = ["analyst", "manager_canada"]


@pytest.fixture
def path(analytics_url, monkeypatch, tmp_path):
    run(analytics_url, TABLES)
    configure(monkeypatch, analytics_url=analytics_url, database_url="")
    (tmp_path / "m.yaml").write_text(FILE)
    return tmp_path / "m.yaml"


@pytest.fixture
def ask(path):
    with acting_as("sam", CANADA):
        yield asking(path)


def test_figures_totals_and_dates_are_of_the_roles_rows(ask):
    assert ask("revenue net typical buyers") == [(40, 36, 20, 2)]
    assert (ask.about["start"], ask.about["limited_to"]) == ("2025-02-01", "country: Canada")
    assert ask("revenue", "good", show="share", top="1") == [("Pen", 30, Decimal("0.75"))]
    assert (ask.about["totals"], ask.about["groups"]) == ({"revenue": 40}, 2)
    assert ask("net", client="Bo") == [(30,)]
    assert ask("refunded", good="pen") == [(0,)]
    assert ask("sales", period="2025") == [(2,)]
    assert "no date" not in ask.notes


def test_roles_add_up_and_a_roles_dimensions_all_hold(ask):
    for roles, count in [
        (["manager_canada", "manager_peru"], 3),
        (["best_of_canada"], 1),
        (["best_of_canada", "manager_peru", "staff"], 2),
        (["manager_canada", "lamps"], 5),
        (["analyst"], 7),
        (["*", "manager_peru"], 7),
    ]:
        assert ask("sales", roles=roles) == [(count,)], roles


def test_lists_and_empty_groups(ask):
    assert ask(by="country") == [("Canada",)]
    assert ask(by="good") == [("Lamp",), ("Pen",)]
    assert ask("", "client", refunded="0") == [("Bo", 0)]
    assert ask("sales", "good", sort="asc") == [("Lamp", 1), ("Pen", 1)]


def test_a_hidden_value_looks_like_one_that_does_not_exist(ask):
    def refusal(name, word, operator="="):
        with pytest.raises(ToolError, match="that your roles may see") as raised:
            ask("sales", **{name: {operator: word}})
        return str(raised.value).replace(word, "")

    assert refusal("country", "Peru") == refusal("country", "Mali")
    assert refusal("country", "Peru", "!=") == refusal("country", "Mali", "!=")
    assert refusal("good", "Unsold", "contains") == refusal("good", "Unseen", "contains")
    assert refusal("tier", "7777") == refusal("tier", "8888")
    assert refusal("good", "Lamphiden").endswith("Did you mean 'Lamp'?")


def test_what_cannot_be_filtered_is_refused(ask):
    for metrics, by, message in [
        ("rent", "", "cannot use rent"),
        ("profit", "", "cannot use profit"),
        ("goods", "", "cannot use goods"),
        ("sales", "topic", "may have another country"),
    ]:
        with pytest.raises(ToolError, match=message):
            ask(metrics, by)
    with pytest.raises(ToolError, match="limited by good"):
        ask("rent", roles=["lamps"])


def test_a_slip_never_shows_more_or_passes_unnoticed(path):
    ask = asking(path)
    for role in ("manager_canda", "Manager-Canada", "managers_peru", "manager peru"):
        with pytest.raises(ToolError, match="almost that name"):
            ask("sales", roles=["analyst", role])
    with pytest.raises(ToolError, match="caller is unknown"):
        ask("sales")
    with pytest.raises(ToolError, match="other capitals"):
        ask("sales", roles=["capitals"])
    assert ask("sales", roles=["typo"]) == [(2,)]
    assert "No record has the country 'Preu'" in ask.notes


def test_the_databases_own_error_is_not_passed_on(postgres_url, monkeypatch, tmp_path):
    view = "CREATE VIEW v AS SELECT country, CAST(name AS integer) AS n FROM clients WHERE id > 3"
    run(postgres_url, f"{TABLES}; {view}")
    configure(monkeypatch, analytics_url=postgres_url)
    (tmp_path / "m.yaml").write_text(
        "metrics: {all: {table: v, count: '*'}}\nrow_filters: {one: {n: [1]}}\n"
        "dimensions: {n: {table: v, column: n}}"
    )
    ask = asking(tmp_path / "m.yaml")
    with pytest.raises(ConfigError, match="Adahidden"):
        ask("all", "n", roles=["*"])
    with pytest.raises(ConfigError, match=r"^The database refused a query\. Run it"):
        ask("all", roles=["one"])


def text_of(content):
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as book:
        return "".join(book.read(name).decode() for name in book.namelist() if "sheet" in name)
    return content.decode().replace("aria-hidden", "")


@pytest.mark.slow
@pytest.mark.parametrize("analytics_url", ["sqlite"], indirect=True)
def test_no_tool_shows_another_roles_value(path, monkeypatch):
    metrics = Metrics(path)
    for module in (analytics, reports):
        monkeypatch.setattr(module, "METRICS", metrics)

    def shown(roles, tool, *arguments):
        with acting_as("sam", roles, now=NOW) as call:
            try:
                said = str(tool(*arguments))
            except ToolError as error:
                said = f"refused: {error}"
        return (said + "".join(map(text_of, call.attached.values()))).lower()

    def leaks(text):
        return any(word in text for word in ("hidden", "7777", "7,777", "2019", "peru", "cánada"))

    dimensions = list(metrics.model.dimensions)
    filters = [
        {},
        {"sort": "asc"},
        {"show": "share", "top": "1"},
        {"country": "other"},
        {"country": {"=": ""}},
    ]
    filters += [{name: test} for name in dimensions for test in ("hiden", {"contains": "hid"}, {"!=": "777"})]
    asked = [
        (analytics.query_metrics, names, by, {})
        for names, by in product([[], *([name] for name in metrics.model.metrics)], [[], *zip(dimensions)])
    ]
    for where in filters:
        asked += [(analytics.query_metrics, names, ["good"], where) for names in ([], ["sales"], ["net"])]
        asked += [(reports.compare_periods, ["sales"], ["client"], where | {"period": "March"})]
        asked += [(reports.export_report, ["sales"], ["client"], where | {"format": "csv"})]
    asked += [
        (reports.export_report, ["sales", "typical"], ["month", "good"], {"show": ["share", "change"]}),
        (reports.draw_chart, ["sales"], ["country"], {}),
        (reports.draw_chart, ["sales"], ["country"], {"country": "hiden"}),
    ]
    said = [shown(CANADA, *each) for each in asked]
    assert [text for text in said if leaks(text)] == []
    assert len([text for text in said if not text.startswith("refused")]) > 60
    # The same requests do show those values to a caller with no filter.
    assert all(leaks(shown(["analyst"], *each)) for each in asked[-3:])
