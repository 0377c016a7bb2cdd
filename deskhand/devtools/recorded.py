"""A worker's job, read for a dry run. Nothing here changes it."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.checkpoint.base import CheckpointTuple

from deskhand.engine import keys, lookup
from deskhand.engine.address import redis_url
from deskhand.engine.archive.requests import within_thread
from deskhand.engine.checkpoints.history import History, Record
from deskhand.engine.checks import name
from deskhand.engine.connection import AsyncConnection, Flow
from deskhand.engine.record import JobRecord, pairs, prefixed
from deskhand.engine.vaults import FIELD
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.recorded_outcomes import recorded_outcome


@dataclass(frozen=True)
class Recorded:
    job: JobRecord
    checkpoints: list[CheckpointTuple]
    """What it takes to rebuild the graph's state before this job, oldest first."""
    before: list[AnyMessage]
    """The thread's messages up to this job."""
    messages: list[AnyMessage]
    """This job's, from the user's on."""
    vault: Vault
    """What it opens must not leave the process."""

    @property
    def sent(self) -> float:
        return int(self.job.row["created"]) / 1000

    def calls(self) -> list[Entry]:
        """Return the ledger, with the real value for each result that a node got."""
        return [
            replace(each, result=recorded_outcome(self.vault, each).value) if each.task else each
            for each in self.job.entries.values()
        ]


def read(job_id: str, *, with_state: bool) -> Recorded:
    """A graph's state may hold the project's own types, so load the project before asking for it."""

    async def run() -> Recorded:
        connection = AsyncConnection(redis_url())
        try:
            return await connection.run(_read(job_id, with_state))
        finally:
            await connection.close()

    return asyncio.run(run())


def _read(job_id: str, with_state: bool) -> Flow[Recorded]:
    job = yield from lookup.record_of(name("job id", job_id))
    return (yield from within_thread(job.thread_id, _read_thread(job, with_state)))


def _read_thread(job: JobRecord, with_state: bool) -> Flow[Recorded]:
    job_id, history = job.request.job_id, History(job.thread_id)
    secret, fields = yield [("GET", keys.SECRET), ("HGETALL", keys.thread(job.thread_id))]
    vault = Vault(job.request.user, secret or b"", prefixed(pairs(fields), FIELD))

    records = yield from history.records(lambda each: not each["ns"])
    own = [number for number, each in enumerate(records) if each["metadata"].get("job_id") == job_id]
    checkpoints: list[CheckpointTuple] = []
    for record in (records[own[-1] + 1 :] if own else records) if with_state else ():
        checkpoints.insert(0, (yield from history.as_tuple(record)))
        if "counters_since_delta_snapshot" not in record["metadata"] and len(checkpoints) == 1:
            break  # Only a DeltaChannel is rebuilt from earlier ones.

    thread = (yield from _messages(history, records[own[0] if own else 0])) if records else []
    start = next((number for number, each in enumerate(thread) if each.id == job_id), len(thread))
    messages = thread[start:] or [HumanMessage(job.request.text, id=job_id)]
    return Recorded(job, checkpoints, thread[:start], messages, vault)


def _messages(history: History, record: Record) -> Flow[list[AnyMessage]]:
    saved = yield from history.as_tuple(record | {"values": {"messages": record["values"].get("messages")}})
    messages: Any = saved.checkpoint["channel_values"]["messages"]
    is_chat = isinstance(messages, list) and all(hasattr(each, "id") for each in messages)
    return messages if is_chat else []
