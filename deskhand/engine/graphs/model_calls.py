"""The models that a graph's own nodes call: their tokens become events, and their usage is counted."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.constants import TAG_NOSTREAM

from deskhand.llm.tokens import TokenEmitter
from deskhand.toolcalls.node_calls import NodeAttempt

T = TypeVar("T")


class ModelReporter(BaseCallbackHandler):
    """One node's. LangChain calls it wherever the node runs, and it passes each event to the job's loop."""

    run_inline = True
    ignore_chain = True

    def __init__(self, node: NodeAttempt) -> None:
        self._node, self._run = node, node.run
        self._calls: dict[UUID, tuple[str, str, float, TokenEmitter]] = {}
        self._streamed: set[UUID] = set()

    def on_chat_model_start(self, serialized: Any, messages: Any, **event: Any) -> None:
        self.on_llm_start(serialized, [], **event)

    def on_llm_start(self, serialized: Any, prompts: list[str], **event: Any) -> None:
        name = (event.get("metadata") or {}).get("ls_model_name") or (serialized or {}).get("name") or "model"
        live = TAG_NOSTREAM not in (event.get("tags") or ())
        provider = (event.get("metadata") or {}).get("ls_provider") or "unknown"
        self._post(self._begin, event["run_id"], str(name), str(provider), time.time(), live)

    def on_llm_new_token(self, token: Any, **event: Any) -> None:
        chunk = event.get("chunk")
        # A chunk's text leaves out blocks of reasoning and of tool calls.
        text = getattr(chunk, "message", chunk).text if chunk else token
        if text and isinstance(text, str):
            self._post(self._hear, event["run_id"], str(text))

    def on_llm_end(self, response: LLMResult, **event: Any) -> None:
        first = next((each for batch in response.generations for each in batch), None)
        reply: Any = getattr(first, "message", first)
        usage = getattr(reply, "usage_metadata", None) or {}
        calls = [call["name"] for call in getattr(reply, "tool_calls", ())]
        self._post(self._end, event["run_id"], str(reply.text) if reply else "", usage, {"calls": calls})

    def on_llm_error(self, error: BaseException, **event: Any) -> None:
        self._post(self._end, event["run_id"], "", {}, {"error": type(error).__name__})

    # A model streams, also under `invoke`, when one of its handlers has these two.

    def tap_output_iter(self, run_id: UUID, output: Iterator[T]) -> Iterator[T]:
        return output

    def tap_output_aiter(self, run_id: UUID, output: AsyncIterator[T]) -> AsyncIterator[T]:
        return output

    def _post(self, handle: Callable[..., None], *arguments: Any) -> None:
        if not self._node.calls.closed:
            self._run.loop.call_soon_threadsafe(handle, *arguments)

    def _begin(self, id: UUID, model: str, provider: str, began: float, live: bool) -> None:
        self._calls[id] = model, provider, began, TokenEmitter(self._run.emit, self._run.vault, live=live)

    def _hear(self, id: UUID, text: str) -> None:
        self._streamed.add(id)
        self._calls[id][3].hear(text)

    def _end(self, id: UUID, text: str, usage: dict[str, Any], outcome: dict[str, Any]) -> None:
        model, provider, began, emitter = self._calls.pop(id)
        if "error" not in outcome:
            if id not in self._streamed:
                emitter.hear(text)
            emitter.count(usage.get("input_tokens") or 0, usage.get("output_tokens") or 0)
        emitter.close(whole="error" not in outcome)
        self._run.trace("model", model, began, self._node.step, provider=provider, **outcome, **emitter.usage)
        self._run.note(model=model)


model_reporter: ContextVar[Any] = ContextVar("deskhand_model_reporter", default=None)
# Not among the graph's own callbacks: a model that is given its own would lose it, and every node would be streamed.
register_configure_hook(model_reporter, inheritable=False)
