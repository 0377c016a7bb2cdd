"""Removes a model's reasoning from its reply, both while it streams and once it is complete."""

import re
from collections.abc import Callable

_CALL, _END = "<tool_call>", "</think>"
_OPENS = re.compile(r"<(think|thought)>|<tool_call>")
_MAY_OPEN = re.compile(r"(?:`{1,3}\w{0,12}\s{0,4})?(?:<[a-z_]{0,9})?\Z")
# A complete call is skipped, because a tag in its arguments is data.
_TAG = re.compile(r"<tool_call>(?:(?!<tool_call>).)*?</tool_call>|(</?(?:think|thought)>)", re.DOTALL)


class ReasoningFilter:
    """Passes on only what is meant for the user.

    Some servers' templates open `<think>` themselves, so that a reply shows only its end. `starts_thinking`
    is a guess that this is such a server, which `close` corrects.
    """

    def __init__(self, emit: Callable[[str], None], *, starts_thinking: bool) -> None:
        self._emit, self.starts_thinking = emit, starts_thinking
        self._pieces: list[str] = []
        self._buffer = ""
        self._closing_tag = _END if starts_thinking else ""
        self._started = self._in_tool_call = False
        self.streamed_wrong_text = False
        """Whether the complete text showed that the wrong part was streamed."""

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        if self._in_tool_call:
            return
        text, self._buffer = self._buffer + piece, ""
        while True:
            if self._closing_tag:
                _, ended, after = text.partition(self._closing_tag)
                if not ended:
                    self._buffer = text[-len(self._closing_tag) :]
                    return
                text, self._closing_tag = after, ""
            if "<" not in text and "`" not in text:
                return self._forward(text)
            tag = _OPENS.search(text)
            if not (tag and tag[1]):
                break
            self._forward(text[: tag.start()])
            text, self._closing_tag = text[tag.end() :], f"</{tag[1]}>"
        end = tag.start() if tag else len(text)
        safe = _MAY_OPEN.search(text, max(0, end - 32), end).start()  # type: ignore[union-attr]
        self._forward(text[:safe])
        self._buffer, self._in_tool_call = text[safe:], bool(tag)

    def close(self, is_quoted: Callable[[str], bool], *, is_answer: bool) -> str:
        """Return the complete text without its reasoning.

        `is_quoted` says whether a user or a tool wrote a tag, and `is_answer` that the reply cannot have
        stopped halfway through its thinking.
        """
        if not (self._closing_tag or self._in_tool_call):
            self._forward(self._buffer)
        text = "".join(self._pieces).strip()
        tags = list(_TAG.finditer(text))
        if self.starts_thinking and is_answer and text and all(found[1] != _END for found in tags):
            self.starts_thinking, self.streamed_wrong_text = False, True
        kept, start, drafted = [], 0, False
        closing_tag = _END if self.starts_thinking else ""
        for found in tags:
            if not (tag := found[1]):
                drafted = True
            elif tag == closing_tag:
                start, closing_tag = found.end(), ""
            elif not closing_tag and tag[1] != "/":
                kept.append(text[start : found.start()])
                start, closing_tag = found.start(), f"</{tag[1:]}"
            elif not closing_tag and tag == _END and (drafted or self.starts_thinking or not is_quoted(tag)):
                self.starts_thinking |= not kept and not is_quoted(tag)
                kept, start, self.streamed_wrong_text = [], found.end(), True

        rest = text[start:]
        if closing_tag:
            mentions_tag = any(kept) and _CALL not in rest and is_quoted(closing_tag.replace("/", ""))
            if is_answer and mentions_tag:
                self.streamed_wrong_text = True
            else:
                rest = ""
        return "".join([*kept, rest]).strip()

    def _forward(self, text: str) -> None:
        if text := text if self._started else text.lstrip():
            self._started = True
            self._emit(text)
