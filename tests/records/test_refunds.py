from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.exc import IntegrityError

from deskhand import Approval, ToolError
from deskhand.records import tables as t
from deskhand.records.column_types import from_cents, to_cents
from deskhand.records.loading import load_shop
from tests.records.helpers import ada, caller, order, outcome, race, rows, staff
from tools.orders import request_refund

same_call = caller("ada", idempotency_key="k1")


def test_no_amount_means_the_whole_order(shop):
    approval = staff(request_refund.approval, order_id="ord-1", reason="Broken")
    assert approval == Approval("staff", "Refund 59.90 USD of order ORD-1 to customer ada.")
    assert rows(t.refunds) == []
    assert staff(request_refund, "ord-1", "Broken").amount == Decimal("59.90")
    [row] = rows(t.refunds)
    assert (row.order_id, row.amount_cents, row.reason) == ("ORD-1", 5990, "Broken")
    assert row.requested_by == "sam@example.com"


def test_a_json_number_is_refunded_to_the_cent(shop):
    arguments = request_refund.signature.validate({"order_id": "ORD-1", "reason": "Dent", "amount": 19.99})
    assert "Refund 19.99 USD" in ada(request_refund.approval, **arguments).summary
    ada(request_refund, **arguments)
    assert rows(t.refunds)[0].amount_cents == 1999


@given(st.integers(0, 10**18))
def test_cents_survive_the_round_trip(cents):
    assert to_cents(from_cents(cents)) == cents
    assert str(from_cents(cents)) == f"{cents // 100}.{cents % 100:02}"


def test_the_approval_and_the_tool_refuse_alike(shop):
    on_its_way = ["pending", "processed", "shipped"]
    others = [order("free", total=0), order("done", refund={"amount": 1})]
    load_shop([], others + [order(status, status=status) for status in on_its_way], currency="USD")
    cases = [(status, None, "delivered or cancelled") for status in on_its_way]
    cases += [("free", None, "above zero"), ("done", 1, r"already been refunded \(1.00 USD")]
    cases += [("ORD-1", amount, "above zero") for amount in (0, -1, Decimal("NaN"), float("inf"))]
    cases += [("ORD-1", Decimal(amount), "no more than") for amount in ("59.91", "1e999999999")]
    cases += [("ORD-1", Decimal(amount), "whole cents") for amount in ("0.001", "1e-999999999", f"1.{1:040}")]
    for order_id, amount, why in cases:
        for function in (request_refund.approval, request_refund):
            with pytest.raises(ToolError, match=why):
                ada(function, order_id=order_id, reason="Because", amount=amount)
    assert [row.order_id for row in rows(t.refunds)] == ["done"]


def test_a_cancelled_order_that_was_not_paid_back_can_be(shop):
    load_shop([], [order("ORD-1", status="cancelled")], currency="USD")
    assert ada(request_refund, "ORD-1", "Cancelled").amount == Decimal("59.90")


def test_a_rerun_gets_its_own_refund_and_another_call_is_refused(shop):
    first = same_call(request_refund, "ORD-1", "Dent", 10)
    assert "Refund 10.00" in same_call(request_refund.approval, "ORD-1", "Dent", 10).summary
    assert same_call(request_refund, "ORD-1", "Dent", 10) == first
    assert "already been refunded" in outcome(ada, request_refund, "ORD-1", "Dent", 10)
    assert len(rows(t.refunds)) == 1


def test_of_racing_calls_one_wins(shop):
    refused = [result for result in race(ada, request_refund, "ORD-1", "Dent") if isinstance(result, str)]
    assert len(refused) == 11
    assert all("already been refunded" in message for message in refused)
    assert len(rows(t.refunds)) == 1


def test_racing_reruns_all_get_the_one_refund(shop):
    assert {refund.amount for refund in race(same_call, request_refund, "ORD-1", "Dent")} == {
        Decimal("59.90")
    }
    assert len(rows(t.refunds)) == 1


@pytest.mark.parametrize(("order_id", "cents"), [("ORD-1", 1), ("ORD-2", 0)])
def test_the_database_itself_refuses_a_second_or_empty_refund(shop, database, order_id, cents):
    ada(request_refund, "ORD-1", "Dent")
    with pytest.raises(IntegrityError), database.begin() as connection:
        connection.execute(t.refunds.insert(), {"order_id": order_id, "amount_cents": cents})
