"""The desk with a user's own nodes between its own, on a real worker and in `eval` and `replay`."""

import json
from contextlib import closing

import pytest

from deskhand.embedded.redis import bundled_binary
from deskhand.engine import keys
from deskhand.testing.scripted import call, plan, told
from tests.support.commands import deskhand
from tests.support.graphs import add_own_nodes
from tests.support.needs import wait_for
from tests.support.stack import Stack

LANGCHAIN_TOOLS = '''
from langchain_core.tools import ToolException, tool
from langgraph.prebuilt import ToolRuntime

from deskhand import Tool


@tool
def reserve(item: str, count: int = 1) -> str:
    """Reserve an item."""
    if count > 9:
        raise ToolException("Too many.")
    return f"Reserved {count // count * count} {item}"


@tool
async def count_stock(item: str) -> int:
    """Count an item."""
    return 12 // len(item)


@tool
def needs_a_tool_node(runtime: ToolRuntime) -> str:
    """Read the graph's state."""
    return ""


stock = Tool(count_stock, read_only=True, retries=0)
'''


def edited_desk(folder):
    desk = Stack(bundled_binary(), folder)
    add_own_nodes(desk.project)
    (desk.project / "tools" / "from_langchain.py").write_text(LANGCHAIN_TOOLS)
    head = "---\ndescription: Says nothing until it is checked.\nstream: false\ntools: [reserve, count_stock]\n---\n"
    (desk.project / "agents" / "quiet.md").write_text(f"{head}quiet is what you are.")
    return desk


@pytest.fixture
def desk(shared_desks, tmp_path_factory):
    if "edited" not in shared_desks:
        shared_desks["edited"] = edited_desk(tmp_path_factory.mktemp("edited"))
        shared_desks["edited"].start_worker()
    return shared_desks["edited"]


def test_a_guard_sees_this_message_its_caller_and_its_own_types(desk, tag):
    desk.run("first", user=tag, thread="t")
    result = desk.run("block bo@example.org", user=tag, thread="t", context={"user": "someone else"})
    assert (result.status, result.answer, result.usage.calls) == ("done", "Blocked: bo@example.org", 0)
    text, *rest = result.output["seen"]
    assert (text[:13], rest) == ("block [EMAIL_", ["Profile", tag, tag])
    assert result.output == {"seen": [text, *rest], "profile": {"visits": 2, "credit": "1.50"}}


@pytest.mark.slow
def test_eval_and_replay_give_a_guard_the_same_input_and_state(desk, tag, monkeypatch):
    monkeypatch.chdir(desk.project)
    desk.run("first", user=tag, thread="t")
    jobs = [desk.submit(text, user=tag, thread="t") for text in ("block me", "ask text")]
    jobs[1].wait(timeout=30)
    jobs[1].resume("M")
    for job in jobs:
        job.wait(timeout=30)
        assert "No difference." in deskhand("replay", job.id, **desk.environment).stdout

    talks = {
        "Blocked: me": ["first", "block me"],
        "Which size?": ["ask text"],
        "You chose M": ["ask text", "M"],
    }
    cases = [
        {"conversation": [{"role": "user", "content": each} for each in texts], "answer": [answer]}
        for answer, texts in talks.items()
    ]
    (desk.folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    deskhand("eval", str(desk.folder / "cases.jsonl"), **desk.environment)


@pytest.mark.parametrize(("how", "value"), [("dict", {"question": "Which size?"}), ("text", "Which size?")])
def test_an_interrupt_needs_input_and_is_resumed_cancelled_or_forgotten(desk, tag, how, value):
    resumed, by_message, cancelled, _ = jobs = [desk.submit(f"ask {how}", user=tag) for _ in range(4)]
    for result in (job.wait(timeout=30) for job in jobs):
        assert (result.status, result.interrupts[0].value) == ("needs_input", value)
        assert "Which size?" in result.answer
    resumed.resume("M, to bo@example.org")
    assert desk.submit("L", user=tag, thread=by_message.thread).id == by_message.id
    cancelled.cancel()
    ends = [job.wait(timeout=30) for job in jobs[:3]]
    assert [(each.status, each.answer) for each in ends] == [
        ("done", "You chose M, to bo@example.org"),
        ("done", "You chose L"),
        ("cancelled", None),
    ]
    assert not [path for path in desk.folder.rglob("*.aof") if b"bo@example.org" in path.read_bytes()]
    assert desk.run("Hello", user=tag, thread=cancelled.thread).answer == "You said: Hello"
    desk.client.forget(tag)
    assert desk.client.jobs(user=tag) == []


def test_a_node_that_answers_early_after_a_hand_off_is_done(desk, tag):
    assert desk.run(plan(call("give_up", summary="Stuck.")), user=tag, thread="t").status == "handed_off"
    assert desk.run("block me", user=tag, thread="t").status == "done"


def test_a_node_calls_a_tool_with_every_guard(desk, tag):
    job = desk.submit(f"pay {tag}")
    result = job.wait(timeout=30)
    assert (result.status, "approval of our staff" in result.answer) == ("needs_approval", True)
    desk.client.approve(result.approvals[0].id, by="sam")
    assert (job.wait(timeout=30).answer, desk.did(tag)) == ("paid 50", ["pay:50"])


def test_a_node_before_the_tools_can_answer_some_calls_itself(desk, tag):
    result = desk.run(plan([call("pay", tag=tag, amount=13), call("pay", tag=tag, amount=2)]))
    assert (told(result), desk.did(tag)) == (["Vetoed.", '{"amount":"2"}'], ["pay:2"])


def test_calls_keep_their_own_results_when_a_node_adds_a_message_in_mid_job(desk, tag):
    desk.model.script(call("pay", tag=tag, amount=1), "Draft.", call("pay", tag=tag, amount=2), "Final.")
    result = desk.run("Pay twice")
    assert (result.answer, desk.did(tag)) == ("Final.", ["pay:1", "pay:2"])
    assert [each.id for each in result.calls] == [f"{result.job_id}-1", f"{result.job_id}-2"]


@pytest.mark.parametrize(("agent", "streams"), [("quiet", False), ("lab", True)])
def test_an_agent_that_does_not_stream_leaves_its_answer_to_an_output_guard(desk, agent, streams):
    job = desk.submit("leak swordfish", agent=agent)
    assert job.wait(timeout=30).answer == "I cannot say."
    assert any(each.type == "token" for each in job.events()) == streams


def test_langchain_tools_are_found_and_count_as_writes_unless_declared_otherwise(desk):
    def run(*calls):
        return desk.run(plan(list(calls)), agent="quiet")

    asked = [
        call("reserve", item="lamp"),
        call("count_stock", item="lamp"),
        call("reserve", item="a", count=10),
    ]
    assert told(run(*asked)) == ["Reserved 1 lamp", "3", '{"error":"Too many."}']
    assert "Bad arguments" in told(run(call("reserve", count="many")))[0]
    assert run(call("count_stock", item="")).calls[0].status == "error"
    assert run(call("reserve", item="lamp", count=0)).calls[0].status == "unknown"


def test_own_nodes_are_in_the_trace(desk):
    job = desk.submit("Hello")
    job.wait(timeout=30)
    assert [(each.kind, each.name) for each in job.trace()[1:-1]] == [
        ("node", "guard"),
        ("node", "second_guard"),
        ("route", "lab"),
        ("model", "scripted"),
        ("node", "output_guard"),
    ]


def test_cancel_ends_a_node_that_hangs_and_lets_a_write_finish(desk, tag):
    hangs, pays = desk.submit(f"hang {tag}"), desk.submit(plan(call("pay", tag=tag, gated=True)))
    wait_for(lambda: len(desk.did(tag)) == 2)
    assert (pays.cancel(), hangs.cancel(), hangs.wait(timeout=30).status) == (True, True, "cancelled")
    desk.open_gate(tag)
    result = pays.wait(timeout=30)
    assert (result.status, result.calls[0].status) == ("cancelled", "ok")


@pytest.mark.slow
def test_a_change_in_place_and_a_finished_node_outlive_the_worker(tmp_path):
    with closing(edited_desk(tmp_path)) as desk:
        worker, place = desk.start_worker(), {"user": "ada", "thread": "t"}

        def sent():
            return json.dumps(desk.model.requests[-1]["messages"])

        for text in ("Hello", "It is swordfish", "Again"):
            desk.run(text, **place)
        assert "swordfish" in sent()
        desk.run("redact", **place)
        assert "swordfish" not in sent()
        job = desk.submit("wait crash", **place)
        wait_for(lambda: desk.did("crash") == ["guard", "second"])
        worker.kill()
        desk.open_gate("crash")
        desk.start_worker()
        result = job.wait(timeout=60)
        assert (desk.did("crash"), result.output["profile"]["visits"]) == (["guard", "second", "second"], 5)
        assert ("swordfish" in sent(), sent().count("[removed]")) == (False, 2)


def test_the_router_can_be_replaced_and_roles_still_hold(tmp_path):
    with closing(Stack(bundled_binary(), tmp_path)) as desk:
        path = desk.project / "graphs" / "desk.py"
        by_first_word = 'lambda state: {"agent": state["messages"][-1].text.split()[0]}'
        path.write_text(path.read_text().replace("nodes.make_router(project)", by_first_word))
        desk.start_worker()
        assert desk.client.submit("annex please").wait(timeout=30).agent == "annex"
        assert "No agent called 'analytics'" in desk.client.submit("analytics please").wait(timeout=30).error


REWRITING = """
import functools
from langchain_core.messages import AIMessage

def rebuild(state):
    reply = state["messages"][-1]
    return {"messages": [AIMessage(reply.content, id=reply.id, name=reply.name, tool_calls=reply.tool_calls)]}

def redacting(node):
    @functools.wraps(node)
    async def wrapper(state, config):
        for each in state["messages"]:
            each.content = each.content.replace("swordfish", "[removed]")
        return await node(state, config)
    return wrapper
"""


def rewritten_desk(folder, *edits, **environment):
    desk = Stack(bundled_binary(), folder, **environment)
    path = desk.project / "graphs" / "desk.py"
    text = path.read_text().replace("project = load", f"{REWRITING}\nproject = load")
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
    desk.start_worker()
    return closing(desk)


def test_a_node_that_rebuilds_a_reply_lifts_no_guard_from_its_calls(tmp_path):
    edits = [
        ('"calls tools": "tools"', '"calls tools": "rebuild"'),
        ("graph = desk", 'desk.add_node(rebuild).add_edge("rebuild", "tools")\ngraph = desk'),
    ]
    with rewritten_desk(tmp_path, *edits, DESKHAND_MODEL="offline", OPENAI_API_KEY="") as desk:
        result = desk.client.submit("Please open a support ticket: my parcel never came").wait(timeout=30)
        assert [(each.tool, each.approver) for each in result.approvals] == [
            ("create_support_ticket", "user")
        ]


def test_a_wrapper_around_a_desk_node_counts_as_a_node_of_ones_own(tmp_path):
    with rewritten_desk(
        tmp_path, ("nodes.make_router(project)", "redacting(nodes.make_router(project))")
    ) as desk:
        desk.run("It is swordfish", user="ada", thread="t")
        values = keys.thread(keys.thread_id("ada", "t"), "values")
        stored = desk.redis.db.execute_command("LRANGE", values, 0, -1, NEVER_DECODE=True)
        assert b"It is [removed]" in b"".join(stored)


def test_a_job_with_input_is_told_what_staff_said(desk, tag):
    client, place = desk.client, {"user": tag, "by": "sam"}
    desk.run("Hello", user=tag, thread="t")
    client.take_over("t", **place)
    client.reply("t", f"Refunded {tag} by hand.", **place)
    client.release("t", **place)
    client.submit(input={"messages": "And now?"}, user=tag, thread="t").wait(timeout=30)
    sent = [each["content"] for each in desk.model.requests[-1]["messages"][-2:]]
    assert sent == [f"[Written by a member of staff] Refunded {tag} by hand.", "And now?"]
