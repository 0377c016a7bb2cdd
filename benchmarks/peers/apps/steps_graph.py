"""Three nodes and no model, so that nearly all of a run's cost is the server's."""

import gc
import re

from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.peers import job


async def find_order(state):
    return {"messages": [("ai", re.search(r"ORD-(\d+)", state["messages"][-1].content)[1])]}


async def open_ticket(state):
    return {"messages": [("ai", f"REF-{state['messages'][-1].content}")]}


async def agent(state):
    return {"messages": [("ai", job.expected(state["messages"][-1].content.removeprefix("REF-"), 1))]}


builder = StateGraph(MessagesState).add_sequence([find_order, open_ticket, agent])
graph = builder.add_edge(START, "find_order").compile()
gc.freeze()  # As Deskhand's worker does.
