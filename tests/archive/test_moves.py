"""A thread leaves Redis and comes back, and nobody can tell."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from sqlalchemy import func, select

from deskhand import Client, Conflict, Forbidden, NotFound, Unavailable
from deskhand.engine import keys, lookup
from deskhand.engine.archive import evicting, restoring, saving
from deskhand.engine.connection import replies_to
from deskhand.records import database
from deskhand.records.history import states
from deskhand.records.history import tables as t
from deskhand.testing.scripted import call, plan
from tests.support.archive import archive_now, as_worker_of, is_archived, make_due
from tests.support.needs import wait_for
from tests.support.proxy import Proxy

PHONE = "+44 20 7946 0958"


def stored(desk, user, thread):
    """Every key of a thread and of its jobs, but for its tokens and what the move notes."""
    db, id = desk.redis.db, keys.thread_id(user, thread)
    with as_worker_of(desk) as redis:
        lists = redis.run(
            replies_to(*(("LRANGE", keys.thread(id, part), 0, -1) for part in ("checkpoints", "values")))
        )
    fields = {
        name: value
        for name, value in db.hgetall(keys.thread(id)).items()
        if name not in ("idle_since", "stored_as")
    }
    events = [each for each in db.xrange(keys.thread(id, "events")) if each[1]["type"] != "token"]
    return (
        fields,
        lists,
        events,
        [db.hgetall(keys.job(job)) for job in db.lrange(keys.thread(id, "jobs"), 0, -1)],
    )


def test_it_comes_back_whole_and_the_conversation_goes_on(desk, tag):
    place, client = {"user": tag, "thread": "t"}, desk.client
    first = desk.run(f"Ring me on {PHONE}", **place)
    desk.run(
        plan([call("remember", word="one"), call("crunch", tag=tag), call("send_mail", tag=tag)]), **place
    )
    desk.run("yes", **place, key="confirms")
    client.take_over(**place, by="sam")
    client.reply(**place, text="Sam here.", by="sam", key="reply")
    client.release(**place, by="sam")
    with as_worker_of(desk) as redis:
        saving.save_all(redis)
    before, said = stored(desk, **place), client.messages(**place)

    archive_now(desk)
    assert (is_archived(desk, **place), client.job(first.job_id).result()) == (True, first)
    assert (client.messages(**place), stored(desk, **place)) == (said, before)

    archive_now(desk)
    text = plan(call("remember", word="two"))
    assert desk.run(text, **place).calls[0].result == {"words": ["one", "two"]}
    heard = json.dumps(desk.model.requests_for(text)[0]["messages"])
    assert (heard.count("Ring me on [PHONE_"), heard.count("Sam here.")) == (2, 1)


def test_reading_a_job_or_following_an_idle_thread_leaves_it_in_the_archive(desk, tag):
    place = {"user": tag, "thread": "t"}
    done = desk.run("Hello", **place)
    archive_now(desk)
    job = desk.client.job(done.job_id)
    assert (job.wait(), job.cancel(), desk.client.jobs(user=tag), job.trace()[-1].kind) == (
        done,
        False,
        [done],
        "answer",
    )
    with pytest.raises(TimeoutError) as idle:
        list(desk.client.events(**place, timeout=0.05))
    assert is_archived(desk, **place)

    desk.run("Again", **place)
    archive_now(desk)
    events = desk.client.events(**place, after=str(idle.value).split("'")[1], timeout=30)
    assert [next(events).data, next(events).type] == [{"text": "You said: Again"}, "ended"]


def test_its_roles_and_its_graph_hold_and_a_cancelled_job_loses_nothing(new_desk):
    desk, place = new_desk, {"user": "ada", "thread": "t"}
    worker = desk.start_worker()
    first = desk.run("One", **place, roles=["staff"], key="k")
    worker.terminate()
    worker.wait()
    archive_now(desk)

    with pytest.raises(Forbidden, match="'staff'"):
        desk.submit("As a customer", **place)
    with pytest.raises(Conflict, match="belongs to the graph 'desk'"):
        desk.client.submit(graph="backlog_review", input={}, roles=["staff"], **place)
    for read in (lambda: desk.client.job(first.job_id), lambda: desk.submit("One", **place, key="k")):
        with pytest.raises(Unavailable, match="no worker"):
            read()
    with pytest.raises(NotFound):
        desk.client.job("not an id")
    listed = subprocess.run(
        [sys.executable, "-m", "deskhand", "jobs", "--json"],
        cwd=desk.project,
        env=desk.environment,
        capture_output=True,
    )
    assert [each["job_id"] for each in json.loads(listed.stdout)] == [first.job_id], listed.stderr

    assert desk.submit("Two", **place, roles=["staff"]).cancel()
    for _ in range(2):  # Once to bring it back, and once to move it.
        archive_now(desk)
    assert is_archived(desk, **place)
    last = desk.submit("Three", **place, roles=["staff"])
    desk.start_worker()
    assert last.wait(timeout=30).status == "done"
    assert [each.text for each in desk.client.messages(**place) if each.role == "user"] == [
        "One",
        "Two",
        "Three",
    ]
    ended = [
        each[1]["job"]
        for each in desk.redis.db.xrange(keys.thread(keys.thread_id(**place), "events"))
        if each[1]["type"] == "ended"
    ]
    assert ended == [each.job_id for each in reversed(desk.client.jobs())]
    assert [each.title for each in desk.client.threads()] == ["One"]


def test_a_stored_state_still_opens_when_one_of_its_jobs_has_changed_since(desk, tag):
    place = {"user": tag, "thread": "t"}
    done = desk.run(plan(call("dump", size=20_000)), **place)
    archive_now(desk)
    with as_worker_of(desk) as redis:
        assert redis.run(lookup.add_to_job(done.job_id, "late:x", "1"))
        saving.save_all(redis)
        with database.reading() as sql:
            found, (fields,) = states.read(sql, keys.thread_id(**place))
            size = sql.scalar(select(func.length(t.states.c.state)).where(t.states.c.id == found.id))
    assert (found.state["values"], b"late:x" in fields, size < 3000) == (
        stored(desk, **place)[1][1],
        True,
        True,
    )


def test_a_key_may_have_the_name_of_a_thread(desk, tag):
    first, _ = (desk.run("One", user=tag, thread=each, key=key) for each, key in (("a", "a"), ("b", None)))
    archive_now(desk)
    assert desk.run("Other", user=tag, key="b").answer == "You said: Other"
    assert desk.submit("One", user=tag, key="a").id == first.job_id
    assert [len(desk.client.messages(each, user=tag)) for each in "ab"] == [2, 2]


def test_a_large_thread_comes_back_only_if_redis_has_room(desk, tag):
    place, db = {"user": tag, "thread": "t"}, desk.redis.db
    for _ in range(5):
        desk.run("Large", **place, data={"filler": "x" * 10**6})
    archive_now(desk)
    db.config_set("maxmemory", int((db.info("memory")["used_memory"] + 2 * 10**6) / 0.8))
    try:
        with pytest.raises(Unavailable, match="no room"):
            desk.client.messages(**place)
    finally:
        db.config_set("maxmemory", 0)
    assert len(desk.client.messages(**place)) == 10


def test_a_thread_that_waits_for_anyone_stays(desk, tag):
    desk.run(plan(call("pay_big", tag=tag, amount=100)), user=tag, thread="open")
    desk.run(plan(call("give_up", summary="Help")), user=tag, thread="handed off")
    unknown = desk.run(plan(call("break_down", tag=tag)), user=tag, thread="unsettled")
    desk.client.release("unsettled", user=tag, by="sam")
    desk.run("Hello", user=tag, thread="held")
    desk.client.take_over("held", user=tag, by="sam")
    archive_now(desk)
    assert not any(is_archived(desk, tag, each) for each in ("open", "handed off", "unsettled", "held"))

    desk.client.settle(unknown.calls[0].id, by="sam", happened=True)
    desk.client.release("held", user=tag, by="sam")
    archive_now(desk)
    assert (is_archived(desk, tag, "unsettled"), is_archived(desk, tag, "held")) == (True, True)
    desk.client.settle(unknown.calls[0].id, by="sam", happened=True)
    assert [(each.status, each.settled_by) for each in desk.client.audit(user=tag, tool="break_down")] == [
        ("ok", "sam")
    ]


@pytest.mark.parametrize("step", ["_read", "_store"])
def test_a_message_that_comes_during_a_move_keeps_the_thread(desk, tag, step):
    place, do_step = {"user": tag, "thread": "t"}, getattr(evicting, step)
    desk.run("One", **place)

    def interrupted(*arguments):
        done = do_step(*arguments)
        desk.run("Two", **place)
        return done

    with patch.object(evicting, step, interrupted):
        archive_now(desk)
    assert not is_archived(desk, **place)
    archive_now(desk)
    assert [each.text for each in desk.client.messages(**place)][::2] == ["One", "Two"]


def test_restores_that_are_cut_off_or_run_together_double_nothing(desk, tag):
    place = {"user": tag, "thread": "t"}
    for number in range(5):
        desk.run(f"Turn {number}", **place, key=str(number))
    before, id = stored(desk, **place), keys.thread_id(**place)
    with patch.object(restoring, "_WORDS_A_STEP", 20), as_worker_of(desk) as redis:
        archive_now(desk)
        (mark,) = redis.run(replies_to(restoring.marks.read(id)))
        steps = restoring._steps(id, mark)
        redis.run(replies_to(*steps[:3], *steps[:2], steps[4]))
        with ThreadPoolExecutor() as pool:
            list(pool.map(restoring.restore, [redis] * 4, [id] * 4))
        redis.run(replies_to(*steps))
    assert (len(steps) > 5, stored(desk, **place)) == (True, before)


def test_a_submit_that_is_sent_again_after_its_job_was_archived_makes_no_second(desk, tag):
    proxy = Proxy(desk.redis.port)
    with Client(f"redis://127.0.0.1:{proxy.port}?socket_timeout=2") as client, ThreadPoolExecutor() as pool:
        client.jobs(1, status="queued")
        proxy.go_silent(replies_only=True)
        sending = pool.submit(client.submit, "Once", user=tag, thread="t")
        wait_for(lambda: desk.client.jobs(user=tag, status="done"))
        archive_now(desk)
        assert is_archived(desk, tag, "t")
        sending.result().wait(timeout=30)
    proxy.close()
    assert [each.text for each in desk.client.messages("t", user=tag)] == ["Once", "You said: Once"]


def test_a_large_file_leaves_redis_before_its_thread(desk, tag):
    job = desk.submit(plan(call("crunch", tag=tag), call("pay_big", tag=tag, amount=100)), user=tag)
    job.wait(timeout=30)
    content = bytes(range(256)) * 8192
    with as_worker_of(desk) as redis:
        redis.run(replies_to(("HSET", keys.files(job.id), "large\0.bin", content)))
        desk.redis.db.zadd(keys.UNSAVED, {f"{keys.thread_id(tag, job.thread)} {job.id}": 0})
        saving.save_all(redis)
    assert desk.redis.db.hkeys(keys.files(job.id)) == ["numbers.bin"]
    assert [each.content for each in job.result().files] == [content, b"\x00\xff"]


def test_a_job_that_sql_has_lost_is_saved_again_before_its_thread_leaves(desk, tag):
    done = desk.run("Hello", user=tag, thread="t")
    with as_worker_of(desk) as redis:
        saving.save_all(redis)
        with evicting.transaction() as sql:
            sql.execute(t.threads.delete().where(t.threads.c.user_id == tag))
        make_due(desk)
        evicting.evict_due(redis, 0, 86400)
    assert not is_archived(desk, tag, "t")
    archive_now(desk)
    assert (is_archived(desk, tag, "t"), desk.client.jobs(user=tag)) == (True, [done])
