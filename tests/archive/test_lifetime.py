"""Outages, backups, retention and forgetting."""

import shutil
import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import patch
from uuid import uuid4

import pytest
from sqlalchemy import update

from deskhand import Forbidden, NotFound, Unavailable, acting_as
from deskhand.engine import fleet, keys
from deskhand.engine.archive import removing, saving
from deskhand.engine.archive.reconciling import reconcile
from deskhand.engine.connection import Connection
from deskhand.records import database
from deskhand.records.history import tables as t
from deskhand.records.store import SqlStore
from deskhand.records.tables import store_items
from deskhand.testing.scripted import call, plan
from tests.support import postgres as servers
from tests.support.archive import archive_now, as_worker_of, is_archived
from tests.support.needs import missing, wait_for

PHONE = "+44 20 7946 0958"


def texts(desk, user, thread):
    return [each.text for each in desk.client.messages(thread, user=user) if each.role == "user"]


def stop(worker):
    worker.terminate()
    worker.wait()


def test_while_the_database_is_down_live_threads_go_on_and_an_archived_one_waits(new_desk):
    if not servers.programs():
        missing("PostgreSQL's initdb is not installed")
    desk = new_desk
    with servers.running() as postgres:
        desk.environment["DESKHAND_DATABASE_URL"] = postgres.url("postgres")
        subprocess.run([sys.executable, "-m", "deskhand", "migrate"], env=desk.environment, check=True)
        desk.start_worker(DESKHAND_ARCHIVE_SECONDS="0")
        roles = [uuid4().hex for _ in range(200)]  # Too many for an index.
        odd = desk.run("Odd", user="bo", roles=roles, data={"half": "\ud800"})
        old = [desk.run(f"One\0 {PHONE}", user="ada", thread=each) for each in ("old", "other")]
        wait_for(lambda: is_archived(desk, "ada", "old") and is_archived(desk, "ada", "other"))

        postgres.stop(signal.SIGINT)
        waiting, cancelled = (desk.submit("Two", user="ada", thread=each) for each in ("old", "other"))
        assert [desk.run(text, user="ada", thread="live").status for text in ("One", "Two")] == ["done"] * 2
        wait_for(lambda: {waiting.result().status, cancelled.result().status} == {"waiting"})
        with pytest.raises(Unavailable, match="Cannot reach PostgreSQL"):
            desk.client.job(old[0].job_id)
        assert (cancelled.cancel(), cancelled.wait(timeout=30).status) == (True, "cancelled")

        with as_worker_of(desk) as redis:
            assert "cannot write the history" in wait_for(lambda: redis.run(fleet.survey()).warnings())[0]

        postgres.start()
        assert waiting.wait(timeout=60).answer == "You said: Two"
        wait_for(lambda: is_archived(desk, "ada", "live"))
        assert [texts(desk, "ada", each) for each in ("old", "other", "live")] == [
            [f"One\0 {PHONE}", "Two"],
            [f"One\0 {PHONE}", "Two"],
            ["One", "Two"],
        ]
        assert len(desk.client.jobs(roles=["customer"])) == 6
        assert (is_archived(desk, "bo", odd.thread), desk.client.jobs(roles=roles)) == (True, [odd])


def test_an_earlier_redis_with_a_later_database_is_one_desk_and_so_is_an_empty_one(new_desk):
    desk, client, files = new_desk, new_desk.client, new_desk.folder / "appendonlydir"
    worker = desk.start_worker()
    for thread in ("archived again", "went on"):
        desk.run(f"One {PHONE}", user="ada", thread=thread)
    archive_now(desk)
    desk.run("One", user="ada", thread="live")
    plan_to_pay = plan(call("pay_big", tag="a", amount=100))
    paid = desk.submit(plan_to_pay, user="ada", thread="live")
    (approval,) = paid.wait(timeout=30).approvals
    client.threads()
    backup = shutil.copytree(files, desk.folder / "backup")

    desk.run("Two", user="ada", thread="archived again", roles=["customer", "staff"])
    client.approve(approval.id, by="sam")
    paid.wait(timeout=30)
    desk.run("Two", user="ada", thread="live")
    new = desk.run("One", user="ada", thread="new", key="k")
    client.take_over("live", user="ada", by="sam")
    archive_now(desk)
    for thread in ("went on", "lost"):
        desk.run(plan(call("pay", tag="a")), user="ada", thread=thread)
    stop(worker)

    desk.redis.kill()
    shutil.rmtree(files)
    shutil.copytree(backup, files)
    desk.redis.start()
    desk.start_worker()

    def check():
        said = {each.thread: texts(desk, "ada", each.thread) for each in client.threads()}
        assert sorted(each.thread for each in client.jobs()) == sorted(
            name for name in said for _ in said[name]
        )
        assert (desk.submit("One", user="ada", key="k").id, len(client.audit())) == (new.job_id, 3)
        return said

    kept = {"archived again": [f"One {PHONE}", "Two"], "went on": [f"One {PHONE}"], "new": ["One"]}
    assert check() == kept | {"live": ["One", plan_to_pay]}
    for waiting in client.jobs(status="needs_approval"):  # As the manual says.
        client.job(waiting.job_id).cancel()
    assert paid.wait(timeout=30).status == "cancelled"
    assert [(each.status, each.decided_by) for each in client.audit(tool="pay_big")] == [("ok", "sam")]
    archive_now(desk)
    with pytest.raises(Forbidden):
        desk.submit("As a customer", user="ada", thread="archived again")
    desk.redis.db.flushall()  # Under a running worker.
    wait_for(lambda: desk.redis.db.hexists(keys.COUNTS, "reconciled") and desk.redis.db.exists(keys.WORKERS))
    assert check() == kept | {"live": ["One", plan_to_pay]}
    assert desk.redis.db.get(keys.SECRET).encode() not in b"".join(
        each.read_bytes() for each in (desk.folder / "home").glob("*.*")
    )


def test_another_redis_on_the_same_database_deletes_nothing(desk, redis_server, tag):
    desk.run("Hello", user=tag)
    archive_now(desk)
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100)), user=tag)
    job.wait(timeout=30)
    with as_worker_of(desk) as own, closing(Connection(redis_server.url)) as other:
        for known in ({}, {"revision": 1, "reconciled": "an earlier start"}):
            saving.save_all(own)
            redis_server.db.hset(keys.COUNTS, mapping={"open": 0} | known)
            reconcile(other)
        list(removing.expire(other, 0))
    assert [each.status for each in desk.client.threads(tag)] == ["needs_approval", "done"]


def test_retention_reaches_the_archive_and_the_store_and_spares_the_audit_trail(desk, tag):
    gone, stays, long_ago = f"g{tag}", f"s{tag}", datetime.now(UTC) - timedelta(days=20)
    old = desk.run(plan(call("pay", tag=tag)), user=gone, thread="old", key="k")
    desk.run(plan(call("search_help", query=tag)), user=gone, thread="old", agent="front_desk")
    assert tag in [each.query for each in desk.client.unanswered()]
    for thread in ("old", "recent", "in use"):
        desk.run("One", user=stays, thread=thread)
    archive_now(desk)
    desk.run("Two", user=stays, thread="in use")
    places = {(gone, "likes"): gone, (stays, "likes"): stays, ("shared",): gone, ("products", gone): stays}
    with as_worker_of(desk) as redis:
        for place, user in places.items():
            with acting_as(user):
                SqlStore().put(place, "k", {"a": 1})
        ids = [keys.thread_id(gone, "old"), keys.thread_id(stays, "old"), keys.thread_id(stays, "in use")]
        with database.writing("test") as sql:
            sql.execute(update(t.states).where(t.states.c.id.in_(ids)).values(idle_since=long_ago))
            sql.execute(update(store_items).values(updated_at=long_ago))
        list(removing.expire(redis, 10 * 86400))
        assert [bool(SqlStore().get(place, "k")) for place in places] == [False, True, True, True]

    assert [each.thread for user in (gone, stays) for each in desk.client.threads(user)] == [
        "in use",
        "recent",
    ]
    assert (texts(desk, gone, "old"), texts(desk, stays, "in use")) == ([], ["One", "Two"])
    with pytest.raises(NotFound, match="retention"):
        desk.client.job(old.job_id)
    assert tag not in [each.query for each in desk.client.unanswered()]
    assert desk.run("Afresh", user=gone, thread="old", key="k").job_id != old.job_id
    assert [(each.tool, each.thread) for each in desk.client.audit(user=gone)] == [("pay", "old")]


def test_forgetting_reaches_the_archive_fences_a_move_and_leaves_an_anonymous_trail(desk, tag):
    user, staff = f"u{tag}", f"s{tag}"
    paid = desk.submit(
        plan(call("pay_big", tag=f"t{tag}", amount=100), call("crunch", tag="a")), user=user, key="k"
    )
    (approval,) = paid.wait(timeout=30).approvals
    desk.client.approve(approval.id, by=staff)
    paid.wait(timeout=30)
    archive_now(desk)
    desk.run(plan(call("pay", tag=f"t{tag}")), user=user, thread="live")
    store = saving._store

    def forgotten_meanwhile(*arguments):
        for name in (user, staff):
            desk.client.forget(name)
        store(*arguments)

    with as_worker_of(desk) as redis, patch.object(saving, "_store", forgotten_meanwhile):
        saving.save_all(redis, thread_ids=[keys.thread_id(user, "live")])
    desk.client.forget(user)  # Had the worker saved that thread first, nothing would have been under way.
    desk.client.forget(staff)

    assert (desk.client.jobs(user=user), desk.client.threads(user), is_archived(desk, user, paid.thread)) == (
        [],
        [],
        False,
    )
    plain, approved = desk.client.audit(2)
    assert (plain.tool, approved.call_id, approved.verdict) == ("pay", approval.id, "approved")
    assert (approved.user[:10], approved.decided_by[:10], approved.arguments) == (
        "forgotten-",
        "forgotten-",
        None,
    )
    on_disk = b"".join(each.read_bytes() for each in (desk.folder / "home").glob("records.*"))
    assert [name for name in (user, staff, f"t{tag}", keys.user_id(user)) if name.encode() in on_disk] == []
    assert desk.submit("Anew", user=user, key="k").id != paid.id
