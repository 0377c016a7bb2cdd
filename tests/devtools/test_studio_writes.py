"""`studio --run`, on the graph in this process, and the made-up values that a masked copy runs on."""

import asyncio
import json
from uuid import uuid4

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from deskhand import acting_as
from deskhand.nodes import Caller
from deskhand.nodes.dry_run import DryRunOptions
from deskhand.nodes.placeholders import KnownVault, invented
from deskhand.nodes.studio import session
from deskhand.privacy import mask
from deskhand.project.graphs import load_graphs
from deskhand.records import database
from deskhand.settings import settings
from tests.support.needs import ROOT


@pytest.fixture
def graph(monkeypatch):
    monkeypatch.setattr(session, "options", DryRunOptions(real=frozenset({"request_refund"})))
    database._scratch_folder.cache_clear()
    yield load_graphs(ROOT)["desk"].compiled.copy({"checkpointer": InMemorySaver()})
    database._scratch_folder.cache_clear()


def test_a_refund_that_may_run_is_made_once_on_the_sample_shop_however_often_it_is_approved(graph):
    thread = {"configurable": {"thread_id": uuid4().hex}}

    def run(given, config=thread):
        return asyncio.run(graph.ainvoke(given, config, context=Caller()))

    run({"messages": [("user", "I want my money back for ORD-1001, it is broken")]})
    waiting = graph.get_state(thread).config
    made = run(Command(resume="yes"))["messages"][-2].content
    assert run(None, waiting)["__interrupt__"]
    assert run(Command(resume="yes"))["messages"][-2].content == made
    assert run(None, waiting)["__interrupt__"]
    edited = run(Command(resume={"arguments": {"amount": 5}}))["messages"][-2].content
    assert json.loads(edited)["result"] == json.loads(made)  # The same call, so the same idempotency key.

    assert json.loads(made)["amount"] == "142.00"
    with acting_as("ada", scratch=True), database.reading() as shop:
        refunds = shop.exec_driver_sql(
            "select amount_cents from deskhand_refunds where order_id = 'ORD-1001'"
        )
        assert refunds.scalars().all() == [14200]
    assert not settings().home.exists()


@pytest.mark.parametrize("kind", ["PHONE", "EMAIL", "CARD", "IBAN", "ID"])
def test_a_made_up_value_has_the_form_of_its_kind_and_masks_back(kind):
    name, vault = f"[{kind}_abcd2345]", KnownVault("ada")
    vault.learn(invented(name))
    assert mask(vault.reveal(name)) == f"[{kind}]"
    assert vault.hide(f"It is {vault.reveal(name)}.") == f"It is {name}."
