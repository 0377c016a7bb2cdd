"""The history's tables. A change here needs a migration, as in `records/tables.py`.

`owner` is the digest of a user's name, which unlike the name can be stored exactly. `roles` is as in `role_sets.py`.
`revision` orders the copies that workers take from Redis, so that a slow one never overwrites a later one.
The long indexes serve the lists, as `listing` explains.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from deskhand.records.column_types import FreeText, UtcTime
from deskhand.records.tables import metadata as shop

metadata = MetaData(naming_convention=shop.naming_convention)

NO_GRAPH = "?"

threads = Table(
    "deskhand_threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("owner", Text, nullable=False),
    Column("user_id", FreeText, nullable=False),
    Column("name", FreeText, nullable=False),
    # Empty for the engine's own jobs, and `?` until its first job.
    Column("graph", FreeText, nullable=False),
    Column("roles", Text, nullable=False),
    Column("title", FreeText, nullable=False),
    # The id of the Redis that it was last saved from, and until when that one would keep it.
    Column("redis_id", Text),
    Column("kept_until", UtcTime),
    Column("status", Text, nullable=False),
    # For the Agent Server API: its status there, empty if it is not listed; and its metadata, if it has any, as JSON.
    Column("activity", Text),
    Column("metadata", Text),
    # Whether it was ever handed off or taken over, or had to wait for an approval by staff.
    Column("needed_person", Boolean, nullable=False, server_default=false()),
    Column("created_at", UtcTime, nullable=False),
    Column("updated_at", UtcTime, nullable=False, index=True),
    Index(None, "roles", "graph", "updated_at", "id"),
    Index(None, "owner", "roles", "graph", "updated_at", "id"),
)

# What finds a thread in a search. The migration adds the full-text index, and the triggers that it needs.
thread_terms = Table(
    "deskhand_thread_terms",
    metadata,
    # FTS5 knows a row by a number.
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("thread_id", Text, ForeignKey(threads.c.id, ondelete="CASCADE"), nullable=False, unique=True),
    # On PostgreSQL alone: the part that holds the thread's `updated_at`, and terms for its owner, roles and graph.
    Column("part", Integer),
    Column("labels", Text),
    # Each with a space before it.
    Column("terms", Text, nullable=False),
)

# On PostgreSQL, the stretches of time into which the full-text index is divided. Part 0, the first, has no row.
search_parts = Table(
    "deskhand_search_parts",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("starts_at", UtcTime, nullable=False, index=True),
)

# All of a thread but its jobs, as it last left Redis. See `states.py`.
states = Table(
    "deskhand_thread_states",
    metadata,
    Column("id", Text, ForeignKey(threads.c.id, ondelete="CASCADE"), primary_key=True),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("idle_since", UtcTime, nullable=False, index=True),
    Column("summary", Text, nullable=False),
    # In the thread's order, with spaces between.
    Column("job_ids", Text, nullable=False),
    Column("needs_jobs", Boolean, nullable=False),
    Column("state", LargeBinary, nullable=False),
)

LISTED = "status IS NOT NULL AND record IS NOT NULL"
_IF_LISTED: dict[str, Any] = {"sqlite_where": text(LISTED), "postgresql_where": text(LISTED)}

# A message that began no job, such as a reply by staff or a confirmation, has a row with no status.
jobs = Table(
    "deskhand_jobs",
    metadata,
    Column("id", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("thread_id", Text, ForeignKey(threads.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("key", Text, index=True),
    Column("owner", Text, nullable=False),
    Column("roles", Text, nullable=False),
    Column("graph", FreeText, nullable=False),
    Column("agent", FreeText),
    Column("status", Text),
    Column("created_at", UtcTime, nullable=False),
    Column("ended_at", UtcTime),
    # Its hash in Redis, packed. Empty while the job is open.
    Column("record", LargeBinary),
    Column("first_record", LargeBinary),
    Index(None, "created_at", "id"),
    Index(None, "roles", "graph", "status", "created_at", "id", **_IF_LISTED),
    Index(None, "owner", "roles", "graph", "status", "created_at", "id", **_IF_LISTED),
)

_JOB_ID = Text().with_variant(Text(collation="C"), "postgresql")

calls = Table(
    "deskhand_calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("job_id", _JOB_ID, ForeignKey(jobs.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("tool", FreeText, nullable=False),
    Column("status", Text, nullable=False),
    # Empty if it never ran.
    Column("seconds", Float),
    # The job's.
    Column("created_at", UtcTime, nullable=False),
    Index(None, "created_at"),
)

# The tools that each job ran, with all that a list of jobs filters by. Triggers on jobs and calls fill it.
job_tools = Table(
    "deskhand_job_tools",
    metadata,
    Column("id", _JOB_ID, ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("tool", FreeText, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("roles", Text, nullable=False),
    Column("graph", FreeText, nullable=False),
    # '' until the job has a status and a record.
    Column("status", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Index(None, "tool", "roles", "graph", "status", "created_at", "id"),
    Index(None, "owner", "tool", "roles", "graph", "status", "created_at", "id"),
)

usage = Table(
    "deskhand_usage",
    metadata,
    Column("job_id", _JOB_ID, ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("agent", FreeText, primary_key=True),
    Column("model", FreeText, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("requests", Integer, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
)

# The searches that found no help article.
unanswered = Table(
    "deskhand_unanswered",
    metadata,
    # The call's.
    Column("id", _JOB_ID, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("job_id", _JOB_ID, ForeignKey(jobs.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("roles", Text, nullable=False, index=True),
    Column("text", FreeText, nullable=False),
    Column("query", FreeText, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Index(None, "created_at", "id"),
)

files = Table(
    "deskhand_files",
    metadata,
    Column("job_id", _JOB_ID, ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    # A digest of its name, which the job's record has.
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# One row for each write, and each call that waited for a decision. No foreign key: it outlives its thread.
audit = Table(
    "deskhand_audit",
    metadata,
    Column("id", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("owner", Text, nullable=False),
    Column("user_id", FreeText, nullable=False),
    Column("roles", Text, nullable=False),
    Column("thread", FreeText),
    Column("tool", FreeText, nullable=False),
    # A call's status, or `pending` until it has one.
    Column("status", Text, nullable=False),
    Column("approver", FreeText),
    Column("verdict", Text),
    Column("decided_by", FreeText),
    Column("settled_by", FreeText),
    # JSON, masked: arguments, asked (those before an edit), edits, summary, reason and error.
    Column("details", Text),
    # A digest of the project's prompts and tools.
    Column("rules", Text),
    Column("created_at", UtcTime, nullable=False),
    Column("decided_at", UtcTime),
    Column("ended_at", UtcTime),
    Index(None, "created_at", "id"),
    Index(None, "roles", "tool", "created_at", "id"),
    Index(None, "owner", "roles", "tool", "created_at", "id"),
)

# The lists of roles that are too long for an index. The `roles` columns then hold the id.
role_sets = Table(
    "deskhand_role_sets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("roles", Text, nullable=False),
)

# One row. Copies up to this revision were taken before a person was forgotten, and are refused.
fence = Table("deskhand_history_fence", metadata, Column("revision", BigInteger, primary_key=True))
