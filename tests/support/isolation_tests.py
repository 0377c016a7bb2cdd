"""A user's tests, which tests/test_docs.py runs in a project whose `.env` and environment name a live desk."""

import os

import pytest

from deskhand import Client
from deskhand.testing import call

REFUND = {"order_id": "ORD-1001", "reason": "Broken"}


@pytest.mark.parametrize("round", [1, 2])
def test_each_test_starts_afresh(scripted_desk, round):
    desk = scripted_desk
    assert (desk.client.jobs(), desk.client.approvals(), desk.model.requests) == ([], [], [])
    desk.model.script(
        call("request_refund", **REFUND), call("create_support_ticket", description="x"), "Done."
    )
    first = desk.approve(
        desk.ask("Refund ORD-1001", user="ada", thread="t", key="k"), arguments={"amount": 5}
    )
    assert (first.answer, first.calls[0].result["amount"]) == ("Done.", "5.00")
    assert desk.call("check_order_status", {"order_id": "ORD-1001"}, user="ada").result["refunded"] == "5.00"


@pytest.mark.parametrize("round", [1, 2])
def test_a_job_that_was_left_waiting_is_gone(scripted_desk, round):
    assert scripted_desk.client.approvals() == []
    scripted_desk.model.script(call("request_refund", **REFUND), "This is never asked for.")
    assert scripted_desk.ask("Refund ORD-1001", user="ada", thread="t").status == "needs_approval"


def test_the_apps_own_client_reaches_the_scratch_desk(desk, call_tool):
    with Client() as client:
        result = client.submit("revenue by region", roles=["analyst"]).wait(30)
    assert (result.model, result.calls[0].status) == ("offline", "ok")
    assert desk.client.jobs()[0].job_id == result.job_id


def test_the_settings_come_back_afterwards():
    assert os.environ["DESKHAND_MODEL"] == "live"
