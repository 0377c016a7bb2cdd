"""The step at which a job waits for a person's decision."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, interrupt

from deskhand.language import plain_answer
from deskhand.nodes.sentences import labelled, say
from deskhand.nodes.state import State, run_of
from deskhand.nodes.studio import DECISIONS
from deskhand.toolcalls.ledger import Decision
from deskhand.toolcalls.run import Run


async def approval_node(state: State, config: RunnableConfig) -> Command[Any]:
    """A worker finds each decision in the ledger, under its call's id, so none can reach another call.

    Only Studio answers the interrupt itself: with true or "yes", or with {"arguments": …} to edit.
    """
    run = run_of(state, config)
    asking = [entry for entry in run.entries.values() if entry.status == "asking"]
    undecided = [entry for entry in asking if entry.id not in run.decisions]
    if undecided and undecided[0] is asking[0] and not run.stop:
        summaries = "\n".join(_quoted(entry.summary or "") for entry in undecided if entry.approver == "user")
        answer = interrupt(
            {
                "approvals": [
                    {"id": entry.id, "tool": entry.name, "approver": entry.approver, "summary": entry.summary}
                    for entry in undecided
                ],
                "answer": _say(state, run, "confirm" if summaries else "staff", summary=summaries),
                "notice": _say(state, run, "notice"),
            }
        )
        edits = answer.get("arguments") if isinstance(answer, dict) else None
        agreed = (
            answer is True or isinstance(edits, dict) or (isinstance(answer, str) and plain_answer(answer))
        )
        decision = Decision("approved" if agreed else "rejected", "studio", run.vault.hide(edits))
        reply = state["messages"][-1].model_copy(deep=True)
        reply.additional_kwargs.setdefault(DECISIONS, []).append([undecided[0].id, vars(decision)])
        return Command(goto="tools", update={"messages": [reply]})
    return Command(goto="tools")


def _say(state: State, run: Run, sentence: str, **values: str) -> str:
    text = say(sentence, run.request.text, **values)
    return labelled(text, run.request.text) if state.get("offline") else text


def _quoted(summary: str) -> str:
    """As an indented block, where Markdown leaves the user's words as text."""
    return "\n".join(f"    {line}" for line in summary.splitlines() or ["?"])
