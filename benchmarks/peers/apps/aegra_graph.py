"""The flat graph for Aegra, on the faster of the openai SDK's two HTTP clients."""

import gc

from openai import DefaultAioHttpClient

from benchmarks.peers.apps.flat_graph import PROMPT, bound_model, compile_around

model = bound_model(http_async_client=DefaultAioHttpClient())


async def agent(state):
    return {"messages": [await model.ainvoke([PROMPT, *state["messages"]])]}


graph = compile_around(agent)
gc.freeze()  # As Deskhand's worker does.
