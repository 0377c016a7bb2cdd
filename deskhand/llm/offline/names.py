"""Finds short free text, such as a city, a person or words to search for."""

import re
from collections.abc import Iterator, Set
from itertools import pairwise

from deskhand.llm.offline.reading import JOINED, Reading, Span
from deskhand.llm.offline.slots import Slot
from deskhand.llm.terms import content, is_content, stem

_QUOTED = re.compile(r"""(?<!\w)'([^'\n]{1,200})'(?!\w)|["“「‘]([^"“”「」\n]{1,200})["”」']""")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+(?:[-./&][^\W\u3400-\u9fff]+){0,8}")
_TOPIC = re.compile(
    r"(?:\b(?:about|regarding|mentioning|containing|the word)\s+(?:the |my |an? )?|关于|包含)"
    r"([^,.;?!。的\n]{1,100})",
    re.IGNORECASE,
)
_PREPOSITIONS = {
    "from": {"from", "origin", "source", "start", "departure", "base", "sender"},
    "to": {"to", "destination", "target", "end", "arrival", "recipient"},
    "in": {"city", "location", "country", "place", "region"},
}
_TIME_WORDS = content("today tomorrow tonight yesterday right currently 今天明天现在")


def find_names(slot: Slot, reading: Reading, known: Set[str], *, guess: bool) -> list[str]:
    """Find the slot's values. `known` are the tool's own words; `guess` allows a value with no cue before it."""
    if slot.is_search and (topic := next(reading.free(_TOPIC), None)):
        return [reading.take(topic.span(1)).strip(" \"'“”")]
    quoted = [match.span(match.lastindex or 0) for match in reading.free(_QUOTED)]
    spans = sorted({*quoted, *_runs(reading, known, quoted)})
    proper = [span for span in spans if span in quoted or (span[0] and reading.text[span[0]].isupper())]
    prepositions = tuple(
        f" {preposition} "
        for preposition, names in _PREPOSITIONS.items()
        if not names.isdisjoint(slot.label.split())
    )

    def follows_preposition(span: Span) -> bool:
        return f" {reading.before(span).lower()}".endswith(prepositions)

    def follows_cue(span: Span) -> bool:
        return reading.follows_cue(span, slot.cues)

    chosen = [*filter(follows_cue, proper)] or [*filter(follows_preposition, proper)]
    if not chosen and (slot.required or not proper):
        labelled = [
            span for span in spans if slot.required or reading.before(span).rstrip().endswith((":", "="))
        ]
        chosen = [*filter(follows_cue, labelled)] or (
            [] if proper else [*filter(follows_preposition, labelled)]
        )
    if not chosen and slot.is_search:
        chosen = quoted
    if not chosen and guess:
        chosen = quoted or proper or spans
        # Unrelated leftovers are not a list of values, and any one of them would be a blind guess.
        if not all(JOINED.fullmatch(reading.text[a[1] : b[0]]) for a, b in pairwise(chosen)):
            return []
    picked = set(chosen)
    for first, second in pairwise(spans):
        if (
            first in picked
            and (second in proper or not proper)
            and JOINED.fullmatch(reading.text[first[1] : second[0]])
        ):
            picked.add(second)
    return [reading.take(span) for span in _with_commas(sorted(picked), reading)]


def _runs(reading: Reading, known: Set[str], quoted: list[Span]) -> Iterator[Span]:
    """Yield runs of content words that are not the tool's own, split where the capitals stop."""
    run: Span | None = None
    for word in reading.free(_WORD):
        start, end = word.span()
        capital = word[0][0].isupper()
        joins = (
            run and reading.text[run[1] : start] in ("", " ") and reading.text[run[0]].isupper() == capital
        )
        own = stem(word[0].lower()) in known and not (
            capital and start and reading.text[start - 2] not in ".?!"
        )
        if (
            own
            or stem(word[0].lower()) in _TIME_WORDS
            or not is_content(word[0].lower())
            or word[0].isdigit()
        ):
            continue
        if any(a <= start < b for a, b in quoted):
            continue
        if run and not joins:
            yield run
        run = (run[0] if run and joins else start, end)
    if run:
        yield run


def _with_commas(spans: list[Span], reading: Reading) -> list[Span]:
    """Join two names that have only a comma between them, as in "Paris, France"."""
    if len(spans) == 2 and reading.text[spans[0][1] : spans[1][0]].strip() == ",":
        return [(spans[0][0], spans[1][1])]
    return spans
