"""Rows of the desk's history, stored directly."""

import json
from datetime import UTC, datetime, timedelta

from deskhand.records import database, drivers
from deskhand.records.history import packing

START = datetime(2026, 3, 1, tzinfo=UTC)


def at(**since_start):
    return START + timedelta(**since_start)


def store(table, rows):
    with database.writing("test") as connection:
        drivers.upsert_rows(connection, table, rows)


def thread(id, user="ada", roles=("customer",), **own):
    row = {"id": id, "revision": 1, "owner": user, "user_id": user, "name": id, "graph": "desk"}
    row |= {"roles": json.dumps(sorted(roles)), "title": "Hello", "status": "done", "needed_person": False}
    return row | {"created_at": START, "updated_at": START} | own


def job(id, thread_id, user="ada", roles=("customer",), **own):
    row = {"id": id, "revision": 1, "thread_id": thread_id, "owner": user, "roles": json.dumps(sorted(roles))}
    row |= {"graph": "desk", "agent": "support", "status": "done"}
    return row | {"created_at": START, "ended_at": START, "record": b"packed"} | own


def call(id, job_id, tool="find_order", **own):
    row = {"id": id, "revision": 1, "job_id": job_id, "tool": tool, "status": "ok", "seconds": 0.1}
    return row | {"created_at": START} | own


def audited(id, user="ada", roles=("customer",), **own):
    row = {"id": id, "revision": 1, "owner": user, "user_id": user, "roles": json.dumps(sorted(roles))}
    row |= {"thread": "main", "tool": "refund", "status": "ok", "created_at": START}
    return row | dict.fromkeys(["approver", "verdict", "decided_by", "decided_at", "details"]) | own


def packed(fields):
    """Pack a job's hash in Redis as `jobs.record` holds it."""
    return packing.pack_all([[part.encode() for pair in fields.items() for part in pair]])[0]
