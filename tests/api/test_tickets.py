"""What the ticket routes add to the tools: private notes, assignees and keys."""

from types import SimpleNamespace

import pytest

from deskhand.testing.scripted import call, plan


@pytest.fixture
def ticket(api, tag):
    opened = api.desk.run(
        plan(call("create_support_ticket", description="Late")), user=tag, agent="front_desk"
    )
    path = f"/v1/tickets/{opened.calls[0].result['ticket_id']}"
    return SimpleNamespace(path=path, own=api.key(tag), staff=api.key(f"sam-{tag}", "staff"))


def test_only_staff_who_ask_for_notes_get_them(api, ticket, tag):
    def read(key):
        paths = (ticket.path, f"/v1/tickets?customer={tag}", f"/v1/tickets?query=fraud{tag}")
        return [api.send(key, "GET", path).json() for path in paths]

    before = read(ticket.own), read(ticket.staff)
    saved = api.send(ticket.staff, "POST", ticket.path, json={"note": f"fraud{tag}", "assignee": "kim"})
    assert saved.json() == before[0][0]["tickets"][0]
    assert (read(ticket.own), read(ticket.staff)) == before
    page = api.send(ticket.staff, "GET", f"{ticket.path}?internal=true").json()
    assert (page["tickets"][0]["assignee"], page["history"][1]["note"]) == ("kim", f"fraud{tag}")

    for query in ("internal=true", "assignee=kim", "unassigned=true"):
        assert api.send(ticket.own, "GET", f"/v1/tickets?{query}").status_code == 403
    assert api.send(ticket.own, "GET", f"{ticket.path}?internal=true").status_code == 403
    for body in ({"note": "Mine"}, {"assignee": ""}):
        assert api.send(ticket.own, "POST", ticket.path, json=body).status_code == 403


def test_a_key_drops_a_repeat_and_nothing_else(api, ticket):
    first = {"comment": "One", "note": "Aside", "key": "k"}
    for body in (first, first, {"comment": "Two", "key": "k"}, {"comment": "Three"}, {"comment": "Three"}):
        assert api.send(ticket.staff, "POST", ticket.path, json=body).status_code == 200
    history = api.send(ticket.staff, "GET", f"{ticket.path}?internal=true").json()["history"]
    assert [each["comment"] or each["note"] for each in history] == [
        "Late",
        "Aside",
        "One",
        "Two",
        "Three",
        "Three",
    ]
    assert api.send(ticket.staff, "POST", ticket.path, json={"note": " "}).status_code == 422
