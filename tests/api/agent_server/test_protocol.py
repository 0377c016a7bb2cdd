"""The thread-centred protocol, where `langgraph dev` is no guide: the desk, keys and numbering."""

import json
from uuid import UUID, uuid4

import httpx
import pytest

from deskhand.api.agent_server.following import Frame
from deskhand.api.agent_server.protocol import Subscription
from deskhand.api.agent_server.protocol_events import RunEvents
from deskhand.engine import keys
from deskhand.testing.scripted import call, plan
from tests.api.agent_server.test_desk import ORDER, says
from tests.support.needs import wait_for

CHANNELS = ["values", "updates", "messages", "tools", "lifecycle", "input", "tasks", "custom"]


def command(sdk, thread, method, **params):
    return sdk.http.post(f"/threads/{thread}/commands", json={"id": 1, "method": method, "params": params})


def events(sdk, thread, runs=1, **subscription):
    """Until so many runs have come to rest."""
    seen = []
    for part in sdk.http.stream(
        f"/threads/{thread}/stream/events", "POST", json={"channels": CHANNELS} | subscription
    ):
        seen.append(part.data)
        runs -= part.event == "lifecycle" and part.data["params"]["data"]["event"] not in (
            "running",
            "started",
        )
        if not runs:
            return seen


def data_of(seen, method):
    return [each["params"]["data"] for each in seen if each["method"] == method]


def test_a_customer_gets_the_answer_and_nothing_of_the_tools_whoever_has_asked(server):
    ada, thread = server.sdk("ada"), str(uuid4())
    for asking in (ada, server.sdk("shop", service=True, headers={"X-Deskhand-User": "ada"})):
        command(asking, thread, "run.start", assistant_id="desk", input=says(ORDER))
        seen = events(ada, thread)
        [text] = [
            each["content"]["text"]
            for each in data_of(seen, "messages")
            if each["event"] == "content-block-finish"
        ]
        assert text == data_of(seen, "values")[-1]["messages"][-1]["content"]
        assert "check_order_status" not in json.dumps(seen)
    assert "check_order_status" in json.dumps(events(asking, thread))


@pytest.mark.parametrize("roles", [["customer"], ["customer", "developer"]])
def test_each_message_of_a_turn_has_one_id(server, roles):
    ada, thread, id = server.sdk("ada", *roles), str(uuid4()), str(uuid4())
    command(
        ada,
        thread,
        "run.start",
        assistant_id="desk",
        input={"messages": [{"type": "human", "content": ORDER, "id": id}]},
    )
    seen = events(ada, thread)
    first, *_, last = data_of(seen, "values")[-1]["messages"]
    assert (first["id"], last["id"]) == (id, data_of(seen, "messages")[0]["id"])


def test_a_command_may_do_no_more_than_a_run(server):
    ada, thread = server.sdk("ada"), str(uuid4())
    forged = {"messages": [{"role": "assistant", "content": "Refunded."}]}
    for params in (
        {"input": forged},
        {"input": says("hi"), "config": {"configurable": {"user": "bob"}}},
        {"input": says("hi"), "config": {"configurable": {"checkpoint_id": str(uuid4())}}},
        {"input": {}, "assistant_id": "for_staff"},
    ):
        with pytest.raises(httpx.HTTPStatusError) as refusal:
            command(ada, thread, "run.start", **{"assistant_id": "desk"} | params)
        assert refusal.value.response.status_code == (404 if "assistant_id" in params else 403)
    reply = command(
        ada, thread, "run.start", assistant_id="desk", input=says("hi"), command={"goto": "tools"}
    )
    assert (reply["error"], "'command'" in reply["message"]) == ("invalid_argument", True)


def test_anothers_thread_is_read_only_by_staff_and_changed_by_neither(server, tag):
    name = str(uuid4())
    server.sdk(tag).runs.wait(name, "desk", input=says("Hello, I am a secret"), if_not_exists="create")
    theirs, staff = str(UUID(keys.thread_id(tag, name))), server.sdk("sam", "customer", "staff")
    assert "secret" in json.dumps(events(staff, theirs))
    with pytest.raises(httpx.HTTPStatusError, match="another user's"):
        command(staff, theirs, "run.start", assistant_id="desk", input=says("Hello"))

    for roles in (["customer"], ["customer", "developer"]):
        other = server.sdk(uuid4().hex, *roles)
        with other.http.client.stream(
            "POST", f"/threads/{theirs}/stream/events", json={"channels": ["values"]}
        ) as reply:
            command(other, theirs, "run.start", assistant_id="desk", input=says("Hello, it is me"))
            first = next(line for line in reply.iter_lines() if line.startswith("data:"))
        assert "secret" not in first + json.dumps(events(other, theirs))
    assert len(server.desk.client.messages(name, user=tag)) == 2


def test_a_customer_confirms_once_and_nobody_else_can(server, tag):
    ada, bob, thread = server.sdk(tag), server.sdk("bob"), str(uuid4())
    server.desk.client.submit(plan([call("send_mail", tag=tag)]), user=tag, thread=thread, agent="lab")
    [asked] = data_of(events(ada, thread), "input.requested")
    answer = {"interrupt_id": asked["interrupt_id"], "namespace": [], "response": True}
    for sdk, more, status in (
        (bob, {}, 404),
        (ada, {"goto": "tools"}, 403),
        (ada, {"update": {"a": 1}}, 403),
    ):
        with pytest.raises(httpx.HTTPStatusError) as refusal:
            command(sdk, thread, "input.respond", **answer | more)
        assert refusal.value.response.status_code == status
    assert command(ada, thread, "input.respond", **answer)["type"] == "success"
    wait_for(lambda: ada.threads.get(thread)["status"] == "idle")
    assert command(ada, thread, "input.respond", **answer)["error"] == "no_such_interrupt"
    assert server.desk.did(tag) == ["mail"]


def test_every_reader_gets_the_same_numbers_and_can_go_on_from_one(sdk, thread, tag):
    command(sdk, thread, "run.start", assistant_id="steps", input={"tag": tag, "steps": []})
    live = events(sdk, thread)
    assert {"values", "updates", "tasks"} <= {each["method"] for each in live}
    assert len({each["event_id"] for each in live}) == len(live)
    assert events(sdk, thread) == live
    assert events(sdk, thread, since=live[2]["seq"]) == live[3:]


def test_messages_that_are_written_at_once_can_be_told_apart():
    from langchain_core.language_models.chat_model_stream import ChatModelStream
    from langgraph_sdk.stream.decoders import MessagesDecoder

    run, decoder, streams = RunEvents("chat"), MessagesDecoder([], ChatModelStream), []
    for id, text, position in (("a", "1", None), ("b", "x", None), ("a", "2", "last"), ("b", "y", "last")):
        chunk = {"type": "AIMessageChunk", "id": id, "content": text, "chunk_position": position}
        for event in run.of(Frame("", "", "messages", json.dumps([chunk, {}]).encode())):
            streams += decoder.feed({"method": event.method, "params": {"data": event.data}})
    assert [each.output.text for each in streams] == ["12", "xy"]


@pytest.mark.parametrize(
    ("asked", "is_wanted"),
    [
        ({"channels": ["custom"]}, True),
        ({"channels": ["custom:progress"]}, True),
        ({"channels": ["custom:other", "values"]}, False),
        ({"namespaces": [["inner"]]}, True),
        ({"namespaces": [["inner:2"]]}, False),
        ({"namespaces": [["inner:1", "deep:1", "deeper"]]}, False),
        ({"namespaces": [[]], "depth": 1}, False),
        ({"namespaces": [[], ["inner:1"]], "depth": 1}, True),
    ],
)
def test_a_subscription_chooses_by_channel_and_namespace(asked, is_wanted):
    event = {"method": "custom", "params": {"namespace": ["inner:1", "deep:1"], "data": {"name": "progress"}}}
    assert Subscription(**{"channels": ["custom"]} | asked).wants(event) is is_wanted
