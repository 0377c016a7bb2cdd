"""Personal data stays out of the model's requests, Redis and the log; and a person can be forgotten."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import redis

from deskhand.engine import keys
from deskhand.engine.checkpoints.compression import decompress
from deskhand.serde.packing import pack
from deskhand.settings import settings
from deskhand.testing.scripted import call, hidden, plan, told
from tests.support.needs import wait_for

RETURNED, TYPED = "415-555-2671", "212-555-0187"


def everywhere(desk):
    """All that Redis was ever told (its append-only file), its checkpoints unpacked, the log, and the requests."""
    found = [path.read_bytes() for path in desk.folder.rglob("*.aof")]
    assert found
    with redis.Redis.from_url(desk.redis.url) as db:
        stored = [each for key in db.keys("*:checkpoints") for each in db.lrange(key, 0, -1)]
    found += [pack(decompress(each)) for each in stored]
    return (
        b"".join(found).decode(errors="replace")
        + desk.log()
        + json.dumps(desk.model.requests, ensure_ascii=False)
    )


def test_what_a_tool_returns_raises_or_reports_is_masked_for_good(desk, tag):
    failures = (call("fail_loudly", how=how) for how in ("refuse", "crash", "hand_off"))
    job = desk.submit(plan(call("find_person", tag=tag), *failures))
    result = job.wait(timeout=30)

    assert result.calls[0].result == {
        "phone": "[PHONE]",
        "note": "手机[PHONE]谢谢",
        "order_id": "6469567736",
        "office": "a@b.org",
    }
    assert (result.status, result.calls[1].error) == ("handed_off", "Trouble with [PHONE]")
    assert "Calling [PHONE]" in repr(list(job.events()))
    assert "OSError: Trouble with [PHONE]" in desk.log()
    assert not re.search(f"{RETURNED}|13812345678", everywhere(desk))


def test_a_composites_code_gets_the_real_value_also_on_a_rerun(desk, tag):
    result = desk.run(plan(call("text_owner", tag=tag)))
    assert desk.did(tag) == ["assigned", f"+1_{RETURNED}", f"+1_{RETURNED}"]
    assert [each.result for each in result.calls] == ["[PHONE]", "[PHONE]"]
    assert RETURNED not in everywhere(desk)


def test_what_the_user_types_reaches_only_the_tool_the_approver_and_the_answer(desk, tag):
    job = desk.submit(
        plan(call("text_person", tag=tag, to=TYPED), f"I have texted {TYPED}."), thread=tag, user=tag
    )
    (approval,) = job.wait(timeout=30).approvals
    assert (approval.summary, approval.arguments["to"]) == (f"Text {TYPED}", TYPED)
    desk.run("Or write to ada@example.com", thread=tag, user=tag)
    assert job.result().approvals[0].notes == ["Or write to ada@example.com"]
    desk.client.approve(approval.id, by="sam")

    result = job.wait(timeout=30)
    assert (desk.did(tag), result.answer) == ([TYPED], f"I have texted {TYPED}.")
    assert desk.client.messages(tag, user=tag)[-1].text == result.answer
    assert TYPED not in repr([result.calls, list(job.events())])
    assert not re.search(f"{TYPED}|ada@example.com", everywhere(desk))


def test_an_approvers_edit_is_masked_too(desk, tag):
    job = desk.submit(plan(call("text_person", tag=tag, to="nobody")))
    desk.client.approve(job.wait(timeout=30).approvals[0].id, by="sam", arguments={"to": TYPED})
    job.wait(timeout=30)
    assert desk.did(tag) == [TYPED]
    assert TYPED not in everywhere(desk)


def test_a_number_that_the_model_streams_in_pieces_is_stored_nowhere(desk, tag):
    job = desk.submit(plan(hidden(f"Ring {TYPED} now.")))
    tokens = "".join(event.data["text"] for event in job.events(timeout=30) if event.type == "token")
    assert re.fullmatch(r"Ring \[PHONE_\w{8}\] now\.", tokens)
    assert TYPED not in everywhere(desk)


def test_a_tool_never_acts_on_a_placeholder_nor_on_another_threads(desk, tag):
    theirs = re.search(r"\[PHONE_\w+\]", desk.run(f"Call me on {TYPED}").text)[0]
    result = desk.run(plan(*(call("text_person", tag=tag, to=to) for to in (theirs, "[PHONE]"))))
    assert ["not known here" in each for each in told(result)] == [True, True]
    assert (TYPED in result.answer, desk.did(tag)) == (False, [])


FUSSY = """
import logging
from deskhand import Agent, tool

@tool(read_only=True, retries=0)
def find_member(phone: str) -> str:
    "Find a member."
    logging.getLogger("shop").warning("Looking for %s", phone)
    return {}[phone]

members = Agent("members", "Help.", [find_member], description="Members.")
"""


def test_a_mangled_placeholder_is_revealed_and_the_value_stays_out_of_the_log(own_desk):
    def next_turn(request):
        bare = re.search(r"PHONE_\w+", request["messages"][1]["content"])[0]
        return f"Not found: 【{bare}】" if request["messages"][2:] else call("find_member", phone=bare)

    own_desk.model.next_turn = next_turn
    (own_desk.project / "tools" / "members.py").write_text(FUSSY)
    own_desk.start_worker()
    assert own_desk.run("My phone is 4157770132", agent="members").answer == "Not found: 4157770132"
    assert "KeyError: '[PHONE]'" in own_desk.log()
    assert "Looking for [PHONE]" in own_desk.log()
    assert "4157770132" not in everywhere(own_desk)


def test_the_offline_model_and_the_ticket_get_what_was_typed(own_desk):
    own_desk.start_worker(DESKHAND_MODEL="offline")
    as_ada = {"agent": "front_desk", "user": "ada", "thread": "t"}
    assert TYPED in own_desk.run(f"I want to talk to a human, call me on {TYPED}", **as_ada).answer
    assert own_desk.run("yes", **as_ada).status == "handed_off"
    assert TYPED in records_of(own_desk)
    assert TYPED not in everywhere(own_desk)


def test_with_a_secret_key_redis_alone_cannot_open_the_vault(own_desk, monkeypatch):
    secret = "correct horse battery staple"
    own_desk.start_worker(DESKHAND_SECRET_KEY=secret)
    monkeypatch.setenv("DESKHAND_SECRET_KEY", secret)
    settings.cache_clear()
    job = own_desk.submit(f"Call me on {TYPED}")
    assert TYPED in job.wait(timeout=30).answer

    monkeypatch.delenv("DESKHAND_SECRET_KEY")
    settings.cache_clear()
    assert "[PHONE_" in job.result().answer


def records_of(desk):
    with closing(sqlite3.connect(desk.folder / "home" / "records.sqlite")) as records:
        return "\n".join(records.iterdump())


def test_forget_removes_one_person_from_redis_and_the_records(own_desk):
    desk, db = own_desk, own_desk.redis.db
    desk.start_worker()
    kept = desk.run(plan(call("give_up", summary="Bo's own trouble")), user="bo", key="k")
    wait_for(lambda: not db.keys("dh:v2:work:*"))
    before = set(db.scan_iter())

    desk.run(plan(call("give_up", summary="Ada's trouble")), user="ada", key="k")
    desk.run(plan([call("crunch", tag="a"), call("break_down", tag="a")], f"{TYPED}"), user="ada")
    desk.run(plan(call("pay_big", tag="a", amount=20)), user="ada")
    desk.submit(plan(call("pay", tag="b", gated=True), call("ship", tag="b")), user="ada")
    wait_for(lambda: desk.did("b"))
    with ThreadPoolExecutor() as pool:
        forgetting = pool.submit(desk.client.forget, "ada")
        wait_for(lambda: not desk.client.approvals())
        desk.open_gate("b")
        forgetting.result()

    audit, only = desk.client.jobs()
    assert (only, audit.text, desk.did("b")) == (kept, "Forget a user.", ["pay:1"])
    # What is left is the forgetting itself: a job, its thread, and their indexes.
    own = (audit.job_id, keys.thread_id(audit.user, audit.thread), keys.user_id(audit.user), "status:done")
    own += ("jobs:roles:{}",)
    assert [key for key in set(db.scan_iter()) - before if not any(part in key for part in own)] == []
    assert "ada" not in json.loads(db.hget(f"dh:v2:job:{audit.job_id}", "request")).values()
    assert desk.client.unsettled() == []
    records = records_of(desk)
    assert ("'ada'" in records, "Ada" in records, "Bo''s own" in records, "ORD-1001" in records) == (
        False,
        False,
        True,
        True,
    )


ENCODING = """
from collections import namedtuple
import httpx
from deskhand import Agent, tool

Member = namedtuple("Member", "name phone")

@tool(read_only=True, retries=0)
def ask_crm() -> str:
    "Ask the CRM."
    with httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(404))) as crm:
        query = {"email": "mei.lin@example.com", "phone": "+1 415 555 0134"}
        return crm.get("http://crm.test/find", params=query).raise_for_status().text

@tool(read_only=True)
def list_members() -> dict:
    "List the members."
    return {"members": [Member("Mei", "4157770132")], "link": "/find?email=mei.lin%40example.com"}

members = Agent("members", "Help.", [ask_crm, list_members], description="Members.")
"""


def test_a_url_in_an_error_and_a_named_tuple_are_masked(own_desk):
    (own_desk.project / "tools" / "members.py").write_text(ENCODING)
    own_desk.start_worker()
    result = own_desk.run(plan(call("ask_crm"), call("list_members")), agent="members")
    assert result.calls[1].result == {"members": [["Mei", "[PHONE]"]], "link": "/find?email=[EMAIL]"}
    assert "for url 'http://crm.test/find?email=[EMAIL]&phone=[PHONE]'" in own_desk.log()
    assert not re.search(r"mei\.lin|555\+0134|4157770132", everywhere(own_desk))
