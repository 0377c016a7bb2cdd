"""A reply's text without its thinking: as it arrives, and once it is whole."""

import re
from collections.abc import Callable

_CALL, _END = "<tool_call>", "</think>"
_OPENS = re.compile(r"<(think|thought)>|<tool_call>")
_MAY_OPEN = re.compile(r"(?:`{1,3}\w{0,12}\s{0,4})?(?:<[a-z_]{0,9})?\Z")
# A whole call is stepped over, because a tag in its arguments is data.
_TAG = re.compile(r"<tool_call>(?:(?!<tool_call>).)*?</tool_call>|(</?(?:think|thought)>)", re.DOTALL)


class ReasoningFilter:
    """Passes on only what is meant for the user.

    Some servers' templates open `<think>` themselves, so that a reply shows only its end. `starts_thinking`
    is a guess that this is such a server, which `close` puts right.
    """

    def __init__(self, say: Callable[[str], None], *, starts_thinking: bool) -> None:
        self._say, self.starts_thinking = say, starts_thinking
        self._pieces: list[str] = []
        self._held = ""
        self._awaited = _END if starts_thinking else ""
        self._spoke = self._calling = False
        self.misheard = False
        """Whether the whole text showed that the wrong part of it was passed on."""

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        if self._calling:
            return
        text, self._held = self._held + piece, ""
        while True:
            if self._awaited:
                _, ended, after = text.partition(self._awaited)
                if not ended:
                    self._held = text[-len(self._awaited) :]
                    return
                text, self._awaited = after, ""
            if "<" not in text and "`" not in text:
                return self._pass_on(text)
            tag = _OPENS.search(text)
            if not (tag and tag[1]):
                break
            self._pass_on(text[: tag.start()])
            text, self._awaited = text[tag.end() :], f"</{tag[1]}>"
        end = tag.start() if tag else len(text)
        safe = _MAY_OPEN.search(text, max(0, end - 32), end).start()  # type: ignore[union-attr]
        self._pass_on(text[:safe])
        self._held, self._calling = text[safe:], bool(tag)

    def close(self, is_quoted: Callable[[str], bool], *, is_answer: bool) -> str:
        """The whole text without its thinking.

        `is_quoted` says whether a user or a tool wrote a tag, and `is_answer` that the reply cannot have
        stopped halfway through its thinking.
        """
        if not (self._awaited or self._calling):
            self._pass_on(self._held)
        text = "".join(self._pieces).strip()
        tags = list(_TAG.finditer(text))
        if self.starts_thinking and is_answer and text and all(found[1] != _END for found in tags):
            self.starts_thinking, self.misheard = False, True
        kept, start, drafted = [], 0, False
        awaited = _END if self.starts_thinking else ""
        for found in tags:
            if not (tag := found[1]):
                drafted = True
            elif tag == awaited:
                start, awaited = found.end(), ""
            elif not awaited and tag[1] != "/":
                kept.append(text[start : found.start()])
                start, awaited = found.start(), f"</{tag[1:]}"
            elif not awaited and tag == _END and (drafted or self.starts_thinking or not is_quoted(tag)):
                self.starts_thinking |= not kept and not is_quoted(tag)
                kept, start, self.misheard = [], found.end(), True

        rest = text[start:]
        if awaited:
            talks_of_the_tag = any(kept) and _CALL not in rest and is_quoted(awaited.replace("/", ""))
            if is_answer and talks_of_the_tag:
                self.misheard = True
            else:
                rest = ""
        return "".join([*kept, rest]).strip()

    def _pass_on(self, text: str) -> None:
        if text := text if self._spoke else text.lstrip():
            self._spoke = True
            self._say(text)
