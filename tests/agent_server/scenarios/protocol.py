"""`client.threads.stream`."""

from contextlib import aclosing
from functools import partial

from tests.agent_server.recording import until

IN = {"log": ["in"]}
WEATHER = {"messages": [{"role": "user", "content": "weather?"}]}


async def _events(thread, *channels):
    """Those of these channels, until the run has ended."""
    seen = []
    async with aclosing(thread.events) as events:
        async for event in events:
            namespace, data = event["params"]["namespace"], event["params"]["data"]
            if event["method"] in channels:
                seen.append({"method": event["method"], "namespace": namespace, "data": data})
            if event["method"] == "lifecycle" and not namespace and data["event"] in ("completed", "failed"):
                return seen


async def _run(sdk, graph, input, channels):
    async with sdk.raw.threads.stream(assistant_id=graph) as thread:
        sdk.note("threads.stream", await thread.run.start(input=input))
        sdk.note("events", await _events(thread, "lifecycle", *channels))


values = partial(_run, graph="steps", input=IN, channels=["values"])
failure = partial(_run, graph="fails", input=IN, channels=["values"])
messages = partial(_run, graph="chat", input=WEATHER, channels=["messages"])


async def projections(sdk):
    async with sdk.raw.threads.stream(assistant_id="chat") as thread:
        await thread.run.start(input=WEATHER)
        replies = [message async for message in thread.messages]
        sdk.note("texts", [await reply.text for reply in replies])
        sdk.note("calls", [(await reply.output).tool_calls for reply in replies])
        sdk.note("output", [message["type"] for message in (await thread.output)["messages"]])


async def _respond(sdk, graph):
    async with sdk.raw.threads.stream(assistant_id=graph) as thread:
        await thread.run.start(input=IN)

        async def is_asked():
            return thread.interrupted

        await until(is_asked)
        await sdk.ended(thread.thread_id)
        sdk.note("asked", [(each["interrupt_id"], each["namespace"]) for each in thread.interrupts])
        await thread.run.respond("yes")
        sdk.note("output", await thread.output)
        sdk.note("events", await _events(thread, "lifecycle", "input.requested"))


respond = partial(_respond, graph="asks")
respond_in_a_subgraph = partial(_respond, graph="nested")


async def start_answers_an_interrupt(sdk):
    id = await sdk.thread()
    await sdk.raw.runs.wait(id, "asks", input=IN)
    async with sdk.raw.threads.stream(id, assistant_id="asks") as thread:
        await thread.run.start(input="yes")
    await sdk.ended(id)
    sdk.note("values", (await sdk.raw.threads.get_state(id))["values"])


async def refusals(sdk):
    id = await sdk.thread()
    for method, params in (
        ("run.start", {}),
        ("input.respond", {"interrupt_id": "0" * 32, "namespace": [], "response": 1}),
        ("state.fork", {}),
    ):
        reply = await sdk.raw.http.post(
            f"/threads/{id}/commands", json={"id": 7, "method": method, "params": params}
        )
        sdk.note(method, reply | {"message": bool(reply["message"])})
