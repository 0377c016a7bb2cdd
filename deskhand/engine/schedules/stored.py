"""Schedules in Redis: saving, reading and removing them. `lua/_schedules.lua` has the map of their keys."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any
from zoneinfo import ZoneInfo

from deskhand.codec import digest, dumps
from deskhand.engine import keys
from deskhand.engine.checks import name
from deskhand.engine.connection import Flow
from deskhand.engine.queue import refusal
from deskhand.engine.record import pairs
from deskhand.engine.run_options import options_in
from deskhand.engine.schedules.times import next_time
from deskhand.engine.scripts import TellsRepeats, script
from deskhand.errors import Conflict, Forbidden, InvalidInput, NotFound
from deskhand.results import Schedule

_READ_AT_ONCE = 200


@dataclass(frozen=True)
class Owner:
    """The key that a schedule was made with. A client on Redis has none."""

    api_key: str = ""
    """Its digest."""
    roles: list[str] | None = None
    """The key's roles, if the graph must list one of them."""


@dataclass(frozen=True)
class Definition:
    cron: str
    timezone: str
    job: dict[str, Any]
    """The arguments for `enqueue`, masked."""
    owner: Owner = field(default_factory=Owner)
    enabled: bool = True
    until: int | None = None
    """The time in ms after which it fires no more."""
    extra: dict[str, Any] = field(default_factory=dict)
    """What the Agent Server API keeps with a cron."""

    @property
    def request(self) -> dict[str, Any]:
        request: dict[str, Any] = self.job["request"]
        return request

    @property
    def assistant_id(self) -> str | None:
        """Only a cron has one."""
        return options_in(self.request.get("options")).assistant_id or None


class Stored:
    def __init__(self, id: str, reply: list[bytes]) -> None:
        self.id, self.row = id, pairs(reply)
        fields = json.loads(self.row["definition"])
        self.definition = Definition(**fields | {"owner": Owner(**fields["owner"])})

    def time(self, which: str) -> datetime | None:
        """Return `created`, `updated`, `next` or `fired`."""
        ms = self.row.get(which)
        return datetime.fromtimestamp(int(ms) / 1000, UTC) if ms else None

    def shown(self) -> Schedule:
        definition, request = self.definition, self.definition.request
        next_run, last_run = self.time("next") if definition.enabled else None, self.time("fired")
        zone = ZoneInfo(definition.timezone)
        return Schedule(
            id=self.id,
            cron=definition.cron,
            timezone=definition.timezone,
            user=request["user"],
            roles=request["roles"],
            graph=request["graph"],
            text=definition.job["text"],
            input=definition.job["input"],
            thread=definition.job["thread"],
            next_run=next_run and next_run.astimezone(zone),
            last_run=last_run and last_run.astimezone(zone),
            last_job=self.row.get("job"),
            error=self.row.get("error"),
        )


def save(id: str, definition: Definition, replaces: Stored | None = None) -> Flow[Stored]:
    """Store a new schedule, or change one. To save the same one again changes nothing."""
    ((seconds, _),) = yield [("TIME",)]
    due = next_time(definition.cron, definition.timezone, 1000 * int(seconds))
    if due is None:
        raise InvalidInput(
            f"No date fits the cron expression {definition.cron!r}; check its days and months."
        )
    has_ended = definition.until is not None and due > definition.until
    # Sealing the same value twice gives two different texts.
    fingerprint = digest(
        definition.cron, definition.timezone, definition.job | {"sealed": None, "quota": None}
    )
    (reply,) = yield [
        script(
            "save_schedule",
            *(id, keys.user_id(definition.request["user"]), definition.owner.api_key),
            dumps(vars(definition) | {"owner": vars(definition.owner)}),
            *(fingerprint, "" if has_ended else due, int(definition.enabled), definition.job["quota"]),
            *(
                token_hex(8),
                replaces.row["version"] if replaces else "",
                int(_keeps_time(replaces, definition)),
            ),
        )
    ]
    match reply:
        case [b"ok", *fields]:
            return Stored(id, fields)
        case [b"missing"]:
            raise missing(id)
        case [b"no_key"]:
            raise Forbidden("A schedule needs a lasting API key; `deskhand keys add NAME` makes one.")
        case [b"changed"]:
            raise Conflict(f"Schedule {id} was changed meanwhile; read it, and try again.")
        case [b"conflict"]:
            raise Conflict(
                "This key was already used for another schedule; remove that one, or use a new key."
            )
    reason, *details = (part.decode() for part in reply)
    raise refusal(reason, details, definition.request["graph"])


def _keeps_time(old: Stored | None, new: Definition) -> bool:
    """A change of something else must not skip a firing that is overdue."""
    timing = ("cron", "timezone", "enabled", "until")
    return old is not None and all(getattr(old.definition, each) == getattr(new, each) for each in timing)


def read(ids: list[str]) -> Flow[list[Stored]]:
    """Return those that still exist."""
    replies = yield [("HGETALL", keys.schedule(id)) for id in ids]
    return [Stored(id, reply) for id, reply in zip(ids, replies, strict=True) if reply]


def find(schedule_id: str) -> Flow[Stored]:
    for found in (yield from read([name("schedule id", schedule_id)])):
        return found
    raise missing(schedule_id)


def matching(
    user: str | None, fits: Callable[[Stored], bool] = lambda each: True, most: float = float("inf")
) -> Flow[list[Stored]]:
    """Return the user's schedules, or everybody's, oldest first. It stops reading once it has `most`."""
    (ids,) = yield [("ZRANGE", keys.SCHEDULES if user is None else keys.schedules_of(user), 0, -1)]
    found: list[Stored] = []
    for at in range(0, len(ids), _READ_AT_ONCE):
        found += filter(fits, (yield from read([id.decode() for id in ids[at : at + _READ_AT_ONCE]])))
        if len(found) >= most:
            break
    return found


def unschedule(schedule_id: str) -> Flow[None]:
    """Remove a schedule. The jobs that it has started go on."""
    (removed,) = yield [script("unschedule", name("schedule id", schedule_id), TellsRepeats(""))]
    if not removed:
        raise missing(schedule_id)


def remove(ids: list[str]) -> Flow[None]:
    """Remove those that still exist."""
    yield [script("unschedule", id, "") for id in ids]


def remove_for_key(api_key: str) -> Flow[None]:
    (ids,) = yield [("SMEMBERS", keys.schedules_of_key(api_key))]
    yield from remove([id.decode() for id in ids])


def missing(schedule_id: str) -> NotFound:
    return NotFound(f"There is no schedule {schedule_id!r}; `schedules` lists them.")
