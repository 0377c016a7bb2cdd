"""LangGraph's long-term store, the desk's history, the database's id, and who approved a refund."""

from secrets import token_hex
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)
ORDERED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    identity = op.create_table(
        "deskhand_identity",
        sa.Column("id", sa.Text),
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
        sa.PrimaryKeyConstraint("namespace", "key", name="deskhand_store_pk"),
    )
    op.create_index("deskhand_store_expires_at_ix", "deskhand_store", ["expires_at"])
    _create_threads()
    _create_jobs()
    _create_audit()
    op.bulk_insert(
        _create("deskhand_history_fence", {"revision": sa.BigInteger}, key=["revision"]), [{"revision": 0}]
    )


def _create_threads() -> None:
    _create(
        "deskhand_threads",
        {"id": sa.Text, "revision": sa.BigInteger}
        | dict.fromkeys(["owner", "user_id", "name", "graph", "roles", "title", "status"], sa.Text)
        | {"created_at": TIME, "updated_at": TIME},
        sa.Column("needed_person", sa.Boolean, nullable=False, server_default=sa.false()),
        indexes=[["updated_at"], ["owner", "updated_at"]],
    )
    _create(
        "deskhand_thread_states",
        {
            "id": sa.Text,
            "revision": sa.BigInteger,
            "idle_since": TIME,
            "summary": sa.Text,
            "state": sa.LargeBinary,
        },
        belongs_to=("id", "deskhand_threads"),
        indexes=[["revision"], ["idle_since"]],
    )


def _create_jobs() -> None:
    of_job = ("job_id", "deskhand_jobs")
    _create(
        "deskhand_jobs",
        {"id": ORDERED, "revision": sa.BigInteger, "created_at": TIME}
        | dict.fromkeys(["thread_id", "owner", "roles", "graph"], sa.Text),
        *(sa.Column(name, sa.Text) for name in ("key", "agent", "status")),
        sa.Column("ended_at", TIME),
        sa.Column("record", sa.LargeBinary),
        belongs_to=("thread_id", "deskhand_threads"),
        indexes=[
            ["thread_id"],
            ["key"],
            ["created_at", "id"],
            ["owner", "created_at"],
            ["status", "created_at"],
        ],
    )
    _create(
        "deskhand_calls",
        {"id": sa.Text, "revision": sa.BigInteger, "job_id": ORDERED, "created_at": TIME}
        | dict.fromkeys(["tool", "status"], sa.Text),
        sa.Column("seconds", sa.Float),
        belongs_to=of_job,
        indexes=[["job_id"], ["tool", "created_at"]],
    )
    _create(
        "deskhand_usage",
        {"job_id": ORDERED, "agent": sa.Text, "model": sa.Text, "requests": sa.Integer}
        | dict.fromkeys(["revision", "input_tokens", "output_tokens"], sa.BigInteger),
        key=["job_id", "agent", "model"],
        belongs_to=of_job,
    )
    _create(
        "deskhand_files",
        {"job_id": ORDERED, "name": sa.Text, "content": sa.LargeBinary},
        key=["job_id", "name"],
        belongs_to=of_job,
    )


def _create_audit() -> None:
    optional = ("thread", "approver", "verdict", "decided_by", "settled_by", "details", "rules")
    _create(
        "deskhand_audit",
        {"id": ORDERED, "revision": sa.BigInteger, "created_at": TIME}
        | dict.fromkeys(["owner", "user_id", "roles", "tool", "status"], sa.Text),
        *(sa.Column(name, sa.Text) for name in optional),
        sa.Column("decided_at", TIME),
        sa.Column("ended_at", TIME),
        indexes=[["owner"], ["created_at", "id"]],
    )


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
