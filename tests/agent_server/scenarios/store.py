from uuid import uuid4

IN = {"log": ["in"]}


async def items(sdk):
    space = [str(uuid4()), "notes"]
    await sdk.store.put_item(space, "a", {"n": 1, "text": "退款"})
    await sdk.store.get_item(space, "a")
    await sdk.store.put_item(space, "a", {"n": 2})
    await sdk.store.get_item(space, "a")
    await sdk.store.delete_item(space, "a")
    await sdk.store.get_item(space, "a")
    await sdk.store.delete_item(space, "a")


async def search(sdk):
    root = str(uuid4())
    for n, space in enumerate((["a", "x"], ["a", "y"], ["b", "x"])):
        await sdk.raw.store.put_item([root, *space], f"k{n}", {"n": n})
    await sdk.store.search_items([root, "b"])
    await sdk.store.search_items([root], filter={"n": 1})
    await sdk.store.search_items([root], filter={"n": {"$gt": 1}})
    await sdk.store.search_items([root], limit=2, offset=3)
    await sdk.store.list_namespaces([root])
    await sdk.store.list_namespaces([root], suffix=["x"])
    await sdk.store.list_namespaces([root], max_depth=2, limit=1, offset=1)


async def written_by_a_node(sdk):
    name = str(uuid4())
    await sdk.raw.runs.wait(None, "probe", input={"log": [name]})
    await sdk.store.get_item(["probe"], name)
