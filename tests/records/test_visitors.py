import pytest

from deskhand.records.loading import load_shop
from deskhand.records.tickets import open_hand_off
from tests.records.helpers import caller, order, outcome, staff
from tools.orders import check_order_status
from tools.tickets import create_support_ticket, find_tickets, set_ticket_priority, update_ticket

pytestmark = pytest.mark.usefixtures("shop")
first, second = caller("anonymous", thread="t1"), caller("anonymous", thread="t2")


def found(who, *args, **kwargs):
    return [ticket.ticket_id for ticket in who(find_tickets, *args, **kwargs).tickets]


def test_a_visitor_lists_and_searches_only_the_tickets_of_their_thread():
    first(create_support_ticket, "Broken lamp")
    second(create_support_ticket, "Missing lamp")
    caller("ada", thread="t1")(create_support_ticket, "Another lamp")
    assert found(first) == found(first, "lamp") == found(first, status="open") == ["TKT-1"]
    assert found(second, "broken") == []
    assert found(staff) == found(caller("anonymous", ["staff"])) == ["TKT-3", "TKT-2", "TKT-1"]
    assert found(caller("ada", thread="t2")) == ["TKT-3"]


def test_another_visitors_ticket_looks_like_a_missing_one():
    first(create_support_ticket, "Broken lamp")
    first(open_hand_off, "Wants a person")
    for ticket in ("TKT-1", "TKT-2"):
        missing = f"I could not find ticket {ticket}. Please check the ticket number."
        assert outcome(second, find_tickets, ticket) == missing
        assert outcome(second, update_ticket, ticket, "Mine now") == missing
        assert outcome(second, set_ticket_priority, ticket, "low") == missing
    first(update_ticket, "TKT-1", "Still broken")
    assert [each.comment for each in first(find_tickets, "TKT-1").history] == ["Broken lamp", "Still broken"]


def test_an_order_shows_only_the_open_tickets_of_this_thread():
    load_shop(
        [{"id": "anonymous", "name": "Guest"}], [order("ORD-9", customer_id="anonymous")], currency="USD"
    )
    first(create_support_ticket, "Late", "ORD-9")
    assert [each.subject for each in first(check_order_status, "ORD-9").open_tickets] == ["Late"]
    assert second(check_order_status, "ORD-9").open_tickets == []
