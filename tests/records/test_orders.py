import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from deskhand import ToolError
from deskhand.records.loading import load_shop
from deskhand.settings import settings as desk_settings
from tests.records.helpers import ada, bo, order, outcome, staff
from tools.orders import check_order_status, get_order, get_shipment, request_refund
from tools.tickets import create_support_ticket, update_ticket


def test_the_sample_has_the_orders_that_the_docs_name():
    status = ada(check_order_status, "ORD-1001")
    assert (status.status, len(status.shipments)) == ("delivered", 1)
    approval = ada(request_refund.approval, order_id="ORD-1001", reason="Broken")
    assert approval.summary == "Refund 142.00 USD of order ORD-1001 to customer ada."
    assert bo(check_order_status, "ORD-1002").customer == "bo"


def test_status_joins_the_order_its_parcels_and_its_open_tickets(shop, monkeypatch):
    monkeypatch.setenv("DESKHAND_TIMEZONE", "Asia/Shanghai")
    desk_settings.cache_clear()
    ada(update_ticket, ada(create_support_ticket, "Old", "ORD-1").ticket_id, status="closed")
    ada(create_support_ticket, "Not about an order")
    ada(create_support_ticket, "Dented", "ORD-1")
    ada(request_refund, "ORD-1", "Dented", 5)

    status = ada(check_order_status, "ORD-1")
    shown = json.loads(to_json(status))
    assert check_order_status.signature.revive(shown) == status
    assert [ticket["subject"] for ticket in shown.pop("open_tickets")] == ["Dented"]
    assert [parcel["tracking_id"] for parcel in shown.pop("shipments")] == ["TRK1", "TRK2"]
    assert shown == {
        "order_id": "ORD-1",
        "status": "delivered",
        "customer": "ada",
        "placed_at": "2026-01-06T04:00:00+08:00",
        "total": "59.90",
        "refunded": "5.00",
        "currency": "USD",
        "items": [{"product": "Lamp", "quantity": 2, "unit_price": "29.95"}],
        "note": None,
    }


def test_status_says_when_it_leaves_tickets_out(shop):
    for _ in range(11):
        ada(create_support_ticket, "Again", "ORD-1")
    assert "more open tickets" in ada(check_order_status, "ORD-1").note


def test_someone_elses_order_looks_like_a_missing_one(shop):
    for function, extra in [
        (check_order_status, {}),
        (get_order, {}),
        (get_shipment, {}),
        (create_support_ticket, {"description": "Late"}),
        (request_refund.approval, {"reason": "Late"}),
        (request_refund, {"reason": "Late"}),
    ]:
        for order_id in ("ORD-2", "ORD-9"):
            message = f"I could not find order {order_id}. Please check the order number."
            assert outcome(ada, function, order_id=order_id, **extra) == message
        assert not isinstance(outcome(staff, function, order_id="ORD-2", **extra), str)


def test_ids_may_be_typed_loosely(shop):
    load_shop([], [order("#W23")], currency="USD")
    for typed in ["ord-1", " #ORD-1\n", "# Ord-1", "ＯＲＤ－１", "\u3000＃ｏｒｄ－１"]:
        assert ada(check_order_status, typed).order_id == "ORD-1"
    for typed in ["W23", "w23", "##W23", "＃Ｗ２３"]:
        assert ada(check_order_status, typed).order_id == "#W23"


def test_a_loose_id_never_picks_between_orders_or_names_someone_elses(shop):
    load_shop([], [order("ab1"), order("AB1"), order("#ab1", customer_id="bo")], currency="USD")
    assert [ada(get_order, typed).order_id for typed in ("ab1", " AB1 ")] == ["ab1", "AB1"]
    assert outcome(ada, get_order, "Ab1") == "That could be order AB1 or ab1. Please give the number exactly."
    assert bo(get_order, "AB1").order_id == "#ab1"


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(typed=st.text(st.characters() | st.sampled_from("\0\ud800%_'#"), max_size=4))
def test_any_other_text_is_simply_not_found(shop, typed):
    with pytest.raises(ToolError, match="could not find order") as error:
        staff(check_order_status, typed)
    assert str(error.value).encode()
