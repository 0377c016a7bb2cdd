import asyncio
from functools import partial
from uuid import uuid4

from tests.agent_server.recording import until

IN = {"log": ["in"]}


async def in_the_background(sdk):
    thread, created = await sdk.thread(metadata={"a": 1}), []
    options = {"metadata": {"topic": "x"}, "config": {"tags": ["t"], "configurable": {"colour": "red"}}}
    run = await sdk.runs.create(thread, "probe", input=IN, on_run_created=created.append, **options)
    sdk.note("on_run_created", created)
    await sdk.runs.join(thread, run["run_id"])
    await sdk.runs.get(thread, run["run_id"])
    await sdk.look_at(thread)
    await sdk.runs.cancel(thread, run["run_id"])
    await sdk.runs.delete(thread, run["run_id"])
    await sdk.runs.get(thread, run["run_id"])
    await sdk.look_at(thread)


async def lists(sdk):
    thread = await sdk.thread()
    for limit in (9, 1, 9):
        await sdk.runs.wait(thread, "steps", input=IN, config={"recursion_limit": limit}, raise_error=False)
    brief = ["run_id", "status"]
    await sdk.runs.list(thread, select=brief)
    await sdk.runs.list(thread, limit=1, offset=1, select=brief)
    await sdk.runs.list(thread, status="success", select=brief)


async def refusals(sdk):
    thread, nobody = await sdk.thread(), str(uuid4())
    await sdk.runs.create(nobody, "steps", input=IN)
    await sdk.runs.create(thread, nobody, input=IN)
    await sdk.runs.create(thread, "unknown", input=IN)
    await sdk.runs.create(thread, "steps", input=IN, stream_mode="unknown")
    await sdk.runs.cancel(thread, nobody)
    await sdk.runs.delete(thread, nobody)
    await sdk.runs.wait(nobody, "steps", input=IN, if_not_exists="create")
    await sdk.look_at(nobody)


async def failure(sdk):
    thread = await sdk.thread()
    await sdk.runs.wait(thread, "fails", input=IN, raise_error=False)
    await sdk.runs.join(thread, (await sdk.raw.runs.list(thread))[0]["run_id"])
    await sdk.look_at(thread)
    await sdk.threads.get_state(thread)


async def output_schema(sdk):
    thread, input = await sdk.thread(), IN | {"gate": "inside"}
    await sdk.runs.wait(thread, "narrow", input=input)
    await sdk.runs.stream(thread, "narrow", input=input)
    await sdk.look_at(thread)


async def graph_from_a_factory(sdk):
    await sdk.runs.wait(None, "factory", input=IN)
    await sdk.runs.wait(None, "factory", input=IN, config={"configurable": {"colour": "red"}})


async def another_graph(sdk):
    thread = await sdk.thread()
    await sdk.raw.runs.wait(thread, "steps", input=IN)
    await sdk.runs.wait(thread, "narrow", input=IN)


async def interrupt_and_resume(sdk):
    thread = await sdk.thread()
    await sdk.runs.wait(thread, "asks", input=IN)
    await sdk.look_at(thread)
    [asked] = (await sdk.threads.get_state(thread))["interrupts"]
    await sdk.runs.wait(thread, "asks", command={"resume": {asked["id"]: "yes"}, "update": {"gate": "x"}})
    await sdk.look_at(thread)


async def new_input_at_an_interrupt(sdk):
    thread = await sdk.thread()
    await sdk.raw.runs.wait(thread, "asks", input=IN)
    await sdk.runs.wait(thread, "asks", input={"log": ["again"]})
    await sdk.runs.wait(thread, "asks", command={"resume": False})


async def goto(sdk):
    thread = await sdk.thread()
    await sdk.raw.runs.wait(thread, "steps", input=IN)
    await sdk.runs.wait(thread, "steps", command={"goto": "two", "update": {"log": ["jump"]}})
    await sdk.runs.wait(thread, "steps", command={"goto": {"node": "two", "input": IN}})


async def _breakpoint(sdk, **options):
    thread = await sdk.thread()
    await sdk.runs.wait(thread, "steps", input=IN, **options)
    await sdk.look_at(thread)
    await sdk.runs.wait(thread, "steps")
    await sdk.look_at(thread)


interrupt_before = partial(_breakpoint, interrupt_before=["two"])
interrupt_after = partial(_breakpoint, interrupt_after=["one"])
interrupt_before_all = partial(_breakpoint, interrupt_before="*")


async def after_seconds(sdk):
    thread = await sdk.thread()
    late = await sdk.runs.create(thread, "steps", input=IN, after_seconds=600)
    await sdk.look_at(thread)
    await sdk.runs.cancel(thread, late["run_id"], wait=True)
    await sdk.look_at(thread)
    await sdk.runs.wait(thread, "steps", input=IN, after_seconds=1)


async def _cancel(sdk, action):
    thread = await sdk.thread()
    run, _ = await sdk.held_run(thread)
    sdk.note("status", (await sdk.raw.runs.get(thread, run))["status"])
    await sdk.runs.cancel(thread, run, wait=True, action=action)
    await sdk.ended(thread)
    await sdk.look_at(thread)
    await sdk.threads.get_state(thread)


cancel = partial(_cancel, action="interrupt")
cancel_with_rollback = partial(_cancel, action="rollback")


async def cancel_many(sdk):
    thread = await sdk.thread()
    runs = [await sdk.raw.runs.create(thread, "steps", input=IN, after_seconds=600) for _ in range(2)]
    await sdk.runs.cancel_many(thread_id=thread, run_ids=[run["run_id"] for run in runs])
    await sdk.ended(thread)
    await sdk.look_at(thread)


async def _multitask(sdk, strategy):
    thread = await sdk.thread()
    _, gate = await sdk.held_run(thread)
    await sdk.runs.create(thread, "gated", input={"log": ["second"], "gate": ""}, multitask_strategy=strategy)
    if strategy in ("reject", "enqueue"):
        gate.open()
    await sdk.ended(thread)
    await sdk.look_at(thread)


multitask_reject = partial(_multitask, strategy="reject")
multitask_enqueue = partial(_multitask, strategy="enqueue")
multitask_interrupt = partial(_multitask, strategy="interrupt")
multitask_rollback = partial(_multitask, strategy="rollback")


async def _disconnect(sdk, choice):
    thread, gate = await sdk.thread(), sdk.gate()
    waiting = asyncio.create_task(sdk.runs.stream(thread, "gated", input=gate.input, on_disconnect=choice))
    await gate.reached()
    waiting.cancel()
    await asyncio.wait([waiting])
    if choice == "continue":
        gate.open()
    await sdk.ended(thread)
    await sdk.look_at(thread)


disconnect_cancels = partial(_disconnect, choice="cancel")
disconnect_continues = partial(_disconnect, choice="continue")


async def stateless(sdk):
    await sdk.runs.wait(None, "probe", input=IN, context={"tone": "warm"})
    await sdk.runs.wait(None, "probe", input=IN, config={"configurable": {"tone": "dry"}})
    kept = await sdk.runs.create(None, "steps", input=IN, on_completion="keep")
    await sdk.runs.join(kept["thread_id"], kept["run_id"])
    await sdk.look_at(kept["thread_id"])
    dropped = await sdk.runs.create(None, "steps", input=IN)

    async def is_gone():
        return not await sdk.raw.threads.search(ids=[dropped["thread_id"]])

    await until(is_gone)


async def durability(sdk):
    for choice in ("sync", "async"):
        await sdk.runs.wait(await sdk.thread(), "steps", input=IN, durability=choice)


async def durability_exit(sdk):
    await sdk.runs.wait(await sdk.thread(), "steps", input=IN, durability="exit")


async def batch(sdk):
    await sdk.runs.create_batch([{"assistant_id": graph, "input": IN} for graph in ("steps", "asks")])
