"""Finds an enum's values in a message."""

import re
from collections.abc import Iterable

from deskhand.llm.offline.reading import Reading, Span
from deskhand.llm.offline.slots import Slot, Values
from deskhand.llm.small_talk import PURPOSE
from deskhand.llm.terms import content, words

_GROUPING = re.compile(
    r"(?:\b(?:by|per|each|every|which|what|top(?: \d+)?|selling|\d+ \w+st) |[按各每哪]个?)$", re.IGNORECASE
)


class Choices:
    def __init__(self, slots: Iterable[Slot]) -> None:
        self._slots = [slot for slot in slots if slot.kind == "choice"]
        every = [(text, slot, value) for slot in self._slots for text, value in slot.spellings]
        # Longest first, so that "average price" is not also "price".
        every.sort(key=lambda entry: (-len(entry[0]), not entry[1].required))
        self._spellings = [(_inflected(text), slot, value) for text, slot, value in every]

    def find(self, reading: Reading, *, in_free_text: bool) -> Values:
        """Find the choices. With `in_free_text` the message is free text, so "the battery is low" sets no priority."""
        found = []
        # "For the weekly meeting" asks for no weeks.
        purposes = [match.span() for match in reading.free(PURPOSE)] if self._slots else []
        named = content(reading.text) if in_free_text else set()
        for pattern, slot, value in self._spellings:
            if in_free_text and not (slot.required or slot.cues & named):
                continue
            # A value that slots share goes where the word before it points: "to EUR" is for `to_currency`.
            sharing = [other for other in self._slots if other is not slot and value in other.schema["enum"]]
            other_prefixes = {other.label.partition(" ")[0] for other in sharing} - {
                slot.label.partition(" ")[0]
            }
            for match in reading.free(pattern):
                span = match.span()
                if any(start <= span[0] < end for start, end in purposes):
                    continue
                if slot.required and self._is_breakdown(reading, span):
                    continue
                if not reading.follows_negation(span) and other_prefixes.isdisjoint(
                    words(reading.before(span))[-1:]
                ):
                    reading.take(span)
                    found.append((span, slot.name, value))
        values: Values = {}
        for _, name, value in sorted(found, key=lambda entry: entry[0]):
            values.setdefault(name, []).append(value)
        return values

    def spans(self, reading: Reading) -> list[Span]:
        """Return where the message spells a choice, such as the dimension "fiscal year", without taking it."""
        return [match.span() for pattern, _, _ in self._spellings for match in reading.free(pattern)]

    def _is_breakdown(self, reading: Reading, span: Span) -> bool:
        """Whether the word asks for grouping: products can be counted, but not after "by" or "top 5"."""
        before = reading.before(span)
        if not _GROUPING.search(before):
            return False
        groups = [pattern for pattern, slot, _ in self._spellings if slot.many and not slot.required]
        if any(pattern.fullmatch(reading.text[slice(*span)]) for pattern in groups):
            return True
        # "Sales by employee" wants a breakdown even where there is none, and not a count of employees.
        follows_metric = before.lower().endswith("by ") and any(
            each.search(before) for each, _, _ in self._spellings
        )
        return follows_metric and bool(groups) and not any(pattern.search(reading.text) for pattern in groups)


def _inflected(spelling: str) -> re.Pattern[str]:
    """Match a choice's inflections: "monthly" for month, "close" for closed, "countries" for country."""
    if not spelling.isascii():
        return re.compile(rf"{re.escape(spelling)}(?!(?<=数)据)", re.IGNORECASE)
    root, endings = spelling, ""
    if len(spelling) > 2:
        root = re.sub(r"(?<=...)(?:ed|e|ies|(?<!s)s)$|(?<=..)y$", "", spelling)
        endings = "(?:y|ily|ies)" if spelling.endswith(("y", "ies")) else "(?:e|e?s|ed|ly|al)?"
    body = "[ _-]".join(map(re.escape, root.split()))
    return re.compile(
        rf"(?<![\w'])(?:re)?{body}{endings}(?![\w'])", re.ASCII | (re.IGNORECASE if len(root) > 1 else 0)
    )
