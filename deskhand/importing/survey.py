"""The first pass over a file: what each column holds, and where each kind of cell first stands."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from deskhand.importing.names import narrow
from deskhand.importing.sheet import Batch, Sheet
from deskhand.importing.traits import EMPTY, TEXT, Trait, dated_trait, trait

_DATED = re.compile(r"(?<!to_)date$|^date(?:_|$)|datum$|日期")
_ENOUGH = 2000
_MOST_LABELS = 500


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
        self._trait = dated_trait if wanted == "time" or (not wanted and _DATED.search(name)) else trait

    def add(self, batch: Batch, cells: list[str]) -> None:
        self.blank += cells.count("") + sum(cells.count(word) for word in self._empty if word)
        if not self._is_text():
            known = {text: self._trait(text) for text in set(cells)} | self._empty
            traits = list(map(known.__getitem__, cells))
            self.counts.update(traits)
            for new in self.counts.keys() - self.examples.keys():
                at = traits.index(new)
                self.examples[new] = Example(self.rows + at, batch.place(at), cells[at])
        if len(self._labels) <= _MOST_LABELS:
            self._labels.update(dict.fromkeys(cells))
        self.rows += len(cells)

    def lookalikes(self) -> tuple[str, str] | None:
        """Two labels that a person would take for one, and a breakdown will not."""
        seen: dict[str, str] = {}
        for label in self._labels if len(self._labels) <= _MOST_LABELS else ():
            if (other := seen.setdefault(narrow(label).casefold().rstrip(".。") or label, label)) != label:
                return other, label
        return None

    def of(self, *kinds: str) -> list[Trait]:
        """In the order in which they first appear."""
        found = (each for each in self.counts if each.kind in kinds)
        return sorted(found, key=self.examples.__getitem__)

    def count(self, *kinds: str) -> int:
        return sum(self.counts[each] for each in self.of(*kinds))

    def _is_text(self) -> bool:
        if self.wanted:
            return self.wanted == "text"
        return self.counts[TEXT] >= _ENOUGH and self.count("number", "time", "duration") < _ENOUGH // 10


def survey(sheet: Sheet, wanted: Mapping[int, str | None]) -> dict[int, Tally]:
    """`wanted` has the columns to look at, each with the type that it must have, if any."""
    tallies = {
        index: Tally(sheet.headers[index], sheet.names[index], kind, sheet.options.empty)
        for index, kind in wanted.items()
    }
    for batch in sheet.batches("Checking"):
        for index, tally in tallies.items():
            tally.add(batch, batch.columns[index])
    return tallies
