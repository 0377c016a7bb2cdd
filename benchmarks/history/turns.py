"""Realistic turns on a real desk: a short question, a 10 KB result of tau-bench's orders, and a 300-word answer."""

import json
import time
from itertools import count
from statistics import median

from benchmarks.history import texts
from deskhand.records import database
from deskhand.records.history.tables import metadata
from deskhand.testing.scripted import call
from tests.support.archive import archive_now, is_archived
from tests.support.needs import shared_data

TOOL = '''
import json
from pathlib import Path

from deskhand import Agent, tool

ORDERS = list(json.loads(Path({path!r}).read_text()).values())


@tool(read_only=True)
def list_orders(page: int) -> list:
    """List orders."""
    found = []
    while len(json.dumps(found, separators=(",", ":"))) < 10_000:
        found.append(ORDERS[(13 * page + len(found)) % len(ORDERS)])
    return found


agent = Agent("orders", "Answer about orders.", [list_orders], description="Orders.")
'''
_SMALL_TALK = "And what do you advise?"
_numbers = count()


def prepare(desk):
    """Before its worker starts."""
    (desk.project / "tools" / "history.py").write_text(
        TOOL.format(path=str(shared_data("tau") / "orders.json"))
    )
    desk.model.next_turn = _next_turn


def _next_turn(request):
    last = request["messages"][-1]
    if last["role"] == "user" and last["content"] != _SMALL_TALK:
        return call("list_orders", page=next(_numbers))
    return texts.turn(next(_numbers))[1]


def ask(desk, user, orders=True):
    """Return the ms from submit to answer."""
    began = time.perf_counter()
    result = desk.run(
        texts.turn(next(_numbers))[0] if orders else _SMALL_TALK, agent="orders", user=user, thread="main"
    )
    took = 1000 * (time.perf_counter() - began)
    assert result.status == "done", result
    assert not orders or len(json.dumps(result.calls[0].result)) > 10_000
    desk.model.requests.clear()
    return took


def report_size(desk, threads=500, turns=3):
    before = _stored_bytes()
    for _ in range(turns):
        for number in range(threads):
            ask(desk, f"shopper-{number}")
    archive_now(desk)
    each = (_stored_bytes() - before) / (threads * turns)
    print(f"A turn takes {each:,.0f} bytes in SQL, with every index, on {threads} threads of {turns} turns.")


def report_first_message(desk, orders, turns=100, runs=15):
    user = f"regular {orders}"
    for _ in range(turns):
        ask(desk, user, orders)
    live, archived = [], []
    for _ in range(runs):
        archive_now(desk)
        assert is_archived(desk, user, "main")
        archived.append(ask(desk, user, orders))
        desk.client.threads(limit=1)  # So that saving the last turn is not charged to the next.
        live.append(ask(desk, user, orders))
    print(
        f"A message after {turns} turns, {'each with' if orders else 'with no'} 10 KB result: "
        f"{median(live):.0f} ms live, {median(archived):.0f} ms archived (medians of {runs})."
    )


def _stored_bytes():
    """Without the dead rows, which autovacuum would give to later ones."""
    with database.reading().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM FULL")
        sizes = (f"pg_total_relation_size('{table}')" for table in metadata.tables)
        return connection.exec_driver_sql(f"SELECT {' + '.join(sizes)}").scalar()
