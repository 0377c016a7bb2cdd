"""Webhooks that wait to be sent. The outbox holds only ids, so a forgotten job leaves nothing in it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from deskhand.codec import digest
from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.lookup import records
from deskhand.engine.queue import SYSTEM_USER
from deskhand.engine.record import JobRecord
from deskhand.engine.scripts import script
from deskhand.errors import Unavailable

TYPES = ("approval.needed", "input.needed", "thread.handed_off", "job.ended")


@dataclass(frozen=True)
class WebhookDelivery:
    name: str
    age: float
    body: dict[str, Any] | None
    """None if its job is gone, or is the desk's own."""

    @property
    def id(self) -> str:
        return f"msg_{digest(self.name)}"


def take(target: str, most: int, seconds: float) -> Flow[list[WebhookDelivery]]:
    """The deliveries that are due. Nobody else gets them for `seconds`."""
    ((now, *due),) = yield [script("post", target, most, int(1000 * seconds))]
    names = [name.decode() for name in due]
    job_ids = {name.split()[1] for name in names}
    try:
        found = {job.request.job_id: job for job in (yield from records(job_ids))}
    except Unavailable:  # Those of archived jobs are taken again later.
        found = {job.request.job_id: job for job in (yield from records(job_ids, live_only=True))}
        names = [name for name in names if name.split()[1] in found]
    deliveries = []
    for name in names:
        type, job_id, call_id, written = name.split()
        time = datetime.fromtimestamp(int(written) / 1000, UTC).isoformat(timespec="milliseconds")
        job = found.get(job_id)
        body = (
            {"type": type, "timestamp": time, "data": _data(type, job, call_id)}
            if job and job.request.user != SYSTEM_USER
            else None
        )
        deliveries.append(WebhookDelivery(name, (now - int(written)) / 1000, body))
    return deliveries


def done(target: str, delivery: WebhookDelivery) -> Flow[None]:
    yield [("ZREM", keys.outbox(target), delivery.name)]


def postpone(target: str, delivery: WebhookDelivery, seconds: float) -> Flow[None]:
    due = int(delivery.name.split()[3]) + int(1000 * (delivery.age + seconds))
    yield [("ZADD", keys.outbox(target), "XX", due, delivery.name)]


def _data(type: str, job: JobRecord, call_id: str) -> dict[str, Any]:
    request, row = job.request, job.row
    data = {"job_id": request.job_id, "user": request.user, "thread": request.thread, "text": request.text}
    if request.schedule:
        data["schedule"] = request.schedule
    if type == "approval.needed":
        entry = job.entries[call_id]
        return data | {
            "approval_id": call_id,
            "tool": entry.name,
            "approver": entry.approver,
            "summary": entry.summary,
        }
    if type == "input.needed":
        return data | {"graph": request.graph, "interrupt_id": call_id}
    if type == "thread.handed_off":
        return data | {"summary": row["hand_off"], "ticket": row.get("ticket")}
    return data | {field: row.get(field) for field in ("status", "answer", "error")}
