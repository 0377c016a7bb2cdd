"""What is stored about each thread once the soak is over."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from benchmarks.soak.workload import Order
from deskhand.engine import keys, lookup
from deskhand.engine.archive.requests import read_thread, within_thread
from deskhand.engine.checkpoints.history import History
from deskhand.engine.connection import AsyncConnection
from deskhand.engine.record import JobRecord


@dataclass
class Thread:
    name: str
    orders: list[Order]
    """As they were submitted."""
    jobs: dict[str, JobRecord]
    """With those of the interruptions."""
    events: list[tuple[str, str]]
    """The job and the type of each."""
    messages: list
    """Of the last checkpoint: what a model is shown has been repaired, and would hide a gap."""
    outputs: dict[str, dict | None]
    """By job, on a plain graph."""


def read_threads(url, client, orders):
    by_thread = defaultdict(list)
    for order in orders:
        by_thread[order.user, order.thread].append(order)

    async def read_all():
        connection = AsyncConnection(url)
        try:
            return [await _read(connection, client, *place, each) for place, each in by_thread.items()]
        finally:
            await connection.close()

    return asyncio.run(read_all())


async def _read(connection, client, user, name, orders):
    id = keys.thread_id(user, name)
    reads = [("LRANGE", keys.thread(id, "jobs"), 0, -1), ("XRANGE", keys.thread(id, "events"), "-", "+")]
    ids, stream = await connection.run(read_thread(id, reads))
    found = await connection.run(lookup.records(each.decode() for each in ids))
    # With no fence, what is stored may be garbled. The audit then finds an invalid history, or a lost job.
    saved, outputs = None, {}
    with suppress(Exception):
        saved = await connection.run(within_thread(id, History(id).find("", None)))
    for job in found:
        with suppress(Exception):
            outputs[job.request.job_id] = client.job(job.request.job_id).result().output
    return Thread(
        f"{user}/{name}",
        orders,
        {job.request.job_id: job for job in found if job.request.job_id in outputs},
        [(job.decode(), type.decode()) for _, (_, job, _, type, *_) in stream],
        saved.checkpoint["channel_values"].get("messages", []) if saved else [],
        outputs,
    )
