"""A folder of help articles that can be searched, and that follows its files as they change."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from deskhand.errors import ConfigError, TryLater
from deskhand.knowledge.folder import scan, stamp_of
from deskhand.knowledge.passage import Entry, Passage
from deskhand.settings import settings

if TYPE_CHECKING:
    from deskhand.knowledge.index import Indexer, Snapshot
    from deskhand.knowledge.meaning import Meaning

log = logging.getLogger("deskhand.knowledge")

FEW_FILES = 200
"""Up to this many, each search looks for changes itself. With more, a thread does."""
_BUSY_SECONDS = 20
_MAX_QUERY = 2000
_SCANNING_SHARE = 0.03  # of a core


class KnowledgeBase:
    """Nothing is read or imported until the first search. It is safe to share between threads."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).absolute()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._indexer: Indexer | None = None
        self._snapshot: Snapshot | None = None
        self._meaning: Meaning | None = None
        self._watcher: threading.Thread | None = None

    def search(self, query: str, roles: Collection[str], limit: int = 5) -> list[Passage]:
        """Return the passages that fit best, of the articles that these roles may find; none if nothing fits."""
        query, roles = (
            query[:_MAX_QUERY].encode(errors="replace").decode(),
            [role.casefold() for role in roles],
        )
        snapshot = self._snapshot
        if snapshot is None or len(snapshot.stamps) <= FEW_FILES:
            snapshot = self._refresh()
        found = self._find(snapshot, query, roles, limit)
        # However late the watcher is, a file that was removed, edited or given `roles` is never quoted as it was.
        if any(stamp_of(self.folder / each.path) != snapshot.stamps[each.path] for each in found):
            found = self._find(self._refresh(), query, roles, limit)
        return [each.passage for each in found]

    def load(self) -> None:
        """Read the articles now, and wait for their vectors."""
        snapshot = self._refresh()
        if self._meaning:
            self._meaning.load(snapshot.entries)

    def close(self) -> None:
        self._closed.set()
        if self._meaning:
            self._meaning.close()

    def _find(self, snapshot: "Snapshot", query: str, roles: Collection[str], limit: int) -> list[Entry]:
        from deskhand.knowledge.ranking import CANDIDATES, best
        from deskhand.knowledge.words import WordQuery

        entries, words, by_meaning = snapshot.entries, WordQuery(snapshot.searcher, query), {}
        if self._meaning and query.strip():
            by_meaning = self._meaning.scores(entries, query, roles, CANDIDATES)
        return best(entries, words, words.scores(roles, CANDIDATES), by_meaning, limit)

    def _refresh(self) -> "Snapshot":
        if not self._lock.acquire(timeout=_BUSY_SECONDS):
            raise TryLater("The help articles are still being read.")
        try:
            self._indexer = self._indexer or self._start()
            snapshot = self._snapshot = self._indexer.update(scan(self.folder))
            if len(snapshot.stamps) > FEW_FILES and self._watcher is None:
                self._watcher = threading.Thread(target=self._watch, name="deskhand-knowledge", daemon=True)
                self._watcher.start()
            return snapshot
        finally:
            self._lock.release()

    def _start(self) -> "Indexer":
        from deskhand.knowledge.index import Indexer

        if model := settings().embedding_model:
            from deskhand.knowledge.meaning import Meaning

            try:
                self._meaning = Meaning(model)
            except ConfigError as error:
                log.error("Help articles are searched by words alone. %s", error)
        return Indexer(self.folder)

    def _watch(self) -> None:
        spent = 0.0
        while not self._closed.wait(max(1.0, spent / _SCANNING_SHARE)):
            began = time.thread_time()
            stamps = scan(self.folder)
            spent = time.thread_time() - began
            if self._snapshot and stamps != self._snapshot.stamps:
                with suppress(TryLater):
                    self._refresh()
