"""Removes a model's thinking from the complete text of its reply."""

import re
from collections.abc import Callable

from deskhand.llm import mentions
from deskhand.llm.markers import (
    CHANNELS,
    GRANITE,
    INKLING,
    OPENED_BY_MODELS,
    OTHER_RECIPIENT,
    RECIPIENT,
    TOOL_CALL,
    Marker,
    Thinking,
    marker_at,
    markers_in,
)

_CALL_BLOCK = re.compile(r"(?:(?!<tool_call>).)*?</tool_call>", re.DOTALL)
_QUOTED_CONTEXT = 24
# An answer may start with this word too. As harmony's channel, it runs into a sentence or another channel follows.
_ANALYSIS = "analysis"
_AS_A_CHANNEL = re.compile(
    r'[A-Za-z"\u4e00-\u9fff]|\s{1,2}(?:[A-Z][a-z]*\s|[\u4e00-\u9fff])|.*?(?:assistant(?:final|commentary)|<\|)',
    re.DOTALL,
)


class WithoutThinking:
    """Reads a reply. Some servers' templates open the thinking themselves, so that it shows only its end.

    `template_may_open` says that this could be such a server. `is_quoted` says whether a user or a tool wrote
    some text, and `cut` that the reply reached its length limit.
    """

    def __init__(
        self, reply: str, is_quoted: Callable[[str], bool], *, template_may_open: bool, cut: bool
    ) -> None:
        self._reply, self._is_quoted, self._cut = reply, is_quoted, cut
        self._in_doubt = template_may_open
        """The reply may have started in thinking, and nothing so far has surely ended that."""
        self._has_thought = False
        self._wrapper = ""
        self._code = mentions.CodeSpans(reply)
        self._kept: list[str] = []
        self._position = 0
        """All before it is either kept or dropped."""
        self._opener: Marker | None = None
        self._mentioned: Thinking | None = None
        self._drafted = False
        self._addressed: Marker | None = None
        self.skipped_call: Marker | None = None
        """A call between two channels. It is no draft, and the answer after it is made up."""
        self.opened_by_model: Thinking | None = None
        """The family of the thinking that the reply starts by opening."""
        self.opened_by_template: Thinking | None = None
        """The family of the thinking that it closes without having opened."""
        self.has_closer = False
        """Even one that it only seems to mention."""
        self.text = self._read()

    @property
    def ends_in_thinking(self) -> bool:
        return self._opener is not None

    @property
    def _expects_closer(self) -> bool:
        return self._in_doubt or self._has_thought

    def _read(self) -> str:
        reply = self._reply
        first = marker_at(reply, 0) if reply else None
        if first and first.kind == "opener" and not self._is_the_word_analysis(first):
            self._open(first)
        skip_to = self._position
        for marker in markers_in(reply, skip_to):
            if marker.start < skip_to:
                continue
            self.has_closer |= marker.kind == "closer"
            if marker.family is TOOL_CALL:
                # A marker in a complete call's arguments is data.
                if block := _CALL_BLOCK.match(reply, marker.end):
                    skip_to, self._drafted = block.end(), True
            elif marker.family in (RECIPIENT, OTHER_RECIPIENT):
                if not (mentions.is_named(reply, marker) or mentions.sentence_goes_on(reply, marker)):
                    self._addressed = self._addressed or marker
            elif self._opener:
                self._in_thinking(marker, self._opener)
            elif marker.kind == "wrapper":
                self._unwrap(marker)
            elif marker.kind != "call":
                self._in_answer(marker)
        if not self._opener:
            self._keep(len(reply))
        elif self._is_only_words(self._opener):
            self._position, self._opener = self._opener.start, None
            self._keep(len(reply))
        return "".join(self._kept).strip()

    def _is_the_word_analysis(self, opener: Marker) -> bool:
        return self._text_of(opener) == _ANALYSIS and not _AS_A_CHANNEL.match(self._reply, opener.end)

    def _in_thinking(self, marker: Marker, opener: Marker) -> None:
        reply = self._reply
        if marker.kind != "closer" or mentions.is_named(reply, marker):
            return
        if mentions.is_a_named_pair(reply, opener, marker):
            self._position, self._opener = opener.start, None
        elif mentions.is_in_a_sentence(reply, marker) and self._is_quoted(self._text_of(marker)):
            return
        elif self._in_doubt and marker.family not in OPENED_BY_MODELS:
            self._end_unopened_thinking(marker)  # The opener was itself a part of the thinking.
        elif marker.family is opener.family:
            self._end_thinking(marker)

    def _in_answer(self, marker: Marker) -> None:
        code = self._code.contain(marker)
        if marker.family is GRANITE or mentions.is_named(self._reply, marker):
            return
        if marker.kind == "opener":
            if code:
                self._mentioned = marker.family
            else:
                self._open(marker)
        elif mentions.is_in_a_sentence(self._reply, marker) and not self._may_close_mid_sentence(marker):
            return
        elif marker.kind == "frame" or marker.family is INKLING:
            if not code:
                self._drop(marker)
        elif code and (marker.family is self._mentioned or not self._expects_closer):
            self._mentioned = None
        elif self._drafted or not self._repeats_a_quote(marker):
            self._end_unopened_thinking(marker)

    def _may_close_mid_sentence(self, marker: Marker) -> bool:
        # In a reply that was cut off, what follows may be more of the thinking.
        return marker.kind == "closer" and self._in_doubt and not self._cut

    def _unwrap(self, marker: Marker) -> None:
        tag = self._text_of(marker)
        starts_answer = self._has_thought and not (
            self._kept or self._reply[self._position : marker.start].strip()
        )
        if starts_answer and not tag.startswith("</"):
            self._wrapper = tag
            self._drop(marker)
        elif tag == self._wrapper.replace("<", "</") and not mentions.is_named(self._reply, marker):
            self._drop(marker)

    def _repeats_a_quote(self, closer: Marker) -> bool:
        if not self._is_quoted(self._text_of(closer)):
            return False
        # A user who only writes the marker must not get the thinking for it.
        context = self._reply[max(0, closer.start - _QUOTED_CONTEXT) : closer.end]
        return not self._expects_closer or self._is_quoted(context)

    def _is_only_words(self, opener: Marker) -> bool:
        """Whether an opener that was never closed is a part of the answer."""
        if self._cut or "<tool_call>" in self._reply[opener.end :]:
            return False
        return (
            opener.family is GRANITE
            or mentions.is_in_a_sentence(self._reply, opener)
            or mentions.ends_a_line_of_words(self._reply, opener)
        )

    def _open(self, opener: Marker) -> None:
        self._keep(opener.start)
        if not self._kept:
            self.opened_by_model, self._in_doubt = self.opened_by_model or opener.family, False
        self._opener, self._position = opener, opener.end

    def _end_unopened_thinking(self, closer: Marker) -> None:
        if not self.opened_by_model:
            self.opened_by_template = closer.family
        self._in_doubt = self._in_doubt and mentions.is_in_a_sentence(self._reply, closer)
        self._kept.clear()
        self._end_thinking(closer)

    def _end_thinking(self, closer: Marker) -> None:
        self._opener, self._position, self._has_thought = None, closer.end, True
        self._code.restart(closer.end)
        if closer.family is CHANNELS:
            self.skipped_call = self._addressed

    def _drop(self, marker: Marker) -> None:
        self._keep(marker.start)
        self._position = marker.end

    def _keep(self, end: int) -> None:
        text = self._reply[self._position : end]
        if self._kept or text.strip():
            self._kept.append(text)

    def _text_of(self, marker: Marker) -> str:
        return self._reply[marker.start : marker.end]
