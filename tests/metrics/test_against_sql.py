"""Random requests on Chinook, on each kind of database, against plain SQL on the SQLite original."""

import re
import sqlite3
from contextlib import closing
from statistics import median

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deskhand.metrics import Metrics
from tests.metrics import chinook
from tests.metrics.support import NOW, configure
from tests.support.needs import shared_data

FILE = """
metrics:
  revenue: {table: InvoiceLine, sum: UnitPrice * Quantity, time: Invoice.InvoiceDate}
  invoices: {table: Invoice, count: InvoiceId, time: InvoiceDate}
  buyers: {table: Invoice, count_distinct: CustomerId, time: InvoiceDate}
  typical_invoice: {table: Invoice, median: Total, time: InvoiceDate}
  typical_length: {table: InvoiceLine, median: Track.Milliseconds, time: Invoice.InvoiceDate}
  mean_invoice: {table: Invoice, avg: Total, time: InvoiceDate}
  net: {formula: revenue - 0.3 * invoices}
  net_each: {formula: net / buyers}
dimensions:
  country: {table: Customer, column: Country}
  billed_in: {table: Invoice, column: BillingCountry}
  state: {table: Customer, column: State}
  rep: {table: Customer, column: SupportRepId}
row_filters:
  canada: {country: [Canada]}
  europe: {country: [France, Germany, Czech Republic]}
  west: {state: [CA, WA, BC], rep: [3, 4]}
"""
# Each invoice once, with its lines' sum and lengths.
ROWS = """
FROM (SELECT i.*, c.Country, c.State, c.SupportRepId,
    (SELECT sum(UnitPrice * Quantity) FROM InvoiceLine l WHERE l.InvoiceId = i.InvoiceId) AS Lines,
    (SELECT group_concat(Milliseconds) FROM InvoiceLine l JOIN Track USING (TrackId)
        WHERE l.InvoiceId = i.InvoiceId) AS Lengths
    FROM Invoice i JOIN Customer c USING (CustomerId))
"""
METRICS = {
    "revenue": "total(Lines)",
    "invoices": "count(*)",
    "buyers": "count(DISTINCT CustomerId)",
    "net": "total(Lines) - 0.3 * count(*)",
    "typical_invoice": "median(group_concat(Total))",
    "typical_length": "median(group_concat(Lengths))",
    "mean_invoice": "avg(Total)",
    "net_each": "(total(Lines) - 0.3 * count(*)) / count(DISTINCT CustomerId)",
}
WITH_SHARES = ("revenue", "invoices", "buyers", "net")
DIMENSIONS = {"country": "Country", "billed_in": "BillingCountry", "state": "State", "rep": "SupportRepId"}
UNITS = {
    "month": "strftime('%Y-%m', {0})",
    "quarter": "strftime('%Y-Q', {0}) || ((strftime('%m', {0}) + 2) / 3)",
    "year": "strftime('%Y', {0})",
}
ROLES = {
    "canada": "Country = 'Canada'",
    "europe": "Country IN ('France', 'Germany', 'Czech Republic')",
    "west": "State IN ('CA', 'WA', 'BC') AND SupportRepId IN (3, 4)",
}


@pytest.fixture
def metrics(analytics_url, monkeypatch, tmp_path):
    configure(monkeypatch, analytics_url=chinook.load(analytics_url))
    has_snake_case = analytics_url.startswith("postgresql")
    (tmp_path / "m.yaml").write_text(re.sub("(?<=[a-z])(?=[A-Z])", "_", FILE) if has_snake_case else FILE)
    return Metrics(tmp_path / "m.yaml")


@pytest.fixture(scope="module")
def sql():
    original = f"{shared_data('chinook/chinook.sqlite').as_uri()}?mode=ro"
    with closing(sqlite3.connect(original, uri=True)) as connection:
        connection.create_function("median", 1, lambda text: text and median(map(float, text.split(","))))
        connection.execute(f"CREATE TEMP TABLE sales AS SELECT * {ROWS}")
        yield lambda statement: connection.execute(statement).fetchall()


def expected_rows(sql, name, groups, unit, kept, year, with_changes):
    """Return each group's figure, share, change and percentage, by its dimensions and then its time."""
    keys = [*groups, *([UNITS[unit].format("InvoiceDate")] if unit else [])]
    names = [f"k{at}" for at in range(len(keys))]
    listed = ", ".join(names)
    selected = ", ".join(map("{} AS {}".format, keys, names))
    rows = f"SELECT {selected}, {METRICS[name]} AS v FROM sales WHERE {kept} GROUP BY {listed}"
    if with_changes:
        empty = 0 if name in WITH_SHARES else "NULL"
        first, last = sql(f"SELECT date(min(InvoiceDate)), date(max(InvoiceDate)) FROM sales WHERE {kept}")[0]
        first, last = (f"{year}-01-01", f"{year}-12-31") if year else (first, last)
        rows = f"""
            WITH RECURSIVE days(d) AS (SELECT '{first}' UNION SELECT date(d, '+1 day') FROM days WHERE d < '{last}'),
                found AS ({rows}),
                steps AS (SELECT DISTINCT {UNITS[unit].format("d")} AS {names[-1]} FROM days),
                grid AS (SELECT * FROM (SELECT DISTINCT {", ".join([*names[:-1], "1"])} FROM found), steps)
            SELECT {", ".join(f"grid.{each}" for each in names)}, coalesce(v, {empty}) AS v
            FROM grid LEFT JOIN found ON {" AND ".join(f"grid.{each} IS found.{each}" for each in names)}"""
    before = f"lag(v) OVER (PARTITION BY {', '.join([*names[:-1], 'NULL'])} ORDER BY {names[-1]})"
    whole = f"(SELECT 1.0 * ({METRICS[name]}) FROM sales WHERE {kept})"
    found = sql(
        f"SELECT {listed}, v, v / {whole}, v - {before}, 100.0 * (v - {before}) / abs({before}) FROM ({rows})"
    )
    return {row[:-4]: row[-4:] for row in found}


def close_to(value, tolerance=3e-6):
    return None if value is None else pytest.approx(value, abs=tolerance)


def as_float(value):
    return None if value is None else float(value)


@pytest.mark.slow
@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(
    names=st.lists(st.sampled_from(list(METRICS)), min_size=1, max_size=3, unique=True),
    dimension=st.sampled_from([None, *DIMENSIONS]),
    unit=st.sampled_from([None, *UNITS]),
    year=st.sampled_from([None, "2022", "2024"]),
    roles=st.lists(st.sampled_from(list(ROLES)), max_size=2, unique=True),
    top=st.sampled_from([None, None, 3]),
    wants_changes=st.booleans(),
)
def test_figures_agree_with_plain_sql(metrics, sql, names, dimension, unit, year, roles, top, wants_changes):
    by = [*filter(None, (dimension, unit))]
    show = ["share"] if by and {*names} & {*WITH_SHARES} else []
    show += ["change"] if unit and wants_changes else []
    kept = "(" + " OR ".join([ROLES[role] for role in roles] or ["1"]) + ")"
    kept += f" AND InvoiceDate LIKE '{year}%'" if year else ""

    where = {"show": show, "top": top and str(top)}
    with metrics.query(
        names, by, year, where, now=NOW.replace(year=2026), roles=["analyst", *roles]
    ) as answer:
        rows = list(answer.rows)

    for name in names:
        ((total,),) = sql(f"SELECT {METRICS[name]} FROM sales WHERE {kept}")
        assert as_float((answer.about["totals"] if by else rows[0])[name]) == close_to(total)
        if not by:
            continue
        groups = [DIMENSIONS[dimension]] if dimension else []
        expected = expected_rows(sql, name, groups, unit, kept, year, "change" in show)
        assert len({tuple(map(row.get, by)) for row in rows}) == len(rows) == min(top or 10**6, len(expected))
        if top and name == names[0]:
            best = sorted((each[0] for each in expected.values() if each[0] is not None), reverse=True)[:top]
            assert [as_float(row[name]) for row in rows][: len(best)] == close_to(best)
        for row in rows:
            value, share, change, percent = expected[tuple(map(row.get, by))]
            assert as_float(row[name]) == close_to(value)
            assert as_float(row.get(f"{name}_share")) == close_to(share if name in WITH_SHARES else None)
            if "change" in show:
                assert as_float(row[f"{name}_change"]) == close_to(change)
                assert as_float(row[f"{name}_change_percent"]) == close_to(percent, 0.01)
