"""A job's way from the client through a worker and the model, and back."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from deskhand.results import Usage
from deskhand.testing.scripted import call, plan, told
from tests.support.needs import wait_for


def test_a_tool_call_and_its_answer(desk, tag):
    job = desk.submit(plan(call("look", tag=tag), "All is well."), user="ada", data={"shop": "北京"})
    result = job.wait(timeout=30)

    assert (result.status, result.answer, result.agent, result.error) == ("done", "All is well.", "lab", None)
    (made,) = result.calls
    assert (made.name, made.arguments, made.status, made.parent) == ("look", {"tag": tag}, "ok", None)
    assert made.result == {"saw": tag, "user": "ada", "data": {"shop": "北京"}}
    assert result.usage == Usage(calls=2, input_tokens=20, output_tokens=4)
    assert [(event.type, event.data.get("status")) for event in job.events()] == [
        ("call", "running"),
        ("call", "ok"),
        ("token", None),
        ("message", None),
        ("ended", "done"),
    ]


def test_the_prompt_gives_the_date_and_the_rules_but_not_the_caller(desk, tag):
    before = datetime.now(ZoneInfo("Asia/Shanghai"))
    desk.run(tag, user="user-x", data={"token": "data-x"})
    (request,) = desk.model.requests_for(tag)

    prompt = request["messages"][0]["content"]
    assert prompt.startswith("lab is what you are.")
    assert any(f"{day:%Y-%m-%d}" in prompt for day in (before, datetime.now(before.tzinfo)))
    assert all(words in prompt for words in ("Asia/Shanghai", "language that the user", "Never make up"))
    assert "user-x" not in json.dumps(request)
    assert "data-x" not in json.dumps(request)
    assert "temperature" not in request


def test_only_permitted_tools_and_agents_are_offered(desk, tag):
    def offered(roles):
        desk.run(text := f"{tag} {roles}", roles=roles)
        return {each["function"]["name"] for each in desk.model.requests_for(text)[0]["tools"]}

    assert offered(["staff"]) - offered(["customer"]) == {"secret", "transfer_to_analytics"}


def test_a_transfer_carries_the_text_but_no_tool_results(desk, tag):
    desk.run(plan(call("look", tag=tag), "First answer."), thread=tag, user="ada")
    text = plan(lab=[call("transfer_to_annex")], annex=["Annex here."])
    result = desk.run(text, thread=tag, user="ada")

    assert (result.agent, result.answer) == ("annex", "Annex here.")
    request = desk.model.requests_for(text)[-1]
    assert [each["role"] for each in request["messages"]] == ["system", "user", "assistant", "user"]
    assert request["messages"][2]["content"] == "First answer."
    assert request["temperature"] == 0.5


def test_a_transfer_to_a_closed_agent_is_refused(desk):
    result = desk.run(plan(call("transfer_to_analytics")))
    assert result.agent == "lab"
    assert "There is no tool" in told(result)[0]


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("Where is my order ORD-1001?", "front_desk"),
        ("我的订单ORD-1001到哪儿了？", "front_desk"),
        ("查一下上个月的销售数据", "analytics"),
        ("revenue by region last month", "analytics"),
    ],
)
def test_routing_costs_no_model_call(desk, text, agent):
    result = desk.run(text, agent=None, roles=["staff"])
    assert (result.agent, result.usage.calls) == (agent, 1)


def test_messages_sent_at_once_are_answered_in_order(desk, tag):
    jobs = [desk.submit(f"{tag} {number}", thread=tag, user="ada") for number in range(20)]
    assert [job.wait(timeout=60).answer for job in jobs] == [
        f"You said: {tag} {number}" for number in range(20)
    ]

    said = [text for number in range(20) for text in (f"{tag} {number}", f"You said: {tag} {number}")]
    assert [message.text for message in desk.client.messages(tag, user="ada")] == said
    assert [each["content"] for each in desk.model.requests_for(f"{tag} 19")[0]["messages"][1:]] == said[:-1]


def test_two_users_do_not_share_a_thread_of_the_same_name(desk, tag):
    desk.run("my secret", thread=tag, user="ada")
    desk.run(tag, thread=tag, user="bo")
    assert "my secret" not in json.dumps(desk.model.requests_for(tag))


def test_a_slow_tool_runs_on_the_other_worker_and_reports_progress(desk, tag):
    job = desk.submit(plan(call("crunch", tag=tag, gated=True)))
    progress = next(event for event in job.events(timeout=30) if event.type == "progress")
    assert (progress.data["fraction"], progress.data["note"]) == (0.5, "halfway")
    wait_for(lambda: job.result().status == "waiting")

    desk.open_gate(tag)
    result = job.wait(timeout=30)
    assert told(result) == ["crunched"]
    assert [(file.name, file.content) for file in result.files] == [("numbers.bin", b"\x00\xff")]
    assert [pid for *_, pid in desk.effects(tag)] == [desk.workers[1].pid]


def test_a_slow_result_that_comes_at_once_is_not_missed(desk, tag):
    jobs = [desk.submit(plan([call("crunch", tag=tag), call("crunch", tag=f"{tag}b")])) for _ in range(20)]
    assert [told(job.wait(timeout=60)) for job in jobs] == [["crunched"] * 2] * 20
    assert len(desk.did(tag)) == 20


def test_events_can_be_rejoined_at_any_point(desk, tag):
    job = desk.submit(plan(call("crunch", tag=tag), call("look", tag=tag)))
    events = list(job.events(timeout=30))
    again = desk.client.job(job.id)
    for seen, event in enumerate(events, start=1):
        assert list(again.events(after=event.id)) == events[seen:]


def test_the_shipped_tools_work_with_a_real_model(desk):
    text = plan(
        call("check_order_status", order_id="ORD-1001"), call("check_order_status", order_id="ORD-1002")
    )
    result = desk.run(text, agent="front_desk", user="ada")

    own, other = (each for each in result.calls if each.parent is None)
    assert own.result["status"] == "delivered"
    assert [each.name for each in result.calls if each.parent == own.id] == [
        "get_order",
        "get_shipment",
        "find_tickets",
    ]
    assert (other.status, other.result) == ("error", None)


def test_hints_for_the_offline_model_are_not_sent(desk, tag):
    desk.run(tag, agent="analytics", roles=["analyst"])
    sent = json.dumps(desk.model.requests_for(tag)[0]["tools"])
    assert "query_metrics" in sent
    assert "x-synonyms" not in sent
    assert '"format": "period"' not in sent


@pytest.mark.parametrize(
    ("turn", "error"),
    [
        ({"status": 400}, "HTTP 400 (Scripted failure.)"),
        ("", "no usable reply"),
        ({"status": 401}, "OPENAI_API_KEY"),
    ],
)
def test_a_fault_of_the_model_fails_the_job_and_not_the_thread(desk, tag, turn, error):
    result = desk.run(plan(turn, forever=True), thread=tag, user="ada")
    assert (result.status, result.answer) == ("failed", None)
    assert error in result.error
    assert desk.run("hello", thread=tag, user="ada").answer == "You said: hello"
