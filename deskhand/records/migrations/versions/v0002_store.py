"""LangGraph's long-term store, the desk's history, the database's id, who approved a refund, and tickets' notes."""

from secrets import token_hex
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)
ORDERED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
LISTED = sa.text("status IS NOT NULL AND record IS NOT NULL")

FTS_ADD = "INSERT INTO deskhand_thread_fts (rowid, terms) VALUES (new.number, new.terms);"
FTS_DROP = """
    INSERT INTO deskhand_thread_fts (deskhand_thread_fts, rowid, terms) VALUES ('delete', old.number, old.terms);
"""
FTS = """
    CREATE VIRTUAL TABLE deskhand_thread_fts USING fts5(
        terms, content=deskhand_thread_terms, content_rowid=number,
        tokenize="ascii tokenchars '_'", detail=none, columnsize=0
    )
"""
GIN = [
    """CREATE FUNCTION deskhand_part(moment timestamptz) RETURNS integer LANGUAGE plpgsql STABLE AS $$ BEGIN
        RETURN coalesce(
            (SELECT number FROM deskhand_search_parts WHERE starts_at <= moment ORDER BY starts_at DESC LIMIT 1), 0
        );
    END $$""",
    """CREATE FUNCTION deskhand_label(value text) RETURNS text LANGUAGE sql STABLE
    AS $$ SELECT '=' || left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 10) $$""",
    """CREATE FUNCTION deskhand_in_part(part integer, terms text) RETURNS tsvector LANGUAGE sql IMMUTABLE AS $$
        SELECT array_to_tsvector(
            string_to_array(part::text || '/' || replace(terms, ' ', ' ' || part::text || '/'), ' ')
        )
    $$""",
    # A search reads the pending list once for each part, so it is kept short.
    """CREATE INDEX deskhand_thread_fts ON deskhand_thread_terms USING gin (deskhand_in_part(part, labels || terms))
    WITH (gin_pending_list_limit = 256)""",
    "ALTER INDEX deskhand_thread_fts ALTER COLUMN 1 SET STATISTICS 0",
]
# Once the last part has 5,000 threads. It starts a minute ahead, so that every writer knows of it in time.
START_PART = """
    INSERT INTO deskhand_search_parts (number, starts_at)
    SELECT last.number + 1,
        greatest(clock_timestamp(), (SELECT max(updated_at) FROM deskhand_threads)) + interval '1 minute'
    FROM (
        SELECT coalesce(max(number), 0) AS number, coalesce(max(starts_at), '-infinity') AS starts_at
        FROM deskhand_search_parts
    ) last
    WHERE EXISTS (SELECT FROM deskhand_threads WHERE updated_at >= last.starts_at ORDER BY updated_at OFFSET 4999)
    ON CONFLICT DO NOTHING;
"""
THREAD_MOVED = """
    (old.owner, old.roles, old.graph) <> (new.owner, new.roles, new.graph)
    OR deskhand_part(old.updated_at) <> deskhand_part(new.updated_at)
"""
MOVE_TERMS = """
    UPDATE deskhand_thread_terms SET part = deskhand_part(new.updated_at),
        labels = deskhand_label(new.owner) || ' ' || deskhand_label(new.roles || new.graph)
    WHERE thread_id = new.id;
"""
ADD_JOB_TOOL = """
    INSERT INTO deskhand_job_tools (id, tool, owner, roles, graph, status, created_at)
    SELECT id, new.tool, owner, roles, graph,
        CASE WHEN record IS NULL THEN '' ELSE coalesce(status, '') END, created_at
    FROM deskhand_jobs WHERE id = new.job_id ON CONFLICT DO NOTHING;
"""
JOB_CHANGED = """
    (old.owner, old.roles, old.graph, coalesce(old.status, ''), old.record IS NULL, old.created_at)
    <> (new.owner, new.roles, new.graph, coalesce(new.status, ''), new.record IS NULL, new.created_at)
"""
UPDATE_JOB_TOOLS = """
    UPDATE deskhand_job_tools SET owner = new.owner, roles = new.roles, graph = new.graph,
        status = CASE WHEN new.record IS NULL THEN '' ELSE coalesce(new.status, '') END, created_at = new.created_at
    WHERE id = new.id;
"""


def upgrade() -> None:
    identity = op.create_table(
        "deskhand_identity",
        sa.Column("id", sa.Text),
        sa.Column("ticket_hooks_until", TIME),
        sa.PrimaryKeyConstraint("id", name="deskhand_identity_pk"),
    )
    op.bulk_insert(identity, [{"id": token_hex(16)}])
    op.add_column("deskhand_refunds", sa.Column("approved_by", sa.Text))
    op.create_table(
        "deskhand_store",
        sa.Column("namespace", ORDERED),
        sa.Column("key", sa.Text),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("ttl_minutes", sa.Float),
        sa.Column("expires_at", TIME),
        sa.Column("user_id", sa.Text),
        sa.PrimaryKeyConstraint("namespace", "key", name="deskhand_store_pk"),
    )
    op.create_index("deskhand_store_expires_at_ix", "deskhand_store", ["expires_at"])
    op.create_index("deskhand_store_user_id_ix", "deskhand_store", ["user_id"])
    _fold_imported_addresses()
    _extend_tickets()
    _create_threads()
    _create_search()
    _create_jobs()
    _create_job_tools()
    _create_audit()
    _create(
        "deskhand_ticket_outbox",
        {"history_id": sa.BigInteger},
        key=["history_id"],
        belongs_to=("history_id", "deskhand_ticket_history"),
    )
    _create("deskhand_role_sets", {"id": sa.Text, "roles": sa.Text})
    op.bulk_insert(
        _create("deskhand_history_fence", {"revision": sa.BigInteger}, key=["revision"]), [{"revision": 0}]
    )


def _fold_imported_addresses() -> None:
    """Put imported tickets' addresses in lower case, except those that a customer of the desk spells so."""
    lower = (
        "lower(customer_id)" if op.get_bind().dialect.name == "sqlite" else 'lower(customer_id COLLATE "C")'
    )
    op.execute(
        f"""UPDATE deskhand_tickets SET customer_id = {lower}
        WHERE external_id IS NOT NULL AND customer_id LIKE '%@%' AND customer_id <> {lower}
        AND NOT EXISTS (SELECT 1 FROM deskhand_customers known WHERE known.id = deskhand_tickets.customer_id)"""
    )


def _extend_tickets() -> None:
    table = "deskhand_tickets"
    op.add_column(table, sa.Column("assignee", sa.Text))
    op.create_index(f"{table}_assignee_ix", table, ["assignee"])
    for name in ("note", "assignee"):
        op.add_column("deskhand_ticket_history", sa.Column(name, sa.Text))
    for name in ("created_at", "id"):
        op.drop_index(f"{table}_{name}_ix", table)
    # Read backwards, these give the newest first and those with no time last.
    order = "created_at, id" if op.get_bind().dialect.name == "sqlite" else "created_at NULLS FIRST, id"
    op.execute(f"CREATE INDEX {table}_listed_ix ON {table} ({order})")
    op.execute(
        f"CREATE INDEX {table}_listed_unfinished_ix ON {table} ({order}) WHERE status IN ('open', 'in_progress')"
    )


def _create_threads() -> None:
    _create(
        "deskhand_threads",
        {"id": sa.Text, "revision": sa.BigInteger}
        | dict.fromkeys(["owner", "user_id", "name", "graph", "roles", "title", "status"], sa.Text)
        | {"created_at": TIME, "updated_at": TIME},
        sa.Column("redis_id", sa.Text),
        sa.Column("kept_until", TIME),
        sa.Column("activity", sa.Text),
        sa.Column("metadata", sa.Text),
        sa.Column("needed_person", sa.Boolean, nullable=False, server_default=sa.false()),
        indexes=[
            ["updated_at"],
            ["roles", "graph", "updated_at", "id"],
            ["owner", "roles", "graph", "updated_at", "id"],
        ],
    )
    _create(
        "deskhand_thread_states",
        {
            "id": sa.Text,
            "revision": sa.BigInteger,
            "idle_since": TIME,
            "summary": sa.Text,
            "job_ids": sa.Text,
            "needs_jobs": sa.Boolean,
            "state": sa.LargeBinary,
        },
        belongs_to=("id", "deskhand_threads"),
        indexes=[["revision"], ["idle_since"]],
    )


def _create_search() -> None:
    _create(
        "deskhand_search_parts",
        {"number": sa.Integer, "starts_at": TIME},
        key=["number"],
        indexes=[["starts_at"]],
    )
    table = "deskhand_thread_terms"
    _create(
        table,
        {"thread_id": sa.Text},
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("part", sa.Integer),
        sa.Column("labels", sa.Text),
        sa.Column("terms", sa.Text, nullable=False),
        sa.UniqueConstraint("thread_id", name=f"{table}_thread_id_uq"),
        key=["number"],
        belongs_to=("thread_id", "deskhand_threads"),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(FTS)
        for event, body in {"insert": FTS_ADD, "delete": FTS_DROP, "update": FTS_DROP + FTS_ADD}.items():
            _create_trigger(table, event, "true", body)
    else:
        for statement in GIN:
            op.execute(statement)
        _create_trigger("deskhand_threads", "update", THREAD_MOVED, MOVE_TERMS)
        _create_trigger(table, "insert", "mod(new.number, 200) = 0", START_PART)


def _create_jobs() -> None:
    of_job = ("job_id", "deskhand_jobs")
    _create(
        "deskhand_jobs",
        {"id": ORDERED, "revision": sa.BigInteger, "created_at": TIME}
        | dict.fromkeys(["thread_id", "owner", "roles", "graph"], sa.Text),
        *(sa.Column(name, sa.Text) for name in ("key", "agent", "status")),
        sa.Column("ended_at", TIME),
        sa.Column("record", sa.LargeBinary),
        sa.Column("first_record", sa.LargeBinary),
        belongs_to=("thread_id", "deskhand_threads"),
        indexes=[["thread_id"], ["key"], ["created_at", "id"]],
    )
    listed = ["roles", "graph", "status", "created_at", "id"]
    for columns in (listed, ["owner", *listed]):
        name = f"deskhand_jobs_{columns[0]}_ix"
        op.create_index(name, "deskhand_jobs", columns, sqlite_where=LISTED, postgresql_where=LISTED)
    _create(
        "deskhand_calls",
        {"id": sa.Text, "revision": sa.BigInteger, "job_id": ORDERED, "created_at": TIME}
        | dict.fromkeys(["tool", "status"], sa.Text),
        sa.Column("seconds", sa.Float),
        belongs_to=of_job,
        indexes=[["job_id"], ["created_at"]],
    )
    _create(
        "deskhand_usage",
        {"job_id": ORDERED, "agent": sa.Text, "model": sa.Text, "requests": sa.Integer}
        | dict.fromkeys(["revision", "input_tokens", "output_tokens"], sa.BigInteger),
        key=["job_id", "agent", "model"],
        belongs_to=of_job,
    )
    _create(
        "deskhand_unanswered",
        {"id": ORDERED, "revision": sa.BigInteger, "job_id": ORDERED, "created_at": TIME}
        | dict.fromkeys(["roles", "text", "query"], sa.Text),
        belongs_to=of_job,
        indexes=[["job_id"], ["roles"], ["created_at", "id"]],
    )
    _create(
        "deskhand_files",
        {"job_id": ORDERED, "name": sa.Text, "content": sa.LargeBinary},
        key=["job_id", "name"],
        belongs_to=of_job,
    )


def _create_job_tools() -> None:
    listed = ["tool", "roles", "graph", "status", "created_at", "id"]
    _create(
        "deskhand_job_tools",
        {"id": ORDERED, "created_at": TIME}
        | dict.fromkeys(["tool", "owner", "roles", "graph", "status"], sa.Text),
        key=["id", "tool"],
        belongs_to=("id", "deskhand_jobs"),
        indexes=[listed, ["owner", *listed]],
    )
    for event in ("insert", "update"):
        _create_trigger("deskhand_calls", event, "new.seconds IS NOT NULL", ADD_JOB_TOOL)
    _create_trigger("deskhand_jobs", "update", JOB_CHANGED, UPDATE_JOB_TOOLS)


def _create_audit() -> None:
    optional = ("thread", "approver", "verdict", "decided_by", "settled_by", "details", "rules")
    _create(
        "deskhand_audit",
        {"id": ORDERED, "revision": sa.BigInteger, "created_at": TIME}
        | dict.fromkeys(["owner", "user_id", "roles", "tool", "status"], sa.Text),
        *(sa.Column(name, sa.Text) for name in optional),
        sa.Column("decided_at", TIME),
        sa.Column("ended_at", TIME),
        indexes=[
            ["created_at", "id"],
            ["roles", "tool", "created_at", "id"],
            ["owner", "roles", "tool", "created_at", "id"],
        ],
    )


def _create_trigger(table: str, event: str, condition: str, body: str) -> None:
    name = f"{table}_{event}"
    head = f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW WHEN ({condition})"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{head} BEGIN {body} END")
    else:
        op.execute(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NULL; END $$"
        )
        op.execute(f"{head} EXECUTE FUNCTION {name}()")


def _create(
    table: str,
    required: dict[str, Any],
    *parts: Any,
    key: list[str] | None = None,
    belongs_to: tuple[str, str] | None = None,
    indexes: list[list[str]] | None = None,
) -> sa.Table:
    if belongs_to:
        column, parent = belongs_to
        name = f"{table}_{column}_fk"
        parts += (sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE"),)
    created = op.create_table(
        table,
        *(sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in required.items()),
        *parts,
        sa.PrimaryKeyConstraint(*key or ["id"], name=f"{table}_pk"),
    )
    for columns in indexes or ():
        op.create_index(f"{table}_{columns[0]}_ix", table, columns)
    return created
