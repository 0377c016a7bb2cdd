"""Customers, orders, refunds and tickets."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)
ADD = "INSERT INTO deskhand_ticket_fts (rowid, terms) VALUES (new.id, new.terms);"
DROP = "INSERT INTO deskhand_ticket_fts (deskhand_ticket_fts, rowid, terms) VALUES ('delete', old.id, old.terms);"
SEARCH = {
    "postgresql": ["CREATE INDEX deskhand_ticket_fts ON deskhand_ticket_terms USING gin (terms)"],
    "sqlite": [
        "CREATE VIRTUAL TABLE deskhand_ticket_fts USING fts5"
        "(terms, content=deskhand_ticket_terms, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
        *(
            f"CREATE TRIGGER deskhand_ticket_fts_{event} AFTER {event} ON deskhand_ticket_terms BEGIN {body} END"
            for event, body in {"insert": ADD, "delete": DROP, "update": DROP + ADD}.items()
        ),
    ],
}


def upgrade() -> None:
    _create(
        "deskhand_customers",
        sa.Column("id", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("region", sa.Text),
        sa.Column("is_sample", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    _create(
        "deskhand_orders",
        sa.Column("id", sa.Text),
        sa.Column("folded_id", sa.Text, nullable=False),
        sa.Column("customer_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("total_cents", sa.BigInteger, nullable=False),
        sa.Column("currency", sa.Text, nullable=False, server_default="USD"),
        sa.Column("placed_at", TIME),
        references=("customer_id", "deskhand_customers", None),
        indexes=[["folded_id", "customer_id"], ["customer_id"], ["placed_at"]],
    )
    _create(
        "deskhand_order_items",
        sa.Column("id", SERIAL),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("product", sa.Text, nullable=False),
        sa.Column("quantity", sa.Integer, nullable=False),
        sa.Column("price_cents", sa.BigInteger, nullable=False),
        references=("order_id", "deskhand_orders", None),
        indexes=[["order_id"]],
    )
    _create(
        "deskhand_shipments",
        sa.Column("id", SERIAL),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("tracking_id", sa.Text, nullable=False),
        sa.Column("carrier", sa.Text),
        sa.Column("shipped_at", TIME),
        sa.Column("delivered_at", TIME),
        references=("order_id", "deskhand_orders", None),
        indexes=[["order_id"]],
    )
    _create(
        "deskhand_refunds",
        sa.Column("id", SERIAL),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("amount_cents", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("requested_by", sa.Text),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("created_at", TIME),
        sa.UniqueConstraint("order_id", name="deskhand_refunds_order_id_uq"),
        sa.CheckConstraint("amount_cents > 0", name="deskhand_refunds_amount_ck"),
        references=("order_id", "deskhand_orders", None),
        indexes=[["created_at"]],
    )
    _create(
        "deskhand_tickets",
        sa.Column("id", sa.Integer),
        sa.Column("customer_id", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("kind", sa.Text, nullable=False, server_default="support"),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("priority", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("thread", sa.Text),
        sa.Column("external_id", sa.Text),
        sa.Column("created_at", TIME),
        sa.Column("first_reply_at", TIME),
        sa.Column("resolved_at", TIME),
        references=("order_id", "deskhand_orders", "SET NULL"),
        indexes=[["order_id"], ["external_id"], ["created_at"], ["customer_id", "id"]],
        sqlite_autoincrement=True,
    )
    unfinished = sa.text("status IN ('open', 'in_progress')")
    op.create_index(
        "deskhand_tickets_id_ix",
        "deskhand_tickets",
        ["id"],
        sqlite_where=unfinished,
        postgresql_where=unfinished,
    )
    _create(
        "deskhand_ticket_history",
        sa.Column("id", SERIAL),
        sa.Column("ticket_id", sa.Integer, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("comment", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("priority", sa.Text),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("created_at", TIME, nullable=False),
        sa.UniqueConstraint(
            "idempotency_key",
            "author",
            "action",
            "ticket_id",
            name="deskhand_ticket_history_idempotency_key_uq",
        ),
        references=("ticket_id", "deskhand_tickets", "CASCADE"),
        indexes=[["ticket_id"]],
    )
    _create(
        "deskhand_ticket_terms",
        sa.Column("id", sa.Integer, autoincrement=False),
        sa.Column("terms", sa.Text().with_variant(TSVECTOR, "postgresql"), nullable=False),
        references=("id", "deskhand_tickets", "CASCADE"),
    )
    for statement in SEARCH[op.get_bind().dialect.name]:
        op.execute(statement)


def _create(
    table: str,
    *parts: Any,
    references: tuple[str, str, str | None] | None = None,
    indexes: list[list[str]] | None = None,
    **options: Any,
) -> None:
    if references:
        column, parent, on_delete = references
        name = f"{table}_{column}_fk"
        parts += (sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete=on_delete),)
    op.create_table(table, *parts, sa.PrimaryKeyConstraint("id", name=f"{table}_pk"), **options)
    for columns in indexes or ():
        op.create_index(f"{table}_{columns[0]}_ix", table, columns)
