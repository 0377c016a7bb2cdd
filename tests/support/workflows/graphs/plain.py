"""Ordinary LangGraph graphs. Like the lab's tools they keep an outside record, and wait at a gate if asked to."""

import asyncio
import contextlib
import enum
import operator
import os
import sys
import threading
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store, get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel
from tools.lab import is_open, mark, marks, pass_gate

from deskhand import ToolError, context, tool
from tools import lab

QUICK_RETRY = RetryPolicy(initial_interval=0.01, jitter=False, retry_on=Exception)


class Log(TypedDict, total=False):
    tag: str
    steps: list[str]
    log: Annotated[list[Any], operator.add]


def chain(schema, *nodes, **options):
    """The nodes one after another."""
    graph = StateGraph(schema, context_schema=options.pop("context_schema", None))
    return graph.add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(**options)


def act(tag, step):
    """Do one thing that a test has asked for by name. With `~` after it, swallow whatever it raises."""
    name, _, argument = step.rstrip("~").partition(":")
    with contextlib.suppress(Exception) if step.endswith("~") else contextlib.nullcontext():
        match name:
            case "mark":
                return mark(tag, argument)
            case "gate":
                return pass_gate(tag)
            case "ask":
                return interrupt(argument)
            case "raise":
                raise ValueError("password=hunter2")
            case "raise_until_open" if not is_open(tag):
                raise ValueError("Not yet.")
            case "raise_once" if not is_open(f"raised-{tag}"):
                (lab.LAB / f"gate-raised-{tag}").touch()
                raise ValueError("Only once.")
            case "raise_once" | "raise_until_open":
                return None
            case "raise_when_paying":
                while not marks(tag):
                    time.sleep(0.02)
                raise ValueError("Too late.")
            case "card_or_cash":
                try:
                    return card(tag)
                except ToolError:
                    return lab.pay(tag)
            case "store":
                try:
                    return get_store().put(("late", tag), "key", {})
                finally:
                    (lab.LAB / f"stored-{tag}-{argument}").touch()
            case "stored":
                return len(get_store().search(("late", argument)))
            case "exit":
                sys.exit(3)
            case "pay_by_count":
                return lab.pay(tag, marks(tag) + 1)
            case "pay_gated":
                return lab.pay(tag, gated=True)
            case "pay_once_gated":
                return lab.pay_once(tag, gated=True)
            case "ship_gated":
                return lab.ship(tag, gated=True)
            case "refuse":
                return lab.refuse(argument)
            case "give_up":
                return lab.give_up(argument)
            case "local_slow":
                return local_slow(tag)
        return getattr(lab, name)(tag, *([argument] if argument else []))


@tool(slow=True, read_only=True)
def local_slow(tag: str) -> str:
    """Read slowly, from outside tools/."""
    mark(tag, "local_slow")
    return "slow"


@tool
def card(tag: str) -> None:
    """Write, once the gate is open."""
    if not is_open(tag):
        raise ToolError("Declined.")
    mark(tag, "card")


def do(state: Log):
    return {"log": [repr(act(state["tag"], step)) for step in state["steps"]]}


async def do_async(state: Log):
    await asyncio.sleep(0)
    return do(state)


def outer(inner, durability=None, **options):
    def call_inner(state: Log):
        done = inner.invoke({"tag": state["tag"], "steps": state["steps"]}, durability=durability)
        act(state["tag"], "raise_once" if options else "mark:after")
        return {"log": done["log"]}

    return StateGraph(Log).add_node(call_inner, **options).add_edge(START, "call_inner").compile()


doer = chain(Log, do)
async_doer = chain(Log, do_async)
retrying = StateGraph(Log).add_node(do, retry_policy=QUICK_RETRY).add_edge(START, "do").compile()
nested = outer(doer)
nested_unsaved = outer(chain(Log, do, checkpointer=False))
nested_lazy = outer(doer, durability="exit")
nested_retrying = outer(doer, retry_policy=QUICK_RETRY)
hasty = chain(Log, do).with_config(metadata={"timeout": 0.5})
hasty_async = chain(Log, do_async).with_config(metadata={"timeout": 0.5})
for_staff = chain(Log, do).with_config(metadata={"roles": ["staff"]})
for_people = chain(Log, do).with_config(metadata={"roles": ["customer", "staff"]})


@task
def do_task(tag: str, step: str) -> str:
    return repr(act(tag, step))


@entrypoint(checkpointer=InMemorySaver())
def functional(given: dict, *, previous=None) -> dict:
    return {
        "log": [
            *(previous or {}).get("log", []),
            *(do_task(given["tag"], each).result() for each in given["steps"]),
        ]
    }


def branch(state: Log):
    return {"log": [repr(act(state["tag"], step)) for step in state["steps"][0].split("+")]}


def fan(state: Log):
    return [Send("branch", {"tag": state["tag"], "steps": [step]}) for step in state["steps"]]


parallel = StateGraph(Log).add_node(branch).add_conditional_edges(START, fan).compile()


def first(state: Log):
    mark(state["tag"], "first")
    return {"log": ["first"]}


def second(state: Log):
    mark(state["tag"], "second")
    return do(state)


def third(state: Log):
    mark(state["tag"], "third")
    return {"log": ["third"]}


steps = chain(Log, first, second, third)
stops_before = chain(Log, first, second, third, interrupt_before=["third"])
stops_after = chain(Log, first, second, third, interrupt_after=["first", "third"])
stops_inside = StateGraph(Log).add_node("inner", stops_before).add_edge(START, "inner").compile()
subgraph = StateGraph(Log).add_node("inner", steps).add_edge(START, "inner").compile()


def fail_until_open(state: Log):
    act(state["tag"], "raise_until_open")


def after_a_while(state: Log):
    time.sleep(0.3)  # So that the events of its start are stored before it ends, and carry nothing else.
    return do(state)


def call_slowly_then_wait(state: Log):
    chain(Log, after_a_while).invoke({"tag": state["tag"], "steps": state["steps"]})
    pass_gate(state["tag"])


outlasting = chain(Log, call_slowly_then_wait)
beside_a_retry = StateGraph(Log).add_node(after_a_while).add_edge(START, "after_a_while")
beside_a_retry.add_node(fail_until_open, retry_policy=RetryPolicy(initial_interval=100, retry_on=Exception))
beside_a_retry.add_edge(START, "fail_until_open")


def twin(state: Log):
    """Whichever has made the call first makes it last when it runs again, after its twin has paused."""
    tag, is_first = state["tag"], state["steps"] == ["first"]
    turn = f"{tag}-again" if is_open(tag) else f"{tag}-once"
    if is_first == is_open(tag):
        pass_gate(turn)
    try:
        return {"log": [lab.pay_big.as_langchain().invoke({"tag": tag, "amount": 50})]}
    finally:
        (lab.LAB / f"gate-{turn}").touch()


twins = StateGraph(Log).add_node("branch", twin).add_conditional_edges(START, fan)


class Outbox(TypedDict):
    messages: list[dict]


def draft(state: Outbox):
    return {"messages": [{"to": "bo", "body": "Hello"}]}


outbox = chain(Outbox, draft)


def spin(state: Log) -> Command:
    return Command(goto="spin" if len(state["log"]) < int(state["steps"][0]) else END, update={"log": [0]})


looping = StateGraph(Log).add_node(spin).add_edge(START, "spin").compile().with_config(recursion_limit=10)


class Size(enum.Enum):
    SMALL = "s"


class Item(BaseModel):
    price: Decimal
    size: Size
    sold: dict[date, tuple[int, int]]


@dataclass
class Basket:
    items: list[Item]


class Typed(TypedDict, total=False):
    basket: Basket
    seen: str
    spoil: bool
    lock: Any


def keep(state: Typed):
    if state.get("spoil"):
        return {"lock": threading.Lock(), "spoil": False}
    item = Item(price=Decimal("1.10"), size=Size.SMALL, sold={date(2026, 1, 2): (1, 2)})
    return {"seen": repr(state.get("basket")), "basket": Basket([item])}


typed = chain(Typed, keep)


@dataclass
class Settings:
    greeting: str = "Hello"


def remember(state: Log, runtime: Runtime[Settings]):
    get_stream_writer()({"type": "note", "to": "ada@example.org"})
    get_stream_writer()("half")
    context().progress(0.5, "halfway")
    context().state["visits"] = context().state.get("visits", 0) + 1
    context().attach("a.txt", "a")
    before = runtime.store.get(("people", context().user), "last")
    runtime.store.put(("people", context().user), "last", {"tag": state["tag"]})
    seen = [runtime.context.greeting, context().user, context().data, context().state["visits"]]
    return {"log": [*seen, before and before.value]}


surroundings = chain(Log, remember, context_schema=Settings)


def blocker(state: Log):
    mark(state["tag"], "blocking")
    pass_gate(state["tag"])


async def async_blocker(state: Log):
    blocker(state)


async def async_sleeper(state: Log):
    mark(state["tag"], "sleeping")
    try:
        await asyncio.sleep(600)
    finally:
        mark(state["tag"], "cancelled")


blocking, async_blocking, sleeping = (chain(Log, each) for each in (blocker, async_blocker, async_sleeper))


class Order(BaseModel):
    size: int


def ask_for_order(state: Log):
    return {"log": [interrupt("Which size?", response_schema=Order).size]}


checked = chain(Log, ask_for_order)


def size_up(state: MessagesState):
    return {"messages": [("ai", f"{state['messages'][-1].text}: {interrupt('Which size?')}")]}


asking_chat = chain(MessagesState, size_up)
model = ChatOpenAI(model="scripted", max_retries=0)


def talk(state: MessagesState):
    model.with_config(tags=["nostream"]).invoke([("system", "Judge."), ("user", "hidden")])
    return {"messages": [model.invoke([("system", "Talk."), *state["messages"]])]}


async def talk_async(state: MessagesState):
    await model.with_config(tags=["nostream"]).ainvoke([("system", "Judge."), ("user", "hidden")])
    return {"messages": [await model.ainvoke([("system", "Talk."), *state["messages"]], {"callbacks": []})]}


chat, async_chat = chain(MessagesState, talk), chain(MessagesState, talk_async)


class Growing(TypedDict, total=False):
    notes: Annotated[list[str], operator.add]
    deltas: Annotated[
        list[int],
        DeltaChannel(
            lambda known, writes: known + [each for write in writes for each in write], snapshot_frequency=7
        ),
    ]


def grow(state: Growing):
    return {"notes": [os.urandom(250).hex()], "deltas": [len(state.get("notes", []))]}


growing = chain(Growing, grow)


def made_for(config):
    def greet(state: Log):
        return {"log": [config["configurable"].get("greeting") or config["configurable"].get("cron_id")]}

    return chain(Log, greet)


@contextlib.asynccontextmanager
async def made_with_resources(runtime):
    opened = time.time()

    def use(state: Log):
        return {"log": [opened > 0, runtime.store is not None, runtime.execution_runtime.context]}

    yield StateGraph(Log).add_node(use).add_edge(START, "use")
