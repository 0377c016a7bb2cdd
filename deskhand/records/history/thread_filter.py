"""Finding threads by their metadata and their status in the Agent Server API."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import sqlalchemy as sa

from deskhand.codec import contains
from deskhand.records import database
from deskhand.records.history import tables as t
from deskhand.records.history.listing import Listing
from deskhand.records.history.pages import visible_to

_COLUMNS = t.threads.c
_LONGEST_PATTERN = 1000
"""SQLite refuses a very long one."""
_ORDERS = {
    "thread_id": _COLUMNS.name,
    "status": _COLUMNS.activity,
    "created_at": _COLUMNS.created_at,
    "updated_at": _COLUMNS.updated_at,
    "state_updated_at": _COLUMNS.updated_at,
}


@dataclass(frozen=True)
class ThreadFilter:
    """`owner`, `roles` and `graphs` are as in `pages`."""

    owner: str | None
    roles: Collection[str]
    graphs: Collection[str] | None
    default_assistants: dict[str, str]
    """By graph. A thread that no run has named an assistant for has its graph's."""
    metadata: dict[str, Any] = field(default_factory=dict)
    status: str | None = None
    ids: list[str] | None = None

    def page(self, sort_by: str, descending: bool, offset: int, limit: int) -> list[str]:
        order = [each.desc() if descending else each for each in (_ORDERS[sort_by], _COLUMNS.id)]
        with database.reading() as connection:
            query = self._query(connection).order_by(*order)
            if not self.metadata:
                return list(connection.scalars(query.offset(offset).limit(limit)))
            return list(islice(self._matching(connection, query), offset, offset + limit))

    def count(self) -> int:
        with database.reading() as connection:
            query = self._query(connection)
            if not self.metadata:
                return connection.scalar(query.with_only_columns(sa.func.count(_COLUMNS.id))) or 0
            return sum(1 for _ in self._matching(connection, query))

    def _query(self, connection: sa.Connection) -> sa.Select[Any]:
        """It may find too many, if there is `metadata` to match."""
        fixed = {} if self.owner is None else {"owner": self.owner}
        graphs = None if self.graphs is None else [*self.graphs, t.NO_GRAPH]
        visible, wanted_graph = visible_to(self.roles, graphs), self.metadata.get("graph_id")

        def fits(group: dict[str, str]) -> bool:
            is_wanted = wanted_graph is None or group["graph"] in (wanted_graph, t.NO_GRAPH)
            return group["graph"] != "" and is_wanted and visible(group)

        groups = Listing(t.threads, "updated_at", ("roles", "graph"), fixed).groups(connection, fits)
        query = sa.select(_COLUMNS.id).where(
            sa.tuple_(_COLUMNS.roles, _COLUMNS.graph).in_(
                [(each["roles"], each["graph"]) for each in groups]
            ),
            _COLUMNS.activity.is_not(None) if self.status is None else _COLUMNS.activity == self.status,
            *(_COLUMNS[name] == value for name, value in fixed.items()),
        )
        if self.ids is not None:
            query = query.where(_COLUMNS.id.in_(self.ids))
        for key, value in self.metadata.items():
            if key != "graph_id" and value not in self.default_assistants.values():
                text = f"{json.dumps(key)}: {json.dumps(value) if isinstance(value, str) else ''}"
                query = query.where(_COLUMNS.metadata.contains(text[:_LONGEST_PATTERN], autoescape=True))
        return query

    def _matching(self, connection: sa.Connection, query: sa.Select[Any]) -> Iterator[str]:
        rows = query.add_columns(_COLUMNS.graph, _COLUMNS.metadata).execution_options(yield_per=1000)
        with connection.execute(rows) as found:
            for id, graph, stored in found:
                metadata = json.loads(stored or "{}")
                if graph != t.NO_GRAPH:
                    metadata = (
                        {"assistant_id": self.default_assistants.get(graph)} | metadata | {"graph_id": graph}
                    )
                if contains(metadata, self.metadata):
                    yield id
