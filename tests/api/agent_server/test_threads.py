"""Threads as things of their own, where they meet odd input and the rest of the product."""

import json

import pytest

from deskhand.engine import keys
from deskhand.testing.scripted import plan
from tests.api.agent_server.test_runs import refusal, steps
from tests.support.archive import archive_now
from tests.support.commands import deskhand


def test_a_copy_with_no_run_is_listed_by_our_client(server, sdk, thread, tag):
    sdk.runs.wait(thread, "doer", input=steps(tag))
    copy = sdk.threads.copy(thread)["thread_id"]
    listed = server.api.client(tag, "developer").threads()
    assert {each.thread: each.status for each in listed} == {thread: "done", copy: "done"}


@pytest.mark.slow
def test_making_a_thread_is_no_message_in_an_export(server, sdk, thread, tag, monkeypatch):
    sdk.threads.create()
    sdk.runs.wait(thread, "doer", input=steps(tag))
    archive_now(server.desk)
    monkeypatch.chdir(server.desk.project)
    lines = map(json.loads, deskhand("export", **server.desk.environment).stdout.splitlines())
    assert [each["type"] for each in lines if each.get("user") == tag] == ["conversation", "job"]


def test_a_resume_answers_a_subgraph_that_was_edited(sdk, thread, tag):
    sdk.runs.wait(thread, "subgraph", input=steps(tag, "ask:Size?"))
    (task,) = sdk.threads.get_state(thread, subgraphs=True)["tasks"]
    sdk.threads.update_state(thread, {"log": ["edited"]}, checkpoint=task["state"]["checkpoint"])
    done = sdk.runs.wait(thread, "subgraph", command={"resume": "M"})
    assert done["log"] == ["first", "edited", "'M'", "third"]


def test_input_beside_a_command_is_refused_unless_it_is_empty(sdk, thread, tag):
    sdk.runs.wait(thread, "doer", input=steps(tag, "ask:Size?"))
    assert refusal(sdk.runs.create, thread, "doer", input=steps(tag), command={"resume": "S"})[0] == 422
    assert sdk.runs.wait(thread, "doer", input={}, command={"resume": "M"})["log"] == ["'M'"]


def test_pages_of_a_long_history_join_up(sdk, thread, tag):
    sdk.runs.wait(thread, "looping", input=steps(tag, "150"), config={"recursion_limit": 200})
    seen, before = [], None
    while page := sdk.threads.get_history(thread, limit=70, before=before):
        seen += [each["metadata"]["step"] for each in page]
        before = page[-1]["checkpoint"]
    assert seen == list(range(151, -2, -1))


def test_a_user_at_the_limit_of_open_jobs_can_still_answer(server, tag):
    sdk = server.sdk(tag, "customer")
    thread = sdk.threads.create()["thread_id"]
    sdk.runs.wait(thread, "for_people", input=steps(tag, "ask:Size?"))
    server.desk.redis.db.set(f"dh:v2:quota:{keys.user_id(tag)}:open", 2000)
    assert refusal(sdk.runs.create, thread, "for_people", input=steps(tag))[0] == 429
    assert sdk.runs.wait(thread, "for_people", command={"resume": "M"})["log"] == ["'M'"]


@pytest.mark.parametrize(
    "odd",
    ["\ud800", "x" * 70_000, 10**30, float("nan"), json.loads("[" * 400 + "]" * 400)],
    ids=["surrogate", "long", "large", "nan", "deep"],
)
def test_an_odd_value_is_answered_or_refused(server, sdk, thread, tag, odd):
    place = {"user": tag, "roles": ["developer"], "thread": thread}
    server.desk.client.submit(graph="doer", input=steps(tag), context={"id": 10**30}, **place).wait(
        timeout=30
    )
    key, own = server.api.key(tag, "developer"), f"/threads/{thread}"
    for path, body in [
        ("/threads/search", {"metadata": {"a": odd}}),
        ("/threads", {"metadata": {"graph_id": odd}, "supersteps": [{"updates": [{"values": {}}]}]}),
        ("/runs", {"assistant_id": "desk", "command": {"resume": odd}}),
        (f"{own}/history", {"metadata": {"a": odd}}),
        (f"{own}/history", {"before": odd}),
        (f"{own}/state/checkpoint", {"checkpoint_id": odd}),
        (f"{own}/state/checkpoint", {"checkpoint": {"checkpoint_ns": odd}}),
        (f"{own}/state/checkpoint", {"checkpoint": {"checkpoint_map": {"": odd}}}),
    ]:
        reply = server.api.send(
            key, "POST", path, {"Content-Type": "application/json"}, content=json.dumps(body)
        )
        assert reply.status_code < 500, path
    assert sdk.threads.get_state(thread)["values"]["tag"] == tag


def test_what_a_customer_puts_in_a_threads_metadata_is_not_passed_on_as_a_services(server, tag):
    service = server.sdk("shop", service=True, headers={"X-Deskhand-User": tag})
    thread = service.threads.create(metadata={"plan": "free"})["thread_id"]
    assert service.runs.create(thread, "for_people", input=steps(tag))["metadata"]["plan"] == "free"
    changed = server.sdk(tag).threads.update(thread, metadata={"plan": "gold"})
    assert changed["metadata"].keys() == {"plan", "graph_id", "assistant_id"}
    assert "plan" not in service.runs.create(thread, "for_people", input=steps(tag))["metadata"]


def test_a_model_streams_only_for_a_run_that_asks_for_messages(server, sdk, tag):
    for mode in ("values", "messages-tuple"):
        list(sdk.runs.stream(None, "chat", input={"messages": [plan(f"{tag} {mode}")]}, stream_mode=mode))
    asked = [each for each in server.desk.model.requests if tag in str(each)]
    assert [bool(each.get("stream")) for each in asked] == [False, True]
