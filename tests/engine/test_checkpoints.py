import asyncio
from contextlib import asynccontextmanager

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph

from deskhand.client.submit import submit
from deskhand.engine import keys
from deskhand.engine.checkpoints.saver import RedisSaver
from deskhand.engine.connection import AsyncConnection
from deskhand.engine.lease import claim
from deskhand.testing.scripted import call, plan
from deskhand.worker.slots import Slots


@asynccontextmanager
async def leased(server):
    connection = AsyncConnection(server.url)
    await connection.run(submit("hold a lease"))
    try:
        (claimed,), _ = await claim(connection, "jobs a", "v1", Slots(256, ["jobs"]).room({}))
        yield claimed.lease
    finally:
        await connection.close()


def test_langgraphs_conformance_suite(redis_server):
    @checkpointer_test("deskhand")
    async def saver():
        async with leased(redis_server) as lease:
            yield RedisSaver(lease.connection, lease)

    report = asyncio.run(validate(saver))
    assert report.passed_all_base(), report.to_dict()


def test_history_fork_and_update_state(redis_server):
    builder = StateGraph(MessagesState).add_edge(START, "echo")
    builder.add_node("echo", lambda state: {"messages": [AIMessage(f"re {state['messages'][-1].content}")]})
    thread = {"configurable": {"thread_id": "t"}}

    def texts(values):
        return [message.content for message in values["messages"]]

    async def scenario():
        async with leased(redis_server) as lease:

            async def graph():
                """With a new saver, which knows only what the last one has stored."""
                await lease.commit()
                return builder.compile(checkpointer=RedisSaver(lease.connection, lease))

            for text in ("a", "b"):
                await (await graph()).ainvoke({"messages": [HumanMessage(text, id=text)]}, thread)
            history = [each async for each in (await graph()).aget_state_history(thread)]
            assert [len(each.values["messages"]) for each in history] == [4, 3, 2, 2, 1, 0]

            fork = await (await graph()).aupdate_state(
                history[1].config, {"messages": [HumanMessage("B", id="b")]}
            )
            assert texts(await (await graph()).ainvoke(None, fork)) == ["a", "re a", "B", "re B"]
            assert texts((await (await graph()).aget_state(history[0].config)).values) == [
                "a",
                "re a",
                "b",
                "re b",
            ]
            assert texts((await (await graph()).aget_state(thread)).values) == ["a", "re a", "B", "re B"]

    asyncio.run(scenario())
    assert redis_server.db.llen(keys.thread("t", "values")) == 6


@pytest.mark.slow
def test_a_workers_memory_of_a_thread_yields_to_a_restored_backup(own_desk):
    desk, place = own_desk, {"thread": "t", "user": "ada"}
    worker = desk.start_worker()
    for text in ("one", "two"):
        desk.run(text, **place)
    parts = [keys.thread(keys.thread_id("ada", "t"), part) for part in ("values", "checkpoints")]
    lengths = [desk.redis.db.llen(key) for key in parts]
    desk.run("lost", **place)
    for key, length in zip(parts, lengths, strict=True):
        desk.redis.db.ltrim(key, 0, length - 1)
    desk.run("three", **place)
    worker.kill()
    desk.start_worker()
    desk.run("four", **place)
    heard = [each["content"] for each in desk.model.requests[-1]["messages"] if each["role"] == "user"]
    assert heard == ["one", "two", "three", "four"]


@pytest.mark.slow
def test_a_long_thread_stores_each_message_once_and_grows_linearly(own_desk, tag):
    desk = own_desk
    desk.start_worker()

    def stored_after(turns):
        jobs = [
            desk.submit(plan(call("look", tag=tag), "Fine."), thread="t", user="ada") for _ in range(turns)
        ]
        assert {job.wait(timeout=120).status for job in jobs} == {"done"}
        return sum(desk.redis.db.memory_usage(key, samples=0) or 0 for key in desk.redis.db.scan_iter())

    hundred, two_hundred = stored_after(100), stored_after(100)
    assert hundred < 700_000
    assert two_hundred < 2.2 * hundred  # Past 128 members Redis stores an index less tightly.
    assert desk.redis.db.llen(keys.thread(keys.thread_id("ada", "t"), "values")) == 200 * 4
    assert not desk.redis.db.exists(keys.thread(keys.thread_id("ada", "t"), "writes"))
