import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from deskhand import HandOff
from deskhand.records import tables as t
from deskhand.records.tickets import MAX_COMMENT, MAX_SUBJECT, open_hand_off
from tests.records.helpers import ada, bo, caller, outcome, race, rows, staff
from tools.tickets import (
    create_support_ticket,
    escalate_to_human,
    find_tickets,
    set_ticket_priority,
    update_ticket,
)

pytestmark = pytest.mark.usefixtures("shop")
same_call = caller("ada", idempotency_key="k1", thread="t1")
on_thread = caller("ada", thread="t1")


def found(who, *args, **kwargs):
    return [ticket.subject for ticket in who(find_tickets, *args, **kwargs).tickets]


def test_a_ticket_keeps_its_history():
    ticket = ada(create_support_ticket, " The lamp\nflickers ", "ord-1")
    assert (ticket.ticket_id, ticket.subject, ticket.order_id) == ("TKT-1", "The lamp flickers", "ORD-1")
    ada(set_ticket_priority, "tkt 1", "high")
    assert staff(update_ticket, "#1", "Bulb sent", "resolved").status == "resolved"

    page = ada(find_tickets, "ＴＫＴ－１")
    assert [(c.by, c.comment, c.new_status, c.new_priority) for c in page.history] == [
        ("customer", "The lamp\nflickers", "open", "normal"),
        ("customer", None, None, "high"),
        ("staff", "Bulb sent", "resolved", None),
    ]
    assert b"example.com" not in to_json(page)


def test_someone_elses_ticket_looks_like_a_missing_one():
    bo(create_support_ticket, "Private")
    for ticket_id in ("TKT-1", "TKT-2"):
        message = f"I could not find ticket {ticket_id}. Please check the ticket number."
        assert (
            outcome(ada, update_ticket, ticket_id, "Hello")
            == outcome(ada, find_tickets, ticket_id)
            == message
        )
    assert "could not find" in outcome(ada, update_ticket, "TKT-" + "9" * 30, "Hello")
    assert found(ada) == found(ada, "Private") == []
    assert found(staff) == found(bo) == ["Private"]


def test_a_ticket_belongs_to_its_orders_customer_or_else_to_its_author():
    assert staff(create_support_ticket, "Phoned in", "ORD-2", "urgent").customer == "bo"
    assert caller("newcomer")(create_support_ticket, "Cannot sign in").customer == "newcomer"


def test_empty_requests_are_refused():
    assert "describe the problem" in outcome(ada, create_support_ticket, " \n")
    assert "what should change" in outcome(ada, update_ticket, "TKT-1", " ")


def test_what_only_staff_may_do():
    assert "Only staff" in outcome(ada, create_support_ticket, "Late", priority="urgent")
    ada(create_support_ticket, "Late")
    assert "Only staff" in outcome(ada, set_ticket_priority, "TKT-1", "urgent")
    assert "Only staff" in outcome(ada, update_ticket, "TKT-1", status="in_progress")
    staff(set_ticket_priority, "TKT-1", "urgent")
    assert "Only staff" in outcome(ada, set_ticket_priority, "TKT-1", "low")
    assert len(rows(t.ticket_history)) == 2
    assert ada(update_ticket, "TKT-1", status="closed").status == "closed"


def test_a_customers_comment_reopens_a_finished_ticket():
    ada(create_support_ticket, "Late")
    staff(update_ticket, "TKT-1", status="resolved")
    assert staff(update_ticket, "TKT-1", "It came").status == "resolved"
    assert rows(t.tickets)[0].resolved_at is not None
    assert ada(update_ticket, "TKT-1", "It did not").status == "open"
    assert rows(t.tickets)[0].resolved_at is None


@pytest.mark.parametrize("reply", [{"comment": "On its way"}, {"status": "resolved"}, {"status": "closed"}])
def test_the_first_reply_is_the_first_comment_or_resolution_by_staff(reply):
    ada(create_support_ticket, "Late")
    ada(update_ticket, "TKT-1", "Any news?")
    caller("ada", ["staff"])(update_ticket, "TKT-1", "A note on my own ticket")
    staff(set_ticket_priority, "TKT-1", "high")
    staff(update_ticket, "TKT-1", status="in_progress")
    assert rows(t.tickets)[0].first_reply_at is None
    staff(update_ticket, "TKT-1", **reply)
    first = rows(t.tickets)[0].first_reply_at
    staff(update_ticket, "TKT-1", "Again", status="open")
    assert rows(t.tickets)[0].created_at < rows(t.tickets)[0].first_reply_at == first


def test_reruns_change_nothing_even_when_they_race():
    assert {ticket.ticket_id for ticket in race(same_call, create_support_ticket, "Late")} == {"TKT-1"}
    race(same_call, update_ticket, "TKT-1", "Never mind", status="closed")
    staff(update_ticket, "TKT-1", status="open")
    assert same_call(update_ticket, "TKT-1", "Never mind", status="closed").status == "open"
    assert len(rows(t.ticket_history)) == 3
    assert caller("bo", idempotency_key="k1")(create_support_ticket, "Mine").customer == "bo"


def test_many_writers_all_get_through():
    ada(create_support_ticket, "Late")
    race(ada, set_ticket_priority, "TKT-1", "high", threads=64)
    history = rows(t.ticket_history)
    assert len(history) == 65
    assert [row.priority for row in history if row.priority] == ["normal", "high"]


def test_search_takes_every_word_as_text():
    subjects = ["100% cotton", "1000 cotton", "a_b", "axb", "c:\\x /y", "包裹破损了"]
    for subject in subjects:
        ada(create_support_ticket, subject, "ORD-1" if subject == "axb" else None)
    ada(update_ticket, "TKT-2", "It shrank", status="closed")
    for query, wanted in {"%": 0, "_": 2, "\\": 4, "/": 4, "破损": 5, "SHRANK cotton": 1, "ord-1": 3}.items():
        assert found(ada, query) == [subjects[wanted]]
    assert found(ada, "cotton", status="open") == ["100% cotton"]
    assert found(ada, status="closed") == ["1000 cotton"]
    assert ada(find_tickets, "' OR 1=1").note == "No tickets were found."


def test_an_order_number_finds_only_that_orders_tickets():
    ada(create_support_ticket, "Dented", "ORD-1")
    ada(create_support_ticket, "ORD-10 never came")
    bo(create_support_ticket, "Private", "ORD-2")
    assert found(ada, "ord-1") == ["Dented"]
    assert found(ada, "ORD-2") == found(ada, "ORD-9") == []


def test_pages_say_when_there_is_more():
    for number in range(20):
        ada(create_support_ticket, f"n{number}")
        ada(update_ticket, "TKT-1", f"c{number}")
    first, second = ada(find_tickets), ada(find_tickets, page=2)
    assert (first.next_page, second.next_page, second.note) == (2, None, None)
    assert "more tickets" in first.note
    assert [ticket.subject for ticket in first.tickets + second.tickets] == [f"n{19 - n}" for n in range(20)]
    latest, earliest = ada(find_tickets, "TKT-1"), ada(find_tickets, "TKT-1", page=2)
    assert (latest.next_page, latest.history[-1].comment) == (2, "c19")
    assert [change.comment for change in earliest.history] == ["n0"]


def test_escalating_only_raises():
    with pytest.raises(HandOff, match="Wants a person"):
        ada(escalate_to_human, "Wants a person")
    assert rows(t.tickets) == []


def test_a_thread_has_one_open_hand_off_ticket():
    assert set(race(on_thread, open_hand_off, "Help")) == {"TKT-1"}
    assert set(race(same_call, open_hand_off, "Still here")) == {"TKT-1"}
    assert len(rows(t.ticket_history)) == 13
    assert rows(t.tickets)[0].priority == "high"
    assert caller("bo", thread="t1")(open_hand_off, "Help") == "TKT-2"
    assert ada(open_hand_off, "Another thread") == "TKT-3"

    staff(update_ticket, "TKT-1", status="resolved")
    assert same_call(open_hand_off, "Still here") == "TKT-1"
    assert on_thread(open_hand_off, "Back again") == "TKT-4"


def test_a_hand_off_does_not_hide_in_an_ordinary_ticket():
    same_call(create_support_ticket, "Late")
    assert same_call(open_hand_off, "Help") == "TKT-2"


def test_a_hand_offs_summary_is_for_staff():
    ticket = ada(open_hand_off, "Suspected fraud")
    assert "fraud" not in str([ada(find_tickets), ada(find_tickets, ticket)])
    assert ada(find_tickets, "fraud").tickets == []
    assert staff(find_tickets, "fraud").tickets[0].subject == "Suspected fraud"


def test_a_customer_cannot_bury_a_hand_off():
    ada(open_hand_off, "A refund's outcome is unknown")
    assert "with our staff" in outcome(ada, update_ticket, "TKT-1", status="closed")
    assert "with our staff" in outcome(ada, set_ticket_priority, "TKT-1", "low")
    assert ada(update_ticket, "TKT-1", "Any news?").status == "open"


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=st.text(st.characters() | st.sampled_from("\0\ud800 \n%")), times=st.sampled_from([1, 5000]))
def test_any_summary_is_stored_and_any_text_can_be_searched_for(text, times):
    page = staff(find_tickets, ada(open_hand_off, text * times))
    assert 0 < len(page.tickets[0].subject) <= MAX_SUBJECT
    assert 0 < len(page.history[0].comment) <= MAX_COMMENT
    assert staff(find_tickets, text).tickets
