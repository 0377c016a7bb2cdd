"""The scripts, with no worker: each test plays the workers, so that it can stop them between any two steps."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from deskhand import Busy, Client, Forbidden
from deskhand.client.schedules import add
from deskhand.client.submit import draft_of
from deskhand.codec import dumps
from deskhand.engine import credentials, keys
from deskhand.engine.connection import Connection
from deskhand.engine.schedules import firing, stored
from deskhand.engine.schedules.stored import Owner
from tests.support.repeats import twice
from tests.support.schedules import make_due


@pytest.fixture
def db(redis_server):
    return redis_server.db


@pytest.fixture
def run(redis_server):
    with closing(Connection(redis_server.url)) as connection:
        yield connection.run


@pytest.fixture
def client(redis_server):
    with Client(redis_server.url) as client:
        yield client


@pytest.fixture
def take(run, db):
    def take(schedule):
        make_due(db, schedule.id)
        now, (taken,) = run(firing.take_due(10))
        return taken, now

    return take


def quota(**limits):
    return dumps(
        {"user": keys.user_id("ada"), "open_jobs": 0, "bytes": 0, "tokens": 0, "schedules": 0} | limits
    )


def test_a_firing_is_one_job_whoever_tries_it_and_however_many_were_missed(client, run, take, db):
    schedule = client.schedule("@yearly", "hi")
    first = take(schedule)
    assert run(firing.take_due(10))[1] == []
    second = take(schedule)  # The first worker has stood still for too long.
    assert run(twice(firing.fire(*second))) is run(firing.fire(*first)) is None
    (job,), (after,) = client.jobs(), client.schedules()
    assert (after.last_job, after.next_run, after.error) == (job.job_id, schedule.next_run, None)
    assert run(firing.take_due(10))[1] == []

    run(twice(stored.unschedule(schedule.id)))
    assert db.keys("dh:v2:schedule*") == []


def test_one_that_is_removed_remade_or_revoked_under_a_worker_starts_nothing(client, run, take, db):
    schedule = client.schedule("@yearly", "hi", key="k")
    taken = take(schedule)
    client.unschedule(schedule.id)
    assert client.schedule("@yearly", "other", key="k").id == schedule.id
    run(firing.fire(*taken))
    client.unschedule(schedule.id)

    owner = Owner(run(credentials.holder_of_key(run(credentials.add_key("ada")))).key)
    taken = take(run(twice(add("@yearly", None, draft_of("hi"), owner))))
    db.hdel(keys.API_KEYS, owner.api_key)  # A revocation that was cut off after its first step.
    run(firing.fire(*taken))
    assert (client.jobs(), db.keys("dh:v2:schedule*")) == ([], [])
    with pytest.raises(Forbidden):
        run(add("@yearly", None, draft_of("hi"), owner))


def test_a_refusal_is_listed_and_one_that_passes_is_tried_again_soon(client, run, take):
    schedule = run(add("@yearly", None, draft_of("hi", user="ada"), Owner(), quota(open_jobs=1)))
    run(firing.fire(*take(schedule)))
    assert "1 open jobs" in run(firing.fire(*take(schedule)))
    (refused,) = client.schedules()
    assert "DESKHAND_USER_OPEN_JOBS" in refused.error
    assert refused.next_run.timestamp() < time.time() + 61

    client.job(refused.last_job).cancel()
    run(firing.fire(*take(schedule)))
    (after,) = client.schedules()
    assert (after.error, after.next_run, len(client.jobs())) == (None, schedule.shown().next_run, 2)


def test_a_lasting_refusal_waits_for_the_next_time(client, run, take, db):
    client.submit(graph="other", input={}, thread="taken")
    client.submit("hi", thread="secret", roles=["staff"])
    db.hset(keys.job(client.submit("hi", thread="asking").id), "status", "needs_input")
    for thread, why in (
        ("taken", "the graph 'other'"),
        ("secret", "'staff'"),
        ("asking", "waits for an answer"),
    ):
        schedule = client.schedule("@yearly", "hi", thread=thread)
        run(firing.fire(*take(schedule)))
        after = client.schedules()[-1]
        assert why in after.error
        assert (after.last_job, after.next_run) == (None, schedule.next_run)


def test_a_graph_that_closes_to_the_key_is_not_run(client, run, take, db):
    schedule = run(add("@yearly", None, draft_of(graph="review", input={}), Owner(roles=["staff"])))
    db.hset(keys.GRAPHS, "review", dumps({"roles": ["staff"]}))
    assert run(firing.fire(*take(schedule))) is None
    db.hset(keys.GRAPHS, "review", dumps({"roles": ["manager"]}))
    assert "no longer open" in run(firing.fire(*take(schedule)))
    assert len(client.jobs()) == 1


def test_a_change_keeps_an_overdue_firing_and_an_end_stops_it(client, run, take):
    old, _ = take(client.schedule("@yearly", "hi"))
    new = run(stored.save(old.id, replace(old.definition, extra={"a": 1}), old))
    now, (taken,) = run(firing.take_due(10))
    assert (run(firing.fire(taken, now)), len(client.jobs())) == (None, 1)

    ended = run(stored.save(old.id, replace(old.definition, until=5000), new))
    assert ended.shown().next_run is None
    assert "ended" in run(firing.fire(*take(ended)))
    assert len(client.jobs()) == 1


def test_a_quota_limits_schedules_and_their_bytes(run):
    def another(text="hi"):
        return run(add("@yearly", None, draft_of(text, user="ada"), Owner(), quota(schedules=2, bytes=9000)))

    first = another()
    with pytest.raises(Busy, match="DESKHAND_USER_BYTES"):
        another("x " * 4000)
    another()
    with pytest.raises(Busy, match=r"2 schedules.*DESKHAND_USER_SCHEDULES"):
        another()
    run(stored.unschedule(first.id))
    assert another().id != first.id
