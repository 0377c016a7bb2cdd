"""One answer of a `ChatModel`, for a caller on any thread or event loop.

Every request runs on one background loop, which keeps the connections open between calls.
"""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from deskhand.llm.adapter import Adapter
from deskhand.llm.faults import TransientModelError
from deskhand.llm.listener import Listener
from deskhand.llm.transport import Transport

_LONGEST_RETRY_WAIT = 60
_starting = threading.Lock()


class Answer(Listener):
    """Read `pieces` or `async_pieces` to the end, and then `result` or `last_chunk`."""

    _done: Future[AIMessage]
    _put: Callable[[str | None], None]

    def __init__(
        self, adapter: Adapter, messages: list[BaseMessage], options: dict[str, Any], retries: int
    ) -> None:
        self._adapter, self._messages, self._options, self._retries = adapter, messages, options, retries
        self._id = f"deskhand-{uuid4()}"
        self._usage = UsageMetadata(input_tokens=0, output_tokens=0, total_tokens=0)
        self._said = ""
        self._taken_back = False

    def begin(self) -> None:
        self._taken_back = bool(self._said)

    def hear(self, text: str) -> None:
        if not self._taken_back:
            self._said += text
            self._put(text)

    def count(self, input_tokens: int, output_tokens: int) -> None:
        self._usage["input_tokens"] += input_tokens
        self._usage["output_tokens"] += output_tokens
        self._usage["total_tokens"] += input_tokens + output_tokens

    def pieces(self) -> Generator[ChatGenerationChunk, None, None]:
        heard: SimpleQueue[str | None] = SimpleQueue()
        self._start(heard.put)
        try:
            while (text := heard.get()) is not None:
                yield self._chunk(text)
        finally:
            self._done.cancel()

    async def async_pieces(self) -> AsyncGenerator[ChatGenerationChunk, None]:
        heard: asyncio.Queue[str | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def put(text: str | None) -> None:
            with suppress(RuntimeError):  # The caller has given up, and its loop is closed.
                loop.call_soon_threadsafe(heard.put_nowait, text)

        self._start(put)
        try:
            while (text := await heard.get()) is not None:
                yield self._chunk(text)
        finally:
            self._done.cancel()

    def result(self) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._done.result())])

    def last_chunk(self) -> ChatGenerationChunk:
        """Return what the pieces lack of the message."""
        message, said = self._done.result(), self._said.rstrip()
        goes_on = message.text.startswith(said)
        if not (goes_on or message.tool_calls):
            raise TransientModelError("The model took back text that was already streamed; ask again.")
        return self._chunk(
            message.text[len(self._said) :] if goes_on else "",
            tool_calls=message.tool_calls,
            additional_kwargs=message.additional_kwargs,
            response_metadata=message.response_metadata,
            usage_metadata=message.usage_metadata,
        )

    def _chunk(self, text: str, **fields: Any) -> ChatGenerationChunk:
        return ChatGenerationChunk(message=AIMessageChunk(content=text, id=self._id, **fields))

    def _start(self, put: Callable[[str | None], None]) -> None:
        self._put = put
        self._done = asyncio.run_coroutine_threadsafe(self._message(), _background_loop())
        self._done.add_done_callback(lambda _: put(None))

    async def _message(self) -> AIMessage:
        message = await self._reply()
        finish = "tool_calls" if message.tool_calls else "stop"
        if message.additional_kwargs.pop("cut_short", False):
            finish = "length"
        message.id, message.usage_metadata = self._id, self._usage
        message.response_metadata = {"model_name": self._adapter.name, "finish_reason": finish}
        return message

    async def _reply(self) -> AIMessage:
        tries = 0
        while True:
            try:
                return await self._adapter.reply(self._messages, self._options, self, only_whole_calls=True)
            except TransientModelError as error:
                if tries >= self._retries or error.after > _LONGEST_RETRY_WAIT:
                    raise
                await asyncio.sleep(error.after or 0.5 * 2**tries)
                tries += 1


def close_with(owner: object, transport: Transport) -> None:
    """Close the transport's connections when the owner is collected, or the program ends."""
    weakref.finalize(owner, _close, transport)


def _close(transport: Transport) -> None:
    if transport.is_open:
        closed = asyncio.run_coroutine_threadsafe(transport.close(), _loop_of(os.getpid()))
        if not threading.main_thread().is_alive():  # The program is ending, and would not wait.
            with suppress(TimeoutError):
                closed.result(1)


def _background_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """By process, because a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deskhand-chat-model", daemon=True).start()
    return loop
