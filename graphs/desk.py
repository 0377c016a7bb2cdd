"""The desk's state machine. To put a node between two others, add it and point the edge at it."""

from collections.abc import Hashable
from pathlib import Path

from langgraph.graph import END, START, StateGraph

from deskhand import nodes
from deskhand.project import load_project
from deskhand.records.tickets import open_hand_off

project = load_project(Path(__file__).resolve().parents[1])
desk = StateGraph(nodes.State, input_schema=nodes.Chat, context_schema=nodes.Caller)

# Any node that returns {"agent": NAME} can be the router. This one is cheap to run again, so it skips its sync to disk.
desk.add_node("router", nodes.make_router(project), metadata={"durable": False})
for name, agent in project.agents.items():
    desk.add_node(name, nodes.make_agent(project, agent))
desk.add_node("tools", nodes.make_tools(project))
desk.add_node("approval", nodes.approval)
desk.add_node("hand_off", nodes.make_hand_off(open_ticket=open_hand_off))

to_agents: dict[Hashable, str] = {name: name for name in project.agents}
desk.add_edge(START, "router")
desk.add_conditional_edges(
    "router", nodes.after_router, {**to_agents, "needs a person": "hand_off", "no agent": END}
)
for name in project.agents:
    desk.add_conditional_edges(
        name, nodes.after_agent, {"calls tools": "tools", "has answered": END, "needs a person": "hand_off"}
    )
desk.add_conditional_edges(
    "tools",
    nodes.after_tools,
    {**to_agents, "needs approval": "approval", "needs a person": "hand_off", "no agent": "router"},
)
desk.add_edge("approval", "tools")
desk.add_edge("hand_off", END)

# No checkpointer here: a worker brings Redis, and Studio brings its own.
graph = desk.compile(name="desk")
