"""The node at which a job waits for a person's decision."""

from deskhand.nodes import pending
from deskhand.nodes.history import last_reply
from deskhand.nodes.state import State, Update, desk_node
from deskhand.nodes.studio import DECISIONS, StudioRun, ask_in_studio
from deskhand.toolcalls.outages import is_due
from deskhand.toolcalls.run import Run


@desk_node
async def approval(state: State, run: Run) -> Update:
    """A worker finds each decision in the ledger, under its call's id, so none can reach another call."""
    asking = [
        entry
        for entry in run.entries.values()
        if entry.status == "asking" and not entry.task and is_due(run, entry)
    ]
    undecided = [entry for entry in asking if entry.id not in run.decisions]
    if not undecided or undecided[0] is not asking[0] or run.stop:
        return {}
    reply = last_reply(state["messages"])
    if not (isinstance(run, StudioRun) and reply):
        raise pending.wait(run)
    decision, reply = ask_in_studio(run, undecided), reply.model_copy(deep=True)
    reply.additional_kwargs.setdefault(DECISIONS, []).append([undecided[0].id, vars(decision)])
    return {"messages": [reply]}
