"""The peers' graph. It does not stream from the model, which spares them work that Deskhand does."""

from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.peers import shop

TOOLS = [tool(function, parse_docstring=True) for function in shop.TOOLS]
PROMPT = SystemMessage(shop.PROMPT)


def bound_model(**options):
    return ChatOpenAI(model="mock", disable_streaming=True, **options).bind_tools(TOOLS)


def compile_around(agent):
    graph = StateGraph(MessagesState)
    graph.add_node("agent", agent)
    graph.add_node("tools", ToolNode(TOOLS))
    graph.add_edge(START, "agent")
    graph.add_conditional_edges("agent", tools_condition)
    graph.add_edge("tools", "agent")
    return graph.compile()
