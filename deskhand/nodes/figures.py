"""Holding an answer's figures to the results of tools: back to the model once, and then marked."""

import asyncio
import time
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.codec import dumps
from deskhand.grounding import unsupported
from deskhand.nodes.sentences import say
from deskhand.tooling.run import Run

_STEP = "figures"


async def challenge(run: Run, history: Sequence[BaseMessage], reply: AIMessage) -> HumanMessage | None:
    """What to tell the model about its answer, the first time in a job that it makes figures up."""
    if reply.tool_calls or any(step["name"] == _STEP for step in run.steps):
        return None
    if not (doubted := await asyncio.to_thread(_doubted, history, reply)):
        return None
    run.trace("retry", _STEP, time.time(), unsupported=doubted, said=reply.text)
    return HumanMessage(
        f"[From the system, not the user] No tool's result holds these figures: {', '.join(doubted)}. "
        "Get them with a tool, or answer without them. The user has not seen your last answer."
    )


async def mark(run: Run, history: Sequence[BaseMessage], answer: AIMessage) -> None:
    if doubted := await asyncio.to_thread(_doubted, history, answer):
        warning = say("unsupported", run.request.text, figures="; ".join(doubted))
        answer.content = f"{answer.text}\n\n{warning}"
        run.note(unsupported=dumps(doubted))


def _doubted(history: Sequence[BaseMessage], answer: AIMessage) -> list[str]:
    results = [each.text for each in history if isinstance(each, ToolMessage)]
    return unsupported(
        answer.text, results, [each.text for each in history if isinstance(each, HumanMessage)]
    )
