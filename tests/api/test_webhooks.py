import re
from base64 import b64encode
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from deskhand import ConfigError
from deskhand.embedded.redis import bundled_binary
from deskhand.records import ticket_outbox
from deskhand.settings import settings
from deskhand.testing.scripted import call, plan
from deskhand.worker.webhooks import Webhooks
from tests.api.receiver import Receiver
from tests.api.serving import Api
from tests.support.archive import archive_now, as_worker_of
from tests.support.needs import wait_for
from tests.support.stack import Stack

SECRET = b64encode(b"s" * 32).decode()


def letters(receiver):
    """By id, checked with the standard's own library."""
    return {
        headers["webhook-id"]: Webhook(SECRET).verify(body, headers) for headers, body in receiver.received
    }


@pytest.mark.slow
def test_each_is_signed_and_outlives_a_refusal_a_worker_and_redis(own_desk, tag):
    desk = own_desk
    with Receiver() as good, Receiver(500) as failing:
        hooks = {
            "DESKHAND_WEBHOOK_URLS": f"{good.url}, {failing.url}/secret",
            "DESKHAND_WEBHOOK_SECRET": SECRET,
        }
        worker = desk.start_worker(**hooks)
        waiting = desk.run(plan(call("pay_big", tag=tag, amount=100)))
        passed = desk.run(plan(call("give_up", summary="Ring +44 20 7946 0958")))
        wait_for(lambda: len(letters(good)) == len(letters(failing)) == 3)
        worker.kill()
        desk.redis.kill()
        failing.status = 200
        desk.redis.start()
        desk.start_worker(**hooks)
        wait_for(lambda: not desk.redis.db.keys("dh:v2:outbox:*"), timeout=60)

    assert letters(good) == letters(failing)
    assert len(failing.received) >= 6
    told = {each["type"]: each["data"] for each in letters(good).values()}
    assert told["approval.needed"]["approval_id"] == waiting.approvals[0].id
    assert told["thread.handed_off"]["ticket"] in told["job.ended"]["answer"] == passed.answer
    assert "7946" not in str(told)
    assert "/secret" not in desk.log()


@pytest.mark.parametrize(
    ("environment", "why"),
    [
        ({"URLS": "https://hooks.test"}, "set DESKHAND_WEBHOOK_SECRET"),
        ({"URLS": "hooks.test", "SECRET": SECRET}, "start with https://"),
        ({"EVENTS": "job.end"}, "Did you mean 'job.ended'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(monkeypatch, environment, why):
    for name, value in environment.items():
        monkeypatch.setenv(f"DESKHAND_WEBHOOK_{name}", value)
    settings.cache_clear()
    with pytest.raises(ConfigError, match=why):
        Webhooks(None, settings().webhook_urls)


@pytest.fixture(scope="module")
def helpdesk(tmp_path_factory):
    """A desk that sends every type to `received`. Its API has none of the settings, as it need not."""
    with Receiver() as receiver, closing(Stack(bundled_binary(), tmp_path_factory.mktemp("hooks"))) as desk:
        hooks = {"URLS": receiver.url, "SECRET": SECRET, "EVENTS": "*"}
        start = partial(
            desk.start_worker, **{f"DESKHAND_WEBHOOK_{name}": each for name, each in hooks.items()}
        )
        worker = start(wait=False)
        with closing(Api(desk)) as api:
            desk.wait_for_worker(worker)

            def received(user, kind, count):
                """Wait for so many of the user's whose type starts with `kind`, and return them as they happened."""

                def found():
                    own = (each for each in letters(receiver).values() if each["data"]["user"] == user)
                    return [each for each in own if each["type"].startswith(kind)]

                wait_for(lambda: len(found()) >= count and not desk.redis.db.keys("dh:v2:outbox:*"))
                in_order = sorted(found(), key=lambda each: (each["timestamp"], each["type"]))
                return [{"type": each["type"], **each["data"]} for each in in_order]

            yield SimpleNamespace(api=api, desk=desk, received=received, start_worker=start)


@pytest.mark.slow
def test_a_helpdesk_hears_each_message_decision_and_take_over_masked(helpdesk, tag):
    desk, client, place = helpdesk.desk, helpdesk.desk.client, {"user": tag, "thread": "t"}
    desk.run("Ring +44 20 7946 0958", **place)
    asking = desk.run(plan(call("send_mail", tag=tag)), **place)
    desk.run("yes", **place)
    paying = desk.run(plan(call("pay_big", tag=tag, amount=100)), **place)
    client.reject(paying.approvals[0].id, by="sam", reason="Ask sam@shop.test")
    client.job(paying.job_id).wait(timeout=30)
    archive_now(desk)
    for _ in range(2):
        client.take_over(**place, by="sam")
        client.reply(**place, text="Write to sam@shop.test", by="sam", key="once")
    desk.run("Thanks", files=[("note.txt", b"Hi")], **place)
    for _ in range(2):
        client.release(**place, by="kim")

    said = helpdesk.received(tag, "message.", 11)
    roles = [each["type"].removeprefix("message.") for each in said]
    assert roles == [*["user", "assistant"] * 4, "assistant", "staff", "user"]
    assert [said[at]["text"] for at in (3, 4, 10)] == [asking.answer, "yes", "Thanks"]
    assert (said[4]["job_id"], said[9]["by"]) == (asking.job_id, "sam")
    assert [client.file("t", id, user=tag) for each in said for id in each.get("files", ())] == [b"Hi"]
    decided = helpdesk.received(tag, "approval.decided", 2)
    assert [(each["tool"], each["approver"], each["verdict"], each["by"]) for each in decided] == [
        ("send_mail", "user", "approved", tag),
        ("pay_big", "staff", "rejected", "sam"),
    ]
    held = helpdesk.received(tag, "thread.", 2)
    assert [(each["type"], each["by"]) for each in held] == [
        ("thread.taken_over", "sam"),
        ("thread.released", "kim"),
    ]
    assert not re.search("7946|@shop", str([said, decided, held]))


@pytest.mark.slow
def test_a_ticket_is_told_of_whoever_changes_it_and_while_no_worker_runs(helpdesk, tag):
    desk, api, guest = helpdesk.desk, helpdesk.api, helpdesk.desk.client.visitor_token().user
    described = "Broken. " * 13 + "ada.lovelace@example.com"
    desk.run(
        plan(call("create_support_ticket", description=described)), user=guest, thread="t", agent="front_desk"
    )
    (opened,) = helpdesk.received(guest, "ticket.", 1)
    assert (opened["type"], opened["thread"], opened["status"]) == ("ticket.created", "t", "open")
    assert opened["job_id"]
    assert "Broken" in opened["subject"]
    assert "ada.l" not in str(opened)

    desk.client.merge_user(guest, into=tag)
    (moved,) = helpdesk.received(tag, "thread.moved", 1)
    assert (moved["previous_user"], moved["previous_thread"], moved["thread"]) == (guest, "t", "t")

    desk.workers[-1].kill()
    change = {"status": "resolved", "comment": "Rang +44 20 7946 0958"}
    api.send(
        api.key("sam", "staff"), "POST", f"/v1/tickets/{opened['ticket']}", json=change
    ).raise_for_status()
    helpdesk.start_worker()
    (changed,) = helpdesk.received(tag, "ticket.", 1)
    assert (changed["type"], changed["by"], changed["changes"]) == (
        "ticket.changed",
        "sam",
        {"status": "resolved"},
    )
    assert changed["comment"].startswith("Rang")
    assert "7946" not in changed["comment"]


def test_with_no_address_nothing_is_kept_for_one(desk, tag):
    result = desk.run(plan(call("give_up", summary=tag)), user=tag)
    assert not any(field.startswith("hook") for field in desk.redis.db.hkeys(f"dh:v2:job:{result.job_id}"))
    with as_worker_of(desk):
        assert "TKT-" in result.answer
        assert ticket_outbox.waiting() == []


@pytest.mark.parametrize(
    ("events", "sent"),
    [
        ("", {"approval.needed", "input.needed", "thread.handed_off", "job.ended"}),
        ("ticket.*, job.ended", {"ticket.created", "ticket.changed", "job.ended"}),
    ],
)
def test_a_receiver_gets_the_other_types_only_by_asking(monkeypatch, events, sent):
    for name, value in {"URLS": "https://hooks.test", "SECRET": SECRET, "EVENTS": events}.items():
        monkeypatch.setenv(f"DESKHAND_WEBHOOK_{name}", value)
    assert {
        type for type, targets in Webhooks(None, settings().webhook_urls).targets.items() if targets
    } == sent
