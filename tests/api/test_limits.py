"""Rate limits, and the slots for requests that stay open."""

import time
from contextlib import ExitStack, closing

import pytest

from deskhand.api.caller import Caller
from deskhand.api.streams import Streams
from deskhand.engine import credentials
from deskhand.engine.connection import Connection
from deskhand.engine.credentials import Holder
from deskhand.errors import RateLimited
from tests.support.needs import wait_for


def sign_in(api, key):
    reply = api.send(None, "POST", "/signin", {"origin": api.url}, data={"key": key})
    api.http.cookies.clear()
    return reply


def cookie(reply):
    return {"cookie": reply.headers["set-cookie"].partition(";")[0]}


def test_a_keys_rate_counts_over_every_api_process_and_session(serve):
    one, two = serve(DESKHAND_RATE_LIMIT="4"), serve(DESKHAND_RATE_LIMIT="4")
    ada, bo = one.key("ada"), one.key("bo")
    session = cookie(sign_in(one, ada))
    replies = [
        one.send(ada, "GET", "/v1/me"),
        two.send(ada, "GET", "/v1/me"),
        one.send(None, "GET", "/v1/me", session),
        two.send(ada, "GET", "/v1/me"),
        one.send(None, "GET", "/v1/me", session),
        sign_in(two, ada),
        two.send(bo, "GET", "/v1/me"),
    ]
    assert [each.status_code for each in replies] == [200, 200, 200, 429, 429, 429, 200]
    assert replies[3].json()["message"] == "This key may send 4 requests a minute; slow down."
    assert replies[3].headers["retry-after"] == "1"


@pytest.fixture
def link(redis_server):
    with closing(Connection(redis_server.url)) as link:
        yield link


def admitted(link, look_up, secret, limit, tries=10):
    """How many requests get through before the first refusal."""
    for count in range(tries):
        try:
            assert link.run(look_up(secret, limit))
        except RateLimited:
            return count
    return tries


def test_a_service_gets_more_and_each_session_with_no_key_has_its_own_count(link):
    service = link.run(credentials.add_key("shop", service=True))
    assert 100 <= admitted(link, credentials.holder_of_key, service, 1, tries=200) < 200
    for user in ("ada", "bo"):
        token = link.run(credentials.issue("session", Holder(user, ["customer"])))
        assert admitted(link, credentials.holder_of_session, token, 7) == 7
        assert link.run(credentials.holder_of_session(token)).user == user


def test_counting_is_one_command_writes_nothing_to_disk_and_expires(link, redis_server):
    db, key = redis_server.db, link.run(credentials.add_key("ada"))
    link.run(credentials.holder_of_key(key))  # Loads the script, and counts nothing.
    written, before = db.info("persistence")["aof_current_size"], set(db.keys())
    db.config_resetstat()
    assert admitted(link, credentials.holder_of_key, key, 5) == 5
    assert db.info("commandstats")["cmdstat_evalsha"]["calls"] == 6
    assert db.info("persistence")["aof_current_size"] == written
    assert {0 < db.ttl(each) <= 120 for each in set(db.keys()) - before} == {True}


def test_a_count_carries_into_the_next_minute_and_drains(link, redis_server):
    key = link.run(credentials.add_key("ada"))
    digest, now = link.run(credentials.holder_of_key(key)).key, time.time()
    # Half a minute from being full again, by a count that is in the last minute's hash or has just left it.
    for minute in (-1, 0) if now % 60 > 50 else (-1,):
        redis_server.db.hset(f"dh:v2:rate:{int(now // 60) + minute}", digest, (now + 30) * 1000)
    assert admitted(link, credentials.holder_of_key, key, 4) == 2


def test_the_limit_holds_in_a_full_redis_and_one_that_takes_no_writes_is_still_read(link, redis_server):
    ada, bo = (link.run(credentials.add_key(user)) for user in ("ada", "bo"))
    redis_server.db.script_flush()
    redis_server.db.config_set("maxmemory", 1)
    assert admitted(link, credentials.holder_of_key, ada, 3) == 3
    redis_server.db.config_set("min-replicas-to-write", 1)
    assert admitted(link, credentials.holder_of_key, bo, 3) == 10


def test_a_customer_has_one_share_of_the_slots_and_needs_none_unless_waiting(serve, own_desk):
    api = serve()
    first, second = api.key("ada"), api.key("ada")
    ways = [{"Authorization": f"Bearer {key}"} for key in (first, second)] + [cookie(sign_in(api, first))]
    queued, ended = (own_desk.submit("Hello", user="ada") for _ in range(2))
    ended.cancel()

    def status(path, key=second):
        return api.send(key, "GET", f"/v1/jobs/{path}").status_code

    with ExitStack() as stack:
        streams = [
            stack.enter_context(api.http.stream("GET", "/v1/thread/events?thread=t", headers=ways[n % 3]))
            for n in range(50)
        ]
        assert {each.status_code for each in streams} == {200}
        waiting = [f"{queued.id}?wait=0.01", f"{queued.id}/events?wait=0.01", f"{queued.id}/events"]
        assert list(map(status, waiting)) == [429] * 3
        at_once = [queued.id, f"{queued.id}?wait=0", f"{queued.id}/events?wait=0", f"{ended.id}?wait=60"]
        assert list(map(status, at_once)) == [200] * 4
        assert status(waiting[0], api.key("sam", "staff")) == 200
        streams[0].close()
        wait_for(lambda: status(waiting[0]) == 200)


def test_customers_together_leave_room_for_staff_and_services():
    streams = Streams(None)

    def take_all(stack, *holders):
        taken = 0
        for holder in holders:
            try:
                while True:
                    stack.enter_context(streams.holding(Caller(holder, None, None)))
                    taken += 1
            except RateLimited:
                pass
        return taken

    customers = [Holder(f"user{n}", ["customer", "vip"] if n % 2 else ["customer"]) for n in range(100)]
    staff, service = Holder("sam", ["staff"]), Holder("shop", ["customer"], service=True)
    for insider in (staff, service):
        with ExitStack() as stack:
            assert [take_all(stack, *customers), take_all(stack, insider)] == [3000, 1000]
    with ExitStack() as stack:
        assert [take_all(stack, staff), take_all(stack, service), take_all(stack, *customers)] == [
            1500,
            2500,
            0,
        ]
    assert not streams._open
