"""What staff keep among themselves: private notes, assignees and authors."""

import pytest
from pydantic_core import to_json

from deskhand.records import tables as t
from deskhand.records import ticket_outbox, ticket_search, tickets
from deskhand.records.forgetting import forget
from tests.records.helpers import ada, bo, caller, outcome, race, rows, staff
from tools.orders import check_order_status
from tools.tickets import find_tickets


@pytest.fixture(autouse=True)
def ticket(shop):
    ticket_outbox.listen()
    ada(tickets.create, "Late", "ORD-1", "low")


def found(who, query=None, **options):
    return [each.ticket_id for each in who(ticket_search.find, query, None, None, 1, **options).tickets]


@pytest.mark.parametrize("recent", [0, 1000])
def test_a_note_changes_nothing_that_a_customer_a_model_or_a_webhook_gets(recent, monkeypatch):
    monkeypatch.setattr(ticket_search, "RECENT", recent)

    def seen():
        asked = [(find_tickets, query) for query in (None, "TKT-1", "1", "fraud", "kim", "late fraud")]
        return to_json(
            [who(*call) for who in (ada, staff) for call in [*asked, (check_order_status, "ORD-1")]]
            + [ada(ticket_search.read, "TKT-1", 1, True), found(ada, "fraud", internal=True)]
            + [found(ada, assignee="kim"), len(ticket_outbox.waiting()), rows(t.tickets)[0].first_reply_at]
        )

    before = seen()
    staff(tickets.annotate, "TKT-1", "Looks like fraud", "kim")
    assert seen() == before
    assert found(staff, "late FRAUD", internal=True) == ["TKT-1"]
    page = staff(ticket_search.read, "TKT-1", 1, True)
    assert page.tickets[0].assignee == "kim"
    assert [(each.author, each.comment, each.note, each.new_assignee) for each in page.history] == [
        ("ada", "Late", None, None),
        ("sam@example.com", None, "Looks like fraud", None),
        ("sam@example.com", None, None, "kim"),
    ]
    assert "Only staff" in outcome(ada, tickets.annotate, "TKT-1", "Mine", None)


def test_a_repeat_adds_nothing_and_undoes_no_later_assignment():
    again = caller("sam", ["staff"], idempotency_key="k1")
    race(again, tickets.annotate, "TKT-1", "Call them", "sam", threads=4)
    bo(tickets.create, "Broken", None, "low")
    assert (found(staff, assignee="sam"), found(staff, assignee="")) == (["TKT-1"], ["TKT-2"])
    staff(tickets.annotate, "TKT-1", None, "")
    again(tickets.annotate, "TKT-1", "Call them", "sam")
    assert found(staff, assignee="") == ["TKT-2", "TKT-1"]
    assert [row.note for row in rows(t.ticket_history) if row.note] == ["Call them"]


def test_forget_reaches_notes_and_assignees():
    caller("kim", ["staff"])(tickets.annotate, "TKT-1", "Looks like fraud", "kim")
    forget("kim")
    assert "kim" not in str(rows(t.tickets) + rows(t.ticket_history))
    assert found(staff, assignee="") == ["TKT-1"]
    forget("ada")
    assert rows(t.ticket_history) == rows(t.ticket_terms) == []
