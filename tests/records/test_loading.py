from decimal import Decimal

import pytest

from deskhand import InvalidInput
from deskhand.records import database as records
from deskhand.records import tables as t
from deskhand.records.loading import BATCH, load_shop
from tests.records.helpers import CUSTOMERS, ada, caller, order, outcome, rows
from tests.support.tau import load_tau_shop
from tools.orders import check_order_status, request_refund
from tools.tickets import create_support_ticket


def sizes():
    return [len(rows(table)) for table in (t.customers, t.orders, t.order_items, t.shipments, t.refunds)]


def test_the_tau_shop_loads_once_and_answers_rightly(database):
    load_tau_shop()
    orders = list(load_tau_shop().values())
    assert sizes() == [500, 1000, sum(len(o["items"]) for o in orders), 577, 102]
    paid = sum(o["payment_history"][0]["amount"] for o in orders)
    assert sum(row.total_cents for row in rows(t.orders)) == paid * 100
    for theirs in orders[::10]:
        owner = caller(theirs["user_id"])
        ours = owner(check_order_status, theirs["order_id"])
        assert (ours.order_id, ours.status) == (theirs["order_id"], theirs["status"])
        assert ours.total == theirs["payment_history"][0]["amount"]
        if ours.status == "cancelled":
            assert "already been refunded" in outcome(owner, request_refund, ours.order_id, "Cancelled")


def test_loading_again_updates_but_keeps_refunds_and_tickets(shop):
    ada(request_refund, "ORD-1", "Dent", 10)
    ada(create_support_ticket, "Dent", "ORD-1")
    for refund in (None, {"amount": 1}):
        newer = order("ORD-1", status="cancelled", items=[{"product": "Mug", "price": 19.99}], refund=refund)
        load_shop([], [newer], currency="USD")
        status = ada(check_order_status, "ORD-1")
        assert (status.status, status.refunded, len(status.open_tickets)) == ("cancelled", 10, 1)
        assert [item.unit_price for item in status.items] == [Decimal("19.99")]


def test_one_bad_order_stores_nothing(database):
    good = [order(f"A{number}") for number in range(BATCH)]
    for bad, why in [
        (order("B", status="lost"), f"Order number {BATCH + 1} is wrong .status"),
        (order("B", total="1.005"), "total: .*2 decimal places"),
        (order("B", total="1e-999999999"), "total: .*2 decimal places"),
        (order("B", total=-1), "total: "),
        (order("B", placed_at="2026-01-05T10:00"), "placed_at: .*timezone"),
        (order("B", items=[{"product": "Mug", "price": 1, "qty": 2}]), "items.0.qty"),
        (order("B", refund={"amount": 60}), "refund is above its total"),
        (order("B", customer_id="cy"), "Order B names the unknown customer 'cy'"),
        (order("B\0"), "id: "),
        (order("A0"), "Order A0 is listed twice"),
    ]:
        with pytest.raises(InvalidInput, match=why):
            load_shop(CUSTOMERS, [*good, bad], currency="USD")
    assert sizes() == [0] * 5


def test_a_shop_has_one_currency(shop):
    for currency, why in [("CNY", "orders are in USD"), ("$", "not a code")]:
        with pytest.raises(InvalidInput, match=why):
            load_shop([], [order("B")], currency=currency)


def test_real_orders_replace_the_sample():
    ada(request_refund, "ORD-1001", "Trying it out")
    ada(create_support_ticket, "Trying it out", "ORD-1001")
    load_shop(CUSTOMERS, [order("ORD-1001")], currency="CNY")
    records.close()
    assert sizes() == [2, 1, 0, 0, 0]
    assert [(row.subject, row.order_id) for row in rows(t.tickets)] == [("Trying it out", None)]
    assert ada(request_refund, "ORD-1001", "For real").currency == "CNY"
