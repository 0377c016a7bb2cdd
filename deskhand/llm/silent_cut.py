"""Notices that a server has cut a request to fit its context window, as Ollama does without a word.

Ollama drops the oldest messages, and then tokens. A request that may have been cut is sent again with a few
words added to its first message. If the server counts no more tokens for it, that message was not read whole.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from deskhand.codec import encode
from deskhand.errors import ModelError
from deskhand.llm import window
from deskhand.llm.faults import RAISE_OLLAMAS_WINDOW, Refused, TooLong
from deskhand.llm.reply import Reply
from deskhand.llm.wire_messages import without_tools

_LEAST_WINDOW = 2048
_DEFAULT_WINDOW = 4096
_LEAST_BELIEVED = 256
"""A lower count for a large request is a placeholder, since the prompt and the tools are always read."""
_PADDING = "\n" + " 1 a" * 8

Count = Callable[[list[BaseMessage], dict[str, Any]], Awaitable[int]]
"""Returns the server's count of the tokens in a request with these messages and options."""


class CutCheck:
    """For one model. `read_window` asks Ollama for the window with which it has loaded the model.

    A server that is not known to be Ollama may be a proxy in front of it, unless it `is_trusted`.
    """

    def __init__(
        self,
        read_window: Callable[[], Awaitable[int | None]],
        *,
        is_ollama: bool = False,
        is_trusted: bool = False,
    ) -> None:
        self._read_window, self._is_ollama, self._is_trusted = read_window, is_ollama, is_trusted
        self._window = _LEAST_WINDOW
        self._passed = _DEFAULT_WINDOW
        """The estimated size up to which another server is not doubted."""

    def may_be_cut(self, reply: Reply, messages: list[BaseMessage], options: dict[str, Any]) -> bool:
        """Whether Ollama's window, as last seen, may be too small for the request."""
        self._is_ollama |= reply.from_ollama
        if not self._is_ollama:
            return False
        # The estimate may be too low, but no message has more tokens than bytes.
        largest = max((len(each.text.encode(errors="replace")) for each in _turns(messages)), default=0)
        return max(reply.input_tokens, _size(messages, options)) + largest > self._window

    async def require_whole(
        self,
        reply: Reply,
        messages: list[BaseMessage],
        options: dict[str, Any],
        count: Count,
    ) -> None:
        """Raise `TooLong` if the request was cut."""
        read = reply.input_tokens
        if read and (self._is_ollama or reply.from_ollama):
            # Windows are powers of two, unless somebody has chosen otherwise.
            self._window = await self._read_window() or max(_LEAST_WINDOW, 2 ** (read - 1).bit_length())
            is_cut = (
                self.may_be_cut(reply, messages, options)
                and 0 < await count(_padded(messages), options) <= read
            )
        else:
            is_cut = await self._is_cut_elsewhere(read, messages, options, count)
        if is_cut:
            raise TooLong(
                f"The model's server cut the request to fit its context window, and read only {read} tokens. "
                f"{RAISE_OLLAMAS_WINDOW}"
            )

    async def _is_cut_elsewhere(
        self,
        read: int,
        messages: list[BaseMessage],
        options: dict[str, Any],
        count: Count,
    ) -> bool:
        self._is_trusted |= read > _DEFAULT_WINDOW
        if self._is_trusted or read < _LEAST_BELIEVED or (size := _size(messages, options)) <= self._passed:
            return False
        if not _looks_cut(read, size):
            return False
        try:
            # A lower count proves nothing here: some servers leave out the tokens that were cached.
            if await count(_padded(messages), options) == read:
                # Some report the same count for every request.
                self._is_ollama = await count([HumanMessage("Hello")], without_tools(options)) < read
                self._is_trusted = not self._is_ollama
                return self._is_ollama
        except Refused:
            self._is_trusted = True
        except ModelError:  # Such as a rate limit. A mere doubt is no reason to lose the reply.
            return False
        self._passed = size * _DEFAULT_WINDOW // read
        return False


def _looks_cut(read: int, size: int) -> bool:
    """Whether the count is near a window, or so far below the estimate that a whole message may be gone."""
    is_near = any(0.75 * each <= read <= each for each in (_LEAST_WINDOW, _DEFAULT_WINDOW))
    return is_near or read <= size // 2


def _turns(messages: list[BaseMessage]) -> list[BaseMessage]:
    return [each for each in messages if each.type != "system"]


def _size(messages: list[BaseMessage], options: dict[str, Any]) -> int:
    return sum(window.sizes_of(messages)) + len(encode(options.get("tools", ()))) // 3


def _padded(messages: list[BaseMessage]) -> list[BaseMessage]:
    first = (_turns(messages) or messages)[0]
    if isinstance(first.content, str):
        content: Any = first.content + _PADDING
    else:
        content = [*first.content, {"type": "text", "text": _PADDING}]
    return [each.model_copy(update={"content": content}) if each is first else each for each in messages]
