from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command

from tests.agent_server.project.plain_graphs import Log, two

IN = {"log": ["in"]}


async def _parent(sdk, graph):
    builder = StateGraph(Log).add_sequence([("remote", RemoteGraph(graph, client=sdk.raw)), two])
    parent = builder.add_edge(START, "remote").compile(InMemorySaver())
    return parent, {"configurable": {"thread_id": await sdk.thread()}}


async def as_a_subgraph(sdk):
    parent, config = await _parent(sdk, "steps")
    parts = parent.astream(IN, config, stream_mode=["updates", "custom"], subgraphs=True)
    sdk.note("parts", [part async for part in parts])


async def interrupted_as_a_subgraph(sdk):
    parent, config = await _parent(sdk, "asks")
    sdk.note("asked", [each.value for each in (await parent.ainvoke(IN, config))["__interrupt__"]])
    remote = RemoteGraph("asks", client=sdk.raw)
    sdk.note("next", (await remote.aget_state(config)).next)
    sdk.note("resumed", await remote.ainvoke(Command(resume="yes"), config))
    sdk.note("history", [state.values async for state in remote.aget_state_history(config)])
    sdk.note("nodes", sorted((await remote.aget_graph()).nodes))
