"""Routes: what people decide."""

from typing import Any

from fastapi import Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming
from deskhand.api.v1.shapes import Approving, Forgetting, Limit, Offset, Rejecting, Roles, Settling, Signed
from deskhand.client.submit import forget
from deskhand.engine import credentials, decisions, jobs, lists
from deskhand.engine.checks import amount, name
from deskhand.errors import Forbidden
from deskhand.results import ApprovalRequest, Call
from deskhand.toolcalls.ledger import job_of

router = routing.router("Decisions")


@router.get("/approvals", response_model=list[ApprovalRequest])
async def list_approvals(
    caller: Calling, limit: Limit = 100, offset: Offset = 0, roles: Roles = None
) -> Response:
    """For staff: the calls that wait for a decision, oldest first."""
    caller.require("staff")
    return as_json(await caller.run(lists.approvals(limit=limit, offset=offset, roles=caller.listing(roles))))


@router.post("/approvals/{approval_id}/approve", status_code=204)
async def approve(approval_id: str, caller: Calling, body: Approving = Approving()) -> None:  # noqa: B008
    """Let a call run, with `arguments` replacing those of the same name."""
    await caller.run(decisions.approve(approval_id, **await _decision(caller, approval_id, body)))


@router.post("/approvals/{approval_id}/reject", status_code=204)
async def reject(approval_id: str, caller: Calling, body: Rejecting = Rejecting()) -> None:  # noqa: B008
    """Refuse a call. The user may be told the reason."""
    await caller.run(decisions.reject(approval_id, **await _decision(caller, approval_id, body)))


@router.get("/unsettled", response_model=list[Call])
async def list_unsettled(
    caller: Calling, limit: Limit = 100, offset: Offset = 0, roles: Roles = None
) -> Response:
    """For staff: the writes whose outcome nobody knows, oldest first."""
    caller.require("staff")
    return as_json(await caller.run(lists.unsettled(limit=limit, offset=offset, roles=caller.listing(roles))))


@router.post("/unsettled/{call_id}/settle", status_code=204)
async def settle(call_id: str, body: Settling, caller: Calling) -> None:
    """For staff: say what came of such a write."""
    await caller.job(job_of(call_id))
    caller.require("staff")
    await caller.run(decisions.settle(call_id, by=caller.as_user("by", body.given), happened=body.happened))


@router.post("/forget", status_code=204)
async def forget_user(body: Forgetting, caller: Calling, streams: Streaming) -> None:
    """For staff and services: remove a person who has no role beyond the key's, with their threads and keys."""
    caller.require("staff", *(["customer"] if caller.holder.service else []))
    caller.within(await caller.run(credentials.roles_of(name("user", body.user))), caller.reach)
    with streams.holding(caller):
        await streams.connection.run(forget(body.user, timeout=min(60, amount("timeout", body.timeout, 0))))


async def _decision(caller: Caller, approval_id: str, body: Signed) -> dict[str, Any]:
    """Staff give a staff approval, and only the user gives their own confirmation."""
    job = await caller.job(job_of(approval_id))
    for record in await caller.run(jobs.records([job.id])):
        entry = record.entries.get(approval_id)
        if not entry or entry.approver != "user":
            caller.require("staff")
        elif record.request.user != caller.holder.user and not caller.holder.service:
            raise Forbidden("Only the user can give or refuse this confirmation.")
    return body.given | {"by": caller.as_user("by", body.given)}
