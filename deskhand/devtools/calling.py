"""One tool through a job's call path, with no model and no Redis: the ledger is in memory."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast
from uuid import uuid4

from deskhand.errors import NotFound, suggest
from deskhand.privacy.vault import Vault, new_key
from deskhand.project import Project
from deskhand.results import Call, File
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest, call_id
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import as_json
from deskhand.toolcalls.tool import AnyTool, Approval
from deskhand.toolcalls.turn import Turn


@dataclass(frozen=True)
class Called:
    status: str
    """As in a job's `calls`, or `needs_approval` if nobody decided."""
    result: Any
    """As the model would read it: JSON, and masked."""
    error: str | None
    approval: Approval | None
    hand_off: str | None
    calls: list[Call]
    """Those that a composite made."""
    files: list[File]
    state: dict[str, Any]


class _SingleCall(Run):
    def __init__(self, request: JobRequest) -> None:
        super().__init__(request, Vault(request.user, new_key().encode()))
        self.files: dict[str, bytes] = {}

    def keep(self, changed: Mapping[str, Any], removed: set[str], files: Mapping[str, bytes]) -> None:
        super().keep(changed, removed, files)
        self.files |= files


def tool_named(project: Project, name: str) -> AnyTool:
    if name not in project.tools:
        raise NotFound(f"There is no tool {name!r}. {suggest(name, project.tools)}")
    return project.tools[name]


def call_tool(
    tool: AnyTool,
    arguments: Mapping[str, Any] | None = None,
    *,
    user: str = "anonymous",
    roles: Iterable[str] = ("customer",),
    approve: bool | Callable[[Approval], bool | None] | None = None,
    data: Mapping[str, Any] | None = None,
    state: Mapping[str, Any] | None = None,
    scratch: bool = False,
) -> Called:
    """Permit, validate, approve, run and mask. `approve` decides where the tool asks; None leaves it unrun."""
    job = uuid4().hex
    run = _SingleCall(JobRequest(job, "", user, frozenset(roles), job, data=dict(data or {})))
    run.scratch, run.state = scratch, dict(state or {})
    turn = Turn(run, {tool.name: tool})
    entry = turn.enter(call_id(job, 1), tool.name, run.vault.hide(as_json(dict(arguments or {}))))

    with asyncio.Runner() as runner:
        runner.run(turn.advance([entry]))
        approval = Approval(entry.approver, run.vault.reveal(entry.summary or "")) if entry.approver else None
        if approval and (agreed := approve(approval) if callable(approve) else approve) is not None:
            run.decisions[entry.id] = Decision("approved" if agreed else "rejected", user)
            runner.run(turn.advance([entry]))
    return Called(
        "needs_approval" if entry.status == "asking" else entry.status,
        entry.result,
        entry.error,
        approval,
        run.vault.reveal(entry.hand_off),
        [_finished(each) for each in run.entries.values() if each.parent],
        [File(name, content) for name, content in run.files.items()],
        run.state,
    )


def _finished(entry: Entry) -> Call:
    status = cast(Any, entry.status)
    return Call(entry.id, entry.parent, entry.name, entry.arguments, status, entry.result, entry.error)
