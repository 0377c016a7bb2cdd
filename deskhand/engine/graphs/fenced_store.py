"""The store as a worker's graphs get it: a node that was left behind by its job can write nothing to it."""

from collections.abc import Iterable

from langgraph.store.base import BaseStore, Op, PutOp, Result

from deskhand.engine.graphs.cooperative import current_run
from deskhand.toolcalls.loops import on_loop, wait_on_loop
from deskhand.toolcalls.node_calls import JobStopped
from deskhand.toolcalls.run import Run


class FencedStore(BaseStore):
    """A job also waits for its writes that are under way, so none lands after `forget`."""

    def __init__(self, store: BaseStore) -> None:
        self._store, self.supports_ttl = store, store.supports_ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if run := _writer_of(ops):
            return wait_on_loop(run.loop, run.protect(self._write(run, ops)))
        return self._store.batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if run := _writer_of(ops):
            return await on_loop(run.loop, run.protect(self._write(run, ops)))
        return await self._store.abatch(ops)

    async def _write(self, run: Run, ops: list[Op]) -> list[Result]:
        if run.stop:
            raise JobStopped
        return await self._store.abatch(ops)


def _writer_of(ops: list[Op]) -> Run | None:
    return current_run.get() if any(isinstance(op, PutOp) for op in ops) else None
