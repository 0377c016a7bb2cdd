"""Fires the schedules that are due. Every worker that takes jobs does, so none has to be the one."""

import asyncio
import logging

from deskhand.engine.connection import AsyncConnection
from deskhand.engine.schedules import firing
from deskhand.engine.schedules.stored import Stored
from deskhand.errors import DeskhandError

log = logging.getLogger("deskhand.worker")

_BATCH_SIZE = 64
_PAUSE_SECONDS = 1


async def keep_firing(connection: AsyncConnection) -> None:
    while True:
        due: list[Stored] = []
        try:
            now, due = await connection.run(firing.take_due(_BATCH_SIZE))
            await asyncio.gather(*(_fire(connection, each, now) for each in due))
        except DeskhandError as error:
            log.error("Could not read the schedules: %s", error)
        except Exception:
            log.exception("Could not read the schedules")
        if len(due) < _BATCH_SIZE:
            await asyncio.sleep(_PAUSE_SECONDS)


async def _fire(connection: AsyncConnection, schedule: Stored, now: int) -> None:
    try:
        if refusal := await connection.run(firing.fire(schedule, now)):
            log.warning("Schedule %s started no job: %s", schedule.id, refusal)
    except Exception:
        log.exception("Could not fire schedule %s, which will be tried again", schedule.id)
