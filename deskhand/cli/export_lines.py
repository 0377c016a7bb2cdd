"""The lines of an export, read from SQL a page at a time. docs/commands.md describes their fields."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Row, Select, literal, select, tuple_

from deskhand.engine.record import JobRecord, pairs
from deskhand.records import database
from deskhand.records.history import tables as t
from deskhand.records.history.packing import unpack_all
from deskhand.records.history.pages import audit_record

PAGE_SIZE = 200
Line = dict[str, Any]
Span = tuple[datetime, datetime] | None


def lines(span: Span) -> Iterator[Line]:
    """Yield the conversations, then their jobs, calls and messages, then the audit trail."""
    thread, job, audit = t.threads.c, t.jobs.c, t.audit.c
    threads = select(t.threads).where(thread.graph.not_in(["", t.NO_GRAPH]))
    if span:
        # Not EXISTS, for which PostgreSQL may read all the period's jobs again for each page.
        one_job = select(job.id).where(job.thread_id == thread.id, *_within(job.created_at, span)).limit(1)
        threads = threads.where(thread.created_at < span[1], one_job.scalar_subquery().is_not(None))
    # By id, since a thread's time may change while the export runs.
    yield from map(_conversation, _in_pages(threads, thread.id))

    jobs = select(t.jobs, thread.user_id, thread.name).join(t.threads).where(job.graph != "")
    for row in _in_pages(jobs.where(*_within(job.created_at, span)), job.created_at, job.id):
        if row.status:
            yield from _job_and_calls(row)
        # A thread that was made before its first job begins with a record in which nothing was said.
        elif row.record and (message := _message(row))["text"]:
            yield message

    for row in _in_pages(select(t.audit).where(*_within(audit.created_at, span)), audit.created_at, audit.id):
        yield {"type": "write" if row.approver is None else "decision", **vars(audit_record(row))}


def _within(time: Column[datetime], span: Span) -> list[ColumnElement[bool]]:
    return [time >= span[0], time < span[1]] if span else []


def _in_pages(query: Select[Any], *key: Column[Any]) -> Iterator[Row[Any]]:
    """Yield the rows in the key's order. No connection is held between pages, however slow the reader."""
    page = query = query.order_by(*key).limit(PAGE_SIZE)
    while True:
        with database.reading() as connection:
            rows = connection.execute(page).all()
        yield from rows
        if len(rows) < PAGE_SIZE:
            return
        last = (literal(getattr(rows[-1], column.name), column.type) for column in key)
        page = query.where(tuple_(*key) > tuple_(*last))


def _conversation(row: Row[Any]) -> Line:
    return {
        "type": "conversation",
        "user": row.user_id,
        "thread": row.name,
        "graph": row.graph,
        "title": row.title,
        "status": row.status,
        "needed_person": row.needed_person,
        "created": row.created_at,
        "updated": row.updated_at,
    }


def _job_and_calls(row: Row[Any]) -> Iterator[Line]:
    place = {"job_id": row.id, "user": row.user_id, "thread": row.name}
    line = {"type": "job", **place, "graph": row.graph, "agent": row.agent, "status": row.status}
    line |= {"created": row.created_at, "ended": row.ended_at}
    if not row.record:
        yield line | dict.fromkeys(["text", "answer", "error", "model", "usage"])
        return
    # A job's `data`, and a graph's input and output, are left out because they are not masked.
    result = JobRecord(row.id, unpack_all([row.record])[0]).result()
    line |= {"text": result.text, "answer": result.answer, "error": result.error, "model": result.model}
    yield line | {"usage": vars(result.usage)}
    for call in result.calls:
        yield {
            "type": "call",
            "call_id": call.id,
            **place,
            "parent": call.parent,
            "tool": call.name,
            "arguments": call.arguments,
            "status": call.status,
            "result": call.result,
            "error": call.error,
            "approved_by": call.approved_by,
        }


def _message(row: Row[Any]) -> Line:
    """Describe a message that began no job: a reply by staff, a user's answer to a question, or a notice."""
    fields = pairs(unpack_all([row.record])[0])
    if "text" not in fields:
        role = "assistant"
    elif "by" in fields:
        role = "staff"
    else:
        role = "user"
    return {
        "type": "message",
        "id": row.id,
        "user": row.user_id,
        "thread": row.name,
        "created": row.created_at,
        "role": role,
        "text": fields.get("text", fields.get("answer")),
        "by": fields.get("by"),
        "follows": fields.get("follows"),
        "question": fields.get("question"),
    }
