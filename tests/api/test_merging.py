"""A guest's conversations follow them when they sign in."""

from contextlib import closing
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from deskhand import Client, Conflict, Unauthorized, WaitTimeout, acting_as
from deskhand.embedded.redis import bundled_binary
from deskhand.engine import keys
from deskhand.engine.archive import merging
from deskhand.records import database, tables
from deskhand.records.history import tables as history
from deskhand.records.merging import move_store_items
from deskhand.records.store import SqlStore
from deskhand.testing import call, plan
from tests.support.archive import archive_now, as_worker_of, is_archived
from tests.support.needs import wait_for
from tests.support.stack import Stack


def mentions(desk, *users):
    """The keys of Redis and the tables of SQL that have one of these names, or its digest."""
    marks = [mark for user in users for mark in (user, keys.user_id(user))]
    found = [key for mark in marks for key in desk.redis.db.keys(f"*{mark}*")]
    with as_worker_of(desk), database.reading() as sql:
        for table in (*tables.metadata.tables.values(), *history.metadata.tables.values()):
            rows = str(sql.execute(sa.select(table)).all())
            found += [table.name for mark in marks if mark in rows]
    return found


def check_that_threads_follow(desk, backend, tag):
    guest = backend.visitor_token()
    old = desk.run("Lamp? Ring +44 20 7946 0958", user=guest.user, thread="old")
    made = desk.run(plan(call("crunch", tag=tag), call("pay", tag=tag)), user=guest.user, thread="taken")
    desk.run("Mine", user=tag, thread="taken")
    archive_now(desk)
    assert is_archived(desk, guest.user, "old")
    desk.run(plan(call("give_up", summary="Help")), user=guest.user, thread="live")
    said = backend.messages("old", user=guest.user)

    backend.merge_user(guest, into=tag)
    renamed = backend.job(made.job_id).thread
    for _ in ("live", "archived"):
        assert {each.thread for each in backend.threads(tag)} == {"old", "live", "taken", renamed}
        assert [each.thread for each in backend.threads(tag, query="lamp")] == ["old"]
        assert [each.user for each in backend.jobs(user=tag)] == [tag] * 4
        assert backend.threads(guest.user) == backend.jobs(user=guest.user) == []
        assert backend.messages("old", user=tag) == said
        assert "7946" in said[0].text
        assert backend.messages("taken", user=tag)[0].text == "Mine"
        assert backend.job(made.job_id).result().files == made.files != []
        assert [each.job_id for each in backend.jobs(user=tag, tool="pay")] == [made.job_id]
        archive_now(desk)
    assert [(each.tool, each.thread) for each in desk.client.audit(user=tag)] == [("pay", renamed)]
    assert [each.thread for each in desk.client.hand_offs() if each.user == tag] == ["live"]
    desk.run("And now?", user=tag, thread="old")
    assert "Lamp?" in str(desk.model.requests[-1])
    assert backend.job(old.job_id).result().user == tag

    backend.merge_user(guest, into=tag)
    for refused in (
        lambda: backend.merge_user(guest.user, into="another"),
        lambda: backend.submit("Hi", user=guest.user),
        lambda: backend.visitor_token(guest.user),
        lambda: backend.forget(guest.user),
    ):
        with pytest.raises(Conflict, match="merged"):
            refused()
    backend.forget(tag)
    assert mentions(desk, guest.user, tag) == []


@pytest.mark.parametrize("way", ["direct", "http"])
def test_live_and_archived_threads_follow_once_and_are_forgotten_with_the_user(api, tag, way):
    backend = api.desk.client if way == "direct" else api.client("shop", "customer", service=True)
    check_that_threads_follow(api.desk, backend, f"ada-{tag}")


@pytest.mark.slow
def test_the_same_on_postgresql(postgres_url, tmp_path, tag):
    with closing(Stack(bundled_binary(), tmp_path, DESKHAND_DATABASE_URL=postgres_url)) as desk:
        with as_worker_of(desk):
            database.migrate()
        desk.start_worker()
        check_that_threads_follow(desk, desk.client, f"ada-{tag}")


def test_what_is_open_goes_on_as_the_user_but_for_a_confirmation(api, tag):
    desk, token = api.desk, api.desk.client.visitor_token()
    with Client(api.url, api_key=token) as guest:
        unknown, asking, _ = (
            guest.submit(plan(step), agent="lab").wait(timeout=30)
            for step in (call("break_down", tag=tag), call("send_mail", tag=tag), call("look", tag=tag))
        )
        paying = desk.client.job(guest.submit(plan(call("pay_big", tag=tag, amount=100)), agent="lab").id)
        (approval,) = paying.wait(timeout=30).approvals
        used = int(desk.redis.db.hget(f"dh:v2:quota:{keys.user_id(token.user)}:today", "bytes"))
        desk.client.merge_user(token, into=tag)
        with pytest.raises(Unauthorized):
            guest.jobs()

    assert [each.status for each in desk.client.job(asking.job_id).wait(timeout=30).calls] == ["rejected"]
    quota = f"dh:v2:quota:{keys.user_id(tag)}"
    assert (desk.redis.db.get(f"{quota}:open"), desk.redis.db.hget(f"{quota}:today", "bytes")) == (
        "1",
        str(used),
    )
    assert desk.run(plan(call("break_down", tag=f"{tag}2")), user=tag).calls[0].status != "unknown"
    assert desk.did(f"{tag}2") == []
    assert "mail" not in desk.did(tag)
    ticket = desk.client.thread(unknown.thread, user=tag).ticket
    assert api.send(api.key(tag), "GET", f"/v1/tickets/{ticket}").status_code == 200

    desk.client.approve(approval.id, by="sam")
    assert [each.type for each in paying.events(timeout=30)][-1] == "ended"
    assert (paying.result().user, desk.did(tag).count("pay:100")) == (tag, 1)
    desk.client.settle(unknown.calls[0].id, by="sam", happened=False)
    assert not desk.redis.db.exists(f"{quota}:open", keys.closed(tag))


@pytest.mark.parametrize("tool", ["pay", "ship"])
def test_a_thread_at_work_follows_when_its_write_has_ended(api, tag, tool):
    desk, guest = api.desk, api.desk.client.visitor_token()
    first = desk.submit(plan(call(tool, tag=tag, gated=True)), user=guest.user, thread="t")
    wait_for(lambda: desk.did(tag))
    second = desk.submit("And this", user=guest.user, thread="t")
    with pytest.raises(WaitTimeout):
        desk.client.merge_user(guest, into=tag, timeout=0.3)
    assert first.result().user == guest.user
    desk.open_gate(tag)
    wait_for(lambda: first.result().user == tag)
    assert [each.wait(timeout=30).status for each in (first, second)] == ["done", "done"]
    assert (len(desk.did(tag)), len(desk.client.messages("t", user=tag))) == (1, 4)


def test_a_merge_that_was_cut_off_between_redis_and_sql_is_completed(api, tag):
    desk, guest = api.desk, api.desk.client.visitor_token().user
    desk.run(plan(call("give_up", summary="Help")), user=guest, thread="t")
    cut_off = patch.object(merging, "_move_audit", side_effect=ConnectionError)
    with as_worker_of(desk) as redis, cut_off, pytest.raises(ConnectionError):
        merging.merge(redis, guest, tag)
    archive_now(desk)
    desk.client.merge_user(guest, into=tag)
    assert [each.thread for each in desk.client.threads(tag)] == ["t"]
    assert {key.split(":")[2] for key in mentions(desk, guest)} == {"merged", "visitors"}  # Both expire.


def test_what_graphs_stored_for_the_guest_follows_unless_the_user_has_it():
    store = SqlStore()
    for user, key in [("guest", "size"), ("guest", "colour"), ("ada", "size")]:
        with acting_as(user):
            store.put(("memories", user), key, {"by": user})
    move_store_items("guest", "ada")
    assert {(each.namespace[1], each.key, each.value["by"]) for each in store.search(("memories",))} == {
        ("ada", "size", "ada"),
        ("ada", "colour", "guest"),
    }
