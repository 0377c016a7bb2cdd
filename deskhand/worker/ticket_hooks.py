"""Webhooks about tickets: moving them from the records' outbox to those in Redis, and saying what changed."""

import asyncio
import logging
import re
import time
from typing import Any

from deskhand.engine import keys
from deskhand.engine.connection import AsyncConnection, Flow, replies_to
from deskhand.engine.lookup import records
from deskhand.engine.scripts import script
from deskhand.engine.vaults import whole_vault
from deskhand.records import drivers, ticket_outbox
from deskhand.records.column_types import to_ms
from deskhand.toolcalls.ledger import job_of

log = logging.getLogger("deskhand.webhooks")

_PAUSE_SECONDS = 0.5
_PAUSE_AFTER_FAILURE_SECONDS = 5
_LISTEN_EVERY_SECONDS = 3600
_CUT_SHORT = re.compile(r"([\w@.%+-]+|[\d ().+-]+)…$", re.ASCII)
"""The last word or number of a subject that was cut: half of an address would not be masked."""


async def keep_queueing(connection: AsyncConnection) -> None:
    """A change leaves SQL's outbox once Redis has it. After a crash in between it is queued again, with the same id."""
    listened = time.monotonic()
    while True:
        try:
            if time.monotonic() - listened > _LISTEN_EVERY_SECONDS:
                await asyncio.to_thread(ticket_outbox.listen)
                listened = time.monotonic()
            if changes := await asyncio.to_thread(ticket_outbox.waiting):
                queue = script("notify", *(word for each in changes for word in _webhook(each)))
                await connection.run(replies_to(queue))
                await asyncio.to_thread(ticket_outbox.remove, [each.id for each in changes])
            else:
                await asyncio.sleep(_PAUSE_SECONDS)
        except Exception as error:
            log.error("Webhooks about tickets wait: %s", drivers.reason(error))
            await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)


def _webhook(change: Any) -> tuple[str, int, int, int]:
    type = "ticket.created" if ticket_outbox.opens_ticket(change) else "ticket.changed"
    return type, change.ticket_id, change.id, to_ms(change.created_at)


async def data_of(connection: AsyncConnection, ticket_id: str, history_id: str) -> dict[str, Any] | None:
    """Return a webhook's `data`, or None if its ticket is gone."""
    found = await asyncio.to_thread(ticket_outbox.read, int(ticket_id), int(history_id))
    if found is None:
        return None
    ticket, change = found
    jobs = await connection.run(records([job_of(change.idempotency_key or "")]))
    thread_ids = {keys.thread_id(ticket.customer_id, ticket.thread or ""), *(job.thread_id for job in jobs)}
    subject = _CUT_SHORT.sub("…", ticket.subject)
    said = await connection.run(_masked({"subject": subject, "comment": change.comment}, thread_ids))
    return {
        "ticket": f"TKT-{ticket.id}",
        "job_id": jobs[0].request.job_id if jobs else None,
        "user": ticket.customer_id,
        "thread": ticket.thread,
        "order_id": ticket.order_id,
        "status": ticket.status,
        "priority": ticket.priority,
        "by": change.author,
        "changes": {name: value for name in ("status", "priority") if (value := getattr(change, name))},
        **said,
    }


def _masked(said: dict[str, Any], thread_ids: set[str]) -> Flow[dict[str, Any]]:
    """A ticket holds real values. The threads' vaults know those that a model wrote with no telling words around."""
    for thread_id in sorted(thread_ids):
        vault = yield from whole_vault(thread_id)
        said = vault.redact(said)
    return said
