"""Passes on a reply's text while it is being written, for as long as it is surely meant for the user."""

import re
from collections.abc import Callable, Collection
from functools import cache

from deskhand.llm import mentions
from deskhand.llm.markers import (
    CHANNELS,
    GRANITE,
    INKLING,
    OTHER_RECIPIENT,
    RECIPIENT,
    SIGNS,
    Marker,
    Thinking,
    marker_at,
    markers_in,
)

_SIGNS = re.compile(f"[{re.escape(SIGNS)}`]")
_NOT_SPACE = re.compile(r"\S")
_WORD_CLOSER = "assistantfinal"  # It has no sign, and may be split between pieces.
_NAMESPACE = "functions."
_CALLED = re.compile(r"([\w-]+)[(\[{:]")
_CONTEXT = 100  # Longer than any closer, and than what a marker looks back at.


class LiveText:
    """Skips the thinking that a reply starts with, and stops for good at the next marker.

    What that marker means is decided on the complete text.
    """

    def __init__(
        self, emit: Callable[[str], None], tools: Collection[str], is_quoted: Callable[[str], bool]
    ) -> None:
        self._emit, self._tools, self._is_quoted = emit, tools, is_quoted
        self.pieces: list[str] = []
        self.shown: list[str] = []
        self._held = ""
        self._closer: re.Pattern[str] | None = None
        self._is_answer = self._has_thought = self._flowing = self._stopped = False

    def expect(self, thinking: Thinking | None, *, is_answer: bool) -> None:
        """Say that the text starts inside this thinking, or as an answer. With neither, only a marker can tell."""
        if not self.pieces:
            self._closer, self._is_answer = _end_of(thinking) if thinking else None, is_answer

    def add(self, piece: str) -> None:
        if not piece:
            return
        self.pieces.append(piece)
        may_end_closer = "al" in piece or piece[0] == "l"  # Spares most pieces the look back.
        if may_end_closer and self._flowing and _WORD_CLOSER in self._tail() + piece:
            self._flowing, self._stopped = False, True
        elif self._flowing and not _SIGNS.search(piece):
            self.shown.append(piece)
            self._emit(piece)
        elif not self._stopped:
            text, self._held = self._held + piece, ""
            if text := text if self.shown else self._skip_to_answer(text):
                self._show(text)

    def _tail(self) -> str:
        return "".join(self.shown[-len(_WORD_CLOSER) :])

    def _skip_to_answer(self, text: str) -> str:
        position = 0
        while True:
            if self._closer:
                end = self._closer.search(text, position)
                if not end:
                    self._held = text[position:][-_CONTEXT:]
                    return ""
                if end.lastgroup == "call" or self._may_be_mention(text, end):
                    self._stopped = True
                    return ""
                position, self._closer = end.end(), None
                self._is_answer = self._has_thought = True
            if not (first := _NOT_SPACE.search(text, position)):
                return ""
            marker = marker_at(text, first.start(), partial=True)
            if not marker or marker.kind == "call" or (marker.kind == "wrapper" and not self._has_thought):
                return self._start_answer(text[first.start() :])
            if marker.kind == "partial":
                self._held = text[marker.start :]
                return ""
            if marker.kind == "opener":
                self._closer = _end_of(marker.family)
            elif marker.kind == "closer" and marker.family is not INKLING:
                self._stopped = marker.family is GRANITE or self._is_quoted(text[marker.start : marker.end])
                if self._stopped:
                    return ""
                self._is_answer = self._has_thought = True
            position = marker.end

    def _start_answer(self, text: str) -> str:
        """A call may start with no marker, but with its tool's name."""
        name = text.removeprefix(_NAMESPACE)
        called = _CALLED.match(name)
        if not self._is_answer or (called and called[1] in self._tools):
            self._stopped = True
        elif _NAMESPACE.startswith(text) or any(tool.startswith(name) for tool in self._tools):
            self._held = text
        else:
            return text
        return ""

    def _may_be_mention(self, text: str, closer: re.Match[str]) -> bool:
        before = text[closer.start() - 1] if closer.start() else "\n"
        is_in_words = before in " `\"'“‘(*" and not closer[0][0].isalpha()
        return is_in_words or self._is_quoted(closer[0])

    def _show(self, new: str) -> None:
        # Some markers start with a word, which may be out already.
        before = "".join(self.shown[-_CONTEXT:])[-_CONTEXT:] if "=" in new or "{" in new or "[" in new else ""
        text, start = before + new, len(before)
        found = markers_in(text, max(0, start - len("to")), partial=True)
        marker = next(filter(self._matters, found), None)
        end = max(start, marker.start) if marker else len(text)
        end = mentions.start_of_fence(text, start, end)
        self._held = text[end:]
        self._stopped = marker is not None and marker.kind != "partial"
        if end > start:
            self.shown.append(text[start:end])
            self._emit(text[start:end])
        self._flowing = not (self._held or self._stopped)

    def _matters(self, marker: Marker) -> bool:
        return marker.tool is None or marker.tool in self._tools


@cache
def _end_of(thinking: Thinking) -> re.Pattern[str]:
    if thinking is CHANNELS:
        return re.compile(f"{thinking.closer}|(?P<call>{RECIPIENT.opener}|{OTHER_RECIPIENT.opener})")
    return re.compile(thinking.closer)
