"""Routes: what people decide."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.caller import Caller, Calling
from deskhand.api.replies import as_json
from deskhand.api.streams import Streaming
from deskhand.api.v1.shapes import (
    Approving,
    Completing,
    Forgetting,
    Limit,
    Offset,
    Rejecting,
    Roles,
    Settling,
)
from deskhand.client import hand_offs
from deskhand.client.submit import forget
from deskhand.engine import credentials, decisions, lists
from deskhand.engine.checks import amount, json_object, name, sentence
from deskhand.errors import Forbidden, NotFound
from deskhand.results import ApprovalRequest, AuditRecord, Call, UnansweredQuestion
from deskhand.toolcalls.ledger import USER, Decision, job_of

router = routing.router("Decisions")


_NO_APPROVERS = {"customer", "analyst", "developer", USER}
"""The roles that have other work, unless an approval names one."""


@router.get("/approvals", response_model=list[ApprovalRequest])
async def list_approvals(
    caller: Calling,
    limit: Limit = 100,
    offset: Offset = 0,
    roles: Roles = None,
    approvers: Annotated[list[str] | None, Query(description="Only those that wait for these roles.")] = None,
) -> Response:
    """The calls that wait for a decision, oldest first: all for staff, and for others those that are theirs to give."""
    wanted = None if approvers is None else set(filter(None, approvers))
    if not caller.has("staff"):
        wanted = {role for role in caller.holder.roles if role != USER and (wanted is None or role in wanted)}
    within = (
        caller.approver_reach if roles is None else caller.within(filter(None, roles), caller.approver_reach)
    )
    found = await caller.run(lists.approvals(limit=limit, offset=offset, roles=within, approvers=wanted))
    if not found and _NO_APPROVERS.issuperset(caller.holder.roles):
        caller.require("staff")
    return as_json(found)


@router.post("/approvals/{approval_id}/approve", status_code=204)
async def approve(approval_id: str, caller: Calling, body: Approving = Approving()) -> None:  # noqa: B008
    """Let a call run, with `arguments` replacing those of the same name."""
    edits = None if body.arguments is None else json_object("arguments", body.arguments)
    await _decide(caller, approval_id, Decision("approved", caller.as_user("by", body.given), edits or None))


@router.post("/approvals/{approval_id}/reject", status_code=204)
async def reject(approval_id: str, caller: Calling, body: Rejecting = Rejecting()) -> None:  # noqa: B008
    """Refuse a call. The user may be told the reason."""
    by, reason = caller.as_user("by", body.given), sentence("reason", body.reason)
    await _decide(caller, approval_id, Decision("rejected", by, reason=reason))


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
    await caller.run(hand_offs.settle(call_id, by=caller.as_user("by", body.given), happened=body.happened))


@router.get("/audit", response_model=list[AuditRecord])
async def list_audit(
    caller: Calling,
    limit: Limit = 100,
    user: str | None = None,
    tool: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    before: Annotated[str | None, Query(description="The last call id of the previous page.")] = None,
    roles: Roles = None,
) -> Response:
    """For staff: the newest writes and decisions, masked."""
    caller.require("staff")
    page = lists.audit(
        limit, user=user, tool=tool, since=since, until=until, before=before, roles=caller.listing(roles)
    )
    return as_json(await caller.run(page))


@router.get("/unanswered", response_model=list[UnansweredQuestion])
async def list_unanswered(
    caller: Calling,
    limit: Limit = 100,
    since: datetime | None = None,
    before: Annotated[str | None, Query(description="The last call id of the previous page.")] = None,
    roles: Roles = None,
) -> Response:
    """For staff: the newest questions that found no help article, masked."""
    caller.require("staff")
    return as_json(
        await caller.run(lists.unanswered(limit, since=since, before=before, roles=caller.listing(roles)))
    )


@router.post("/calls/{call_id}/complete", status_code=204)
async def complete(call_id: str, caller: Calling, body: Completing = Completing()) -> None:  # noqa: B008
    """For services and staff: answer a call whose tool has raised `Pending`."""
    await caller.job(job_of(call_id))
    if not caller.holder.service:
        caller.require("staff")
    await caller.run(decisions.complete(call_id, **body.given))


@router.post("/forget", status_code=204)
async def forget_user(body: Forgetting, caller: Calling, streams: Streaming) -> None:
    """For staff and services: remove a person who has no role beyond the key's, with their threads and keys."""
    caller.require("staff", *(["customer"] if caller.holder.service else []))
    caller.within(await caller.run(credentials.roles_of(name("user", body.user))), caller.reach)
    with streams.holding(caller):
        await streams.connection.run(forget(body.user, timeout=min(60, amount("timeout", body.timeout, 0))))


async def _decide(caller: Caller, approval_id: str, decision: Decision) -> None:
    """An approval is given by its role, and a confirmation only by the user."""
    try:
        job, entry = await caller.run(decisions.find_approval(approval_id))
    except NotFound:
        await caller.job(job_of(approval_id))
        caller.require("staff")
        raise
    if (
        entry.approver != USER
        and caller.has(str(entry.approver))
        and caller.may_decide_for(job.request.roles)
    ):
        return await caller.run(decisions.decide(job, entry, decision))
    await caller.job(job.request.job_id)
    if entry.approver == USER and (job.request.user == caller.holder.user or caller.holder.service):
        return await caller.run(decisions.decide(job, entry, decision))
    if caller.acts_for_others and entry.passed_on:
        return await caller.run(decisions.check_repeated(job, entry, decision))
    if entry.approver == USER:
        raise Forbidden("Only the user can give or refuse this confirmation.")
    caller.require(str(entry.approver))
