"""The shipped tools and metrics file, on the records' own tables."""

from collections import ChainMap, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from sqlalchemy import DateTime, MetaData, NullPool, String, create_engine
from sqlalchemy.dialects.mysql import DATETIME

from deskhand import ToolError, acting_as
from deskhand.metrics.connection import address
from deskhand.records import database as records
from deskhand.records import tables as t
from deskhand.settings import settings
from tests.metrics.support import configure
from tests.support.postgres import use_database
from tools.analytics import MAX_ROWS, METRICS, list_metrics, query_metrics

NOW = datetime(2025, 4, 10, 12, tzinfo=UTC)
MARCH = datetime(2025, 3, 15, tzinfo=UTC)
REGIONS = {"ada": "North", "bo": "华东", "cy": None}


@pytest.fixture(autouse=True)
def call():
    with acting_as("sam", ["analyst"], now=NOW) as context:
        yield context


@pytest.fixture
def shop(analytics_url, monkeypatch):
    """The shop's empty tables, on each database that analytics reads."""
    if not analytics_url.startswith("mysql"):
        use_database(monkeypatch, analytics_url)
        records.migrate()
        return records.engine()
    configure(monkeypatch, analytics_url=analytics_url)
    engine, copies = create_engine(address(), poolclass=NullPool), MetaData()
    for table in t.metadata.sorted_tables:
        copy = table.to_metadata(copies)
        copy.indexes.clear()
        for column in copy.columns:
            kind = getattr(column.type, "impl_instance", column.type)
            if isinstance(kind, String | DateTime):
                column.type = String(100) if isinstance(kind, String) else DATETIME(fsp=6)
    copies.create_all(engine)
    return engine


def use_zone(monkeypatch, zone):
    monkeypatch.setenv("DESKHAND_TIMEZONE", zone)
    settings.cache_clear()


def order(customer="ada", at=MARCH, status="delivered", items=(("Lamp", 1, 1000),), **more):
    defaults = {"currency": "USD", "refund": None, "tickets": ()}
    return {"customer": customer, "at": at, "status": status, "items": items} | defaults | more


def load(database, orders):
    rows = defaultdict(list)
    rows[t.customers] = [{"id": key, "name": key, "region": region} for key, region in REGIONS.items()]
    for number, o in enumerate(orders):
        link = {"order_id": f"O{number}"}
        rows[t.orders].append(
            {"id": f"O{number}", "customer_id": o["customer"], "status": o["status"], "placed_at": o["at"]}
            | {"total_cents": sum(n * cents for _, n, cents in o["items"]), "currency": o["currency"]}
        )
        rows[t.order_items] += [
            link | {"product": p, "quantity": n, "price_cents": c} for p, n, c in o["items"]
        ]
        if o["refund"]:
            rows[t.refunds].append(link | {"amount_cents": o["refund"][0], "created_at": o["refund"][1]})
        rows[t.tickets] += [
            link
            | {"customer_id": who, "status": status, "created_at": at, "priority": "low", "subject": "Hi"}
            for who, status, at in o["tickets"]
        ]
    with database.begin() as connection:
        for table in reversed(t.metadata.sorted_tables):
            connection.execute(table.delete())
        for table in t.metadata.sorted_tables:
            if rows[table]:
                connection.execute(table.insert(), rows[table])


def facts(orders):
    """Each metric's records: what one is, its time, its dimensions and its amount."""
    for number, o in enumerate(orders):
        of_order = {"region": REGIONS[o["customer"]], "status": o["status"]}
        products = [product for product, _, _ in o["items"]] or [None]
        for product in products:
            yield "orders", number, o["at"], of_order | {"product": product}, 1
        for line, (product, count, cents) in enumerate(o["items"] if o["status"] != "cancelled" else ()):
            yield (
                "revenue",
                (number, line),
                o["at"],
                of_order | {"product": product},
                Decimal(count * cents) / 100,
            )
        if o["refund"]:
            yield "refunds", number, o["refund"][1], of_order, Decimal(o["refund"][0]) / 100
        for nth, (who, status, at) in enumerate(o["tickets"]):
            for product in products:
                yield (
                    "tickets",
                    (number, nth),
                    at,
                    {"region": REGIONS.get(who), "status": status, "product": product},
                    1,
                )


def buckets(day):
    return {
        "day": day and f"{day}",
        "week": day and f"{date.fromisocalendar(*day.isocalendar()[:2], 1)}",
        "month": day and f"{day:%Y-%m}",
        "quarter": day and f"{day.year}-Q{'111222333444'[day.month - 1]}",
        "year": day and f"{day.year}",
    }


# Month and year ends, and the nights when the clocks change in the zones below.
EDGES = [date(2024, 12, 31), date(2025, 3, 1), date(2025, 3, 9), date(2025, 3, 30), date(2025, 4, 6)]
EDGES += [date(2025, 7, 1), date(2025, 9, 7), date(2025, 11, 2)]
ZONES = [
    "UTC",
    "Asia/Shanghai",
    "America/New_York",
    "CET",
    "America/Santiago",
    "Asia/Kathmandu",
    "Pacific/Apia",
]
moments = st.builds(
    lambda day, quarters, early: (
        datetime(*day.timetuple()[:3], tzinfo=UTC) + timedelta(minutes=15 * quarters, microseconds=-early)
    ),
    st.sampled_from(EDGES),
    st.integers(-100, 200),
    st.integers(0, 1),
)
edge_days = st.builds(lambda day, off: day + timedelta(off), st.sampled_from(EDGES), st.integers(-1, 1))
random_orders = st.builds(
    order,
    customer=st.sampled_from(list(REGIONS)),
    at=moments | moments | st.none(),
    status=st.sampled_from(["pending", "delivered", "cancelled"]),
    items=st.lists(st.tuples(st.sampled_from("AB"), st.integers(1, 3), st.integers(1, 10**13)), max_size=3),
    refund=st.none() | st.tuples(st.integers(1, 9999), moments),
    tickets=st.lists(
        st.tuples(st.sampled_from([*REGIONS, "guest"]), st.sampled_from(["open", "closed"]), moments),
        max_size=2,
    ),
)


@hypothesis_settings(max_examples=80, suppress_health_check=list(HealthCheck))
@given(
    orders=st.lists(random_orders, min_size=4, max_size=10),
    metrics=st.lists(st.sampled_from(["revenue", "orders", "refunds", "tickets"]), min_size=1, unique=True),
    by=st.lists(st.sampled_from(["region", "product", "status", *buckets(None)]), max_size=3, unique=True),
    days=st.none() | st.lists(edge_days, min_size=2, max_size=2).map(sorted),
    where=st.sampled_from([{}, {}, {"region": ["华东"]}, {"region": ["North", "华东"]}]),
    as_role=st.booleans(),
    zone=st.sampled_from(ZONES),
)
def test_figures_agree_with_plain_python(shop, monkeypatch, orders, metrics, by, days, where, as_role, zone):
    # A ticket's order may be another region's, so a limited role cannot follow it to its products.
    has_products = "refunds" not in metrics and not (as_role and "tickets" in metrics)
    by = [name for name in by if name != "product" or has_products]
    row_filters = {"analyst": where} if as_role and where else {}
    monkeypatch.setattr(METRICS, "model", METRICS.model.model_copy(update={"row_filters": row_filters}))
    use_zone(monkeypatch, zone)
    load(shop, orders)
    groups = defaultdict(lambda: defaultdict(dict), {} if by else {(): defaultdict(dict)})
    seen = []
    for metric, identity, at, dimensions, amount in facts(orders):
        day = at and at.astimezone(ZoneInfo(zone)).date()
        in_period = not days or (day and days[0] <= day <= days[1])
        if metric in metrics and in_period and all(dimensions[name] in where[name] for name in where):
            groups[tuple((dimensions | buckets(day))[name] for name in by)][metric][identity] = amount
            seen += [day] if day else []

    period = {"period": f"{days[0]} to {days[1]}" if days else ""}
    result = query_metrics(metrics, by, period if as_role else where | period)

    assert len(result["rows"]) == len(groups)
    assert {tuple(row[name] for name in by): [row[name] for name in metrics] for row in result["rows"]} == {
        key: [sum(group[name].values()) for name in metrics] for key, group in groups.items()
    }
    if by and groups:
        records = {name: ChainMap(*(group[name] for group in groups.values())) for name in metrics}
        assert result["totals"] == {name: sum(records[name].values()) for name in metrics}
    covered = days or seen
    assert (result["start"], result["end"]) == (
        (f"{min(covered)}", f"{max(covered)}") if covered else (None, None)
    )


@pytest.mark.parametrize("zone", ["America/New_York", "CET", "America/Santiago", "Asia/Kathmandu"])
def test_every_day_starts_at_local_midnight(shop, monkeypatch, zone):
    use_zone(monkeypatch, zone)
    midnights = [datetime(*day.timetuple()[:3], tzinfo=ZoneInfo(zone)).astimezone(UTC) for day in EDGES]
    times = [
        at + timedelta(hours=h, microseconds=-early)
        for at in midnights
        for h in (0, 23, 24, 25)
        for early in (0, 1)
    ]
    load(shop, [order(at=at) for at in times])
    for day in EDGES:
        count = sum(at.astimezone(ZoneInfo(zone)).date() == day for at in times)
        assert query_metrics(["orders"], ["day"], {"period": str(day)})["rows"] == [
            {"day": str(day), "orders": count}
        ]


def test_chinese_words_and_the_desks_own_today(database, monkeypatch, call):
    use_zone(monkeypatch, "Asia/Shanghai")
    call.now = datetime(2025, 3, 31, 17, tzinfo=UTC)
    load(database, [order("bo", items=[("Lamp", 3, 1010)]), order(), order(at=call.now)])
    result = query_metrics(["销售额"], ["地区"], {"period": "上个月", "状态": "已送达"})
    assert [(row["region"], str(row["revenue"])) for row in result["rows"]] == [
        ("华东", "30.30"),
        ("North", "10.00"),
    ]
    assert (result["start"], result["end"]) == ("2025-03-01", "2025-03-31")
    assert result["where"] == {"status": ["delivered"]}


def test_averages_and_ratios(database):
    load(database, [order(refund=(5, MARCH)), order(items=[("Lamp", 1, 1001)]), order(status="cancelled")])
    metrics = ["average_order_value", "refund_rate"]
    assert query_metrics(metrics)["rows"] == [
        dict(zip(metrics, map(Decimal, ["10.01", "0.3333"]), strict=True))
    ]
    assert query_metrics(metrics, where={"period": "2020"})["rows"] == [dict.fromkeys(metrics)]
    assert query_metrics(["refund_rate"], ["status"])["rows"][0] == {
        "status": "delivered",
        "refund_rate": 0.5,
    }


def test_an_order_counts_once_for_a_filter_that_two_of_its_items_match(database):
    load(database, [order(items=[("Lamp", 1, 100), ("Desk", 1, 200), ("Pen", 1, 400)])])
    result = query_metrics(["orders", "revenue"], where={"product": ["lamp", "Desk"]})
    assert result["rows"] == [{"orders": 1, "revenue": 3}]
    assert "do not add up" in query_metrics(["orders"], ["product"])["notes"][0]


def test_currencies_are_never_added_together(database):
    load(database, [order(), order("bo", currency="CNY")])
    for by in ([], ["region"]):
        with pytest.raises(ToolError, match="mix CNY and USD"):
            query_metrics(["revenue"], by)
    assert len(query_metrics(["revenue"], ["currency"])["rows"]) == 2
    assert query_metrics(["revenue"], where={"currency": "cny"})["rows"] == [{"revenue": 10}]


def test_a_period_says_when_undated_records_are_left_out(database):
    load(database, [order(at=None)])
    assert "no date" in query_metrics(["revenue"], where={"period": "last month"})["notes"][0]


def test_a_bad_request_is_refused_in_plain_words(database):
    load(database, [order(tickets=[("ada", "open", MARCH)])])
    for arguments, message in [
        ({"metrics": []}, "at least one metric"),
        ({"metrics": ["revenu"]}, "Did you mean 'revenue'"),
        ({"metrics": ["profit"]}, "Choose from: .*revenue"),
        ({"by": ["regoin"]}, "Did you mean 'region'"),
        ({"where": {"region": "Nort"}}, "Did you mean 'North'"),
        ({"where": {"region": ["North", "x' OR '1'='1"]}}, "No record has the region"),
        ({"where": {"region": "\x00"}}, "No record has the region"),
        ({"where": {"region": []}}, "has no value"),
        ({"where": {"month": "2025-03"}}, "as the period"),
        ({"metrics": ["tickets"], "where": {"status": "delivered"}}, "Choose from: open"),
        ({"metrics": ["refunds"], "by": ["product"]}, "cannot split or filter refunds by product"),
        ({"metrics": ["average_order_value"], "where": {"product": "Lamp"}}, "more than one product"),
        ({"where": {"period": "01/02/2025"}}, "day first or month first"),
    ]:
        with pytest.raises(ToolError, match=message) as refusal:
            query_metrics(**query_metrics.signature.validate({"metrics": ["revenue"]} | arguments))
        assert "deskhand_" not in str(refusal.value)


def test_chat_is_capped(database):
    names = ["=1+1", " @x", "-2", "台灯", 'a,"b"\nc', *(f"P{n}" for n in range(MAX_ROWS))]
    load(database, [order(items=[(name, 1, -1 - at) for at, name in enumerate(names)])])
    result = query_metrics(["revenue"], ["product"], {"period": "2025-03"})
    assert [row["product"] for row in result["rows"]] == names[:MAX_ROWS]
    assert f"first {MAX_ROWS} of {len(names)} rows" in result["notes"][0]


def test_the_sample_shop_answers_with_nothing_configured(call):
    call.now = datetime.now(UTC)
    assert (
        sum(
            row["revenue"] for row in query_metrics(["revenue"], ["region"], {"period": "last month"})["rows"]
        )
        > 0
    )


def test_the_schema_lists_the_same_names_as_list_metrics():
    properties, listed = query_metrics.parameters["properties"], list_metrics()
    for parameter, section in (("metrics", "metrics"), ("by", "dimensions")):
        items = properties[parameter]["items"]
        assert set(items["enum"]) == set(items["x-synonyms"]) == {entry["name"] for entry in listed[section]}
    assert properties["where"]["anyOf"][0]["properties"]["period"]["format"] == "period"


def test_ticket_metrics(database):
    def ticket(status, kind, replied, resolved):
        times = {"first_reply_at": replied, "resolved_at": resolved}
        return {
            "status": status,
            "kind": kind,
            "created_at": MARCH,
            "customer_id": "ada",
            "priority": "low",
            "subject": "Hi",
        } | {name: hours and MARCH + timedelta(hours=hours) for name, hours in times.items()}

    rows = [("open", "support", None, None), ("in_progress", "hand_off", 0.5, None)]
    rows += [("resolved", "support", 2, 3), ("closed", "support", 2, 480)]
    with database.begin() as connection:
        connection.execute(t.tickets.insert(), [ticket(*row) for row in rows])
    expected = {"tickets": 4, "backlog": 2, "hours_to_first_reply": 1.5, "hours_to_resolution": 241.5}
    expected["hand_off_rate"] = 0.25
    assert query_metrics(list(expected))["rows"] == [expected]
    with database.begin() as connection:
        connection.execute(t.tickets.insert(), ticket("open", "support", None, None) | {"external_id": "7"})
    assert query_metrics(["tickets", "hand_off_rate"])["rows"] == [{"tickets": 5, "hand_off_rate": 0.25}]
    assert query_metrics(["resolution time"], where={"period": "April"})["rows"] == [
        {"hours_to_resolution": 480}
    ]
