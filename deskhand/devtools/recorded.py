"""A worker's job, read from Redis to be rehearsed. Nothing here writes."""

import asyncio
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from deskhand.engine import jobs
from deskhand.engine.address import redis_url
from deskhand.engine.checkpoints import RedisSaver
from deskhand.engine.connection import AsyncConnection
from deskhand.engine.record import JobRecord
from deskhand.engine.vaults import vault_for


@dataclass(frozen=True)
class Recorded:
    job: JobRecord
    before: list[AnyMessage]
    """The thread up to this job."""
    messages: list[AnyMessage]
    """This job's, from the user's on."""
    values: dict[str, str]
    """What the placeholders stand for. These must not leave the process."""

    @property
    def sent(self) -> float:
        return int(self.job.row["created"]) / 1000

    @property
    def last_agent(self) -> str | None:
        """Who had the thread before this job. The router leans to that agent."""
        replies = (each for each in reversed(self.before) if isinstance(each, AIMessage))
        return next((each.name for each in replies if each.name), None)


class _Reader:
    """In place of a lease, for a saver that only loads."""

    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection

    def stage(self, *command: Any) -> None:
        raise NotImplementedError("A recorded job is only read.")

    async def commit(self) -> None:
        pass


def read(job_id: str) -> Recorded:
    return asyncio.run(_read(job_id))


async def _read(job_id: str) -> Recorded:
    connection = AsyncConnection(redis_url())
    try:
        found = await connection.run(jobs.records([(await connection.run(jobs.find(job_id))).id]))
        if not found:
            raise jobs.gone(job_id)
        job = found[0]
        saved = await RedisSaver(_Reader(connection)).aget_tuple(
            {"configurable": {"thread_id": job.thread_id}}
        )
        thread: list[AnyMessage] = saved.checkpoint["channel_values"].get("messages", []) if saved else []
        said = [job.request.text, [each.model_dump() for each in thread], [*map(vars, job.entries.values())]]
        vault = await connection.run(vault_for(job.thread_id, said))
    finally:
        await connection.close()

    starts = [number for number, each in enumerate(thread) if isinstance(each, HumanMessage)]
    start = next((number for number in starts if thread[number].id == job_id), len(thread))
    stop = next((number for number in starts if number > start), len(thread))
    own = thread[start:stop] or [HumanMessage(job.request.text, id=job_id)]
    values = {name: value for name, sealed in vault.sealed.items() if (value := vault.open(sealed))}
    return Recorded(job, thread[:start], own, values)
