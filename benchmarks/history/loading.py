"""Bulk-loads a history of one job for each thread, with values that are common, rare, or never found together."""

import json
import random
from datetime import UTC, datetime, timedelta

from sqlalchemy import text

from benchmarks.history import texts
from deskhand.engine import keys
from deskhand.records import database
from deskhand.records.history import packing, terms

END = datetime(2026, 1, 1, tzinfo=UTC)
USERS, TURNS = 50_000, 5000
# Row `i` is the i-th newest. `a` to `e` are independent and uniform, from 0 to 1.
ROWS = """
CREATE TEMPORARY TABLE made AS
SELECT i, md5(i::text) AS id, b, c, d, e, chinese, users.owner, users.name AS user_id,
    date_trunc('milliseconds', CAST(:end AS timestamptz) - i * CAST(:step AS interval)) AS time,
    CASE WHEN a < .0001 THEN '["auditor"]' WHEN a < .01 THEN '["analyst"]' WHEN a < .05 THEN '["staff"]'
        WHEN a < .06 THEN '["analyst","staff"]' WHEN a < .07 THEN '["manager"]' ELSE '["customer"]' END AS roles,
    CASE WHEN a > .9999 THEN 'yearly' WHEN a > .98 THEN 'review' WHEN a > .97 THEN '' ELSE 'desk' END AS graph,
    CASE WHEN b < .0001 THEN 'cancelled' WHEN b < .02 THEN 'failed' WHEN b < .1 THEN 'handed_off'
        ELSE 'done' END AS status
FROM (
    SELECT i, random() a, random() b, random() c, random() d, random() e, random() < .2 AS chinese
    FROM generate_series(1, :count) i
) drawn JOIN users ON users.number = CASE WHEN i % 10 = 0 THEN 0 ELSE 1 + i::bigint * 7919 % 49999 END
ORDER BY i DESC
"""
TABLES = """
INSERT INTO deskhand_threads (id, revision, owner, user_id, name, graph, roles, title, status, needed_person,
    created_at, updated_at)
SELECT id, 1, owner, user_id, 'thread-' || i, graph, roles, repeat('title ', 10), status, status = 'handed_off',
    time, time FROM made;

INSERT INTO deskhand_jobs (id, revision, thread_id, owner, roles, graph, agent, status, created_at, ended_at, record)
SELECT id, 1, id, owner, roles, graph, 'support', status, time, time,
    (SELECT record FROM turns WHERE number = i % 5000 AND turns.chinese = made.chinese) FROM made;

INSERT INTO deskhand_calls (id, revision, job_id, tool, status, seconds, created_at)
SELECT id || ':1', 1, id, CASE WHEN c < .0001 THEN 'close_account' WHEN c < .05 THEN 'refund' ELSE 'find_order' END,
    'ok', 0.1, time FROM made WHERE c < .5 AND status <> 'failed' AND graph = 'desk';

INSERT INTO deskhand_audit (id, revision, owner, user_id, roles, thread, tool, status, details, created_at)
SELECT id || ':1', 1, owner, user_id, roles, 'thread-' || i, CASE WHEN c < .0001 THEN 'close_account' ELSE 'refund' END,
    'ok', '{"arguments": {"order_id": "ORD-1001"}}', time FROM made WHERE c < .05;

INSERT INTO deskhand_search_parts (number, starts_at)
SELECT row_number() OVER (ORDER BY time), time FROM made WHERE i % 5000 = 2500;

INSERT INTO deskhand_thread_terms (thread_id, part, labels, terms)
SELECT id, deskhand_part(time), deskhand_label(owner) || ' ' || deskhand_label(roles || graph),
    (SELECT terms FROM turns WHERE number = i % 5000 AND turns.chinese = made.chinese)
    || ' ord_' || (1000000 + i) || ' ' || (1000000 + i) || ' ' || replace(user_id, '-', '_')
    || CASE WHEN chinese AND d < .6 THEN ' 退款 款' WHEN d < .6 AND graph = 'desk' THEN ' refund' ELSE '' END
    || CASE WHEN NOT chinese AND d > .7 THEN ' delivery' ELSE '' END
    || CASE WHEN e < .0001 THEN ' zeppelin 飞艇 艇' WHEN e < .002 THEN ' customs' WHEN e < .012 THEN ' warranty 保修 修'
        WHEN e < .06 THEN ' invoice' ELSE '' END
    || CASE WHEN e > .5 AND i > (SELECT max(i) FROM made) / 2 THEN ' jubilee' ELSE '' END
FROM made
"""


def load(count, days):
    database.migrate()
    with database.writing("load") as connection:
        connection.exec_driver_sql("ALTER TABLE deskhand_thread_terms DISABLE TRIGGER USER")
        connection.exec_driver_sql("SET LOCAL maintenance_work_mem = '1GB'; SELECT setseed(0)")
        _load_samples(connection)
        indexes = connection.exec_driver_sql(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexname ~ '_(ix|fts)$'"
            " AND tablename <> 'deskhand_search_parts'"
        ).all()
        for name, _ in indexes:
            connection.exec_driver_sql(f"DROP INDEX {name}")
        connection.execute(text(ROWS), {"end": END, "step": timedelta(days=days) / count, "count": count})
        for statement in [*TABLES.split(";"), *(definition for _, definition in indexes)]:
            connection.connection.execute(statement)
        connection.exec_driver_sql("ALTER INDEX deskhand_thread_fts ALTER COLUMN 1 SET STATISTICS 0")
        connection.exec_driver_sql("ALTER TABLE deskhand_thread_terms ENABLE TRIGGER USER")
    with database.reading().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
        connection.exec_driver_sql("CHECKPOINT")


def record(question, answer, noise):
    """Return a job's packed hash, which `JobRecord` can read."""
    fields = {"text": question, "answer": answer, "thread": "main", "thread_id": noise, "status": "done"}
    fields |= {"created": "1767225600000", "request": json.dumps({"user": "user-1", "roles": ["customer"]})}
    return packing.pack_all([[part.encode() for pair in fields.items() for part in pair]])[0]


def _load_samples(connection):
    connection.exec_driver_sql(
        "CREATE TEMPORARY TABLE users (number integer PRIMARY KEY, name text, owner text);"
        "CREATE TEMPORARY TABLE turns (number integer, chinese boolean, terms text, record bytea,"
        " PRIMARY KEY (number, chinese))"
    )
    cursor = connection.connection.cursor()
    with cursor.copy("COPY users FROM STDIN") as copy:
        for number in range(USERS):
            copy.write_row((number, f"user-{number}", keys.user_id(f"user-{number}")))
    with cursor.copy("COPY turns FROM STDIN") as copy:
        for number in range(TURNS):
            for chinese in (False, True):
                said = texts.turn(number, chinese)
                packed = record(*said, random.randbytes(16).hex())
                copy.write_row((number, chinese, " ".join(["", *terms.stored(said)]), packed))
