"""Webhooks that wait to be sent. The outbox holds only ids, so a forgotten job leaves nothing in it."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from deskhand.codec import digest
from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.lookup import records
from deskhand.engine.queue import SYSTEM_USER
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.engine.uploads import listed_in
from deskhand.errors import InvalidInput, Unavailable
from deskhand.toolcalls.ledger import Decision

DEFAULT_TYPES = ("approval.needed", "input.needed", "thread.handed_off", "job.ended")
TICKET_TYPES = ("ticket.created", "ticket.changed")
TYPES = (
    *DEFAULT_TYPES,
    *TICKET_TYPES,
    "approval.decided",
    "message.user",
    "message.assistant",
    "message.staff",
    "thread.taken_over",
    "thread.released",
    "thread.moved",
)


@dataclass(frozen=True)
class WebhookDelivery:
    type: str
    subject: str
    """The id of its job, or its ticket."""
    detail: str
    """The id of a call, an interrupt, a field of the job, or a change of the ticket."""
    written_ms: int
    age: float
    data: dict[str, Any] | None = None
    """None if its subject is gone, or is the desk's own job. A ticket's is left for the sender to read."""

    @property
    def name(self) -> str:
        return f"{self.type} {self.subject} {self.detail} {self.written_ms}"

    @property
    def id(self) -> str:
        return f"msg_{digest(self.name)}"

    @property
    def body(self) -> dict[str, Any]:
        time = datetime.fromtimestamp(self.written_ms / 1000, UTC).isoformat(timespec="milliseconds")
        return {"type": self.type, "timestamp": time, "data": self.data}


def target_of(url: str) -> str:
    return digest(url)[:12]


def check_address(url: str) -> Flow[None]:
    """No request may name an address of its own."""
    (targets,) = yield [("HGET", keys.COUNTS, "hooks:job.ended")]
    if target_of(url).encode() not in (targets or b"").split():
        raise InvalidInput(
            "A run's `webhook` must be one of DESKHAND_WEBHOOK_URLS, "
            "and DESKHAND_WEBHOOK_EVENTS must let `job.ended` through."
        )


def take(target: str, most: int, seconds: float) -> Flow[list[WebhookDelivery]]:
    """The deliveries that are due. Nobody else gets them for `seconds`."""
    ((now, *names),) = yield [script("post", target, most, int(1000 * seconds))]
    due = [
        WebhookDelivery(type, subject, detail, int(written), (now - int(written)) / 1000)
        for type, subject, detail, written in (name.decode().split() for name in names)
    ]
    job_ids = {each.subject for each in due if each.type not in TICKET_TYPES}
    try:
        found = {job.request.job_id: job for job in (yield from records(job_ids))}
    except Unavailable:  # Those of archived jobs are taken again later.
        found = {job.request.job_id: job for job in (yield from records(job_ids, live_only=True))}
        due = [each for each in due if each.subject in found]
    return [replace(each, data=_data(each.type, found.get(each.subject), each.detail)) for each in due]


def done(target: str, delivery: WebhookDelivery) -> Flow[None]:
    yield [("ZREM", keys.outbox(target), delivery.name)]


def postpone(target: str, delivery: WebhookDelivery, seconds: float) -> Flow[None]:
    due = delivery.written_ms + int(1000 * (delivery.age + seconds))
    yield [("ZADD", keys.outbox(target), "XX", due, delivery.name)]


def _data(type: str, job: JobRecord | None, detail: str) -> dict[str, Any] | None:
    if job is None or job.request.user == SYSTEM_USER:
        return None
    request, row = job.request, job.row
    data = {"job_id": request.job_id, "user": request.user, "thread": request.thread, "text": request.text}
    if request.schedule:
        data["schedule"] = request.schedule
    if type == "approval.needed":
        entry = job.entries[detail]
        return data | {
            "approval_id": detail,
            "tool": entry.name,
            "approver": entry.approver,
            "summary": entry.summary,
        }
    if type == "input.needed":
        return data | {"graph": request.graph, "interrupt_id": detail}
    if type == "thread.handed_off":
        return data | {"summary": row["hand_off"], "ticket": row.get("ticket")}
    if type == "job.ended":
        return data | {field: row.get(field) for field in ("status", "answer", "error")}
    if detail not in row:  # The job is as an older backup had it.
        return None
    kept: dict[str, Any] = json.loads(row[detail])
    if type == "message.user":  # A file's name may be personal, and is not masked.
        kept["files"] = [each.id for each in listed_in(kept.pop("message"), kept.pop("uploads"))]
    if type == "approval.decided":
        decision = Decision(**json.loads(kept.pop("decision")))
        kept |= vars(decision) | {"tool": job.entries[kept["approval_id"]].name}
    return data | kept
