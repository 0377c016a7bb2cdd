"""Finds dates, periods, addresses, patterns, numbers, booleans and long text in a message."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any

from deskhand import periods
from deskhand.language import plain_answer
from deskhand.llm.offline.choices import Choices
from deskhand.llm.offline.ids import TOKEN
from deskhand.llm.offline.reading import CURRENCY, DATE, EMAIL, JOINED, NUMBER, Reading, Span, number
from deskhand.llm.offline.slots import Kind, Slot, Values
from deskhand.llm.terms import content, is_content, stem, words

_PARTIAL_AMOUNT = re.compile(r"\bhalf\b|\bpartial|\d ?%|一半|部分", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"\d{10,}")
_LABELS = re.compile(r"\b(?:size|day|model|version|ext)\.? $", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z]+")
_COMPARE = re.compile(r"\bcompare\b", re.IGNORECASE)
_MAX_PERIOD_TEXT = 4000
_COUNTS = {"limit", "top", "count", "max", "n"}


def find_formatted(kind: Kind, reading: Reading) -> list[str]:
    if kind == "email":
        return [reading.take(match.span()) for match in reading.free(EMAIL)]
    days = []
    for match in reading.free(DATE):
        with suppress(ValueError):
            days.append(date(*map(int, match.groups())).isoformat())
            reading.take(match.span())
    return days


def find_periods(slots: Sequence[Slot], reading: Reading, choices: Choices) -> Values:
    """Find the periods. Of two, the second may be relative to the first, as "year over year" is."""
    if not slots:
        return {}
    relative = next(reading.free(periods.BASELINE), None) if len(slots) == 2 else None
    names = [*choices.spans(reading), *([relative.span()] if relative else [])]
    spans = [
        span
        for span in periods.find(reading.text[:_MAX_PERIOD_TEXT])
        if reading.is_free(span)
        and not reading.follows_negation(span)
        and not any(start <= span[0] and span[1] <= end for start, end in names)
    ]
    named = [reading.take(span) for span in spans]
    is_list = all(JOINED.fullmatch(reading.text, one[1], other[0]) for one, other in pairwise(spans))
    if len(named) > len(slots) and not is_list:
        named = periods.within_year(named)
    named = periods.share_year(named)
    if relative and reading.is_free(relative.span()):
        baseline = reading.take(relative.span())
        if not named:
            return {slots[1].name: [baseline]}
        named.append(baseline)
    elif len(slots) == 2 and len(named) == 1 and (pair := _compared(named[0], reading)):
        named = periods.share_year(pair)
    # Too many are passed on as one phrase, which the tool refuses. With none it would answer for all time.
    return assign_in_order(slots, named) or assign_in_order(slots[:1], [", ".join(named)] if named else [])


def _compared(phrase: str, reading: Reading) -> list[str]:
    """Split "March to April" in "compare March to April", where it is two periods and no range."""
    sides = phrase.split(" to ")
    is_pair = len(sides) == 2 and all(periods.find(side) == [(0, len(side))] for side in sides)
    return (
        sides if is_pair and _COMPARE.search(reading.text) and not phrase.lower().startswith("from") else []
    )


def assign_in_order(slots: Sequence[Slot], found: list[Any]) -> Values:
    """Assign values to slots. One slot takes all; several take one each, in order, unless there are too many."""
    if len(slots) == 1:
        return {slots[0].name: found} if found else {}
    if len(found) > len(slots):
        return {}
    return {slot.name: [value] for slot, value in zip(slots, found, strict=False)}


def find_matching(slot: Slot, reading: Reading, *, asked: bool) -> list[str]:
    try:
        pattern = re.compile(slot.schema["pattern"])
    except re.error:  # JSON Schema allows syntax that Python lacks; the tool's own check still applies
        return [reading.message] if asked else []
    found = []
    for token in reading.free(re.compile(r"[#+]?[A-Za-z0-9](?:[\w@./:-]{0,98}[A-Za-z0-9])?", re.ASCII)):
        # Any short word would fit a pattern of capitals, so only a code or a direct answer is recased.
        recased = asked or TOKEN.match(token[0])
        for form in (token[0], token[0].upper(), token[0].lstrip("#")) if recased else (token[0],):
            if pattern.search(form):
                reading.take(token.span())
                found.append(form)
                break
    if asked and len(found) != 1 and len(reading.text) <= 100 and pattern.search(reading.text):
        return [reading.text]
    return found


def find_numbers(slots: Sequence[Slot], reading: Reading, asked: str | None) -> Values:
    if not slots:
        return {}
    values: Values = {}
    unassigned = []
    for match in [match for match in reading.free(NUMBER) if not DATE.match(reading.text, match.start())]:
        span = match.span()
        unit = {stem(word) for word in words(reading.after(span))[:1]}
        meant = [slot for slot in slots if reading.follows_cue(span, slot.cues)]
        meant = meant or [
            slot for slot in slots if slot.cues & unit or (slot.is_money and reading.is_money(span))
        ]
        if re.search(r"(?i)(?:\btop|\bfirst|前) ?$", reading.before(span)):
            meant = meant or [slot for slot in slots if not _COUNTS.isdisjoint(slot.label.split())]
        if meant:
            values.setdefault(meant[0].name, []).append(number(reading.take(span)))
        elif not reading.after(span).startswith("%"):
            unassigned.append(span)
    unassigned = [span for span in unassigned if asked or not reading.is_phone(span)]
    waiting = [
        slot
        for slot in slots
        if slot.name not in values and (slot.name == asked or (slot.required and not asked))
    ]
    if len(unassigned) == len(waiting) or (len(waiting) == 1 and waiting[0].many):
        values |= assign_in_order(waiting, [number(reading.take(span)) for span in unassigned])
    # Omitting an amount that could not be read would mean the full amount.
    unplaced = any(
        reading.is_free(span) and not (_is_counted(reading, span) or _is_label(reading, span))
        for span in unassigned
    )
    if unplaced or CURRENCY.search(reading.text) or _PARTIAL_AMOUNT.search(reading.text):
        values |= {slot.name: [] for slot in slots if slot.is_money and slot.name not in values}
    return values


def _is_label(reading: Reading, span: Span) -> bool:
    """Whether a number names something and measures nothing, as an account number or "size 9" does."""
    return bool(_LONG_NUMBER.fullmatch(reading.text, *span) or _LABELS.search(reading.before(span)))


def _is_counted(reading: Reading, span: Span) -> bool:
    """Whether a number is followed by what it counts, as in "2 cups"."""
    after = reading.after(span)
    next_word = words(re.split(r"[,.;?!]", after)[0])[:1]
    return any(map(is_content, next_word)) or after.startswith("个")


def find_boolean(slot: Slot, reading: Reading, *, asked: bool) -> list[bool]:
    if asked and (answer := plain_answer(reading.text)) is not None:
        return [answer]
    cues = slot.cues - {"includ", "enabl"}
    named = [word for word in reading.free(_WORD) if stem(word[0].lower()) in cues]
    if not cues or {stem(word[0].lower()) for word in named} != cues:
        return []
    for word in named:
        reading.take(word.span())
    off = re.match(r"(?i)\W{1,3}(?:is |to )?(?:false|no|off)\b", reading.after(named[-1].span()))
    return [not (off or reading.follows_negation(named[0].span()))]


def find_prose(
    slots: Sequence[Slot], reading: Reading, dictated: str | None, asked: str | None, *, bare: bool
) -> Values:
    """Fill the free-text slots. `bare` means that the message set no option, so it must be meant as the text."""
    values: Values = {}
    for slot in slots:
        if asked is not None:
            wanted = slot.name == asked
        else:
            wanted = slot.required or (
                not values and bool(dictated or bare or slot.cues & content(reading.text))
            )
        if wanted and reading.message:
            text = dictated or reading.message
            limit = slot.schema.get("maxLength", len(text))
            values[slot.name] = [text if len(text) <= limit else f"{text[: limit - 1]}…"]
    return values
