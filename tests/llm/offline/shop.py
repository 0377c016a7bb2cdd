"""Tools shaped like the shipped ones, with no records behind them, and a thread to talk to them in."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage

from deskhand.llm.offline import OfflineModel
from deskhand.project import load_project
from tools._phrases import NOT_FOR, PHRASES


@dataclass
class Spec:
    name: str
    description: str
    parameters: dict = field(default_factory=dict)
    read_only: bool = False
    examples: tuple = ()
    counterexamples: tuple = ()


def spec(name, description, /, required=(), read_only=False, **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return Spec(name, description, schema, read_only, PHRASES.get(name, ()), NOT_FOR.get(name, ()))


def optional(schema):
    return {"anyOf": [schema, {"type": "null"}], "default": None}


def choices(**synonyms):
    return {"type": "array", "items": {"type": "string", "enum": list(synonyms), "x-synonyms": synonyms}}


TEXT = {"type": "string"}
ORDER = TEXT | {"description": "The order number, such as ORD-1001."}
TICKET = TEXT | {"description": "The ticket number, such as TKT-12."}
STATUS = optional({"enum": ["open", "pending", "resolved", "closed"]})
PRIORITY = optional({"enum": ["low", "normal", "high", "urgent"]})
QUERY = {
    "metrics": choices(
        revenue=["sales", "销售", "销售额"], orders=["订单"], refunds=["退款"], tickets=["工单"]
    ),
    "by": choices(region=["地区"], product=["产品"], status=["状态"], day=[], month=["月"], year=[]),
    "period": optional(TEXT | {"format": "period"}),
    "where": optional({"type": "object"}),
}
FRONT_DESK = [
    spec("check_order_status", "Look up an order and its shipment.", ["order_id"], True, order_id=ORDER),
    spec(
        "request_refund",
        "Refund an order. Use when the customer asks for their money back; not for questions on policy.",
        ["order_id", "reason"],
        order_id=ORDER,
        reason=TEXT | {"maxLength": 200},
        amount=optional({"type": "number"}),
    ),
    spec(
        "create_support_ticket",
        "Open a ticket for a problem.",
        ["description"],
        description=TEXT,
        order_id=ORDER,
        priority=PRIORITY,
    ),
    spec(
        "find_tickets",
        "Find support tickets.",
        [],
        True,
        ticket_id=TICKET,
        status=STATUS,
        query=optional(TEXT),
    ),
    spec(
        "update_ticket",
        "Change a ticket.",
        ["ticket_id"],
        ticket_id=TICKET,
        comment=optional(TEXT),
        status=STATUS,
        priority=PRIORITY,
    ),
    spec("escalate_to_human", "Pass the conversation to a person.", ["summary"], summary=TEXT),
]
ANALYTICS = [
    spec("list_metrics", "List the metrics and dimensions.", [], True),
    spec("query_metrics", "Compute metrics over a period.", ["metrics"], True, **QUERY),
    spec("export_report", "Export metrics as a file.", ["metrics"], **QUERY),
]
WEATHER = spec("get_weather", "Get the current weather for a city.", ["city"], True, city=TEXT)


def shipped(agent):
    return list(load_project(Path(__file__).parents[3]).agents[agent].tools.values())


class Thread:
    def __init__(self, tools):
        self.model = OfflineModel(tools=tools)
        self.messages = [SystemMessage("You are a help desk.")]

    def say(self, text, result="ok", status="success"):
        """The calls that the message led to, each answered with `result`. The reply is left in `answer`."""
        self.messages.append(HumanMessage(text))
        self.messages.append(reply := self.model.invoke(self.messages))
        content = result if isinstance(result, str) else json.dumps(result)
        for call in reply.tool_calls:
            self.messages.append(
                ToolMessage(content, name=call["name"], tool_call_id=call["id"], status=status)
            )
        if reply.tool_calls:
            self.messages.append(self.model.invoke(self.messages))
            assert not self.messages[-1].tool_calls
        self.answer = self.messages[-1].text
        self.asking = self.messages[-1].additional_kwargs.get("offline", {}).get("asking")
        return [(call["name"], call["args"]) for call in reply.tool_calls]
