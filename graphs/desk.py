"""The desk's state machine. Each node names its own next step, from among its `destinations`."""

from pathlib import Path

from langgraph.graph import END, START, StateGraph

from deskhand import nodes
from deskhand.project import load_project
from deskhand.records.tickets import open_hand_off

project = load_project(Path(__file__).resolve().parents[1])
agents = tuple(project.agents)

desk = StateGraph(nodes.State, input_schema=nodes.Chat, context_schema=nodes.Caller)
desk.add_edge(START, "router")
desk.add_node("router", nodes.router_node(project), destinations=(*agents, END))
for name, agent in project.agents.items():
    desk.add_node(name, nodes.agent_node(project, agent), destinations=("tools", END))
desk.add_node("tools", nodes.tools_node(project), destinations=(*agents, "approval", "hand_off", "router"))
desk.add_node("approval", nodes.approval_node, destinations=("tools",))
desk.add_node("hand_off", nodes.hand_off_node(open_ticket=open_hand_off), destinations=(END,))
nodes.follow_edits(desk)

# No checkpointer here: a worker brings Redis, and Studio brings its own.
graph = desk.compile(name="desk")
