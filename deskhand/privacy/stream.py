"""Masks text that arrives in pieces."""

import re

from deskhand.privacy.addresses import LONGEST_OTHER_MAILBOX
from deskhand.privacy.characters import MAILBOX, OTHER_LETTER
from deskhand.privacy.decoding import Decoded, decode_so_far
from deskhand.privacy.labels import AFTER, LONGEST_AFTER
from deskhand.privacy.lazy import pattern
from deskhand.privacy.text import Replace, Scanner, redact

_MAX_LOOKAHEAD = (
    800  # nothing is decided by text further ahead than this: the longest address, after a number
)
_LONG_BUFFER = 120  # prose never holds back this much, so a longer buffer is rescanned less often

# These two read the text backwards, from its end.
_WORD = pattern(
    rf"(?:[{MAILBOX}{OTHER_LETTER}]*+@)?[{MAILBOX}@]*+(?:\[|[{OTHER_LETTER}._-]{{0,{LONGEST_OTHER_MAILBOX}}})"
)
_NUMBER = pattern(r"(?:[ \t().:/+-]{0,3}(?:[xX转]|tx[eE]|机分)?[ +]?[xX]?[0-9])*+(?:\(? ?\+\(?|\()?")

_IBAN = pattern(r"(?<![A-Za-z0-9])[A-Za-z]{2}[0-9]{2}(?:[ \t+-]?[A-Za-z0-9]){0,31}[ \t+-]?\Z")
_NUMBER_PART = pattern("[0-9(+]")
_LAST_DIGIT = pattern(r"[0-9][Xx]?(?=[^0-9]*\Z)")
_MAY_FOLLOW = {words[:n] for words in (*AFTER, "分机", " 分机") for n in range(len(words) + 1)}


class MaskedStream:
    """The output of `feed` and then `flush` equals `mask` of the whole text, however it was chunked."""

    def __init__(self, replace: Replace = redact) -> None:
        self._replace = replace
        self._scanner = Scanner(replace)
        self._buffer = ""
        self._next_scan_at = 0

    def feed(self, chunk: str) -> str:
        """Add a chunk, and return the masked text that later chunks cannot change."""
        self._buffer += chunk
        if len(self._buffer) < self._next_scan_at:
            return ""
        decoded = decode_so_far(self._buffer)
        plain = decoded.plain
        masked, used = self._scanner.advance(
            self._buffer, decoded, len(plain) - _undecided(plain[-_MAX_LOOKAHEAD:])
        )
        self._buffer = self._buffer[used:]
        self._next_scan_at = len(self._buffer) * 9 // 8 if len(self._buffer) > _LONG_BUFFER else 0
        return masked

    def flush(self, chunk: str = "") -> str:
        """Add the last chunk, and return the rest. The next `feed` starts a new text."""
        self._buffer += chunk
        decoded = Decoded(self._buffer)
        masked, _ = self._scanner.advance(self._buffer, decoded, len(decoded.plain))
        self._scanner, self._buffer, self._next_scan_at = Scanner(self._replace), "", 0
        return masked


def _undecided(text: str) -> int:
    """Return the length of the text's tail that may yet turn out to be personal data."""
    # The last word may become an address, and so cannot settle what stands before it.
    word = _start_of(_WORD, text, len(text))
    if not _NUMBER_PART.search(text, 0, word):
        return len(text) - word
    start = _start_of(_NUMBER, text, word)
    digit = _LAST_DIGIT.search(text, max(0, word - LONGEST_AFTER - 2), word)
    if digit and text[digit.end() : word].lower().replace("+", " ") in _MAY_FOLLOW:
        start = _start_of(_NUMBER, text, digit.end())
    if iban := _IBAN.search(text, max(0, word - 70), word):
        start = min(start, iban.start())
    return len(text) - start


def _start_of(backwards: re.Pattern[str], text: str, end: int) -> int:
    match = backwards.match(text[:end][::-1])
    return end - match.end() if match else end
