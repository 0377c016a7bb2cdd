"""Runs as jobs: what the comparison with LangGraph's own server cannot show."""

from uuid import uuid4

import httpx
import pytest
from langgraph_sdk.errors import ConflictError, NotFoundError, UnprocessableEntityError

from deskhand import NotFound
from deskhand.engine.run_options import job_in, run_id
from tests.support.archive import archive_now, is_archived
from tests.support.needs import wait_for


def steps(tag, *names):
    return {"tag": tag, "steps": names}


def refusal(call, *arguments, **options):
    with pytest.raises(httpx.HTTPStatusError) as raised:
        call(*arguments, **options)
    return raised.value.response.status_code, raised.value.response.json()["message"]


def test_a_run_is_a_job_and_a_job_is_a_run(server, sdk, thread, tag):
    run = sdk.runs.create(thread, "steps", input=steps(tag))
    assert sdk.runs.join(thread, run["run_id"])["log"] == ["first", "third"]
    (job,) = server.desk.client.jobs(user=tag)
    assert (job.job_id, job.thread, job.status) == (job_in(run["run_id"]), thread, "done")

    ours = server.desk.client.submit(
        graph="doer", input=steps(tag, "ask:Size?"), user=tag, roles=[], thread="mine"
    )
    ours.wait(timeout=30)
    assert [each["run_id"] for each in sdk.runs.list("mine")] == [run_id(ours.id)]
    assert sdk.threads.get("mine")["status"] == "interrupted"
    assert sdk.runs.wait("mine", "doer", command={"resume": "M"})["log"] == ["'M'"]
    assert ours.wait(timeout=30).status == "done"
    assert {each["thread_id"] for each in sdk.threads.search()} == {thread, "mine"}


def test_our_client_resumes_a_run(server, sdk, thread, tag):
    run = sdk.runs.create(thread, "doer", input=steps(tag, "ask:One?", "ask:Two?"))
    sdk.runs.join(thread, run["run_id"])
    second = sdk.runs.create(thread, "doer", command={"resume": 1})
    assert sdk.runs.join(thread, second["run_id"])["__interrupt__"][0]["value"] == "Two?"
    job = server.desk.client.job(job_in(second["run_id"]))
    job.resume(2)
    assert job.wait(timeout=30).output["log"] == ["1", "2"]


def test_an_answer_is_given_once_when_its_run_waits_for_a_slow_tool(server, sdk, thread, tag):
    sdk.runs.wait(thread, "doer", input=steps(tag, "pay", "ask:One?", "ship", "ask:Two?"))
    parts = list(sdk.runs.stream(thread, "doer", command={"resume": 1}, stream_mode="updates"))
    assert [[each["value"] for each in part.data["__interrupt__"]] for part in parts[1:]] == [["Two?"]]
    assert sdk.runs.wait(thread, "doer", command={"resume": 2})["log"][-1] == "2"
    assert server.desk.did(tag) == ["pay:1", "ship"]


def test_no_command_decides_an_approval(server, sdk, thread, tag):
    (asked,) = sdk.runs.wait(thread, "doer", input=steps(tag, "pay_big:50"))["__interrupt__"]
    assert asked["value"]["approval"]["tool"] == "pay_big"
    assert sdk.threads.get_state(thread)["interrupts"] == [asked]
    assert refusal(sdk.runs.create, thread, "doer", command={"resume": True})[0] == 409
    assert refusal(sdk.threads.update_state, thread, {"log": ["paid"]})[0] == 409
    assert server.desk.did(tag) == []

    server.desk.client.approve(asked["id"], by="sam")
    wait_for(lambda: sdk.threads.get(thread)["status"] == "idle")
    assert server.desk.did(tag) == ["pay:50"]


def test_a_run_that_waits_for_approval_can_be_cancelled_or_interrupted(server, sdk, thread, tag):
    run = sdk.runs.create(thread, "doer", input=steps(tag, "pay_big:50"))["run_id"]
    sdk.runs.join(thread, run)
    assert refusal(sdk.runs.create, thread, "doer", input=steps(tag), multitask_strategy="reject")[0] == 409
    sdk.runs.cancel(thread, run, wait=True)
    sdk.runs.wait(thread, "doer", input=steps(tag, "pay_big:60"))
    sdk.runs.wait(thread, "doer", input=steps(tag, "look"), multitask_strategy="interrupt")
    assert [each["status"] for each in sdk.runs.list(thread)] == ["success", "interrupted", "interrupted"]
    assert server.desk.did(tag) == ["look"]


def test_going_back_past_a_write_is_refused_unless_asked_for_by_name(server, sdk, thread, tag):
    sdk.runs.wait(thread, "steps", input=steps(tag, "pay"))
    by_next = {tuple(each["next"]): each["checkpoint"] for each in sdk.threads.get_history(thread)}
    for before in ("first", "second"):
        status, message = refusal(sdk.runs.create, thread, "steps", checkpoint=by_next[before,])
        assert status == 409
        assert "rerun_writes" in message
        assert refusal(sdk.threads.update_state, thread, {}, checkpoint=by_next[before,])[0] == 409
    sdk.runs.wait(thread, "steps", checkpoint=by_next["third",])
    assert server.desk.did(tag).count("pay:1") == 1

    copy = sdk.threads.copy(thread)["thread_id"]
    assert refusal(sdk.runs.create, copy, "steps", checkpoint_id=by_next["first",]["checkpoint_id"])[0] == 409
    sdk.runs.wait(thread, "steps", checkpoint=by_next["first",], params={"rerun_writes": True})
    assert server.desk.did(tag).count("pay:1") == 2


def test_a_fork_that_has_waited_its_turn_does_not_go_back_past_a_write(server, sdk, thread, tag):
    sdk.runs.create(thread, "steps", input=steps(tag, "gate", "pay"))
    wait_for(lambda: "second" in server.desk.did(tag))
    fork = sdk.runs.create(thread, "steps", checkpoint=sdk.threads.get_history(thread)[1]["checkpoint"])
    server.desk.open_gate(tag)
    assert "rerun_writes" in sdk.runs.join(thread, fork["run_id"])["__error__"]["message"]
    assert server.desk.did(tag) == ["first", "second", "pay:1", "third"]


def test_a_step_that_has_written_is_not_copied_edited_or_rolled_back(server, sdk, thread, tag):
    run = sdk.runs.create(thread, "doer", input=steps(tag, "pay", "gate", "ask:Sure?"))
    wait_for(lambda: server.desk.did(tag) == ["pay:1"])
    assert refusal(sdk.runs.cancel, thread, run["run_id"], action="rollback")[0] == 409
    assert refusal(sdk.runs.create, thread, "doer", input=steps(tag), multitask_strategy="rollback")[0] == 409
    server.desk.open_gate(tag)
    sdk.runs.join(thread, run["run_id"])
    assert refusal(sdk.threads.copy, thread)[0] == 409
    assert refusal(sdk.threads.update_state, thread, {"log": ["edited"]})[0] == 409

    newest = sdk.threads.get_state(thread)["checkpoint"]
    assert sdk.runs.wait(thread, "doer", command={"resume": "yes"}, checkpoint=newest)["log"][-1] == "'yes'"
    assert server.desk.did(tag) == ["pay:1"]


def test_a_rollback_leaves_the_thread_as_it_was(server, sdk, thread, tag):
    before = sdk.runs.wait(thread, "steps", input=steps(tag))
    history = sdk.threads.get_history(thread, limit=100)
    run = sdk.runs.create(thread, "steps", input=steps(tag, "mark:waits", "gate"))
    wait_for(lambda: "waits" in server.desk.did(tag))
    sdk.runs.cancel(thread, run["run_id"], action="rollback", wait=True)
    server.desk.open_gate(tag)
    assert sdk.threads.get_history(thread, limit=100) == history
    assert (sdk.threads.get(thread)["status"], len(sdk.runs.list(thread))) == ("idle", 1)
    assert sdk.runs.wait(thread, "steps", input=steps(tag))["log"] == 2 * before["log"]


@pytest.mark.parametrize("graph", ["doer", "subgraph"])
def test_a_rollback_takes_back_an_answer(server, sdk, thread, tag, graph):
    sdk.runs.wait(thread, graph, input=steps(tag, "ask:Size?", "mark:waits", "gate"))
    before = sdk.threads.get_state(thread, subgraphs=True)
    run = sdk.runs.create(thread, graph, command={"resume": "S", "update": {"log": ["edited"]}})
    wait_for(lambda: "waits" in server.desk.did(tag))
    sdk.runs.cancel(thread, run["run_id"], action="rollback", wait=True)
    server.desk.open_gate(tag)
    assert sdk.threads.get_state(thread, subgraphs=True) == before
    log = sdk.runs.wait(thread, graph, command={"resume": "M"})["log"]
    assert {"'M'", "'S'", "edited"}.intersection(log) == {"'M'"}


def test_a_delayed_run_holds_up_no_other_and_gives_no_way_too_soon(sdk, thread, tag):
    late = sdk.runs.create(thread, "doer", input=steps(tag, "look"), after_seconds=3600)
    assert "__interrupt__" in sdk.runs.wait(thread, "doer", input=steps(tag, "ask:Size?"))
    assert sdk.runs.get(thread, late["run_id"])["status"] == "pending"
    sdk.runs.cancel(thread, late["run_id"])
    assert sdk.runs.wait(thread, "doer", command={"resume": "M"}, after_seconds=0.2)["log"] == ["'M'"]


def test_a_failed_update_leaves_the_thread_able_to_go_on(sdk, thread, tag):
    sdk.runs.wait(thread, "doer", input=steps(tag, "ask:Size?"))
    status, message = refusal(sdk.threads.update_state, thread, {"log": ["x"]}, as_node="nowhere")
    assert status == 422
    assert "nowhere" in message
    assert sdk.threads.get(thread)["status"] == "interrupted"
    assert sdk.runs.wait(thread, "doer", command={"resume": "M"})["log"] == ["'M'"]


def test_only_the_modes_that_were_asked_for_are_stored(server, sdk, thread, tag):
    def stored():
        keys = server.desk.redis.db.keys("dh:v2:thread:*:parts")
        entries = (fields for key in keys for _, fields in server.desk.redis.db.xrange(key))
        return {each["type"] for each in entries if each["job"] in jobs}

    sdk.runs.wait(thread, "steps", input=steps(tag))
    jobs = [each.job_id for each in server.desk.client.jobs(user=tag)]
    assert stored() == set()
    list(sdk.runs.stream(thread, "steps", input=steps(tag), stream_mode="updates"))
    jobs = [each.job_id for each in server.desk.client.jobs(user=tag)]
    assert stored() == {"updates"}


def test_a_long_stream_comes_whole_and_in_order_from_any_event(sdk, thread, tag):
    config = {"recursion_limit": 500}
    parts = list(sdk.runs.stream(thread, "looping", input=steps(tag, "249"), config=config))
    assert [len(each.data["log"]) for each in parts[1:]] == list(range(251))
    run = parts[0].data["run_id"]
    for seen in (0, 1, 200, 251):
        assert list(sdk.runs.join_stream(thread, run, last_event_id=parts[seen].id)) == parts[seen + 1 :]


def test_an_archived_thread_answers_the_same(server, sdk, tag):
    thread = sdk.threads.create(metadata={"topic": tag})["thread_id"]
    archive_now(server.desk)
    assert is_archived(server.desk, tag, thread)
    assert server.desk.client.threads(user=tag) == []
    run = sdk.runs.create(thread, "steps", input=steps(tag))["run_id"]
    sdk.runs.join(thread, run)
    reads = [
        lambda: sdk.threads.get(thread),
        lambda: sdk.threads.get_history(thread),
        lambda: sdk.threads.search(metadata={"topic": tag}),
        lambda: sdk.runs.list(thread),
        lambda: sdk.runs.join(thread, run),
        lambda: list(sdk.runs.join_stream(thread, run)),
    ]
    for read, live in [(each, each()) for each in reads]:
        archive_now(server.desk)
        assert read() == live
    archive_now(server.desk)
    assert sdk.threads.update(thread, metadata={"seen": True})["metadata"]["topic"] == tag
    assert [each.title for each in server.desk.client.threads(user=tag)] == ["steps"]


@pytest.mark.parametrize("is_archived_first", [False, True])
def test_a_deleted_thread_is_gone_from_both_stores_but_for_its_audit_trail(
    server, sdk, thread, tag, is_archived_first
):
    sdk.runs.wait(thread, "doer", input=steps(tag, "pay"))
    (job,) = server.desk.client.jobs(user=tag)
    if is_archived_first:
        archive_now(server.desk)
    sdk.runs.create(thread, "doer", input=steps(tag, "ask:Size?"))
    sdk.threads.delete(thread)
    with pytest.raises(NotFoundError):
        sdk.threads.get(thread)
    with pytest.raises(NotFound):
        server.desk.client.job(job.job_id).result()
    assert (sdk.threads.count(), server.desk.client.jobs(user=tag)) == (0, [])
    assert [each.tool for each in server.desk.client.audit(user=tag)] == ["pay"]
    assert sdk.threads.create(thread_id=thread)["values"] is None


def test_a_thread_with_an_unsettled_call_is_not_deleted(sdk, thread, tag):
    sdk.runs.wait(thread, "doer", input=steps(tag, "break_down"), raise_error=False)
    with pytest.raises(ConflictError, match="settle"):
        sdk.threads.delete(thread)


def test_forgetting_a_user_reaches_their_threads_and_streams(server, sdk, thread, tag):
    sdk.threads.create(metadata={"note": tag})
    list(sdk.runs.stream(thread, "steps", input=steps(tag)))
    archive_now(server.desk)
    server.desk.client.forget(tag)
    db = server.desk.redis.db
    assert not any(tag in str(db.xrange(key)) for key in db.keys("dh:v2:thread:*:parts"))
    assert server.sdk(tag, "developer").threads.search() == []


def test_a_threads_id_is_scoped_to_its_user(server, sdk, thread, tag):
    other = server.sdk(f"{tag}-2", "developer")
    other.threads.create(thread_id=thread, metadata={"whose": "theirs"})
    sdk.runs.wait(thread, "steps", input=steps(tag))
    assert other.threads.get_state(thread)["values"] == {}

    service = server.sdk("shop", service=True)
    (theirs,) = service.threads.search(metadata={"whose": "theirs"}, limit=1)
    assert theirs["thread_id"] != thread
    service.runs.wait(theirs["thread_id"], "doer", input=steps(tag, "look"))
    assert len(other.threads.get_state(thread)["values"]["log"]) == 1
    as_user = server.sdk("shop", service=True, headers={"X-Deskhand-User": tag})
    assert [each["thread_id"] for each in as_user.threads.search()] == [thread]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"webhook": "http://127.0.0.1:1/elsewhere"}, "webhook"),
        ({"durability": "exit"}, "durability"),
        ({"feedback_keys": ["score"]}, "feedback_keys"),
        ({"strict_resume": True}, "strict_resume"),
        ({"langsmith_tracing": {"project_name": "p"}}, "langsmith_tracer"),
        ({"config": {"max_concurrency": 1}}, "max_concurrency"),
        ({"metadata": {"durable": False}}, "durable"),
    ],
)
def test_an_option_that_is_not_supported_is_refused_by_name(server, sdk, thread, tag, options, named):
    with pytest.raises(UnprocessableEntityError, match=named):
        list(sdk.runs.stream(thread, "steps", input=steps(tag), **options))
    assert server.desk.client.jobs(user=tag) == []


def test_a_runs_webhook_is_one_of_the_configured_addresses(server, sdk, tag):
    run = sdk.runs.create(
        str(uuid4()), "steps", input=steps(tag), webhook=server.receiver.url, if_not_exists="create"
    )
    wait_for(lambda: job_in(run["run_id"]) in str(server.receiver.received))
