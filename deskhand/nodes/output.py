"""Holding an answer to its agent's `output`: back to the model twice at most, and then the job fails."""

import asyncio
import time
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.agent import Agent
from deskhand.codec import digest, dumps
from deskhand.llm.notes import FROM_SYSTEM, OUTCOMES, kind_of, outcomes_in
from deskhand.output import Misfit, Output
from deskhand.privacy.outputs import hide_output
from deskhand.toolcalls.run import Run

MAX_REPAIRS = 2
_STEP = "output"
_LONGEST_FAULT = 2000


def instructions(output: Output | None) -> str:
    if output is None:
        return ""
    return (
        "\n\nA program reads your final answer. Once you have called the tools that you need, answer with nothing "
        f"but JSON that fits this JSON Schema:\n{dumps(output.schema)}"
    )


def may_transfer(run: Run, agent: Agent) -> bool:
    """Whoever names an agent that has an `output` counts on that shape, which another agent would not give."""
    return agent.output is None or run.request.agent != agent.name


async def fault_in(run: Run, output: Output, history: Sequence[BaseMessage], reply: AIMessage) -> str | None:
    """Return why the answer does not fit, masked. One that fits is rewritten as its validated JSON."""
    if reply.additional_kwargs.get("cut_short"):
        return "it was cut off at the length limit, so make it shorter"
    text = _last_result(history) if _is_from_offline_model(reply) else reply.text
    try:
        valid = await asyncio.to_thread(output.read, str(text), run.vault)
    except Misfit as misfit:
        return str(hide_output(run.vault, str(misfit))[0])[:_LONGEST_FAULT]
    masked, numbers = hide_output(run.vault, valid)
    reply.content = dumps(masked)
    run.note(output_numbers=dumps(numbers))
    reply.additional_kwargs.pop("footer", None)
    return None


def may_repair(run: Run, reply: AIMessage) -> bool:
    """Counted over the job, because a model may call tools between its tries."""
    repairs = sum(step["kind"] == "retry" and step["name"] == _STEP for step in run.steps)
    return repairs < MAX_REPAIRS and not _is_from_offline_model(reply)


def repair(run: Run, reply: AIMessage, fault: str) -> HumanMessage:
    """Return what to tell the model about its answer."""
    run.trace("retry", _STEP, time.time(), error=fault, said=reply.text)
    return HumanMessage(
        f"{FROM_SYSTEM} Your answer does not fit the JSON Schema: {fault}. Answer again, with the JSON alone."
    )


def failure(run: Run, agent: Agent, reply: AIMessage, fault: str) -> str:
    if _is_from_offline_model(reply):
        return (
            f"The offline model can only pass on a tool's result, and had none that fits the `output` of "
            f"{agent.name!r}. Set DESKHAND_MODEL."
        )
    return (
        f"The model gave no answer that fits the `output` of {agent.name!r} in {MAX_REPAIRS + 1} tries: "
        f"{run.vault.redact(fault)}. Explain the fields in the prompt, or use a stronger model."
    )


def put_off(agent: Agent) -> str:
    return (
        f"{agent.name!r} gave no output, because newer messages on its thread have put off its write. "
        "Submit it again, and wait for the answer before the next message."
    )


def note_valid(run: Run, answer: AIMessage) -> None:
    """A client reads `output` from the answer, and only from this one: a later node may replace it."""
    run.note(output_digest=digest(answer.text))


def _is_from_offline_model(reply: AIMessage) -> bool:
    return bool(reply.additional_kwargs.get("verbatim"))


def _last_result(history: Sequence[BaseMessage]) -> str:
    last = outcomes_in(history[-1])[2][-1] if kind_of(history[-1]) == OUTCOMES else history[-1]
    return str(last.text) if isinstance(last, ToolMessage) and last.status == "success" else ""
