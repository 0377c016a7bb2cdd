"""Masks text that arrives in pieces."""

import re

from deskhand.privacy.labels import AFTER, LONGEST_AFTER
from deskhand.privacy.lazy import pattern
from deskhand.privacy.text import MAILBOX, Replace, Scanner, fold, redact

_REACH = 800  # nothing is decided by text further ahead than this: the longest address, after a number
_LONG = 120  # no prose holds back this much, so from here on it is looked at less often

# These two read the text backwards, from its end.
_WORD = pattern(rf"[{MAILBOX}@]*+\[?")
_NUMBER = pattern(r"(?:[ ().:/+-]{0,3}(?:[xX转]|tx[eE]|机分)? ?[xX]?[0-9])*+(?:\(? ?\+\(?|\()?")

_IBAN = pattern(r"(?<![A-Za-z0-9])[A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){0,31}[ -]?\Z")
_LAST_DIGIT = pattern(r"[0-9][Xx]?(?=[^0-9]*\Z)")
_MAY_FOLLOW = {words[:n] for words in (*AFTER, "分机", " 分机") for n in range(len(words) + 1)}


class MaskedStream:
    """What `feed` and then `flush` give adds up to `mask` of the whole text, however it was cut."""

    def __init__(self, replace: Replace = redact) -> None:
        self._replace = replace
        self._scanner = Scanner(replace)
        self._held = ""
        self._look_at = 0

    def feed(self, chunk: str) -> str:
        """The masked text that nothing still to come can change."""
        self._held += chunk
        if len(self._held) < self._look_at:
            return ""
        plain = fold(self._held)
        masked, used = self._scanner.advance(self._held, plain, len(plain) - _undecided(plain[-_REACH:]))
        self._held = self._held[used:]
        self._look_at = len(self._held) * 9 // 8 if len(self._held) > _LONG else 0
        return masked

    def flush(self, chunk: str = "") -> str:
        """The rest, with this last chunk. What is fed after this is a new text."""
        self._held += chunk
        masked, _ = self._scanner.advance(self._held, fold(self._held), len(self._held))
        self._scanner, self._held, self._look_at = Scanner(self._replace), "", 0
        return masked


def _undecided(text: str) -> int:
    """How much of the end of the text may yet turn out to be personal data."""
    # The last word may become an address, and so cannot settle what stands before it.
    word = _start_of(_WORD, text, len(text))
    start = _start_of(_NUMBER, text, word)
    digit = _LAST_DIGIT.search(text, max(0, word - LONGEST_AFTER - 2), word)
    if digit and text[digit.end() : word].lower() in _MAY_FOLLOW:
        start = _start_of(_NUMBER, text, digit.end())
    if iban := _IBAN.search(text, max(0, word - 70), word):
        start = min(start, iban.start())
    return len(text) - start


def _start_of(backwards: re.Pattern[str], text: str, end: int) -> int:
    match = backwards.match(text[:end][::-1])
    return end - match.end() if match else end
