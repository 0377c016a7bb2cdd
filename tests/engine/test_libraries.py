"""Agents from LangChain's libraries, unchanged, against what they do under LangGraph's own saver."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from deskhand.embedded.redis import bundled_binary
from deskhand.testing.scripted import call, plan, told
from tests.support.graphs import LIBRARIES, add_graphs
from tests.support.needs import wait_for
from tests.support.stack import Stack

SCRIPTS = {
    "clerk": [[call("add", a=1, b=2), call("send", to="Bo")], "It is 3, and sent."],
    "boss": [call("transfer_to_adder"), "The adder says 5."],
    "adder": [call("add", a=2, b=3), "It is 5."],
    "alice": [call("transfer_to_bob")],
    "bob": [call("add", a=3, b=4), "It is 7."],
    "deep": [
        call("write_file", file_path="/sum.txt", content="4 + 5"),
        call("task", description="Add them.", subagent_type="helper"),
        call("read_file", file_path="/sum.txt"),
        "It is 9.",
    ],
    "helper": [call("add", a=4, b=5), "9"],
}
APPROVE = {"decisions": [{"type": "approve"}]}
TEXTS = ("Go.", "Again.")
IN_MEMORY = f"""
import json
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_core import to_jsonable_python
from graphs.libraries import GRAPHS

def final_states(graph):
    graph, thread = graph.copy({{"checkpointer": InMemorySaver()}}), {{"configurable": {{"thread_id": "t"}}}}
    for text in {TEXTS}:
        state = graph.invoke({{"messages": [("user", text)]}}, thread)
        yield graph.invoke(Command(resume={APPROVE}), thread) if "__interrupt__" in state else state

print(json.dumps(to_jsonable_python({{name: list(final_states(graph)) for name, graph in GRAPHS.items()}})))
"""


def by_agent(request):
    """Each agent follows its own script, as one whole message, with ids that do not repeat."""
    system, *messages = request["messages"]
    agent = (
        system["content"] if isinstance(system["content"], str) else system["content"][0]["text"]
    ).split()[0]
    asked = max(number for number, each in enumerate(messages) if each["role"] == "user")
    made = [
        each["function"]["name"] for message in messages[asked:] for each in message.get("tool_calls", ())
    ]
    for turn in SCRIPTS[agent]:
        calls = turn if isinstance(turn, list) else [turn]
        if isinstance(turn, str) or calls[0]["name"] not in made:
            return turn if isinstance(turn, str) else calls
    raise AssertionError(f"{agent} has nothing left to say")


def answer(request):
    turn = by_agent(request)
    place = len(request["messages"])
    message = {"role": "assistant", "content": turn if isinstance(turn, str) else ""}
    if not isinstance(turn, str):
        message["tool_calls"] = [
            {"index": number, "id": f"call_{place}_{number}", "type": "function", "function": each}
            for number, each in enumerate(turn)
        ]
    if not request.get("stream"):
        return {"message": message}
    chunk = json.dumps({"choices": [{"index": 0, "delta": message, "finish_reason": "stop"}]})
    return {
        "raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": f"data: {chunk}\n\n"}
    }


def comparable(state):
    """Without ids, times and the provider's metadata, which differ from run to run."""
    messages = [
        (
            each["type"],
            each["name"],
            each["content"],
            [(one["name"], one["args"]) for one in each.get("tool_calls", ())],
        )
        for each in state["messages"]
    ]
    files = {path: each["content"] for path, each in state.get("files", {}).items()}
    return state | {"messages": messages, "files": files}


@pytest.fixture
def desk(tmp_path):
    with closing(Stack(bundled_binary(), tmp_path)) as desk:
        add_graphs(desk.project, "libraries", LIBRARIES)
        yield desk


def settle(job):
    result = job.wait(timeout=120)
    if result.status == "needs_input":
        job.resume(APPROVE)
        result = job.wait(timeout=120)
    assert result.status == "done", result.error
    return comparable(result.output)


@pytest.mark.slow
def test_each_ends_in_the_same_state_also_when_its_worker_is_killed_at_any_step(desk):
    desk.model.next_turn = answer
    worker = desk.start_worker(STALL="1", wait=False)
    printed = subprocess.check_output(
        [sys.executable, "-c", IN_MEMORY], cwd=desk.project, env=desk.environment
    )
    expected = {name: list(map(comparable, states)) for name, states in json.loads(printed).items()}
    assert expected["deep"][0]["files"]
    desk.wait_for_worker(worker)

    moments = {}
    for name, states in expected.items():
        jobs = [desk.client.submit(TEXTS[0], graph=name, thread=name)]
        assert settle(jobs[0]) == states[0]
        assert settle(desk.client.submit(TEXTS[1], graph=name, thread=name)) == states[1]
        nodes = [each for each in walk(jobs[0].trace()) if each.kind == "node"]
        # Its start, and its end unless it left by an exception: an interrupt, or a hand-off to another agent.
        moments[name] = 2 * len(nodes)

    stalled = {
        (name, at): desk.client.submit(TEXTS[0], graph=name, thread=f"{name} {at}", data={"stall_at": at})
        for name, count in moments.items()
        for at in range(1, count + 1)
    }

    def is_held_or_over(job):
        if (desk.folder / f"stalled-{job.id}").exists():
            return True
        status = job.result().status
        if status == "needs_input":
            job.resume(APPROVE)
        return status == "done"

    for job in stalled.values():
        wait_for(lambda job=job: is_held_or_over(job), timeout=120)
    assert len(list(desk.folder.glob("stalled-*"))) > 0.8 * len(stalled) > 50
    worker.kill()
    desk.start_worker()
    for (name, at), job in stalled.items():
        assert settle(job) == expected[name][0], (name, at)
    again = {
        key: desk.client.submit(TEXTS[1], graph=key[0], thread=job.thread) for key, job in stalled.items()
    }
    for (name, at), job in again.items():
        assert settle(job) == expected[name][1], (name, at)


def walk(steps):
    for step in steps:
        yield step
        yield from walk(step.steps)


@pytest.mark.slow
def test_create_agent_with_guarded_tools(desk):
    worker = desk.start_worker()

    def ask(*turns):
        return desk.client.submit(plan(*turns), graph="guarded", user="ada")

    masked, refused, crashed, paid, repeated, bad = told(
        ask(
            [
                call("find_person", tag="t"),
                call("fail_loudly", how="refuse"),
                call("fail_loudly", how="crash"),
            ],
            [call("pay_async", tag="twice")] * 2,
            call("pay", tag="t", amount="lots"),
        ).wait(timeout=60)
    )
    assert (json.loads(masked)["phone"], "password_hash" in masked) == ("[PHONE]", False)
    assert (refused, crashed) == ("Trouble with [PHONE]", "fail_loudly failed.")
    assert sorted(each[:13] for each in (paid, repeated)) == ["Not run again", "paid"]
    assert (bad.startswith("Bad arguments for pay"), desk.did("twice")) == (True, ["pay_async"])

    waits, cut = ask(call("pay_big", tag="big", amount=50)), ask(call("pay", tag="cut", gated=True))
    assert waits.wait(timeout=60).approvals == desk.client.approvals() != []
    wait_for(lambda: desk.did("cut"))
    worker.kill()
    desk.open_gate("cut")
    desk.start_worker()
    result = cut.wait(timeout=60)
    assert (result.status, result.calls[0].status, desk.did("cut")) == ("failed", "unknown", ["pay:1"])
    assert desk.client.unsettled() == result.calls

    desk.client.approve(desk.client.approvals()[0].id, by="sam")
    assert (told(waits.wait(timeout=60)), desk.did("big")) == (["paid 50"], ["pay:50"])
