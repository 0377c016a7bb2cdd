"""Holding an answer's figures to the results of tools: back to the model once, and then marked."""

import asyncio
import time
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.language.sentences import say
from deskhand.llm import notes
from deskhand.reports.grounding import unsupported
from deskhand.toolcalls.run import Run

_STEP = "figures"


async def doubts(history: Sequence[BaseMessage], reply: AIMessage) -> list[str]:
    """The figures that nothing supports, if the reply is an answer."""
    if reply.tool_calls or reply.additional_kwargs.get("verbatim"):
        return []
    results = [each.text for each in history if isinstance(each, ToolMessage)]
    asked = []
    for message in history:
        if notes.kind_of(message) == notes.OUTCOMES:
            results += [each.text for each in notes.outcomes_in(message)[2]]
        elif isinstance(message, HumanMessage):
            asked.append(message.text)
    return await asyncio.to_thread(unsupported, reply.text, results, asked)


def may_challenge(run: Run) -> bool:
    return not any(step["name"] == _STEP for step in run.steps)


def challenge(run: Run, reply: AIMessage, doubted: list[str]) -> HumanMessage:
    """What to tell the model about its answer."""
    run.trace("retry", _STEP, time.time(), unsupported=doubted, said=reply.text)
    return HumanMessage(
        f"{notes.FROM_SYSTEM} No tool's result holds these figures, on the row that you gave them for: "
        f"{'; '.join(doubted)}. Name each row as the result spells it, and do no arithmetic. "
        "Correct them, get them with a tool, or answer without them. The user has not seen your last answer."
    )


def mark(run: Run, answer: AIMessage, doubted: list[str]) -> None:
    warning = say("unsupported", run.language, figures="; ".join(doubted))
    answer.content = f"{answer.text}\n\n{warning}"
