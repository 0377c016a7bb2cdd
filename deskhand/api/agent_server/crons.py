"""Routes: crons. Each is a schedule, and each schedule is a cron."""

from datetime import UTC, datetime
from typing import Literal
from uuid import uuid4

from fastapi import Response

from deskhand.api import routing
from deskhand.api.agent_server import cron_payloads
from deskhand.api.agent_server.access import Access, Accessing, require_uuid
from deskhand.api.agent_server.bodies import Object
from deskhand.api.agent_server.cron_payloads import TIMING, CronCreate, CronPatch
from deskhand.api.agent_server.listing import Page, page_of
from deskhand.api.replies import as_json
from deskhand.api.v1.schedules import sees_input
from deskhand.api.v1.shapes import Body
from deskhand.codec import contains
from deskhand.engine import assistants, keys
from deskhand.engine.checks import json_object
from deskhand.engine.schedules import stored
from deskhand.engine.schedules.stored import Stored
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import Forbidden, InvalidInput

router = routing.agent_server_router()

_FIELDS = (
    *("cron_id", "assistant_id", "thread_id", "user_id", "schedule", "timezone", "end_time", "enabled"),
    *("payload", "metadata", "on_run_completed", "next_run_date", "created_at", "updated_at"),
)


class CronCount(Body):
    assistant_id: str | None = None
    thread_id: str | None = None
    enabled: bool | None = None
    metadata: Object | None = None


class CronSearch(CronCount, Page):
    sort_by: (
        Literal[
            "cron_id", "assistant_id", "thread_id", "next_run_date", "end_time", "created_at", "updated_at"
        ]
        | None
    ) = None


@router.post("/runs/crons")
async def create_cron(body: CronCreate, access: Accessing) -> Response:
    """Each of its runs has a new thread."""
    return await _create(access, None, body)


@router.post("/threads/{thread_id}/runs/crons")
async def create_thread_cron(thread_id: str, body: CronCreate, access: Accessing) -> Response:
    return await _create(access, await access.thread(thread_id), body)


async def _create(access: Access, thread: ThreadInfo | None, body: CronCreate) -> Response:
    definition = await cron_payloads.define(access, thread, body.model_dump(mode="json", exclude_none=True))
    return as_json(_shown(access, await access.caller.run(stored.save(str(uuid4()), definition))))


@router.post("/runs/crons/search")
async def search_crons(body: CronSearch, access: Accessing) -> Response:
    found = await _matching(access, body)
    if body.select and "now" in body.select:
        found = [each | {"now": datetime.now(UTC)} for each in found]
    return page_of(found, body, body.sort_by, (*_FIELDS, "now"))


@router.post("/runs/crons/count")
async def count_crons(body: CronCount, access: Accessing) -> Response:
    return as_json(len(await _matching(access, body)))


@router.get("/runs/crons/{cron_id}")
async def get_cron(cron_id: str, access: Accessing) -> Response:
    return as_json(_shown(access, await _reached(access, cron_id)))


@router.patch("/runs/crons/{cron_id}")
async def update_cron(cron_id: str, body: CronPatch, access: Accessing) -> Response:
    old = await _reached(access, cron_id)
    user = old.definition.request["user"]
    if not sees_input(access.caller, old) or not (access.caller.holder.service or user == access.user):
        raise Forbidden("Only a service, or the user's own key that made this cron, may change it.")
    changes = body.model_dump(mode="json", exclude_none=True)
    if "end_time" in body.model_fields_set:  # Null takes the end away.
        changes.setdefault("end_time", None)
    if not changes:
        raise InvalidInput("The body is empty; say what to change.")
    definition = await cron_payloads.redefine(access, old.definition, changes)
    return as_json(_shown(access, await access.caller.run(stored.save(old.id, definition, old))))


@router.delete("/runs/crons/{cron_id}", status_code=204)
async def delete_cron(cron_id: str, access: Accessing) -> None:
    await access.caller.run(stored.remove([(await _reached(access, cron_id)).id]))


async def _reached(access: Access, cron_id: str) -> Stored:
    found = await access.caller.run(stored.find(require_uuid("cron id", cron_id)))
    if not (await access.sees_schedule())(found):
        raise stored.missing(cron_id)
    return found


async def _matching(access: Access, wanted: CronCount) -> list[Object]:
    user = None if access.caller.acts_for_others and not access.is_for_one_user else access.user
    found = await access.caller.run(stored.matching(user, await access.sees_schedule()))
    assistant = wanted.assistant_id and (
        assistants.as_uuid(wanted.assistant_id) or assistants.default_id(wanted.assistant_id)
    )
    exact = {"assistant_id": assistant, "thread_id": wanted.thread_id, "enabled": wanted.enabled}
    fields: Object = {key: value for key, value in exact.items() if value is not None}
    fields["metadata"] = json_object("metadata", wanted.metadata or {})
    return [each for each in (_shown(access, each) for each in found) if contains(each, fields)]


def _shown(access: Access, schedule: Stored) -> Object:
    definition = schedule.definition
    user, thread, payload = definition.request["user"], definition.job["thread"], cron_payloads.of(definition)
    if not sees_input(access.caller, schedule):
        payload = {key: value for key, value in payload.items() if key in (*TIMING, "assistant_id")}
    config = payload.get("config", {})
    configurable = config.get("configurable", {}) | {"cron_id": schedule.id}
    return {
        "cron_id": schedule.id,
        "assistant_id": payload["assistant_id"],
        "thread_id": thread and access.shown_id(keys.thread_id(user, thread), user, thread),
        "user_id": user,
        "schedule": definition.cron,
        "timezone": payload.get("timezone"),
        "end_time": definition.until and datetime.fromtimestamp(definition.until / 1000, UTC),
        "enabled": definition.enabled,
        "payload": payload | {"config": config | {"configurable": configurable}},
        "metadata": payload.get("metadata", {}),
        "on_run_completed": None if thread else payload.get("on_run_completed", "delete"),
        "next_run_date": schedule.time("next"),
        "created_at": schedule.time("created"),
        "updated_at": schedule.time("updated"),
    }
