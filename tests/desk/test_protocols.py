"""The same conversations at a real desk, over chat completions, the Responses API and Anthropic's protocol."""

import json
import shutil
from pathlib import Path

import pytest

from deskhand.embedded.redis import bundled_binary
from deskhand.testing.scripted import call, messages_in, plan, told
from tests.support import vendors
from tests.support.stack import Stack

MARKS = {"chat": "stream_options", "responses": "input", "anthropic": "system"}
OVERFLOWS = {
    "chat": "This model's maximum context length is 4096 tokens.",
    "responses": "Your input exceeds the context window of this model.",
    "anthropic": "prompt is too long: 210000 tokens > 200000 maximum",
}
THOUGHT = "Hidden thought."


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(bundled_binary(), tmp_path_factory.mktemp("protocols"))
    try:
        shutil.copytree(Path(__file__).parents[1] / "support/protocols", stack.project, dirs_exist_ok=True)
        stack.start_worker()
        yield stack
    finally:
        stack.close()


@pytest.fixture(params=MARKS)
def protocol(request):
    return request.param


@pytest.fixture
def desk(stack, protocol):
    stack.model.reset()
    vendors.enforce(stack.model, vendors.openai)
    yield stack
    assert MARKS[protocol] in stack.model.requests[-1]


def thinking(*calls, text="", finish="stop"):
    return {"say": {"thinking": THOUGHT, "text": text, "calls": calls, "finish": finish}}


def reasoning_sent(request):
    """The reasoning that a request carries back. The server has verified what is signed."""
    turns = request.get("input") or request["messages"]
    parts = turns + [
        block for turn in turns if isinstance(turn.get("content"), list) for block in turn["content"]
    ]
    return [
        each for each in parts if each.get("type") in ("reasoning", "thinking") or "reasoning_content" in each
    ]


def test_a_tool_round_trip(desk, protocol, tag):
    job = desk.submit(plan(thinking(call("look", tag=tag)), thinking(text="It has shipped.")), agent=protocol)
    result, events = job.wait(timeout=30), list(job.events())
    assert (result.status, result.answer, desk.did(tag)) == ("done", "It has shipped.", ["look"])
    assert "".join(each.data["text"] for each in events if each.type == "token") == result.answer
    assert (result.usage.input_tokens, result.usage.output_tokens) == (20, 4)
    assert len(reasoning_sent(desk.model.requests[-1])) == 1
    assert THOUGHT not in repr([result.calls, events])


def test_parallel_calls(desk, protocol, tag):
    result = desk.run(plan([call("pay", tag=tag, amount=1), call("pay", tag=tag, amount=2)]), agent=protocol)
    assert (told(result), desk.did(tag)) == (['{"amount":"1"}', '{"amount":"2"}'], ["pay:1", "pay:2"])


@pytest.mark.parametrize("finish", ["length", None], ids=["at the limit", "broken off"])
def test_a_cut_call_never_runs(desk, protocol, tag, finish):
    whole = call("pay", tag=tag, amount=1250)
    desk.model.script(thinking(whole | {"arguments": whole["arguments"][:-3]}, finish=finish), whole, "Paid.")
    assert (desk.run("Pay.", agent=protocol).answer, desk.did(tag)) == ("Paid.", ["pay:1250"])


def test_an_approval(desk, protocol, tag):
    job = desk.submit(plan(thinking(call("pay_big", tag=tag, amount=20)), "Paid."), agent=protocol)
    (approval,) = job.wait(timeout=30).approvals
    assert desk.did(tag) == []
    desk.client.approve(approval.id, by="sam")
    assert (job.wait(timeout=30).answer, desk.did(tag)) == ("Paid.", ["pay:20"])
    assert len(reasoning_sent(desk.model.requests[-1])) == 1


def test_a_staff_reply(desk, protocol, tag):
    place = {"thread": "t", "user": tag}
    if protocol == "chat":
        vendors.enforce(desk.model, vendors.deepseek)
    desk.run(plan(thinking(call("look", tag=tag)), thinking(text="Seen.")), agent=protocol, **place)
    desk.client.take_over(**place, by="sam")
    desk.client.reply(**place, text="Sam here.", by="sam")
    desk.client.release(**place, by="sam")
    assert desk.run("Thanks", agent=protocol, **place).answer == "You said: Thanks"
    assert "Sam here." in messages_in(desk.model.requests[-1])[-2]["content"]


def test_a_rate_limit(desk, protocol):
    desk.model.script({"status": 429, "headers": {"retry-after-ms": "50"}}, "Done.")
    job = desk.submit("Hello", agent=protocol)
    assert "delayed" in [each.type for each in job.events(timeout=30)]
    assert job.result().answer == "Done."


def test_an_overflow(desk, protocol, tag):
    place = {"thread": "t", "user": tag, "agent": protocol}
    desk.model.script("Noted.", {"status": 400, "error": {"message": OVERFLOWS[protocol]}})
    desk.run("long " * 2000, **place)
    assert desk.run("Short", **place).answer == "You said: Short"
    system, *shown = messages_in(desk.model.requests[-1])
    assert ("left out" in system["content"], "long long" in json.dumps(shown)) == (True, False)
