"""Fitting a thread into a model's context window."""

import math
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from deskhand.llm import images
from deskhand.llm.memo import PerMessage
from deskhand.llm.notes import OUTCOMES, kind_of

MAX_RESULT_CHARACTERS = 40_000
_LEAST_RESULT_CHARACTERS = 200


def clip(result: str, characters: int = MAX_RESULT_CHARACTERS) -> str:
    if len(result) <= characters + _LEAST_RESULT_CHARACTERS:
        return result
    return f"{result[:characters]}\n[Clipped: you see only the first {characters} characters of this result.]"


def tokens(text: str) -> int:
    """An estimate that needs no tokenizer: three ASCII characters to a token, or one Chinese character."""
    return 1 + (len(text) if text.isascii() else len(text.encode(errors="replace"))) // 3


def _size(message: BaseMessage) -> int:
    content = message.content if isinstance(message.content, str) else message.text
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    extra = {} if kind_of(message) else message.additional_kwargs
    more = f"{calls}{extra}" if calls or extra else ""
    return 4 + tokens(content) + tokens(more) + images.TOKENS * images.count_in(message)


sizes_of = PerMessage(_size).of


def fit(history: Sequence[BaseMessage], budget: int) -> tuple[list[BaseMessage], bool]:
    """The newest messages that fit, and whether older ones were left out.

    Whole turns go first, so no result loses its call. If the last turn alone is too large, its results are clipped.
    """
    sizes = sizes_of(history)
    excess = sum(sizes) - budget
    if excess <= 0:
        return list(history), False
    # In large steps, so that the start stays the same for many turns and the provider's cache keeps serving.
    step = max(1, budget // 4)
    wanted, start, dropped, passed = math.ceil(excess / step) * step, 0, 0, 0
    for index, message in enumerate(history):
        if isinstance(message, HumanMessage) and kind_of(message) in (None, OUTCOMES) and dropped < wanted:
            start, dropped = index, passed
        passed += sizes[index]

    kept = list(history[start:])
    characters = MAX_RESULT_CHARACTERS
    while sum(sizes_of(kept)) > budget and (characters := characters // 2) >= _LEAST_RESULT_CHARACTERS:
        kept = [
            each.model_copy(update={"content": clip(each.text, characters)})
            if isinstance(each, ToolMessage)
            else each
            for each in history[start:]
        ]
    return kept, start > 0
