"""Keeping the index of what was said on threads: FTS5 on SQLite, GIN on PostgreSQL. `matching` reads it.

A thread has one row, with its distinct terms up to `MAX_BYTES`. Words that are new after that do not find it.
"""

import json
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, text

from deskhand.records import full_text
from deskhand.records.history import terms

FTS = "deskhand_thread_fts"
# About 12,000 distinct words, or 14,000 pairs of Chinese characters.
MAX_BYTES = 100_000

# A batch goes in and comes out as one JSON value: beside a busy event loop, each row would wait for the interpreter.
_KNOWN = {
    "sqlite": """
        SELECT json_group_object(thread_id, terms) FROM deskhand_thread_terms
        WHERE thread_id IN (SELECT value FROM json_each(:ids))
    """,
    "postgresql": """
        SELECT CAST(json_object_agg(thread_id, terms) AS text) FROM deskhand_thread_terms
        WHERE thread_id = ANY(ARRAY(SELECT json_array_elements_text(CAST(:ids AS json))))
    """,
}
_APPEND = "ON CONFLICT (thread_id) DO UPDATE SET terms = deskhand_thread_terms.terms || excluded.terms"
_ADD = {
    # In the order of their numbers, since FTS5 writes a segment whenever a number is lower than the last.
    "sqlite": f"""
        INSERT INTO deskhand_thread_terms (thread_id, terms)
        SELECT t.id, said.value FROM json_each(:new) said CROSS JOIN deskhand_threads t ON t.id = said.key
        LEFT JOIN deskhand_thread_terms known ON known.thread_id = t.id
        WHERE true ORDER BY known.number NULLS LAST {_APPEND}
    """,
    "postgresql": f"""
        INSERT INTO deskhand_thread_terms (thread_id, terms, part, labels)
        SELECT t.id, said.value, deskhand_part(t.updated_at),
            deskhand_label(t.owner) || ' ' || deskhand_label(t.roles || t.graph)
        FROM json_each_text(CAST(:new AS json)) said JOIN deskhand_threads t ON t.id = said.key {_APPEND}
    """,
}


def add(connection: Connection, said: Mapping[str, Sequence[str]]) -> None:
    """Make these texts find their threads, by id. Adding a text again changes nothing."""
    if not said:
        return
    dialect = connection.dialect.name
    known = json.loads(connection.scalar(text(_KNOWN[dialect]), {"ids": json.dumps(list(said))}) or "{}")
    new = {id: more for id, texts in said.items() if (more := _new_terms(known.get(id, ""), texts))}
    if new:
        connection.execute(text(_ADD[dialect]), {"new": json.dumps(new, ensure_ascii=False)})


def purge(connection: Connection) -> None:
    """Erase what the index still holds of deleted threads."""
    full_text.purge(connection, FTS)


def _new_terms(known: str, texts: Sequence[str]) -> str:
    """Return the terms that the thread lacks and has room for, each after a space."""
    have, room = set(known.split(" ")), max(0, MAX_BYTES - len(known.encode()))
    new = " ".join(["", *(term for term in terms.stored(texts) if term not in have)]).encode()
    if len(new) > room:
        new = new[: room + 1].rpartition(b" ")[0]
    return new.decode()
