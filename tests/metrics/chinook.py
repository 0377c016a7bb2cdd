"""Spider's questions on Chinook as metrics queries, model-labelled, to check against their gold SQL.

The questions come in pairs that share their SQL, so each entry stands for a line of the file and the next.
"""

import json
import re
import sqlite3
from contextlib import closing
from decimal import Decimal

import psycopg
from sqlalchemy import MetaData, String

from deskhand.metrics.draft import draft
from tests.metrics.support import asking, switch_on_personal, writing
from tests.support.needs import shared_data

ADDED = """
  longest_track: {table: Track, max: Milliseconds}
  shortest_track: {table: Track, min: Milliseconds}
  largest_invoice: {table: Invoice, max: Total}
  employee_cities: {table: Employee, count_distinct: City}
  track_genres: {table: Track, count_distinct: Genre.Name}
"""
CUSTOMER = re.sub(
    r"(\w+)",
    r"customer_\1",
    "id first_name last_name company address city state country postal_code phone fax email",
)


def query(metrics="", by="", shown=None, **where):
    """The gold SQL has the first `shown` columns. The rest are an id that keeps rows apart, or a ranking."""
    return metrics, by, shown, where


QUERIES = {
    0: query("album_count"),
    2: query(by="genre_name"),
    4: query(by=f"{CUSTOMER} employee_id", customer_state="NY"),
    6: query(by="employee_first_name employee_last_name", employee_city="Calgary"),
    8: query(by="invoice_billing_country"),
    10: query(by="artist_name", artist_name={"contains": "a"}),
    12: query(by="album_title", artist_name="AC/DC"),
    14: query("album_count", artist_name="Metallica"),
    16: query(by="artist_name", album_title="Balls to the Wall"),
    18: query("album_count", "artist_name", 1, top="1"),
    20: query(by="track_name track_id", shown=1, track_name={"contains": "you"}),
    22: query("track_unit_price_avg"),
    24: query("longest_track shortest_track"),
    26: query("track_count", "album_title album_id"),
    28: query("track_count", "genre_name", 1, top="1"),
    30: query("track_count", "media_type_name", 1, sort="track_count asc", top="1"),
    32: query(by="album_title album_id", track_unit_price={">": "1"}),
    34: query("track_count", genre_name="Rock"),
    36: query("track_unit_price_avg", genre_name="Jazz"),
    38: query(by="customer_first_name customer_last_name", customer_email="luisg@embraer.com.br"),
    40: query("customer_count", customer_email={"contains": "gmail.com"}),
    42: query(by="employee_first_name employee_last_name", customer_first_name="Leonie"),
    44: query(by="employee_city", customer_postal_code="70174"),
    46: query("employee_cities"),
    48: query(by="invoice_date", customer_first_name="Astrid", customer_last_name="Gruber"),
    50: query(by="customer_last_name", shown=1, largest_invoice={"<=": "20"}),
    52: query(by="customer_first_name", customer_country="Brazil", invoice_count={">": "0"}, shown=1),
    54: query(by="customer_address", customer_country="Germany", invoice_count={">": "0"}, shown=1),
    56: query(by="employee_phone employee_id", shown=1),
    58: query("track_count", media_type_name="AAC audio file"),
    60: query("track_milliseconds_avg", genre_name=["Latin", "Pop"]),
    66: query(by="album_title"),
    68: query(by="artist_name artist_id", shown=2, album_count={">=": "3"}, sort="artist_name"),
    70: query(by="artist_name", shown=1, album_count="0"),
    72: query("track_unit_price_avg", genre_name="Rock"),
    74: query("longest_track shortest_track", genre_name="Pop"),
    76: query(by="employee_birth_date", employee_city="Edmonton"),
    78: query(by="track_unit_price"),
    82: query(by="album_title", shown=1, genre_name=["Reggae", "Rock"], track_genres="2"),
}
CANNOT = {
    62: "its gold SQL takes an arbitrary customer's name from each group, where the question asks for the employee's",
    64: "its gold SQL takes an arbitrary customer's name from each group, where the question asks for the employee's",
    80: "it counts the groups that pass a filter; a query lists them",
}


def questions():
    return [*map(json.loads, shared_data("questions/spider_chinook.jsonl").read_text().splitlines())]


def sqlite_url():
    return f"sqlite:///{shared_data('chinook/chinook.sqlite')}"


def load(url):
    """Return the URL of Chinook on this kind of database, after loading it into an empty server's."""
    if url.startswith("sqlite"):
        return sqlite_url()
    (load_into_mysql if url.startswith("mysql") else load_into_postgres)(url)
    return url


def load_into_mysql(url):
    """Copy the SQLite file, so the names are its own. Text gets the server's collation, which ignores case."""
    tables = MetaData()
    with writing(sqlite_url()) as source, writing(url) as target:
        tables.reflect(source)
        for column in (column for table in tables.tables.values() for column in table.columns):
            column.type = String(column.type.length) if isinstance(column.type, String) else column.type
        tables.create_all(target)
        for table in tables.sorted_tables:
            target.execute(table.insert(), source.execute(table.select()).mappings().all())


def load_into_postgres(url):
    dump = shared_data("chinook/chinook_postgres.sql").read_text()
    with psycopg.connect(url) as connection:
        connection.execute(dump.partition("\\c chinook;")[2])


def wrong_answers(path):
    """The numbers of the questions whose query, on the configured database, differs from the gold rows."""
    draft(path)
    path.write_text(switch_on_personal(path.read_text()).replace("\nmetrics:\n", f"\nmetrics:{ADDED}", 1))
    ask, wrong = asking(path), []
    with closing(
        sqlite3.connect(f"{shared_data('chinook/chinook.sqlite').as_uri()}?mode=ro", uri=True)
    ) as gold:
        for number, question in enumerate(questions()):
            if number - number % 2 in QUERIES:
                metrics, by, shown, where = QUERIES[number - number % 2]
                got = [_comparable(row[:shown]) for row in ask(metrics, by, **where)]
                expected = [*map(_comparable, gold.execute(question["sql"].replace('"', "'")))]
                arrange = list if re.search("ORDER BY", question["sql"]) else sorted
                wrong += [number] if not got or arrange(got) != arrange(expected) else []
    return wrong


def _comparable(row):
    return tuple(f"{cell:.6f}" if isinstance(cell, int | float | Decimal) else str(cell) for cell in row)
