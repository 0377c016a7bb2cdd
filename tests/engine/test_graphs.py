"""Plain LangGraph graphs on a real worker."""

import json

import pytest
from sqlalchemy import func, select

from deskhand import Conflict, InvalidInput
from deskhand.devtools.tracing import flattened
from deskhand.engine import keys
from deskhand.records import database
from deskhand.records.tables import store_items
from deskhand.testing.scripted import call, plan
from tests.support.archive import as_worker_of
from tests.support.graphs import run, start
from tests.support.needs import wait_for


@pytest.mark.parametrize("graph", ["doer", "async_doer", "functional", "parallel", "nested"])
def test_a_graph_gets_its_input_and_gives_its_output(graphs, tag, graph):
    result = run(graphs, graph, tag, "mark:a", "mark:b")
    assert (result.status, result.graph, result.answer, result.text) == ("done", graph, None, "")
    assert result.output["log"] == ["None", "None"]
    assert graphs.client.jobs(user=result.user) == [result]


def test_a_thread_keeps_its_state_and_belongs_to_one_graph(graphs, tag):
    place = {"user": tag, "thread": "t"}
    assert [len(run(graphs, "functional", tag, "mark:a", **place).output["log"]) for _ in range(2)] == [1, 2]
    with pytest.raises(Conflict, match="belongs to the graph 'functional'"):
        run(graphs, "doer", tag, **place)
    with pytest.raises(Conflict, match="belongs to the graph 'functional'"):
        graphs.client.submit("Hello", **place)


def test_a_key_gives_the_same_job_only_for_the_same_input(graphs, tag):
    job = start(graphs, "doer", tag, user=tag, key="k")
    assert start(graphs, "doer", tag, user=tag, key="k").id == job.id
    for graph, steps in [("doer", ["mark:a"]), ("async_doer", [])]:
        with pytest.raises(Conflict, match="key"):
            start(graphs, graph, tag, *steps, user=tag, key="k")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"graph": "dooer"}, "Did you mean 'doer'"),
        ({"graph": "doer", "text": "Hello"}, "takes no text"),
        ({"graph": "chat", "text": "Hello", "input": {}}, "not both"),
        ({"graph": "doer", "agent": "lab"}, "is for the desk"),
        ({"graph": "doer", "input": {"a": {1}}}, "plain JSON"),
        ({"graph": "doer", "input": "x" * 2**22}, "keep it under"),
        ({"graph": "doer", "context": [1]}, "must be a dict"),
    ],
)
def test_what_no_graph_could_take_is_refused(graphs, options, why):
    with pytest.raises(InvalidInput, match=why):
        graphs.client.submit(**options)


def test_a_node_has_its_context_the_store_and_a_stream_writer(graphs, tag):
    job = start(graphs, "surroundings", "one", user=tag, thread="t", data={"a": 1})
    result = job.wait(timeout=30)
    assert result.output["log"] == ["Hello", tag, {"a": 1}, 1, None]
    assert [(each.name, each.content) for each in result.files] == [("a.txt", b"a")]
    events = [(each.type, each.data) for each in job.events()]
    note, half = (data for type, data in events if type == "custom")
    assert (note["type"], note["to"][:7], half) == ("note", "[EMAIL_", {"value": "half"})
    assert [data["note"] for type, data in events if type == "progress"] == ["halfway"]

    again = run(graphs, "surroundings", "two", user=tag, thread="t", context={"greeting": "Hi"})
    assert again.output["log"][5:] == ["Hi", tag, {}, 2, {"tag": "one"}]
    assert "does not fit the graph's Settings" in run(graphs, "surroundings", tag, context={"x": 1}).error

    with as_worker_of(graphs), database.reading() as sql:  # For retention.
        assert sql.scalar(select(func.count()).where(store_items.c.user_id == tag)) == 1
    graphs.client.forget(tag)
    assert run(graphs, "surroundings", "three", user=tag).output["log"][-1] is None


def test_a_factory_builds_the_graph_for_each_run(graphs, tag):
    assert run(graphs, "made_for", tag, context={"greeting": "Hi"}).output["log"] == ["Hi"]
    assert run(graphs, "made_with_resources", tag, context={"a": 1}).output["log"] == [True, True, {"a": 1}]


@pytest.mark.parametrize(
    ("graph", "place"), [("doer", "'do'"), ("async_doer", "'do_async'"), ("nested", "'do' in 'call_inner'")]
)
def test_an_exception_fails_the_job_with_the_nodes_name_and_the_thread_goes_on(graphs, tag, graph, place):
    failed = run(graphs, graph, tag, "raise", user=tag, thread="t")
    assert (failed.status, failed.output) == ("failed", None)
    assert failed.error == f"The node {place} failed: ValueError; the worker's log has the traceback."
    assert run(graphs, graph, tag, "mark:a", user=tag, thread="t").status == "done"


@pytest.mark.parametrize("graph", ["doer", "async_doer"])
def test_a_node_that_exits_takes_nothing_else_down(graphs, tag, graph):
    assert "SystemExit" in run(graphs, graph, tag, "exit").error
    assert run(graphs, graph, tag, "pay_async" if graph == "doer" else "look").status == "done"


def test_a_job_with_no_input_takes_up_where_a_failed_one_stopped(graphs, tag):
    place = {"user": tag, "thread": "t"}
    assert run(graphs, "steps", tag, "pay", "raise_until_open", **place).status == "failed"
    assert graphs.client.submit(graph="steps", **place).wait(timeout=30).status == "failed"
    graphs.open_gate(tag)
    result = graphs.client.submit(graph="steps", **place).wait(timeout=30)
    assert result.output["log"] == ["first", "Receipt(amount=Decimal('1'))", "None", "third"]
    assert graphs.did(tag) == ["first", "second", "pay:1", "second", "second", "third"]


def test_a_graphs_own_recursion_limit_holds(graphs, tag):
    assert len(run(graphs, "looping", tag, "8").output["log"]) == 9
    assert "Recursion limit of 10 reached" in run(graphs, "looping", tag, "50").error


@pytest.mark.parametrize("graph", ["hasty", "hasty_async"])
def test_the_time_limit_ends_a_node_that_hangs_and_it_can_write_nothing_afterwards(graphs, tag, graph):
    result = run(graphs, graph, tag, "gate", "pay~")
    assert (result.status, "time limit" in result.error) == ("failed", True)
    graphs.open_gate(tag)
    assert run(graphs, "async_doer", tag, "look").status == "done"
    assert "pay:1" not in graphs.did(tag)


def test_time_spent_waiting_for_a_person_is_not_counted(graphs, tag):
    job = start(graphs, "hasty", tag, "ask:Sure?")
    job.wait(timeout=30)
    assert run(graphs, "hasty", f"{tag}-clock", "gate").status == "failed"
    graphs.open_gate(f"{tag}-clock")
    job.resume("yes")
    assert job.wait(timeout=30).status == "done"


@pytest.mark.parametrize(("graph", "then"), [("blocking", []), ("sleeping", ["cancelled"])])
def test_cancel_ends_a_node_that_hangs(graphs, tag, graph, then):
    job = start(graphs, graph, tag)
    wait_for(lambda: graphs.did(tag))
    assert job.cancel()
    assert (job.wait(timeout=30).status, graphs.did(tag)[1:]) == ("cancelled", then)
    assert [each.data["status"] for each in job.trace() if each.kind == "node"] == ["stopped"]
    graphs.open_gate(tag)


def test_nodes_that_block_stall_no_lease_and_no_other_job(own_graphs):
    desk = own_graphs
    desk.start_worker()
    under_way = [
        start(desk, "doer", "before", "mark:in", "gate"),
        desk.submit(plan(call("look", tag="before", gated=True))),
    ]
    blocked = [start(desk, "blocking", "many") for _ in range(40)]
    wait_for(lambda: len(desk.did("many")) == 40 and len(desk.did("before")) == 2)
    blocked.append(start(desk, "async_blocking", "many"))
    wait_for(lambda: len(desk.did("many")) == 41)

    desk.open_gate("before")
    assert [job.wait(timeout=30).status for job in under_way] == ["done", "done"]
    assert [run(desk, graph, "after", "look").status for graph in ("doer", "async_doer")] == ["done", "done"]
    first_end = desk.redis.db.zrange("dh:v2:leases", -1, -1, withscores=True)[0][1]
    wait_for(lambda: int(desk.redis.db.hget(keys.COUNTS, "swept")) > first_end + 500)
    desk.open_gate("many")
    assert {job.wait(timeout=30).status for job in blocked} == {"done"}
    assert len(desk.did("many")) == 41


@pytest.mark.parametrize("graph", ["chat", "async_chat"])
def test_a_graphs_own_model_streams_and_is_counted(graphs, tag, graph):
    text = f"{tag}, write to ada@example.org"
    job = graphs.client.submit(text, graph=graph, user=tag, thread="t")
    result = job.wait(timeout=30)
    assert result.answer == result.output["messages"][-1]["content"] == f"You said: {text}"
    assert (vars(result.usage), result.model) == (
        {"calls": 2, "input_tokens": 20, "output_tokens": 4},
        "scripted",
    )
    assert graphs.model.requests_for(text)[0]["stream"]
    streamed = "".join(each.data["text"] for each in job.events() if each.type == "token")
    assert streamed.startswith(f"You said: {tag}, write to [EMAIL_")
    assert [each.kind for each in flattened(job.trace())] == ["input", "node", "model", "model", "answer"]
    assert [each.text for each in graphs.client.messages("t", user=tag)] == [text, result.answer]


def test_nodes_are_in_the_trace_with_their_calls_and_subgraphs(graphs, tag):
    job = start(graphs, "nested", tag, "look")
    job.wait(timeout=30)
    asked, outer, _ = job.trace()
    (inner,) = outer.steps
    assert asked.data["input"] == {"tag": tag, "steps": ["look"]}
    assert [(each.kind, each.name) for each in (outer, inner, *inner.steps)] == [
        ("node", "call_inner"),
        ("node", "do"),
        ("call", "look"),
    ]


def test_a_value_that_cannot_be_stored_fails_by_name_and_the_thread_goes_on(graphs, tag):
    place = {"graph": "typed", "user": tag, "thread": "t"}
    failed = graphs.client.submit(input={"spoil": True}, **place).wait(timeout=30)
    assert "In the state's 'lock': A _thread.lock cannot be stored" in failed.error
    assert graphs.client.submit(input={"spoil": False}, **place).wait(timeout=30).status == "done"


def test_a_growing_state_and_its_output_take_linear_space(graphs, tag):
    place, thread = {"graph": "growing", "input": {}, "user": tag, "thread": "t"}, keys.thread_id(tag, "t")

    def stored_after(turns):
        jobs = [graphs.client.submit(**place) for _ in range(turns)]
        output = jobs[-1].wait(timeout=60).output
        assert output["deltas"] == list(range(len(output["notes"])))
        names = [keys.thread(thread, part) for part in keys.CHECKPOINT_PARTS]
        return sum(graphs.redis.db.memory_usage(key, samples=0) or 0 for key in names), len(
            json.dumps(output)
        )

    (half, _), (whole, output_size) = stored_after(60), stored_after(60)
    assert output_size > 60_000
    assert whole < 2.4 * half


def test_a_node_that_is_left_behind_cannot_undo_forget(graphs, tag):
    job = start(graphs, "doer", tag, "store:early", "gate", "store:late", user=tag)
    wait_for((graphs.folder / f"stored-{tag}-early").exists)
    assert (run(graphs, "doer", tag, f"stored:{tag}").output["log"], job.result().status) == (
        ["1"],
        "running",
    )
    graphs.client.forget(tag)
    graphs.open_gate(tag)
    wait_for((graphs.folder / f"stored-{tag}-late").exists)
    assert run(graphs, "doer", tag, f"stored:{tag}").output["log"] == ["0"]


def test_messages_that_are_no_chat_give_no_answer(graphs):
    result = graphs.client.submit(graph="outbox", input={}).wait(timeout=30)
    assert (result.status, result.answer, result.output["messages"][0]["to"]) == ("done", None, "bo")


def test_a_thread_that_cannot_be_read_fails_its_job_at_once(graphs, tag):
    place = {"user": tag, "thread": "t"}
    run(graphs, "doer", tag, **place)
    graphs.redis.db.rpush(f"dh:v2:thread:{keys.thread_id(tag, 't')}:checkpoints", "broken")
    result = graphs.client.submit(graph="doer", **place).wait(timeout=30)
    assert (result.status, result.error[:17]) == ("failed", "The graph failed:")
