"""Tells a marker that an answer only talks about from one that the model is using."""

import re

from deskhand.llm.markers import Marker

_QUOTES = {"`": "`", '"': '"', "'": "'", "“": "”", "‘": "’"}
_OPENING_QUOTE = re.compile(r"(?<![A-Za-z0-9.!?`])[`\"'“‘]")
_CONJUNCTION = re.compile(r" ?(?:and|or|和|与|[,/…]|\.\.\.) ?")
_WORD_BEFORE = re.compile(r"(?:[\w,] |[(\u4e00-\u9fff]|[\u4e00-\u9fff]\*\*)\Z")
_WORD_AFTER = re.compile(
    r"[.,;:!?)](?:\s|\Z)|[，。、）]| ?标[签记]| (?!json|code|xml)[a-z]{1,20}[\s,.](?!\{)"
)
_NOUN_AFTER = re.compile(r" (?:tag|token|marker)s?\b|\*{0,2} ?标[签记]")
_EMPHASIS_BEFORE = re.compile(r"(?<![^\s(])\*{1,2}\Z")
_EMPHASIS_AFTER = re.compile(r"\*{1,2}(?:[\s.,;:!?)]|\Z)")
_BULLET_BEFORE = re.compile(r"(?:^ {0,4}(?:[-*•]|\d{1,2}\.)|\|) \Z", re.MULTILINE)
_DEFINITION_AFTER = re.compile(r":\s|：| [-–—|] ")
_SENTENCE_END = re.compile(r"\s*\Z|\n[a-z]")
_FENCE_AT_END = re.compile(r"`{1,3}\w{0,12}\s{0,4}\Z")
_BACKTICKS = re.compile(r"`+|\n")
_INLINE_END = re.compile(r"[^`\n]{0,400}`")


def is_named(text: str, marker: Marker) -> bool:
    """Whether it is plainly talked about: in quotes, in bold, as an entry of a list, or as "the <think> tag"."""

    def stands_between(before: re.Pattern[str], after: re.Pattern[str]) -> bool:
        return bool(
            after.match(text, marker.end) and before.search(text, max(0, marker.start - 8), marker.start)
        )

    return (
        _is_in_quotes(text, marker)
        or stands_between(_EMPHASIS_BEFORE, _EMPHASIS_AFTER)
        or stands_between(_BULLET_BEFORE, _DEFINITION_AFTER)
        or stands_between(_WORD_BEFORE, _NOUN_AFTER)
    )


def _is_in_quotes(text: str, marker: Marker) -> bool:
    opened = _OPENING_QUOTE.search(text, max(0, marker.start - 1), marker.start)
    return opened is not None and text.startswith(_QUOTES[opened[0]], marker.end)


def is_a_named_pair(text: str, opener: Marker, closer: Marker) -> bool:
    """As in "between <think> and </think>"."""
    return bool(_CONJUNCTION.fullmatch(text, opener.end, closer.start)) and _follows_a_word(text, opener)


def sentence_goes_on(text: str, marker: Marker) -> bool:
    return bool(_WORD_AFTER.match(text, marker.end))


def _follows_a_word(text: str, marker: Marker) -> bool:
    return bool(_WORD_BEFORE.search(text, max(0, marker.start - 3), marker.start))


def is_in_a_sentence(text: str, marker: Marker) -> bool:
    return _follows_a_word(text, marker) and sentence_goes_on(text, marker)


def ends_a_line_of_words(text: str, marker: Marker) -> bool:
    """As in "The tag is <think>"."""
    return _follows_a_word(text, marker) and bool(_SENTENCE_END.match(text, marker.end))


def start_of_fence(text: str, start: int, end: int) -> int:
    """Return where the backticks start that open code at `end`, or `end` if there are none after `start`."""
    fence = _FENCE_AT_END.search(text, max(start, end - 20), end)
    return fence.start() if fence else end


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
