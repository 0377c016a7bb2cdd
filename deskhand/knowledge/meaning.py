"""Ranking passages by meaning. Their vectors are made in the background, and a provider's fault stops no search."""

import logging
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deskhand.errors import ModelError
from deskhand.knowledge import vector_cache
from deskhand.knowledge.embeddings import Embeddings, Vectors
from deskhand.knowledge.passage import Entry
from deskhand.llm.faults import TransientModelError
from deskhand.privacy import mask

log = logging.getLogger("deskhand.knowledge")

QUERY_SECONDS = 3.0
"""The longest that a search waits for its own vector, or for those of passages that have just changed."""
PAUSE_SECONDS = 15.0
"""How long searches go by words alone after a fault."""
_BATCH, _BATCH_SECONDS = 32, 120
_SHORTEST_CUT = 200
# Models differ in how alike they find unrelated texts, from about 0 to 0.8. These measure that.
_UNRELATED = (
    "Which moon of Saturn is the largest?",
    "How do I prune an old apple tree?",
    "Who composed this string quartet?",
    "唐代有哪些著名的诗人？",
)


@dataclass(frozen=True)
class _Table:
    entries: Mapping[int, Entry]
    numbers: list[int]
    vectors: Vectors
    rows_by_roles: dict[frozenset[str], NDArray[np.intp]]
    chance: float
    """How alike the passages and an unrelated question are."""


class Meaning:
    def __init__(self, model: str) -> None:
        self._model, self._embeddings = model, Embeddings(model)
        self._table: _Table | None = None
        self._lock = threading.Lock()
        self._builder: threading.Thread | None = None
        self._wait_until = self._paused_until = 0.0

    def scores(
        self, entries: Mapping[int, Entry], query: str, roles: Collection[str], limit: int
    ) -> dict[int, float]:
        """Return the nearest passages that these roles may find, from 0 (unrelated) to 1; none during a fault."""
        table = self._table_for(entries)
        if table is None or time.monotonic() < self._paused_until:
            return {}
        try:
            # A tool gets the user's real phone numbers and addresses, which must not reach a provider.
            (vector,) = self._embeddings.embed([mask(query)], QUERY_SECONDS)
            alike = np.einsum("ij,j", table.vectors, vector)  # `@` would start a thread for each core.
        except (ModelError, ValueError) as error:
            self._pause(error)
            return {}
        for needed, rows in table.rows_by_roles.items():
            if needed and needed.isdisjoint(roles):
                alike[rows] = -1
        nearest = np.argpartition(-alike, min(limit, len(alike)) - 1)[:limit]
        scores = {
            table.numbers[row]: (float(alike[row]) - table.chance) / (1 - table.chance) for row in nearest
        }
        return {number: score for number, score in scores.items() if score > 0 and number in entries}

    def load(self, entries: Mapping[int, Entry]) -> None:
        """Wait until these have their vectors, or the provider has failed."""
        self._table_for(entries)
        if self._builder:
            self._builder.join()

    def close(self) -> None:
        if self._builder:
            self._builder.join()
        self._embeddings.close()

    def _table_for(self, entries: Mapping[int, Entry]) -> _Table | None:
        """Return the newest table, which may be that of earlier entries."""
        with self._lock:
            is_current = self._table is not None and self._table.entries is entries
            is_building = self._builder is not None and self._builder.is_alive()
            if entries and not (is_current or is_building or time.monotonic() < self._paused_until):
                self._wait_until = time.monotonic() + QUERY_SECONDS
                self._builder = threading.Thread(target=self._build, args=[entries], daemon=True)
                self._builder.start()
        if self._builder and not is_current:
            self._builder.join(max(0, self._wait_until - time.monotonic()))
        return self._table

    def _build(self, entries: Mapping[int, Entry]) -> None:
        known = dict(zip(self._table.numbers, self._table.vectors, strict=True)) if self._table else {}
        new = {
            n: f"{each.passage.title}\n{each.passage.text}" for n, each in entries.items() if n not in known
        }
        try:
            made = self._vectors([*_UNRELATED, *new.values()])
            vectors = np.stack([made[new[number]] if number in new else known[number] for number in entries])
            chance = float(np.mean([made[text] @ vectors.mean(axis=0) for text in _UNRELATED]))
        except (ModelError, ValueError) as error:
            return self._pause(error)
        rows: dict[frozenset[str], list[int]] = {}
        for row, entry in enumerate(entries.values()):
            rows.setdefault(entry.roles, []).append(row)
        by_roles = {roles: np.array(each) for roles, each in rows.items()}
        self._table = _Table(entries, list(entries), vectors, by_roles, min(chance, 0.99))

    def _vectors(self, texts: Sequence[str]) -> dict[str, Vectors]:
        stored = vector_cache.load(self._model, texts)
        missing = [text for text in dict.fromkeys(texts) if text not in stored]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            made = {text: vector.tobytes() for text, vector in zip(batch, self._embed(batch), strict=True)}
            vector_cache.store(self._model, made)
            stored |= made
        return {text: np.frombuffer(vector, np.float32) for text, vector in stored.items()}

    def _embed(self, texts: Sequence[str]) -> Vectors:
        """Providers limit the texts of a request, and the length of each. One that refuses gets half."""
        try:
            return self._embeddings.embed(texts, _BATCH_SECONDS)
        except ModelError as error:
            if isinstance(error, TransientModelError) or (len(texts) == 1 and len(texts[0]) < _SHORTEST_CUT):
                raise
        if half := len(texts) // 2:
            return np.concatenate([self._embed(texts[:half]), self._embed(texts[half:])])
        return self._embed([texts[0][: len(texts[0]) // 2]])

    def _pause(self, error: Exception) -> None:
        self._paused_until = time.monotonic() + PAUSE_SECONDS
        resized = f"The model's vectors have changed size; delete {vector_cache.FILE}, and restart."
        log.warning(
            "Help articles are searched by words alone. %s", resized if type(error) is ValueError else error
        )
