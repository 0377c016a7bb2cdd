from datetime import UTC, datetime, timedelta

import pytest

from deskhand import Forbidden, InvalidInput, NotFound
from deskhand.engine import credentials, keys
from deskhand.testing import call, plan
from tests.support.needs import wait_for


def test_a_key_named_anonymous_reaches_no_visitors_ticket(api, tag):
    api.desk.run(plan(call("give_up", summary=tag)), user="anonymous", thread=tag)
    ticket = api.desk.client.thread(tag).ticket
    visitor, staff = api.key("anonymous", "customer"), api.key("sam", "staff")

    assert api.send(visitor, "GET", "/v1/tickets").json()["tickets"] == []
    assert api.send(visitor, "GET", f"/v1/tickets/{ticket}").status_code == 404
    assert api.send(visitor, "POST", f"/v1/tickets/{ticket}", json={"comment": "Hi"}).status_code == 404
    assert api.send(staff, "GET", f"/v1/tickets/{ticket}").json()["tickets"][0]["customer"] == "anonymous"


@pytest.fixture(params=["direct", "http"])
def backend(request, api):
    return api.desk.client if request.param == "direct" else api.client("shop", "customer", service=True)


def me(api, token):
    return api.send(token, "GET", "/v1/me")


def test_a_token_is_that_customer_and_no_more_until_it_expires(api, backend, tag):
    token, guest = backend.visitor_token(tag), backend.visitor_token()
    assert me(api, token).json() == {"user": tag, "roles": ["customer"], "service": False}
    assert me(api, guest).json()["user"] == guest.user != backend.visitor_token().user
    assert timedelta(minutes=59) < token.expires - datetime.now(UTC) <= timedelta(minutes=60)
    assert api.send(token, "POST", "/v1/visitor-tokens").status_code == 403
    assert api.send(token, "POST", "/v1/schedules", json={"cron": "@daily", "text": "Hi"}).status_code == 403
    signing_in = api.http.post("/signin", data={"key": token}, headers={"Sec-Fetch-Site": "same-origin"})
    assert (signing_in.status_code, signing_in.cookies) == (401, {})
    assert not any(token in key for key in api.desk.redis.db.keys("dh:v2:visitor*"))

    brief = backend.visitor_token(tag, minutes=0.002)
    wait_for(lambda: me(api, brief).status_code == 401)
    assert me(api, token).status_code == 200
    backend.forget(tag)
    assert me(api, token).status_code == 401


def test_a_token_ends_with_the_key_that_asked_for_it(api, tag):
    token = api.client(tag, service=True).visitor_token("ada")
    api.store(credentials.revoke(tag))
    assert me(api, token).status_code == 401
    with pytest.raises(Forbidden, match="customer"):
        api.client("reports", "analyst", service=True).visitor_token("ada")


def test_what_cannot_work_is_refused_and_changes_nothing(api, backend):
    guest, customer = backend.visitor_token(), backend.visitor_token("ada")
    for options in (
        {"minutes": 0},
        {"minutes": 10**5},
        {"minutes": "1"},
        {"user": "anonymous"},
        {"user": " "},
    ):
        with pytest.raises(InvalidInput):
            backend.visitor_token(**options)
    for source, into in [
        ("bo", "ada"),
        (customer, "bo"),
        (guest, guest.user),
        (guest, "anonymous"),
        (guest, ""),
    ]:
        with pytest.raises(InvalidInput):
            backend.merge_user(source, into=into)
    with pytest.raises(NotFound, match="expired"):
        backend.merge_user("dhv_unknown", into="ada")
    assert me(api, guest).status_code == 200


def test_guests_have_tight_quotas_and_only_a_backend_makes_them_by_default(api):
    guest = api.desk.client.visitor_token()
    api.desk.redis.db.hset(f"dh:v2:quota:{keys.user_id(guest.user)}:today", "tokens", 200_000)
    refused = api.send(guest, "POST", "/v1/jobs", json={"text": "Hi"})
    assert (refused.status_code, "DESKHAND_GUEST_TOKENS" in refused.text) == (429, True)
    assert api.send(guest, "POST", "/v1/tickets/TKT-1", json={"comment": "Hi"}).status_code == 403
    assert "Guests are off" in api.send(None, "POST", "/v1/guests").text
    assert "Guests are off" in api.send(guest, "POST", "/v1/guests/renew").text


def test_a_guests_thread_of_the_agent_server_counts_its_metadata_and_follows(api, tag):
    guest = api.desk.client.visitor_token()
    signed = {"x-api-key": guest}
    path = "/threads/" + api.send(None, "POST", "/threads", signed, json={}).json()["thread_id"]
    api.desk.redis.db.hset(f"dh:v2:quota:{keys.user_id(guest.user)}:today", "bytes", 10_000_000 - 1500)
    patches = [{"metadata": {name: "x" * 1000}} for name in "ab"]
    assert [api.send(guest, "PATCH", path, json=each).status_code for each in patches] == [200, 429]
    api.desk.client.merge_user(guest, into=tag)
    assert api.send(api.key(tag), "GET", path).json()["metadata"]["a"] == "x" * 1000
