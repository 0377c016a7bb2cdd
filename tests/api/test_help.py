"""Help articles on a running desk, over Redis and HTTP."""

import json

import pytest

from deskhand import Forbidden
from deskhand.results import Source
from deskhand.testing import plan
from deskhand.testing.scripted import call, hidden
from tests.support.archive import archive_now

RETURNS = Source("en/returns.md", "Returns and refunds", "https://shop.example/help/returns")


def ask(client, query, answer="Here.", **options):
    text = plan(call("search_help", query=query), answer)
    return client.submit(text, agent="front_desk", **options).wait(timeout=60)


def test_sources_reach_a_customer_and_outlive_redis(api, desk, tag):
    customer = api.client(tag)
    result = ask(customer, "What is your refund policy?")
    assert result.sources == [RETURNS]
    archive_now(desk)
    for client in (customer, desk.client):
        assert client.job(result.job_id).result().sources == [RETURNS]


def test_the_shops_contacts_stay_readable(desk, tag):
    answer = "Call +1 415 555 0100 or write to help@shop.example."
    result = ask(desk.client, "phone number", hidden(answer), user=tag)
    said = [
        each.data["text"]
        for each in desk.client.job(result.job_id).events(timeout=60)
        if each.type == "token"
    ]
    assert "".join(said) == answer
    assert "+1 415 555 0100" in json.dumps(desk.model.requests[-1]["messages"][-1])


def test_staff_list_the_questions_that_found_nothing_until_their_user_is_forgotten(api, desk, tag):
    staff = api.client(f"{tag}-sam", "staff", "customer")

    def listed(client, **options):
        return [each for each in client.unanswered(**options) if each.user == tag]

    ask(desk.client, "refund policy", user=tag)
    ask(desk.client, "quagga", user=tag, roles=["staff", "manager"])
    first = ask(desk.client, "goodwill voucher", user=tag)
    second = ask(desk.client, "zebra", "I am on mei@example.com", user=tag)
    archive_now(desk)

    newest, older = listed(staff)
    assert (newest.job_id, newest.thread, newest.query, older.query) == (
        second.job_id,
        second.thread,
        "zebra",
        "goodwill voucher",
    )
    assert "I am on [EMAIL_" in newest.text
    assert listed(staff, before=newest.call_id) == [older]
    assert [each.job_id for each in listed(staff, since=first.created)] == [second.job_id, first.job_id]
    assert len(listed(desk.client)) == 3
    with pytest.raises(Forbidden):
        api.client(tag).unanswered()

    desk.client.forget(tag)
    assert listed(desk.client) == []
