"""What waits for staff, as one list."""

import pytest

from deskhand.testing.scripted import call, plan
from tests.api.serving import api_of


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)


def listed(api, roles, **query):
    return api.send(api.key("sam", *roles), "GET", "/v1/inbox", params=query).json()


@pytest.mark.parametrize("role", ["staff", "*"])
def test_a_confirmation_is_pending_and_no_approval_whatever_the_role(api, tag, role):
    api.desk.run(plan(call("send_mail", tag=tag)), user=tag)
    (asked,) = api.desk.run(plan(call("pay_big", tag=tag, amount=100)), user=tag).approvals

    (approval,) = listed(api, [role], query=tag)["items"]
    assert (approval["kind"], approval["id"], approval["title"]) == ("approval", asked.id, "Pay 100")
    (pending,) = listed(api, [role], query=tag, kind="pending")["items"]
    assert pending["waits_for"] == "user"


def test_a_search_reaches_past_the_limit(api, tag):
    for number in range(4):
        api.desk.run(plan(call("pay_big", tag=tag, amount=700 + number)), user=f"{tag}-{number}")
    first = listed(api, ["staff"], query=tag, limit=1)
    last = listed(api, ["staff"], query=f"PAY {tag}-3", limit=1)
    assert ([each["title"] for each in first["items"]], first["more"]) == (["Pay 700"], True)
    assert ([each["title"] for each in last["items"]], last["more"]) == (["Pay 703"], False)


def test_a_hand_off_with_a_reason_of_its_own_is_listed_beside_the_unknown_outcome(api, tag):
    address = f"{tag}@example.com"
    api.desk.run(plan(call("break_down", tag=address)), user=tag, thread="t")
    (unknown,) = listed(api, ["staff"], query=address)["items"]
    assert listed(api, ["staff"], query=tag)["items"] == [unknown]

    api.desk.run(plan(call("give_up", summary="Lost")), user=tag, thread="t")
    assert [each["kind"] for each in listed(api, ["staff"], query=tag)["items"]] == ["unknown", "hand_off"]


def test_only_staff_read_a_call_or_who_released_a_thread(api, tag):
    ended = api.desk.run(plan(call("give_up", summary="Lost")), user=tag, thread="t")
    api.desk.client.release("t", user=tag, by="kim")
    assert api.client("sam", "staff").thread("t", user=tag).released_by == "kim"
    assert api.client(tag).thread("t", user=tag).released_by is None
    assert api.send(api.key(tag), "GET", f"/v1/calls/{ended.calls[0].id}").status_code == 403
