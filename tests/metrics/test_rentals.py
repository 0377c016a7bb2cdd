"""A rental shop whose money is text and whose films meet their genres in link tables."""

import os
from decimal import Decimal
from pathlib import Path

import pytest

from deskhand import ConfigError, ToolError
from deskhand.metrics import Metrics, profiling
from deskhand.metrics.draft import draft
from tests.llm.offline.shop import Thread, choices, spec
from tests.metrics.support import asking, configure, run

FILE = Path("tools/metrics.yaml")
TABLES = """
CREATE TABLE film (id integer PRIMARY KEY, title text, last_update timestamp);
CREATE TABLE genre (id integer PRIMARY KEY, name text);
CREATE TABLE tag (id integer PRIMARY KEY, name text);
CREATE TABLE shop (id integer PRIMARY KEY, name text);
CREATE TABLE film_genre (film integer REFERENCES film, genre integer REFERENCES genre, last_update timestamp,
    PRIMARY KEY (film, genre));
CREATE TABLE film_tag (film integer REFERENCES film, tag integer REFERENCES tag);
CREATE TABLE showing (film integer REFERENCES film, shop integer REFERENCES shop, at timestamp);
CREATE TABLE sale (film integer REFERENCES film, id integer PRIMARY KEY, order_no text, price numeric,
    quantity integer, discount real, tip text, fee text, paid boolean, sold timestamp, back timestamp);
INSERT INTO film VALUES (1, 'A', '2006-02-15 04:34:33'), (2, 'B', NULL), (3, 'C', NULL);
INSERT INTO genre VALUES (1, 'Drama'), (2, 'Comedy');
INSERT INTO tag VALUES (1, 'new'), (2, 'long');
INSERT INTO shop VALUES (1, 'Oslo');
INSERT INTO film_genre VALUES (1, 1, NULL), (2, 2, NULL);
INSERT INTO film_tag VALUES (1, 1), (1, 2);
INSERT INTO showing VALUES (1, 1, '2025-03-01 10:00');
INSERT INTO sale VALUES (1, 1, 'A-1', 10, 2, 0.25, '10.25', '$1,200.50', true, '2025-03-01 10:00', '2025-03-04 10:00'),
    (1, 2, 'A-1', 4, 1, NULL, '9', '3', true, '2025-03-01 10:00', NULL),
    (2, 3, 'A-2', 3, 1, 0, '', NULL, false, '2025-03-02 10:00', NULL),
    (NULL, 4, '', 1, 1, 0, NULL, NULL, NULL, NULL, NULL)
"""


@pytest.fixture
def ask(database_url, monkeypatch):
    run(database_url, TABLES)
    configure(monkeypatch, analytics_url=database_url, database_url="")
    draft(FILE)
    return asking(FILE)


def measure(metric):
    Path("own.yaml").write_text(f"metrics: {{m: {{table: sale, {metric}}}}}")
    return asking("own.yaml")("m")[0][0]


def test_numbers_kept_as_text_are_numbers(ask):
    assert ask("sale_tip_sum sale_tip_avg") == [(Decimal("19.25"), Decimal("9.625"))]
    assert ask("sale_count", sale_tip={">": "9.5"}) == [(1,)]
    for metric, value in [
        ("max: tip", "10.25"),
        ("sum: price + tip", "33.25"),
        ("avg: 'coalesce(tip, 0)'", "4.8125"),
        ("count: id, where: tip > 5", "2"),
        ("count: id, where: tip = '9'", "1"),
        ("max: length(tip)", "5"),
        ("sum: paid", "2"),
    ]:
        assert measure(metric) == Decimal(value), metric


def test_sums_are_never_done_with_other_text_or_with_dates(ask):
    for metric in ("sum: price * fee", "count: id, where: fee > 5", "avg: back - sold", "max: -fee"):
        with pytest.raises(ConfigError, match="does not hold numbers"):
            measure(metric)


def test_a_link_table_leads_on_from_a_parent(ask):
    assert ask("sale_quantity_sum", "genre_name") == [("Drama", 3), ("Comedy", 1), (None, 1)]
    assert "film_genre" in ask.notes
    assert ask("sale_count", "tag_name") == [("long", 2), ("new", 2), (None, 2)]
    assert "counted under each" in ask.notes
    with pytest.raises(ToolError, match="more than one tag_name"):
        ask("sale_quantity_sum", "tag_name")
    with pytest.raises(ToolError, match="no shop_name of their own"):
        ask("sale_count", "shop_name")


def test_the_draft_takes_off_discounts_and_counts_repeated_ids_once(ask):
    assert ask("sale_gross sale_net orders sale_count") == [(28, 23, 2, 4)]
    with pytest.raises(ToolError, match="no dates"):
        ask("film_count", period="2025")


def test_everyday_words_reach_a_drafted_file_offline(ask):
    model = Metrics(FILE).model
    words = {"metrics": choices(**model.metric_words), "by": choices(**model.dimension_words)}
    tools = [spec("query_metrics", "Get figures.", ["metrics"], True, **words, where={"type": "object"})]
    asked = [("query_metrics", {"metrics": ["sale_net"], "by": ["genre_name"]})]
    assert Thread(tools).say("revenue by genre") == Thread(tools).say("top genres by sales") == asked
    assert Thread(tools).say("revenue by showing") == []
    assert ask("sales", "genre", sort="asc", top="1") == [(None, 1)]


def test_the_draft_says_which_words_stay_the_shops(database, database_url):
    run(database_url, "CREATE TABLE sheet (region text, sales real)")
    assert draft(FILE).synonym_conflicts == ["sheet_sales_sum for 'sales'", "sheet_region for 'region'"]


def test_a_large_files_columns_are_looked_at_again_only_once_it_changes(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/large.sqlite"
    run(url, "CREATE TABLE sale (price real); INSERT INTO sale VALUES (1), (2), (3)")
    configure(monkeypatch, analytics_url=url, home=str(tmp_path / "home"))
    monkeypatch.setattr(profiling, "LARGE", 1)
    os.utime(tmp_path / "large.sqlite", (1, 1))
    assert measure("sum: price") == 6
    with monkeypatch.context() as patch:
        patch.delattr(profiling.Profiler, "sample")
        assert measure("sum: price") == 6
    run(url, "UPDATE sale SET price = '$3' WHERE price = 3")
    os.utime(tmp_path / "large.sqlite", (2, 2))
    with pytest.raises(ConfigError, match="text among its numbers"):
        measure("sum: price")


def test_postgresqls_money_is_a_number(postgres_url, monkeypatch):
    run(postgres_url, "CREATE TABLE bill (amount money); INSERT INTO bill VALUES (1200.5), (3), (NULL)")
    configure(monkeypatch, analytics_url=postgres_url)
    draft(FILE)
    assert asking(FILE)("bill_amount_sum bill_amount_avg") == [(1203.5, 601.75)]
    assert asking(FILE)("bill_count", bill_amount={">": "5"}) == [(1,)]


def test_yes_and_no_are_said_alike_on_both_databases(ask):
    assert ask("sale_count", paid="true") == ask("sale_count", paid="1") == [(2,)]
    assert ask("sale_count", paid="No") == [(1,)]
