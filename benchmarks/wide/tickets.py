"""Ticket search, through GET /v1/tickets, in tickets that `deskhand import` has loaded."""

import csv
from itertools import accumulate
from pathlib import Path
from random import Random
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import urllib3

from benchmarks.peers.processes import Processes
from benchmarks.peers.servers import Postgres
from benchmarks.wide.desk import timed

QUERIES = {
    "the newest": ({}, 10),
    "open ones, which are the oldest": ({"status": "open"}, 10),
    "a deep page": ({"page": 1000}, 10),
    "a common word": ({"query": "parcel"}, 10),
    "a common word, page 100": ({"query": "parcel", "page": 100}, 10),
    "a common word, open ones": ({"query": "parcel", "status": "open"}, 10),
    "two common words that never meet": ({"query": "parcel invoice"}, 0),
    "a rare word": ({"query": "saxophone"}, 3),
    "a miss": ({"query": "harmonica"}, 0),
    "a helpdesk's id": ({"query": "ZD-0000077"}, 1),
    "common Chinese, two characters": ({"query": "包裹"}, 10),
    "rare Chinese, two characters": ({"query": "鹦鹉"}, 3),
    "a miss in Chinese": ({"query": "鹉鹦"}, 0),
}


def tickets(desk, count=100_000):
    """search in 100,000 tickets of about 150 characters, a quarter of them Chinese"""
    export, key = desk.folder / "tickets.csv", desk.key("--role", "staff")
    with export.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_rows(count))
    with TemporaryDirectory() as folder, Processes(Path(folder)) as stack:
        http = stack.enter_context(urllib3.PoolManager(headers={"Authorization": f"Bearer {key}"}))
        urls = {"SQLite": f"sqlite:///{folder}/tickets.sqlite", "PostgreSQL": Postgres(stack).url}
        for name, url in urls.items():

            def load(url=url):
                return f"{count:,} new" in desk.command(
                    "import", export, "--tickets", DESKHAND_DATABASE_URL=url
                )

            desk.command("migrate", DESKHAND_DATABASE_URL=url)
            yield f"{name}: the import", {"CLI": timed(load, runs=1)}
            api = f"{desk.serve(DESKHAND_DATABASE_URL=url)}/v1/tickets"
            for label, (query, length) in QUERIES.items():

                def search(api=api, query=query, length=length):
                    return len(http.request("GET", api, fields=query).json()["tickets"]) == length

                yield f"{name}: {label}", {"HTTP": timed(search, runs=3)}


def million(desk):
    """the same search in a million tickets"""
    return tickets(desk, 1_000_000)


def _rows(count):
    """Made-up words and characters, as unevenly used as real ones (Zipf's law)."""
    random = Random(1)
    english = ["".join(random.choices(ascii_lowercase, k=random.randint(2, 8))) + " " for _ in range(20_000)]
    chinese = [chr(0x4E00 + n) for n in range(3000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(english) + 1)))
    kinds = [("包裹", chinese, 60), ("Parcel ", english, 25), ("Invoice ", english, 25), ("", english, 25)]
    kinds = [(*kind, weights[: len(kind[1])]) for kind in kinds]
    yield ["id", "subject", "description", "status", "user_id"]
    for number in range(count):
        topic, words, length, used = kinds[number % 4]
        drawn = random.choices(words, cum_weights=used, k=length + 4)
        rare = " saxophone 鹦鹉" if number in (5, count // 3, count // 2) else ""
        status = "open" if number < 100 else "closed"
        yield [
            f"ZD-{number:07}",
            topic + "".join(drawn[:4]),
            "".join(drawn[4:]) + rare,
            status,
            f"c{number % 9973}",
        ]
