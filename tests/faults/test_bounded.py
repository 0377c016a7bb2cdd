"""However much there is to delete or to list, each script does a bounded part of it."""

from contextlib import closing

import pytest

from deskhand.engine import fleet, keys, lists
from deskhand.engine.archive.server import ArchiveServer
from deskhand.engine.connection import Connection, replies_to
from deskhand.engine.queue import enqueue
from deskhand.engine.scripts import script
from tests.support.archive import archive_now, as_worker_of, is_archived


@pytest.fixture
def connection(redis_server):
    with closing(Connection(redis_server.url)) as connection:
        yield connection


def seed(connection, user, threads, roles=("customer",), ended=True):
    """One job for each name in `threads`, with no worker. Returns their ids."""
    request = {"user": user, "roles": list(roles), "graph": "desk"}
    ids = []
    for at in range(0, len(threads), 500):
        flows = [
            enqueue(request, text="hi", thread=thread, key=f"{thread} {at + number}")
            for number, thread in enumerate(threads[at : at + 500])
        ]
        new = [reply[1].decode() for reply in connection.run(replies_to(*(next(flow)[0] for flow in flows)))]
        if ended:
            connection.run(replies_to(*(script("cancel", id) for id in new)))
        ids += new
    return ids


def test_a_large_thread_leaves_at_once_and_comes_back_in_steps(own_desk):
    desk, db = own_desk, own_desk.redis.db
    with as_worker_of(desk) as redis, ArchiveServer(standby=True):
        first, *_, last = seed(redis, "ada", ["long"] * 2500)
        before = desk.client.messages("long", user="ada"), desk.client.jobs(3000)
        archive_now(desk)
        assert (is_archived(desk, "ada", "long"), db.zcard(keys.JOBS)) == (True, 1500)
        assert desk.client.jobs(3000) == before[1]

        assert desk.client.submit("hi", thread="long", user="ada", key="long 2499").id == last
        assert (desk.client.messages("long", user="ada"), db.keys("dh:v2:dropped*")) == (before[0], [])
        archive_now(desk)
        for _ in range(2):
            db.hdel(keys.COUNTS, "swept")
            redis.run(fleet.sweep(3600))
        assert [
            key for part in ("job", "key", "dropped", "thread") for key in db.keys(f"dh:v2:{part}*")
        ] == []
        assert desk.client.submit("hi", thread="long", user="ada", key="long 0").id == first


@pytest.mark.slow
def test_forgetting_takes_many_scripts_and_leaves_nothing(own_desk):
    desk, db = own_desk, own_desk.redis.db
    with closing(Connection(desk.redis.url)) as connection:
        (kept,) = seed(connection, "bo", ["own"])
        seed(connection, "ada", ["long"] * 1500 + ["longer"] * 2100 + [f"t{n}" for n in range(1000)])
        seed(connection, "ada", ["crowded"] * 450, ended=False)
        # Off the queue, they stay open until they are cancelled.
        db.delete(*db.keys("dh:v2:line:*"), *db.keys("dh:v2:turns:*"), *db.keys("dh:v2:work:*"))
    digests = [f"digest{n}" for n in range(600)]
    db.sadd(keys.api_keys_of("ada"), *digests)
    db.hset(keys.API_KEYS, mapping=dict.fromkeys(digests, "{}"))
    desk.start_worker()

    desk.client.forget("ada")
    audit, other = desk.client.jobs()
    assert (audit.text, other.job_id) == ("Forget a user.", kept)
    assert sorted(db.keys("dh:v2:job:*")) == sorted(map(keys.job, (audit.job_id, kept)))
    assert db.keys(f"*{keys.user_id('ada')}*") == db.keys("dh:v2:dropped*") == []
    assert (db.exists(keys.API_KEYS), db.hget(keys.COUNTS, "open")) == (0, "0")


def test_a_list_is_read_in_parts_and_misses_nothing_that_stays(redis_server, connection):
    db = redis_server.db
    (hidden,) = seed(connection, "sam", ["t"], roles=["staff"])
    (seen,) = seed(connection, "ada", ["t"])
    ids = [f"{seen if n % 2 else hidden}-{n:04}" for n in range(5000)]
    db.zadd(keys.UNSETTLED, {id: n // 1500 for n, id in enumerate(ids)})
    wanted = [id for id in ids if id.startswith(seen)]

    def page(limit, offset):
        return lists.oldest_ids(keys.UNSETTLED, limit, offset, ["customer"])

    assert connection.run(page(700, 1200)) == wanted[1200:1900]

    def settling_between_scripts(flow):
        replies = None
        while True:
            try:
                replies = yield flow.send(replies)
            except StopIteration as end:
                return end.value
            if replies and (last_read := replies[0][1]):
                db.zrem(keys.UNSETTLED, last_read)

    assert connection.run(settling_between_scripts(page(10_000, 0))) == wanted
    assert db.zcard(keys.UNSETTLED) == 5000 - 5
