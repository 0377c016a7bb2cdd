"""The models that a graph's own nodes call: their tokens become events, and their usage is counted."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.constants import TAG_NOSTREAM

from deskhand.errors import ModelError
from deskhand.llm.habits import ModelHabits
from deskhand.llm.reply import RawCall, finish_in
from deskhand.llm.reply_text import ReplyText
from deskhand.llm.tokens import TokenEmitter
from deskhand.toolcalls.node_calls import NodeAttempt

T = TypeVar("T")


class _Call(NamedTuple):
    model: str
    provider: str
    began: float
    emitter: TokenEmitter
    visible: ReplyText


class ModelReporter(BaseCallbackHandler):
    """One node's. LangChain calls it wherever the node runs, and it passes each event to the job's loop."""

    run_inline = True
    ignore_chain = True

    def __init__(self, node: NodeAttempt) -> None:
        self._node, self._run = node, node.run
        self._calls: dict[UUID, _Call] = {}
        self._streamed: set[UUID] = set()

    def on_chat_model_start(self, serialized: Any, messages: Any, **event: Any) -> None:
        self._start(serialized or {}, messages[0], event)

    def on_llm_start(self, serialized: Any, prompts: list[str], **event: Any) -> None:
        self._start(serialized or {}, [HumanMessage(prompt) for prompt in prompts], event)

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
        ending = (getattr(first, "generation_info", None) or {}) | getattr(reply, "response_metadata", {})
        cut = finish_in(ending) in ("length", "incomplete")
        self._post(self._end, event["run_id"], str(reply.text) if reply else "", usage, {"calls": calls}, cut)

    def on_llm_error(self, error: BaseException, **event: Any) -> None:
        self._post(self._end, event["run_id"], "", {}, {"error": type(error).__name__})

    def _post(self, handle: Callable[..., None], *arguments: Any) -> None:
        if not self._node.calls.closed:
            self._run.loop.call_soon_threadsafe(handle, *arguments)

    def _start(self, serialized: dict[str, Any], messages: list[BaseMessage], event: dict[str, Any]) -> None:
        metadata = event.get("metadata") or {}
        name = str(metadata.get("ls_model_name") or serialized.get("name") or "model")
        options = event.get("invocation_params") or {}
        # One model may think at one server, or with one setting, and not otherwise.
        server = (serialized.get("kwargs") or {}).get("openai_api_base")
        habits = _habits(name, repr((server, options.get("extra_body"), options.get("reasoning_effort"))))
        offered = [each for each in options.get("tools") or () if isinstance(each, dict)]
        tools = [each.get("function", each).get("name", "") for each in offered]
        live = TAG_NOSTREAM not in (event.get("tags") or ())
        began = time.time()

        def begin() -> None:
            emitter = TokenEmitter(self._run.emit, self._run.vault, live=live)
            visible = ReplyText(habits, emitter, messages, tools)
            provider = str(metadata.get("ls_provider") or "unknown")
            self._calls[event["run_id"]] = _Call(name, provider, began, emitter, visible)

        self._post(begin)

    def _hear(self, id: UUID, text: str) -> None:
        self._streamed.add(id)
        self._calls[id].visible.add(text)

    def _end(
        self, id: UUID, text: str, usage: dict[str, Any], outcome: dict[str, Any], cut: bool = False
    ) -> None:
        model, provider, began, emitter, visible = self._calls.pop(id)
        if "error" not in outcome:
            if id not in self._streamed:
                visible.add(text)
            # Only the events are filtered. What to do about a bad reply is the graph's business.
            with suppress(ModelError):
                visible.close([RawCall(name=name) for name in outcome["calls"]], cut=cut)
            emitter.count(usage.get("input_tokens") or 0, usage.get("output_tokens") or 0)
        emitter.close(whole="error" not in outcome)
        self._run.trace("model", model, began, self._node.step, provider=provider, **outcome, **emitter.usage)
        self._run.note(model=model)


class StreamingReporter(ModelReporter):
    """A model streams, also under `invoke`, when one of its handlers has these two methods."""

    def tap_output_iter(self, run_id: UUID, output: Iterator[T]) -> Iterator[T]:
        return output

    def tap_output_aiter(self, run_id: UUID, output: AsyncIterator[T]) -> AsyncIterator[T]:
        return output


@lru_cache(maxsize=256)
def _habits(model: str, settings: str) -> ModelHabits:
    return ModelHabits(model)


model_reporter: ContextVar[Any] = ContextVar("deskhand_model_reporter", default=None)
# Not among the graph's own callbacks: a model that is given its own would lose it, and every node would be streamed.
register_configure_hook(model_reporter, inheritable=False)
