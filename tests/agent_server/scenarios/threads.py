from uuid import uuid4

IN = {"log": ["in"]}


async def create_update_delete(sdk):
    id = (await sdk.threads.create(metadata={"a": 1}))["thread_id"]
    await sdk.threads.create(thread_id=id)
    await sdk.threads.create(thread_id=id, metadata={"a": 2}, if_exists="do_nothing")
    await sdk.threads.update(id, metadata={"b": {"c": 1}})
    await sdk.threads.update(id, metadata={"a": 3}, return_minimal=True)
    await sdk.threads.get(id)
    await sdk.threads.get_state(id)
    await sdk.threads.get_history(id)
    await sdk.threads.delete(id)
    await sdk.threads.get(id)


async def missing(sdk):
    id = str(uuid4())
    await sdk.threads.update(id, metadata={})
    await sdk.threads.delete(id)
    await sdk.threads.get_state(id)
    await sdk.threads.get_history(id)
    await sdk.runs.list(id)
    await sdk.threads.update_state(await sdk.thread(), IN)


async def search(sdk):
    tag = {"tag": str(uuid4())}
    ids = [await sdk.thread(metadata=tag | {"n": n}) for n in range(3)]
    await sdk.raw.runs.wait(ids[0], "steps", input=IN | {"gate": "north"})
    await sdk.raw.runs.wait(ids[1], "asks", input=IN)
    await sdk.threads.search(metadata=tag, sort_by="created_at", sort_order="desc")
    await sdk.threads.search(metadata=tag, status="interrupted", select=["thread_id", "status"])
    await sdk.threads.search(ids=ids[:2], values={"gate": "north"}, select=["thread_id"])
    await sdk.threads.search(metadata=tag, limit=1, offset=1, sort_by="created_at", sort_order="asc")
    await sdk.threads.search(ids=ids[:1], select=["thread_id"], extract={"last": "values.log[-1]"})
    await sdk.threads.count(metadata=tag)
    await sdk.threads.count(metadata=tag, status="idle")


async def history(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "steps", input=IN, metadata={"topic": "a"})
    await sdk.threads.get_state(id)
    states = await sdk.threads.get_history(id)
    await sdk.threads.get_history(id, limit=1, before={"configurable": states[1]["checkpoint"]})
    await sdk.threads.get_history(id, metadata={"step": 1})
    await sdk.threads.get_state(id, checkpoint=states[1]["checkpoint"])
    await sdk.threads.get_state(id, checkpoint_id=states[2]["checkpoint_id"])


async def update_state(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "steps", input=IN)
    await sdk.threads.update_state(id, {"log": ["edit"]}, as_node="one")
    await sdk.threads.get_state(id)
    await sdk.look_at(id)
    await sdk.runs.wait(id, "steps")
    await sdk.threads.update_state(id, {"log": ["after"]})
    await sdk.look_at(id)


async def update_state_while_busy(sdk):
    id = await sdk.thread()
    run, gate = await sdk.held_run(id)
    await sdk.threads.update_state(id, IN)
    gate.open()
    await sdk.runs.join(id, run)


async def forks(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "steps", input=IN)
    before_two = (await sdk.raw.threads.get_history(id))[1]
    fork = await sdk.threads.update_state(id, {"log": ["edit"]}, checkpoint=before_two["checkpoint"])
    await sdk.runs.wait(id, "steps", checkpoint=fork["checkpoint"])
    await sdk.runs.wait(id, "steps", checkpoint_id=before_two["checkpoint_id"])
    await sdk.runs.wait(id, "steps", input={"log": ["other"]}, checkpoint=before_two["checkpoint"])
    await sdk.threads.get_history(id, limit=20)


async def subgraph_state(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "nested", input=IN)
    inner = (await sdk.threads.get_state(id))["tasks"][0]["checkpoint"]
    await sdk.threads.get_state(id, subgraphs=True)
    await sdk.threads.get_state(id, checkpoint=inner)
    await sdk.threads.get_history(id, checkpoint=inner)
    await sdk.threads.update_state(id, {"log": ["edit"]}, as_node="ask", checkpoint=inner)
    await sdk.runs.wait(id, "nested")


async def fork_in_a_subgraph(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "nested", input=IN)
    inner = (await sdk.raw.threads.get_state(id, subgraphs=True))["tasks"][0]["state"]["checkpoint"]
    await sdk.raw.runs.wait(id, "nested", command={"resume": "yes"})
    await sdk.runs.wait(id, "nested", checkpoint=inner)
    await sdk.runs.wait(id, "nested", command={"resume": "no"})


async def copy(sdk):
    id = await sdk.thread(metadata={"a": 1})
    await sdk.raw.runs.wait(id, "steps", input=IN)
    other = (await sdk.threads.copy(id))["thread_id"]
    sdk.note("history", [state["values"] for state in await sdk.raw.threads.get_history(other)])
    await sdk.runs.wait(other, "steps", input={"log": ["more"]})
    await sdk.look_at(id)


async def supersteps(sdk):
    steps = [{"updates": [{"values": IN, "as_node": "one"}]}]
    id = (await sdk.threads.create(graph_id="steps", supersteps=steps))["thread_id"]
    await sdk.threads.get_state(id)
    await sdk.runs.wait(id, "steps")


async def prune(sdk):
    id = await sdk.thread()
    await sdk.threads.prune([id])
    await sdk.threads.get(id)


async def delete_while_busy(sdk):
    id = await sdk.thread()
    _, gate = await sdk.held_run(id)
    await sdk.raw.runs.create(id, "gated", input=IN)
    await sdk.threads.delete(id)
    await sdk.threads.get(id)
    gate.open()
