"""The articles of a folder as they were last read, with their index. Reading again costs only what has changed."""

import logging
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tantivy import Searcher

from deskhand.knowledge.articles import read_article
from deskhand.knowledge.errors import Unreadable
from deskhand.knowledge.folder import Stamp
from deskhand.knowledge.passage import Entry
from deskhand.knowledge.words import WordIndex

log = logging.getLogger("deskhand.knowledge")


@dataclass(frozen=True)
class Snapshot:
    """It never changes, so a search needs no lock."""

    stamps: dict[str, Stamp]
    entries: dict[int, Entry]
    """By a number that is never used again."""
    searcher: Searcher


class Indexer:
    def __init__(self, folder: Path) -> None:
        self._folder, self._words, self._numbers = folder, WordIndex(), count()
        self._last: Snapshot | None = None

    def update(self, stamps: dict[str, Stamp]) -> Snapshot:
        """Read the files whose stamps have changed, and drop those that are gone."""
        last = self._last
        if last and last.stamps == stamps:
            return last
        before, entries = (last.stamps, last.entries) if last else ({}, {})
        kept = {
            number: each for number, each in entries.items() if stamps.get(each.path) == before[each.path]
        }
        changed = [path for path, stamp in stamps.items() if before.get(path) != stamp]
        added = {next(self._numbers): entry for path in changed for entry in self._read(path)}
        searcher = self._words.change(entries.keys() - kept.keys(), added)
        self._last = Snapshot(stamps, kept | added, searcher)
        return self._last

    def _read(self, path: str) -> list[Entry]:
        try:
            return read_article(self._folder, path)
        except Unreadable as fault:
            log.warning("The help article %r is left out. %s", path, fault)
            return []
