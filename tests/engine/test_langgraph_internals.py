"""What Deskhand assumes of LangGraph beyond its public API. A failure means that LangGraph changed it."""

import asyncio
import gc
import weakref
from typing import TypedDict

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Send, interrupt

from deskhand.engine import langgraph_internals as internals


class State(TypedDict, total=False):
    value: int


def nothing(state):
    return None


async def async_nothing(state):
    return None


def run(graph, input, saver=None, **options):
    saver = saver or InMemorySaver()
    config = {"configurable": {"thread_id": "t", internals.CONFIG_KEY_CHECKPOINTER: saver}}
    graph.invoke(input, config, **{"durability": "sync"} | options)
    return saver.get_tuple({"configurable": {"thread_id": "t"}})


def one_node(function, **options):
    return StateGraph(State).add_node("only", function).add_edge(START, "only").compile(**options)


@pytest.mark.parametrize("how", ["edge", "send", "join", "deferred"])
def test_a_checkpoint_shows_whether_a_step_follows(how):
    graph = (
        StateGraph(State)
        .add_node("a", nothing)
        .add_node("b", nothing, defer=how == "deferred")
        .add_edge(START, "a")
    )
    if how == "send":
        graph.add_conditional_edges("a", lambda state: [Send("b", {})])
    else:
        graph.add_edge(["a"] if how == "join" else "a", "b")
    before = run(graph.compile(interrupt_before=["b"]), {}).checkpoint
    assert internals.has_next_step(before)
    assert internals.next_nodes(before) == (["b"] if how == "edge" else [])
    assert not internals.has_next_step(run(graph.compile(), {}).checkpoint)


def test_a_tasks_path_names_its_subgraph_and_is_the_same_after_a_resume():
    seen, saver = [], InMemorySaver()

    def inner(state):
        seen.append((get_config()["metadata"], internals.saves_each_step()))
        interrupt("?")

    graph = one_node(one_node(inner))
    paused = run(graph, {}, saver)
    assert internals.is_interrupted([(channel, value) for _, channel, value in paused.pending_writes])
    run(graph, Command(resume=1), saver, durability="exit")
    (first, synced), (second, lazy) = seen
    namespace = internals.namespace_of(internals.task_path(first))
    assert (internals.task_path(first), synced, lazy) == (internals.task_path(second), True, False)
    assert (namespace in saver.storage["t"], internals.depth_of(namespace)) == (True, 1)
    assert not internals.is_functional_task(first)


def test_a_functional_task_is_told_from_a_node():
    seen = []

    @task
    def step():
        seen.append(internals.is_functional_task(get_config()["metadata"]))

    run(entrypoint()(lambda given: step().result()), 1)
    assert seen == [True]


def test_a_subgraph_with_no_checkpointer_runs_under_sync_durability():
    assert run(one_node(one_node(lambda state: {"value": 1}, checkpointer=False)), {}).checkpoint[
        "channel_values"
    ] == {"value": 1}


def test_a_run_leaves_nothing_for_the_garbage_collector():
    graph = one_node(async_nothing)

    async def saver_of_a_run():
        saver = InMemorySaver()
        config = {"configurable": {"thread_id": "t", internals.CONFIG_KEY_CHECKPOINTER: saver}}
        await graph.ainvoke({}, config, durability="sync")
        return weakref.ref(saver)

    gc.disable()
    try:
        assert asyncio.run(saver_of_a_run())() is None
    finally:
        gc.enable()


def test_a_graphs_functions_and_types_are_found():
    other = RunnableLambda(nothing)
    graph = StateGraph(State).add_node(nothing).add_node(async_nothing).add_node("other", other)
    compiled = graph.add_conditional_edges(START, async_nothing, [END]).compile()
    assert list(internals.functions_of(compiled)) == [
        ("nothing", nothing),
        ("async_nothing", async_nothing),
        ("other", other),
        (None, async_nothing),
    ]
    chat = StateGraph(MessagesState).add_node(nothing).add_edge(START, "nothing").compile()
    assert (None, add_messages) in internals.functions_of(chat)
    assert {State, int} <= set(internals.declared_types(compiled))


def test_an_exception_names_its_nodes_and_a_bad_answer_is_marked():
    with pytest.raises(ZeroDivisionError) as caught:
        run(one_node(lambda state: 1 / 0), {})
    assert (internals.failed_nodes(caught.value), internals.is_invalid_resume(caught.value)) == (
        ["only"],
        False,
    )

    graph, saver = one_node(lambda state: {"value": interrupt("?", response_schema=int)}), InMemorySaver()
    run(graph, {}, saver)
    with pytest.raises(ValueError, match="valid integer") as caught:
        run(graph, Command(resume="x"), saver)
    assert internals.is_invalid_resume(caught.value)
