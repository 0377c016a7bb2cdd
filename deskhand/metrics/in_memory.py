"""Metrics that are drafted for a SQLite database which exists only as bytes, such as a sheet that was sent."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine

from deskhand.metrics.answer import Answer
from deskhand.metrics.connection import guarded
from deskhand.metrics.draft.model import draft_model
from deskhand.metrics.engine import Metrics
from deskhand.metrics.request import Request
from deskhand.metrics.schema import Schema

_DRAFT_SECONDS = 120
_URL = URL.create("sqlite", database=":memory:")


class InMemoryMetrics(Metrics):
    def __init__(self, database: bytes, origin: str) -> None:
        """`origin` is the first note of each answer."""
        self._origin = origin
        self._engine = create_engine(_URL, creator=lambda: _copy_of(database), poolclass=NullPool)
        with guarded(self._engine.connect(), _URL, _DRAFT_SECONDS) as connection:
            self._tables = Schema(connection)
            model, left_out = draft_model(connection, self._tables)
        super().__init__(Path("sheet"), model)
        self.notes = [f"Left out as personal or secret: {', '.join(left_out)}."] if left_out else []

    @contextmanager
    def query(self, *arguments: Any, **options: Any) -> Iterator[Answer]:
        with super().query(*arguments, **options) as answer:
            answer.about["notes"] = [self._origin, *answer.about.get("notes", ())]
            yield answer

    @contextmanager
    def _open(self, request: Request, timeout: float) -> Iterator[tuple[Connection, Schema]]:
        with guarded(self._engine.connect(), _URL, timeout) as connection:
            yield connection, self._tables


def _copy_of(database: bytes) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.deserialize(database)
    return connection
