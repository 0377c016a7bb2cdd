"""A LangGraph project that knows nothing of Deskhand."""

import asyncio
import operator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.utils import message_chunk_to_message
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime
from langgraph.types import interrupt


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]
    gate: str


@dataclass
class Context:
    tone: str = "plain"


def chain(*nodes, context=None):
    builder = StateGraph(Log, context_schema=context).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes))).compile()


async def one(state):
    get_stream_writer()({"progress": 1})
    return {"log": ["one"]}


async def two(state):
    return {"log": ["two"]}


async def ask(state):
    return {"log": [interrupt({"question": "Go on?"})]}


async def fail(state):
    raise ValueError("Out of stock")


async def hold(state):
    """Runs until the file that `gate` names exists, so that a test decides when a run ends."""
    if state["gate"]:
        gate = Path(state["gate"])
        gate.with_suffix(".reached").touch()
        while not await asyncio.to_thread(gate.exists):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return {"log": ["held"]}


async def look(state, config: RunnableConfig, runtime: Runtime[Context]):
    """What a node can see of its run."""
    asked = ("tone", "colour", "thread_id", "run_id", "assistant_id", "graph_id")
    await runtime.store.aput(("probe",), state["log"][0], {"seen": True})
    seen = {
        "tone": runtime.context and runtime.context.tone,
        "configurable": {name: config["configurable"].get(name) for name in asked},
        "metadata": {name: config["metadata"].get(name) for name in ("topic", *asked[2:])},
    }
    return {"log": [seen]}


@tool
async def weather(city: str) -> str:
    """Tell the weather."""
    return f"Sunny in {city}"


class Model(BaseChatModel):
    """Calls the tool when asked about the weather, and otherwise says three tokens."""

    _llm_type = property(lambda self: "scripted")

    def _stream(self, messages, stop=None, run_manager=None, **options):
        if messages[-1].text == "weather?":
            pieces = [{"name": "weather", "id": "call_1", "args": '{"city":'}, {"args": '"Oslo"}'}]
            chunks = [AIMessageChunk("", tool_call_chunks=[{"index": 0, **piece}]) for piece in pieces]
        else:
            chunks = [AIMessageChunk(token) for token in ("Hello", " there", "!")]
        return (ChatGenerationChunk(message=chunk) for chunk in chunks)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        first, *rest = (chunk.message for chunk in self._stream(messages))
        return ChatResult(generations=[ChatGeneration(message=message_chunk_to_message(first + rest))])


async def model(state):
    return {"messages": [await Model().ainvoke(state["messages"])]}


class Answer(TypedDict):
    log: Annotated[list, operator.add]


def factory(config: RunnableConfig):
    return chain(one) if config["configurable"].get("colour") == "red" else chain(one, two)


narrow = StateGraph(Log, output_schema=Answer).add_node(two).add_edge(START, "two").compile()
steps = chain(one, two)
asks = chain(one, ask, two)
nested = chain(one, ("inner", chain(one, ask)), two)
fails = chain(one, fail)
gated = chain(one, hold, two)
probe = chain(look, context=Context)
chat = (
    StateGraph(MessagesState)
    .add_node(model)
    .add_node("tools", ToolNode([weather]))
    .add_edge(START, "model")
    .add_conditional_edges("model", tools_condition)
    .add_edge("tools", "model")
    .compile()
)
