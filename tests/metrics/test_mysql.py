"""What MySQL and MariaDB do differently."""

from decimal import Decimal
from pathlib import Path

import pytest

from deskhand import ConfigError, Unavailable
from deskhand.metrics.draft import draft
from tests.metrics.support import asking, configure, run
from tests.support.mariadb import PASSWORD

pytestmark = pytest.mark.slow

FILE = Path("tools/metrics.yaml")
TABLES = """
CREATE TABLE shops (code varchar(9) PRIMARY KEY, 城市 varchar(9)) CHARSET gbk;
CREATE TABLE sales (id int PRIMARY KEY, shop varchar(9) COLLATE utf8mb4_unicode_ci, tag varchar(9),
    price int unsigned, cost int unsigned, tip float, paid bit(1), sent boolean, size enum('s', 'm'), made year,
    at TIMESTAMP NULL, closed datetime, body json);
CREATE TABLE gone (a int);
CREATE VIEW broken AS SELECT a FROM gone;
DROP TABLE gone;
INSERT INTO shops VALUES ('a', '上海'), ('b', '北京');
SET time_zone = '+00:00';
INSERT INTO sales VALUES
    (1, 'a', 'bar', 1, 3, 123456.7, 1, 1, 's', 2024, '2025-03-09 04:59:59', '2025-03-10 04:59:59', '{}'),
    (2, 'A', 'Bar', 1, 0, 0.01, 0, 1, 'm', 2024, '2025-03-09 05:00:00', '0000-00-00', NULL),
    (3, 'b', 'bär', 2, 0, 0, 1, 0, 'm', 2025, '2025-07-01 03:59:59', NULL, NULL),
    (4, 'b', 'bar ', 0, 0, 19999.99, 0, 0, 'm', 2025, '2025-07-01 04:00:00', NULL, NULL),
    (5, NULL, '😀', 0, 0, NULL, 0, 0, 'm', 2025, NULL, NULL, NULL),
    (6, NULL, '😡', 0, 0, NULL, 0, 0, 'm', 2025, '0000-00-00', NULL, NULL)
"""
DIMENSIONS = """
dimensions: {tag: {table: sales, column: tag}, city: {table: shops, column: 城市}}
joins: [{from: sales.shop, to: shops.code}]
"""


@pytest.fixture
def sales(mariadb_url, monkeypatch):
    run(mariadb_url, TABLES)
    configure(monkeypatch, analytics_url=mariadb_url, timezone="America/New_York")


def measure(metric, by="", **where):
    Path("m.yaml").write_text(f"metrics: {{m: {{table: sales, {metric}}}}}{DIMENSIONS}")
    return asking("m.yaml")("m", by, **where)


def test_text_is_compared_exactly_and_keys_by_their_collation(sales):
    assert measure("count: id", "tag") == [(tag, 1) for tag in ("Bar", "bar", "bar ", "bär", "😀", "😡")]
    assert measure("count_distinct: tag") == [(6,)]
    assert measure("sum: id", tag="bar") == measure("sum: id, where: tag = 'bar'") == [(1,)]
    assert measure("sum: id", tag="BAR") == [(3,)]
    assert measure("sum: id", tag={"contains": "Ä"}) == [(3,)]
    assert measure("sum: id", "city") == [(None, 11), ("北京", 7), ("上海", 3)]
    assert measure("sum: id", city="上海") == [(3,)]


def test_numbers_are_exact(sales):
    for metric, value in [
        ("avg: price", "0.666667"),
        ("sum: price / 3, round: 10", "1.3333333333"),
        ("sum: price - cost", "1"),
        ("sum: tip", "143456.7"),
        ("sum: paid", "2"),
        ("sum: length(tag)", "15"),
        ("count: closed", "1"),
        ("avg: 'hours_between(at, closed)'", "24"),
    ]:
        assert measure(metric) == [(Decimal(value),)], metric


def test_a_timestamp_is_counted_on_its_day_in_the_desks_zone(sales):
    days = ["2025-03-08", "2025-03-09", "2025-06-30", "2025-07-01", None]
    assert measure("sum: id, time: at", "day") == list(zip(days, [1, 2, 3, 4, 11], strict=True))
    assert measure("sum: id, time: at", period="2025-03-09 to 2025-06-30") == [(5,)]


def test_the_draft_knows_its_types(sales):
    draft(FILE)
    ask = asking(FILE)
    assert ask("sales_count", sales_paid="yes", sales_sent="true", sales_size="S", sales_made="2024") == [
        (1,)
    ]
    assert ask("sales_count", sales_sent={">": "0"}) == [(2,)]


@pytest.mark.parametrize(
    ("option", "message"), [("useSSL=false", "'useSSL'"), ("ssl_ca=ca.pem", "no file ca.pem")]
)
def test_a_wrong_option_is_named(mariadb_url, monkeypatch, option, message):
    configure(monkeypatch, analytics_url=f"{mariadb_url}?{option}")
    with pytest.raises(ConfigError, match=message):
        measure("count: id")


def test_a_reader_with_few_grants_and_any_password(sales, mariadb, mariadb_url, monkeypatch):
    mariadb.run("CREATE USER reader@'127.0.0.1' IDENTIFIED BY '口令'")
    mariadb.run(f"GRANT SELECT ON {mariadb_url.rpartition('/')[2]}.sales TO reader@'127.0.0.1'")
    url = mariadb_url.replace(f"mysql://desk:{PASSWORD}", "mariadb://reader:口令")
    configure(monkeypatch, analytics_url=url)
    assert {entry.table for entry in draft(FILE).entries} == {"sales"}
    configure(monkeypatch, analytics_url=url.replace("口令", "wrong-one"))
    with pytest.raises(Unavailable, match=r"MySQL at .*Access denied.*DESKHAND_ANALYTICS_URL") as refusal:
        measure("count: id")
    assert "wrong-one" not in str(refusal.value)
    configure(monkeypatch, analytics_url=url.rpartition("/")[0])
    with pytest.raises(ConfigError, match="mysql://user:password@host/name"):
        measure("count: id")
