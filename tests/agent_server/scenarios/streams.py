import asyncio
from contextlib import aclosing
from functools import partial

from tests.agent_server.recording import as_dict

IN = {"log": ["in"]}
WEATHER = {"messages": [{"role": "user", "content": "weather?"}]}
SEVERAL = ["values", "updates", "custom"]


async def _stream(sdk, graph, mode, input=IN, **options):
    await sdk.runs.stream(await sdk.thread(), graph, input=input, stream_mode=mode, **options)


values = partial(_stream, graph="chat", mode="values", input=WEATHER)
updates = partial(_stream, graph="chat", mode="updates", input=WEATHER)
messages = partial(_stream, graph="chat", mode="messages", input=WEATHER)
messages_tuple = partial(_stream, graph="chat", mode="messages-tuple", input=WEATHER)
custom = partial(_stream, graph="steps", mode="custom")
tasks = partial(_stream, graph="asks", mode="tasks")
checkpoints = partial(_stream, graph="nested", mode="checkpoints")
debug = partial(_stream, graph="nested", mode="debug")
events = partial(_stream, graph="steps", mode="events")
failure = partial(_stream, graph="fails", mode=[*SEVERAL, "tasks"])
breakpoints = partial(_stream, graph="steps", mode=SEVERAL, interrupt_before=["two"])
without_subgraphs = partial(_stream, graph="nested", mode=SEVERAL)
version_2 = partial(_stream, graph="nested", mode=SEVERAL, stream_subgraphs=True, version="v2")


async def stateless(sdk):
    await sdk.runs.stream(None, "steps", input=IN)


async def subgraphs(sdk):
    thread, options = await sdk.thread(), {"stream_mode": SEVERAL, "stream_subgraphs": True}
    await sdk.runs.stream(thread, "nested", input=IN, **options)
    await sdk.runs.stream(thread, "nested", command={"resume": "yes"}, **options)


async def rejoin(sdk):
    thread = await sdk.thread()
    run, gate = await sdk.held_run(thread, stream_mode=["values", "updates"], stream_resumable=True)
    async with aclosing(sdk.raw.runs.join_stream(thread, run, last_event_id="-1")) as parts:
        seen = sdk.note("before", [as_dict(await anext(parts)) for _ in range(3)])
    gate.open()
    await sdk.runs.join_stream(thread, run, last_event_id=seen[-1]["id"])
    await sdk.runs.join_stream(thread, run, last_event_id="-1", stream_mode="updates")


async def join_after_the_end(sdk):
    thread = await sdk.thread()
    run = (await sdk.raw.runs.create(thread, "steps", input=IN))["run_id"]
    await sdk.runs.join(thread, run)
    await sdk.runs.join_stream(thread, run)


async def cancelled(sdk):
    thread, gate = await sdk.thread(), sdk.gate()
    reading = asyncio.create_task(sdk.runs.stream(thread, "gated", input=gate.input))
    await gate.reached()
    await sdk.raw.runs.cancel(thread, (await sdk.raw.runs.list(thread))[0]["run_id"])
    await reading


async def of_a_thread(sdk):
    thread, seen = await sdk.thread(), []
    await sdk.raw.runs.create(thread, "asks", input=IN, stream_resumable=True)
    await sdk.raw.runs.create(thread, "asks", command={"resume": "yes"}, stream_resumable=True)
    await sdk.ended(thread)
    async with aclosing(await sdk.raw.threads.join_stream(thread, last_event_id="-")) as parts:
        while sum(part["data"].get("status") == "run_done" for part in seen) < 2:
            seen.append(as_dict(await anext(parts)))
    sdk.note("threads.join_stream", seen)
