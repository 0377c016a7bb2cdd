"""Following a graph's nodes through LangChain's callbacks.

Before a node starts, what earlier nodes did is made durable, and a job that must stop goes no further. While it
runs it has `context()` and guarded tools. When it ends, a pause that it has caught is raised again.
"""

import asyncio
import logging
import time
from collections.abc import Collection, Coroutine
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from langgraph.constants import START
from langgraph.errors import GraphInterrupt, ParentCommand

from deskhand.engine import langgraph_internals
from deskhand.engine.graphs.model_calls import ModelReporter, StreamingReporter, model_reporter
from deskhand.engine.run_options import options_in
from deskhand.toolcalls.context import current_node, innermost_node
from deskhand.toolcalls.loops import on_loop, wait_on_loop
from deskhand.toolcalls.node_calls import JobStopped, NodeAttempt, NodeCalls

_admission: ContextVar[Coroutine[Any, Any, None] | None] = ContextVar("deskhand_admission", default=None)


class _TrackedNode(NodeAttempt):
    def owner(self) -> NodeAttempt:
        owner = super().owner()
        while owner.parent and not langgraph_internals.saves_each_step():
            owner = owner.parent
        return owner


class _OnlyChains(BaseCallbackHandler):
    raise_error = run_inline = True
    ignore_llm = ignore_chat_model = ignore_agent = True
    ignore_retriever = ignore_custom_event = ignore_retry = True


class NodeTracker(_OnlyChains):
    def __init__(self, calls: NodeCalls, cooperative: Collection[str]) -> None:
        self._calls, self._run, self._cooperative = calls, calls.run, cooperative
        wants_tokens = options_in(self._run.request.options).wants_tokens
        self._reporter = StreamingReporter if wants_tokens else ModelReporter
        self._attempts: dict[UUID, tuple[NodeAttempt, bool]] = {}
        self._tried: set[str] = set()
        self.handlers = [self, _AwaitAdmission(self._run.loop)]
        self.hit_breakpoint = False
        """In a subgraph, where another branch's interrupt may hide it."""

    def is_only_cooperative(self) -> bool:
        """Whether the nodes that are running will end by themselves when the job must stop."""
        return bool(self._cooperative) and all(
            self._is_ours(each) for each, _ in self._attempts.copy().values()
        )

    def on_chain_start(self, serialized: Any, inputs: Any, **event: Any) -> None:
        metadata = event.get("metadata") or {}
        path, name = langgraph_internals.task_path(metadata), event.get("name")
        if not path or name != metadata.get("langgraph_node") or path in self._run.running_nodes:
            return
        parent, namespace = innermost_node(), langgraph_internals.namespace_of(path)
        is_stored = langgraph_internals.is_functional_task(metadata) or (
            bool(namespace) and self._run.stores_checkpoints(namespace)
        )
        durable = parent is None or (parent.durable and is_stored)
        node = _TrackedNode(
            self._calls, str(name), path, parent, durable=durable, is_retry=path in self._tried
        )
        self._tried.add(path)
        self._run.running_nodes.add(path)
        self._attempts[event["run_id"]] = node, name != START and metadata.get("durable", True)
        current_node.set(node)
        model_reporter.set(self._reporter(node))
        if name != START:
            if _has_running_loop():
                _admission.set(self._admit(node, namespace))
            else:
                wait_on_loop(self._run.loop, self._admit(node, namespace))

    def on_chain_end(self, outputs: Any, **event: Any) -> None:
        self._finish(event["run_id"], None)

    def on_chain_error(self, error: BaseException, **event: Any) -> None:
        self._finish(event["run_id"], error)

    async def _admit(self, node: NodeAttempt, namespace: str) -> None:
        run = self._run
        if self._calls.closed:
            raise JobStopped
        await run.before_node(namespace)
        if not self._is_ours(node):
            if run.stop:
                raise JobStopped
            node.step = run.start_step(
                "node", node.name, time.time(), node.parent.step if node.parent else None
            )

    def _finish(self, id: UUID, error: BaseException | None) -> None:
        if id not in self._attempts:
            return
        node, durable = self._attempts.pop(id)
        node.ended = True
        self._run.running_nodes.discard(node.path)
        model_reporter.set(self._reporter(node.parent) if node.parent else None)
        self.hit_breakpoint |= isinstance(error, GraphInterrupt) and not error.args[0]
        caught = node.halt if node.halt and not self._passes_on(error) else None
        status = _status(caught or error)
        if status == "ok" and node.job_context:
            node.job_context.read_state()
        if status == "ok" and durable:
            self._run.after_durable_node()
        if not self._calls.closed and (node.step is not None or node.job_context):
            self._run.loop.call_soon_threadsafe(self._record, node, status, error)
        if caught:
            raise caught

    def _passes_on(self, error: BaseException | None) -> bool:
        if isinstance(error, GraphInterrupt):
            return any(each.id in self._run.pauses for each in error.args[0])
        return isinstance(error, JobStopped | asyncio.CancelledError)

    def _record(self, node: NodeAttempt, status: str, error: BaseException | None) -> None:
        if node.job_context:
            node.job_context.close()
            if status == "ok":
                node.job_context.keep_changes()
        if node.step is not None:
            details = {"error": type(error).__name__} if status == "error" else {}
            self._run.end_step(node.step, status=status, **details)

    def _is_ours(self, node: NodeAttempt) -> bool:
        return node.parent is None and (node.name in self._cooperative or node.name == START)


class _AwaitAdmission(_OnlyChains, AsyncCallbackHandler):
    """The async half of the tracker, whose own methods must be sync to set the node's context variables."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    @property
    def ignore_chain(self) -> bool:
        return _admission.get() is None or _admission.get().cr_frame is None  # type: ignore[union-attr]

    async def on_chain_start(self, serialized: Any, inputs: Any, **event: Any) -> None:
        if admission := _admission.get():
            await on_loop(self._loop, admission)


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _status(error: BaseException | None) -> str:
    if error is None or isinstance(error, ParentCommand):
        return "ok"
    if isinstance(error, GraphInterrupt):
        return "paused"
    return "stopped" if isinstance(error, JobStopped | asyncio.CancelledError) else "error"


def _is_not_ours(record: logging.LogRecord) -> bool:
    """LangChain logs whatever a handler raises as a fault, and these two raise on purpose."""
    return not record.getMessage().startswith(("Error in NodeTracker.", "Error in _AwaitAdmission."))


logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_not_ours)
