"""PostgreSQL is down for a while."""

import signal
import subprocess
import sys

import psycopg
import pytest

from deskhand.testing.scripted import call, plan
from tests.support import postgres as servers
from tests.support.graphs import add_graphs
from tests.support.needs import missing, wait_for

SEED = """
from deskhand.records import database, loading
database.migrate()
order = {"id": "ORD-1001", "customer_id": "ada", "status": "delivered", "total": "10"}
loading.load_shop([{"id": "ada", "name": "Ada"}], [order], currency="USD")
"""


@pytest.fixture
def own_postgres(own_risky):
    if not servers.programs():
        missing("PostgreSQL's initdb is not installed")
    with servers.running() as server:
        own_risky.environment["DESKHAND_DATABASE_URL"] = server.url("postgres")
        subprocess.run([sys.executable, "-c", SEED], env=own_risky.environment, check=True)
        yield server


@pytest.mark.slow
def test_work_waits_for_it_and_a_hand_off_does_not(own_risky, own_postgres):
    desk, client = own_risky, own_risky.client
    add_graphs(desk.project)
    desk.start_worker()

    def start(name, **arguments):
        return desk.submit(plan(call(name, **arguments), "Done."), agent="front_desk", user="ada")

    refund = start("request_refund", order_id="ORD-1001", reason="Torn")
    (approval,) = refund.wait(timeout=30).approvals
    own_postgres.stop(signal.SIGINT)
    client.approve(approval.id, by="sam")
    ticket, read = (
        start("create_support_ticket", description="Flickers"),
        start("check_order_status", order_id="ORD-1001"),
    )
    stored = client.submit(graph="doer", input={"tag": "s", "steps": ["mark:before", "store", "stored:s"]})
    person = start("escalate_to_human", summary="Wants a person").wait(timeout=30)
    assert (person.status, [(each.summary, each.ticket) for each in client.hand_offs()]) == (
        "handed_off",
        [("Wants a person", None)],
    )
    for job in (refund, ticket, read):
        assert (
            next(each for each in job.events(timeout=30) if each.type == "delayed").data["reason"] == "tool"
        )
    wait_for(lambda: desk.did("s"))

    own_postgres.start()
    for job in (refund, ticket, read):
        result = job.wait(timeout=60)
        assert (result.answer, result.calls[0].status) == ("Done.", "ok")
    assert (stored.wait(timeout=60).output["log"][-1], client.unsettled()) == ("1", [])
    late = wait_for(lambda: client.hand_offs()[0].ticket)
    with psycopg.connect(own_postgres.url("postgres")) as connection:
        subjects = connection.execute(
            "SELECT subject, 'TKT-' || id FROM deskhand_tickets WHERE thread IS NOT NULL"
        ).fetchall()
        refunds = connection.execute(
            "SELECT approved_by FROM deskhand_refunds WHERE order_id = 'ORD-1001'"
        ).fetchall()
    assert (sorted(subject for subject, _ in subjects), refunds) == (
        ["Flickers", "Wants a person"],
        [("sam",)],
    )
    assert dict(subjects)["Wants a person"] == late
