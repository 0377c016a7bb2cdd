"""The index behind ticket search: FTS5 on SQLite, GIN on PostgreSQL.

A word may be any part of a ticket's text, and Chinese has no spaces, so the terms are short runs of characters.
The index only narrows a search. The text itself decides.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, any_, column, func, select, table, union_all

from deskhand.records import drivers, full_text
from deskhand.records import tables as t
from deskhand.records.column_types import storable

MAX_TERMS = 10_000
_FTS = "deskhand_ticket_fts"
# At each position: three ASCII letters or digits, or two other characters. One fewer where the run ends.
_TERM = re.compile(r"(?=([a-z0-9]{2,3}|[^\x00-\x7f\s]{1,2}))")
# Replaces the terms of a ticket that has too many. Every search matches it.
_MATCH_ALL = "anything"
_BATCH = 500


def terms(*texts: str | None, known: Iterable[str] = ()) -> str:
    found = dict.fromkeys([*known, *_terms(" ".join(filter(None, texts)))])
    return _MATCH_ALL if len(found) > MAX_TERMS else " ".join(found)


def add(connection: Connection, ticket: Any, comment: str | None) -> None:
    """Index a new ticket or comment, without reading the history again."""
    stored = connection.scalar(select(t.ticket_terms.c.terms).where(t.ticket_terms.c.id == ticket.id))
    known = (stored or "").replace("'", "").split()  # PostgreSQL quotes each term.
    found = terms(ticket.subject, ticket.order_id, comment, known=known)
    _store(connection, [{"id": ticket.id, "terms": found}])


def rebuild(connection: Connection, which: Select[Any]) -> None:
    """Index the tickets with these ids afresh."""
    ticket, history, ids = t.tickets.c, t.ticket_history.c, connection.scalars(which).all()
    texts = select(
        ticket.id, ticket.external_id, ticket.subject, ticket.order_id, history.comment, history.note
    )
    texts = texts.outerjoin(t.ticket_history).order_by(ticket.id)
    for start in range(0, len(ids), _BATCH):
        rows = connection.execute(texts.where(ticket.id.in_(ids[start : start + _BATCH])))
        _store(
            connection,
            [
                {"id": id, "terms": terms(*(text for row in own for text in row[1:]))}
                for id, own in groupby(rows, lambda row: row.id)
            ],
        )


@contextmanager
def in_bulk(connection: Connection) -> Iterator[None]:
    """Tune the index for a write of many tickets. Use it inside that write's transaction."""
    if connection.dialect.name == "sqlite":
        yield
        return
    # GIN flushes its pending terms whenever the smaller of these two is full.
    for setting in ("work_mem", "gin_pending_list_limit"):
        connection.exec_driver_sql(f"SET LOCAL {setting} = '64MB'")
    yield
    # Only the owner may do these. For anyone else, searches are slower until autovacuum runs.
    owned = f"pg_class WHERE oid = '{_FTS}'::regclass AND pg_has_role(relowner, 'USAGE')"
    connection.exec_driver_sql(f"SELECT gin_clean_pending_list(oid) FROM {owned}")
    connection.exec_driver_sql("ANALYZE deskhand_tickets, deskhand_ticket_history")


def purge(connection: Connection) -> None:
    """Erase the terms of deleted tickets."""
    full_text.purge(connection, _FTS)


def may_mention(
    connection: Connection, words: list[str], or_else: ColumnElement[bool] | None = None
) -> list[ColumnElement[bool]]:
    """Return a condition that every ticket with all of these words meets, or none if the index cannot tell.

    The tickets that meet `or_else` meet it too.
    """
    wanted: dict[str, bool] = {}
    for found in map(_terms, words):
        whole = {term: False for term in found if len(term) == (3 if term.isascii() else 2)}
        wanted |= whole or dict.fromkeys(found, True)
    if not wanted:
        return []
    query = full_text.all_of(connection, wanted)
    others = [] if or_else is None else [select(t.tickets.c.id).where(or_else).correlate(None)]
    if connection.dialect.name == "sqlite":
        matches = column(_FTS).match(f"({query}) OR {_MATCH_ALL}")
        return [
            t.tickets.c.id.in_(
                union_all(select(column("rowid")).select_from(table(_FTS)).where(matches), *others)
            )
        ]
    matches = t.ticket_terms.c.terms.bool_op("@@")(f"({query}) | {_MATCH_ALL}")
    ids = union_all(select(t.ticket_terms.c.id).where(matches), *others)
    # As an array, since with IN the planner may walk through every ticket in the hope of an early match.
    return [t.tickets.c.id == any_(func.array(ids.scalar_subquery()))]


def _terms(text: str) -> list[str]:
    return _TERM.findall(storable(text).casefold())


def _store(connection: Connection, rows: list[dict[str, Any]]) -> None:
    # As one statement, since FTS5 writes a segment after each.
    insert = drivers.upsert(connection, t.ticket_terms).values(rows)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["id"], set_={"terms": insert.excluded.terms})
    )
