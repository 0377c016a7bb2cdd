"""Fills a tool's slots from a message."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deskhand.llm.classifier import Described, family
from deskhand.llm.offline.choices import Choices
from deskhand.llm.offline.extractors import (
    assign_in_order,
    find_boolean,
    find_formatted,
    find_matching,
    find_numbers,
    find_periods,
    find_prose,
)
from deskhand.llm.offline.filler import FILLER
from deskhand.llm.offline.filters import find_pairs, find_ranking, find_shown, leftovers
from deskhand.llm.offline.ids import find_ids
from deskhand.llm.offline.names import find_names
from deskhand.llm.offline.reading import Reading
from deskhand.llm.offline.slots import Kind, Slot, Values, slots_of
from deskhand.llm.terms import content, spaced

_ORDER: tuple[Kind, ...] = (
    "email",
    "date",
    "pattern",
    "id",
    "period",
    "object",
    "choice",
    "number",
    "boolean",
    "name",
    "prose",
)
_AFTER_COLON = re.compile(r"(?::\s|：)\s*(\S.*)", re.DOTALL)
_TIME_UNITS = ("day", "week", "month", "quarter", "year")
_FILTERS = ("where", "filter", "filters")
_MAX_UNPLACED = 5
_MAX_NAME_TEXT = 2000


@dataclass(frozen=True)
class Filled:
    values: Values
    rest: str
    """The message without the parts that became values."""
    unplaced: list[str]
    """What is left that may be meant for the tool's filter."""


class Form:
    """A tool as slots to fill."""

    def __init__(self, tool: Described, id_kinds: Sequence[Slot]) -> None:
        self.tool = tool
        self.slots = {slot.name: slot for slot in slots_of(tool)}
        # Only a read-only tool is ever called twice, or again, on a guess.
        self.reads: bool = getattr(tool, "read_only", False)
        objects = (slot for slot in self.slots.values() if slot.kind == "object" and not slot.required)
        self.filter = next((slot for slot in objects if self.reads or slot.name in _FILTERS), None)
        self.family = family(tool)
        self._id_kinds = id_kinds

    @cached_property
    def own_words(self) -> frozenset[str]:
        """The words that ask for this tool. An English word in only one example may be its value."""
        uses = Counter(word for example in self.tool.examples for word in content(example))
        labels = " ".join(slot.label for slot in self.slots.values())
        described = content(f"{spaced(self.tool.name)} {self.tool.description} {labels}")
        return frozenset(
            described | {word for word, count in uses.items() if count > 1 or not word.isascii()}
        )

    @cached_property
    def compares(self) -> bool:
        return sum(slot.kind == "period" for slot in self.slots.values()) == 2

    def is_complete(self, values: Values) -> bool:
        return all(name in values for name, slot in self.slots.items() if slot.required)

    def merged(self, old: Values, new: Values) -> Values:
        """Replace old values with new ones. An object keeps the entries that are not given again."""
        objects = [name for name in old.keys() & new.keys() if self.slots[name].kind == "object"]
        return old | new | {name: [old[name][0] | new[name][0]] for name in objects}

    def keys(self, slot: Slot) -> dict[str, str]:
        """Map each spelling to a key of the object. If it declares none, use the names that a result groups by."""
        if own := slot.schema.get("properties") or slot.schema.get("propertyNames", {}).get("enum"):
            return {spelling: name for name in own for spelling in (name.lower(), spaced(name))}
        lists = (other for other in self.slots.values() if other.many and not other.required)
        return {
            spelling.lower(): str(value)
            for other in lists
            for spelling, value in other.spellings
            if value not in _TIME_UNITS
        }

    @cached_property
    def _ignorable_words(self) -> frozenset[str]:
        return self.own_words | FILLER

    @cached_property
    def _choice_words(self) -> set[str]:
        return content(" ".join(text for slot in self.slots.values() for text, _ in slot.spellings))

    @cached_property
    def _choices(self) -> Choices:
        return Choices(self.slots.values())

    def fill(self, message: str, asked: str | None = None) -> Filled:
        """Extract the values in a message. `asked` names the slot that the message answers."""
        reading = Reading(message)
        values: Values = {}
        prose = [slot for slot in self.slots.values() if slot.kind == "prose"]
        dictated = (
            _AFTER_COLON.search(reading.message)
            if prose and not any(slot.required for slot in prose)
            else None
        )
        if dictated:
            # What is dictated after a colon is passed on as it is, and sets no option.
            reading = Reading(reading.message[: dictated.start()])
        for kind in _ORDER:
            slots = [slot for slot in self.slots.values() if slot.kind == kind]
            slots.sort(key=lambda slot: (slot.name != asked, not slot.required))
            if kind == "choice":
                in_free_text = asked is None and not self.reads and any(slot.required for slot in prose)
                found = self._choices.find(reading, in_free_text=in_free_text)
            elif kind == "object":
                values |= self._objects(slots, reading)
                continue
            elif kind == "number":
                found = find_numbers(slots, reading, asked)
            elif kind == "prose":
                bare = not self.reads and all(self.slots[name].required for name in values)
                found = find_prose(slots, reading, dictated[1] if dictated else None, asked, bare=bare)
            elif kind == "period":
                found = find_periods(slots, reading, self._choices)
            elif kind in ("email", "date"):
                found = assign_in_order(slots, find_formatted(kind, reading) if slots else [])
            else:
                found = {
                    slot.name: got for slot in slots if (got := self._find(slot, reading, asked, values))
                }
            values |= {name: list(dict.fromkeys(got)) for name, got in found.items()}
        return Filled(values, reading.rest(), self._unplaced(reading, values))

    def _objects(self, slots: Sequence[Slot], reading: Reading) -> Values:
        if not slots or len(reading.text) > _MAX_NAME_TEXT:
            return {}
        # Only the first is filled: which of two objects an entry is for would be a guess.
        known = self._ignorable_words | self._choice_words
        choices = (text for slot in self.slots.values() for text, _ in slot.spellings)
        pairs = find_ranking(slots[0], reading) | find_shown(slots[0], reading, choices)
        pairs |= find_pairs(slots[0], self.keys(slots[0]), reading, known, self.slots.keys())
        return {slots[0].name: [pairs]} if pairs else {}

    def _unplaced(self, reading: Reading, values: Values) -> list[str]:
        if not self.filter or any(reading.message in found for found in values.values()):
            return []
        spans = leftovers(reading, self._ignorable_words)[:_MAX_UNPLACED]
        return [reading.text[start:end][:100].strip('"“”「」') for start, end in spans]

    def ids(self, slot: Slot, reading: Reading, *, guess: bool, asked: bool = False) -> list[Any]:
        if slot.kind != "id":
            # A search that also takes an id: the id is announced as its own kind is.
            slot = next((kind for kind in self._id_kinds if kind.prefix == slot.prefix), slot)
        others = [other for other in self._id_kinds if other.cues != slot.cues]
        found = find_ids(slot, reading, others, guess=guess, asked=asked)
        if slot.schema.get("type", "string") == "string":
            return found
        return [int(digits) for token in found if (digits := token.lstrip("#")).isdigit()]

    def _find(self, slot: Slot, reading: Reading, asked: str | None, values: Values) -> list[Any]:
        is_asked = slot.name == asked
        if slot.kind == "boolean":
            return find_boolean(slot, reading, asked=is_asked)
        if slot.kind == "pattern":
            return find_matching(slot, reading, asked=is_asked)
        same_kind = [other for other in self.slots.values() if other.kind == slot.kind]
        if slot.kind == "id":
            return self.ids(slot, reading, guess=slot.required or len(same_kind) == 1, asked=is_asked)
        if slot.is_search and slot.prefix:
            named = [kind for kind in self._id_kinds if kind.prefix and kind.prefix in slot.description]
            for kind in (slot, *named):
                if ids := self.ids(kind, reading, guess=False):
                    return ids
        if (
            is_asked
            and len(reading.text.split()) <= 4
            and not re.match(r"(?i)(?:in|for|to|from|it'?s|it is) ", reading.text)
        ):
            found = [reading.take((0, len(reading.text))).strip(" .!?。\"'“”")]
        elif len(reading.text) > _MAX_NAME_TEXT:
            found = []
        else:
            alone = slot.required and sum(other.required for other in same_kind) == 1 and asked is None
            found = find_names(slot, reading, self.own_words, guess=is_asked or alone)
        if not found and (is_asked or (slot.is_search and slot.required)):
            found = [reading.message]
        return [value for value in found if 0 < len(value) <= slot.schema.get("maxLength", _MAX_NAME_TEXT)]
