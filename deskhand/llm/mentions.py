"""Tells a marker that an answer only talks about from one that the model is using."""

import re

from deskhand.llm.markers import Marker

_QUOTES = {"`": "`", '"': '"', "'": "'", "“": "”", "‘": "’"}
_OPENING_QUOTE = re.compile(r"(?<![A-Za-z0-9.!?`])[`\"'“‘]")
_CONJUNCTION = re.compile(r" ?(?:and|or|和|与|[,/…]|\.\.\.) ?")
_WORD_BEFORE = re.compile(r"(?:[\w,] |[(\u4e00-\u9fff])\Z")
_WORD_AFTER = re.compile(r"[.,;:!?)](?:\s|\Z)|[，。、）]| ?标[签记]| (?!json|code|xml)[a-z]{1,20}[\s,.]")
_BACKTICKS = re.compile(r"`+|\n")
_INLINE_END = re.compile(r"[^`\n]{0,400}`")


def is_in_quotes(text: str, marker: Marker) -> bool:
    opened = _OPENING_QUOTE.search(text, max(0, marker.start - 1), marker.start)
    return opened is not None and text.startswith(_QUOTES[opened[0]], marker.end)


def is_a_named_pair(text: str, opener: Marker, closer: Marker) -> bool:
    """As in "between <think> and </think>"."""
    return bool(_CONJUNCTION.fullmatch(text, opener.end, closer.start)) and _follows_a_word(text, opener)


def sentence_goes_on(text: str, marker: Marker) -> bool:
    return bool(_WORD_AFTER.match(text, marker.end))


def _follows_a_word(text: str, marker: Marker) -> bool:
    return bool(_WORD_BEFORE.search(text, max(0, marker.start - 2), marker.start))


def is_in_a_sentence(text: str, marker: Marker) -> bool:
    return _follows_a_word(text, marker) and sentence_goes_on(text, marker)


class CodeSpans:
    """Follows Markdown's code through a text. Ask about markers in their order."""

    def __init__(self, text: str) -> None:
        self._text, self._last_fence = text, text.rfind("```")
        self.restart(0)

    def restart(self, position: int) -> None:
        self._position, self._fenced, self._inline = position, False, False

    def contain(self, marker: Marker) -> bool:
        """Whether it is in code. Code that is never closed does not count."""
        for run in _BACKTICKS.findall(self._text, self._position, marker.start):
            if len(run) >= 3:
                self._fenced = not self._fenced
            self._inline = run in ("`", "``") and not self._inline
        self._position = marker.start
        if self._fenced:
            return self._last_fence >= marker.end
        return self._inline and bool(_INLINE_END.match(self._text, marker.end))
