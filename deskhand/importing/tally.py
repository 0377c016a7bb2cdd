"""The first pass over a file: counts each column's kinds of cell, and records the first example of each."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from deskhand.importing.names import half_width
from deskhand.importing.sheet import Batch, Sheet
from deskhand.importing.traits import EMPTY, TEXT, Trait, dated_trait, trait

_DATE_NAME = re.compile(r"(?<!to_)date$|^date(?:_|$)|datum$|日期")
_ENOUGH_TEXT_CELLS = 2000
_MAX_LABELS = 500


class Example(NamedTuple):
    position: int
    place: str
    text: str


class Tally:
    def __init__(self, header: str, name: str, wanted: str | None, empty: Collection[str]) -> None:
        self.header, self.name, self.wanted = header or name, name, wanted
        self.counts: Counter[Trait] = Counter()
        self.examples: dict[Trait, Example] = {}
        self.rows = self.blank = 0
        self._labels: dict[str, None] = {}
        self._empty = dict.fromkeys(empty, EMPTY)
        self._trait = dated_trait if wanted == "time" or (not wanted and _DATE_NAME.search(name)) else trait

    def add(self, batch: Batch, cells: list[str]) -> None:
        self.blank += cells.count("") + sum(cells.count(word) for word in self._empty if word)
        if not self._is_text():
            known = {text: self._trait(text) for text in set(cells)} | self._empty
            traits = list(map(known.__getitem__, cells))
            self.counts.update(traits)
            for new in self.counts.keys() - self.examples.keys():
                at = traits.index(new)
                self.examples[new] = Example(self.rows + at, batch.place(at), cells[at])
        if len(self._labels) <= _MAX_LABELS:
            self._labels.update(dict.fromkeys(cells))
        self.rows += len(cells)

    def lookalikes(self) -> tuple[str, str] | None:
        """Return two labels that look the same to a person but would be grouped separately."""
        seen: dict[str, str] = {}
        if len(self._labels) > _MAX_LABELS:
            return None
        for label in self._labels:
            if (
                other := seen.setdefault(half_width(label).casefold().rstrip(".。") or label, label)
            ) != label:
                return other, label
        return None

    def of(self, *kinds: str) -> list[Trait]:
        """Return the traits of these kinds, in order of first appearance."""
        found = (each for each in self.counts if each.kind in kinds)
        return sorted(found, key=self.examples.__getitem__)

    def count(self, *kinds: str) -> int:
        return sum(self.counts[each] for each in self.of(*kinds))

    def _is_text(self) -> bool:
        if self.wanted:
            return self.wanted == "text"
        return (
            self.counts[TEXT] >= _ENOUGH_TEXT_CELLS
            and self.count("number", "time", "duration") < _ENOUGH_TEXT_CELLS // 10
        )


def tally_columns(sheet: Sheet, wanted: Mapping[int, str | None]) -> dict[int, Tally]:
    """Tally the columns in `wanted`, which maps each index to its required type, if any."""
    tallies = {
        index: Tally(sheet.headers[index], sheet.names[index], kind, sheet.options.empty)
        for index, kind in wanted.items()
    }
    for batch in sheet.batches("Checking"):
        for index, tally in tallies.items():
            tally.add(batch, batch.columns[index])
    return tallies
