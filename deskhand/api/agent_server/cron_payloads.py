"""Between a cron's payload, which is its request as it was sent, and the schedule that runs it."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, PlainSerializer

from deskhand.api.agent_server.access import Access
from deskhand.api.agent_server.bodies import Object, RunCreate, RunSettings
from deskhand.api.agent_server.starting import draft_own_part
from deskhand.api.v1.jobs import quota_for
from deskhand.api.v1.schedules import owner_of
from deskhand.client.schedules import job_of
from deskhand.engine import assistants, keys, thread_info
from deskhand.engine.schedules.stored import Definition
from deskhand.engine.thread_info import ThreadInfo
from deskhand.engine.vaults import hidden, revealed
from deskhand.errors import Conflict, InvalidInput
from deskhand.toolcalls.ledger import DESK_GRAPH

TIMING = ("schedule", "timezone", "end_time", "enabled")
_SENT = ("input", "context", "config")


def _in_utc_unless_said(time: datetime) -> datetime:
    if not 1970 < time.year < 9999:
        raise ValueError("its year is out of range")
    return time if time.tzinfo else time.replace(tzinfo=UTC)


Time = Annotated[datetime, AfterValidator(_in_utc_unless_said), PlainSerializer(datetime.isoformat)]


class CronPatch(RunSettings):
    schedule: str | None = None
    timezone: str | None = None
    end_time: Time | None = None
    enabled: bool | None = None
    on_run_completed: Literal["delete", "keep"] | None = None


class CronCreate(CronPatch):
    schedule: str
    assistant_id: str
    multitask_strategy: Literal["reject", "rollback", "interrupt", "enqueue"] | None = None
    checkpoint_during: Literal[True] | None = None


async def define(access: Access, thread: ThreadInfo | None, payload: Object) -> Definition:
    """Its run meets every check that one sent now would. The assistant's settings are added at each firing."""
    owner, run = owner_of(access.caller), access.caller.run
    asked = {key: value for key, value in payload.items() if key not in TIMING}
    if (completion := asked.pop("on_run_completed", None)) and thread:
        raise InvalidInput("`on_run_completed` is for a cron with no thread; leave it out.")
    if "checkpoint_id" in asked.get("config", {}).get("configurable", {}):
        raise InvalidInput("A cron cannot start from a `checkpoint_id`; leave it out.")
    body = RunCreate(**asked, on_completion=completion)
    assistant = await access.assistant(body.assistant_id)
    draft = await draft_own_part(access, thread, body, assistant, streams=body.stream_mode is not None)
    user = draft.request["user"]
    job = await run(
        job_of(replace(draft, thread=thread.name if thread else None), quota_for(access.caller, user))
    )

    payload, sealed = payload | {"assistant_id": assistant.assistant_id}, list[str]()
    if assistant.graph_id == DESK_GRAPH:
        sent, sealed = await run(hidden(user, {key: payload[key] for key in _SENT if key in payload}))
        payload |= sent
    return Definition(job=job, owner=owner, extra={"payload": payload, "sealed": sealed}, **_timing(payload))


async def redefine(access: Access, old: Definition, changes: Object) -> Definition:
    """A change to what it runs is checked as a new cron would be, and passes it to the key that made the change."""
    payload, user, name = of(old), old.request["user"], old.job["thread"]
    if changes.keys() <= set(TIMING):
        payload |= changes
        return replace(old, extra=old.extra and old.extra | {"payload": payload}, **_timing(payload))
    if not old.extra:
        raise Conflict(
            f"This cron was made with `client.schedule`; here only {', '.join(TIMING)} can change."
        )
    if "metadata" in changes:
        changes = changes | {"metadata": payload.get("metadata", {}) | changes["metadata"]}
    payload = await access.caller.run(revealed(user, payload, old.extra["sealed"])) | changes
    thread = await access.caller.run(thread_info.describe(keys.thread_id(user, name))) if name else None
    if name and not (thread and await access.sees(thread)):
        raise Conflict("This cron's thread is gone or out of reach; delete the cron, and create another.")
    return await define(replace(access, user=user, named_roles=old.request["roles"]), thread, payload)


def of(definition: Definition) -> Object:
    """Return its payload, masked. A schedule of our own client's gets the one that is nearest."""
    if definition.extra:
        return dict(definition.extra["payload"])
    text, until = definition.job["text"], definition.until
    return {
        "assistant_id": assistants.default_id(definition.request["graph"]),
        "schedule": definition.cron,
        "timezone": definition.timezone,
        "end_time": until and datetime.fromtimestamp(until / 1000, UTC).isoformat(),
        "enabled": definition.enabled,
        "input": {"messages": [{"role": "user", "content": text}]} if text else definition.job["input"],
        "context": definition.request.get("context"),
        "on_run_completed": "keep",
    }


def _timing(payload: Object) -> Object:
    """Unlike our own client's, a cron's zone is UTC unless it names one."""
    end = payload.get("end_time")
    return {
        "cron": payload["schedule"],
        "timezone": payload.get("timezone", "UTC"),
        "enabled": payload.get("enabled", True),
        "until": end and int(1000 * datetime.fromisoformat(end).timestamp()),
    }
