from uuid import uuid4

IN = {"log": ["in"]}


async def defaults(sdk):
    [default] = await sdk.assistants.search(graph_id="chat")
    await sdk.assistants.get(default["assistant_id"])
    await sdk.assistants.count(graph_id="chat")
    await sdk.assistants.get_versions(default["assistant_id"])


async def drawings_and_schemas(sdk):
    for graph in ("nested", "probe"):
        id = (await sdk.raw.assistants.create(graph))["assistant_id"]
        await sdk.assistants.get_graph(id)
        await sdk.assistants.get_graph(id, xray=True)
        await sdk.assistants.get_schemas(id)
        await sdk.assistants.get_subgraphs(id)
        await sdk.assistants.get_subgraphs(id, "inner", recurse=True)
    await sdk.assistants.get_graph("steps")


async def versions(sdk):
    made = await sdk.assistants.create(
        "probe", context={"tone": "warm"}, metadata={"topic": "a"}, name="Warm", description="Kind"
    )
    id = made["assistant_id"]
    await sdk.assistants.update(id, context={"tone": "dry"}, metadata={"more": 1}, name="Dry")
    await sdk.runs.wait(None, id, input=IN)
    await sdk.assistants.get_versions(id)
    await sdk.assistants.get_versions(id, limit=1, offset=1)
    await sdk.assistants.set_latest(id, 1)
    await sdk.runs.wait(None, id, input=IN)
    await sdk.runs.wait(None, id, input=IN, context={"tone": "own"})
    await sdk.assistants.update(id, description="Third")
    await sdk.assistants.delete(id)
    await sdk.assistants.get(id)


async def search(sdk):
    tag = {"tag": str(uuid4())}
    for name in ("Beta", "Alpha", "Gamma"):
        await sdk.assistants.create("steps", {"tags": ["t"]}, metadata=tag, name=name)
    await sdk.assistants.search(metadata=tag)
    await sdk.assistants.search(metadata=tag, sort_by="name", sort_order="asc", select=["name", "version"])
    await sdk.assistants.search(metadata=tag, limit=1, offset=1, response_format="object")
    await sdk.assistants.search(metadata=tag, name="alp")
    await sdk.assistants.count(metadata=tag)


async def delete_with_threads(sdk):
    id, thread = (await sdk.raw.assistants.create("steps"))["assistant_id"], await sdk.thread()
    await sdk.runs.wait(thread, id, input=IN)
    await sdk.assistants.delete(id, delete_threads=True)
    await sdk.threads.get(thread)


async def refusals(sdk):
    id = str(uuid4())
    await sdk.assistants.update(id, name="Nobody")
    await sdk.assistants.delete(id)
    await sdk.assistants.create("unknown")
    await sdk.assistants.create("steps", assistant_id=id)
    await sdk.assistants.create("steps", assistant_id=id)
    await sdk.assistants.create("steps", assistant_id=id, name="Other", if_exists="do_nothing")
