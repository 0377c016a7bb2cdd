"""The store as a worker's graphs get it: it waits out an outage, and a node that was left behind writes nothing."""

import asyncio
import time
from collections.abc import Iterable

from langgraph.store.base import BaseStore, Op, PutOp, Result

from deskhand.engine.graphs.cooperative import current_run
from deskhand.errors import Unavailable
from deskhand.settings import settings
from deskhand.toolcalls.loops import on_loop, wait_on_loop
from deskhand.toolcalls.node_calls import JobStopped
from deskhand.toolcalls.outages import pause_after
from deskhand.toolcalls.run import Run


class FencedStore(BaseStore):
    """A job also waits for its writes that are under way, so none lands after `forget`."""

    def __init__(self, store: BaseStore) -> None:
        self._store, self.supports_ttl = store, store.supports_ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        if run := current_run.get():
            return wait_on_loop(run.loop, run.protect(self._run(run, list(ops))))
        return self._store.batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        if run := current_run.get():
            return await on_loop(run.loop, run.protect(self._run(run, list(ops))))
        return await self._store.abatch(ops)

    async def _run(self, run: Run, ops: list[Op]) -> list[Result]:
        """Each operation is safe to repeat."""
        began = time.monotonic()
        while True:
            if run.stop and any(isinstance(op, PutOp) for op in ops):
                raise JobStopped
            try:
                return await self._store.abatch(ops)
            except Unavailable:
                if run.stop or (failing := time.monotonic() - began) > settings().outage_seconds:
                    raise
            await asyncio.wait([run.stopped], timeout=pause_after(failing))
