"""Asking again with fewer images, or none, when a model refuses them."""

import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from deskhand.errors import ModelError
from deskhand.llm.faults import Filtered, Refused

log = logging.getLogger("deskhand.model")

TOKENS = 1600
"""About the most that a provider counts for one of the desk's images."""
NOT_SHOWN = "[An image is here, which you cannot see. Say so if it matters, and never guess what it shows.]"

_REMEMBER_SECONDS = 600
# Some local servers say this with status 500.
_TAKES_NONE = re.compile(
    r"(not|n't|that) support.{0,40}(image|vision|multi-?modal)|not a multi-?modal|required for image input"
    r"|(image|vision|multi-?modal).{0,40}(not|only) (supported|enabled)|unknown variant .?image_url",
    re.IGNORECASE,
)


def count_in(message: BaseMessage) -> int:
    return 0 if isinstance(message.content, str) else sum(map(_is_image, message.content))


def with_newest(messages: Sequence[BaseMessage], count: int) -> list[BaseMessage]:
    """Return the messages with only so many images. A note stands in the place of each other one."""
    kept = []
    for message in reversed(messages):
        surplus, count = count_in(message) - count, max(0, count - count_in(message))
        kept.append(_without_first(message, surplus) if surplus > 0 else message)
    return kept[::-1]


class ImageFallback:
    """For one model. An image stays in its thread, so one that is refused would otherwise fail every later turn."""

    def __init__(self, model: str) -> None:
        self._model, self._takes_none_until = model, 0.0

    async def ask(
        self, messages: list[BaseMessage], send: Callable[[list[BaseMessage]], Awaitable[AIMessage]]
    ) -> AIMessage:
        count = sum(map(count_in, messages))
        if not count:
            return await send(messages)
        while count and time.monotonic() > self._takes_none_until:
            try:
                return await send(with_newest(messages, count))
            except ModelError as error:
                if _TAKES_NONE.search(str(error)):
                    self._takes_none_until = time.monotonic() + _REMEMBER_SECONDS
                elif not isinstance(error, Refused | Filtered):
                    raise
                log.warning("%s: trying with fewer images. %s", self._model, error)
                count = 1 if count > 1 else 0
        return await send(with_newest(messages, 0))


def _is_image(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in ("image", "image_url")


def _without_first(message: BaseMessage, count: int) -> BaseMessage:
    blocks: list[Any] = []
    for block in message.content:
        if count and _is_image(block):
            block, count = NOT_SHOWN, count - 1
        blocks.append({"type": "text", "text": block} if isinstance(block, str) else block)
    # A server for text alone may take no list at all.
    is_text = all(block.get("type") == "text" for block in blocks)
    content = "\n".join(block["text"] for block in blocks) if is_text else blocks
    return message.model_copy(update={"content": content})
