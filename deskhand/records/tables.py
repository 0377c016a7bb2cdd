"""The tables. A change here needs a migration in migrations/versions, and a new REVISION."""

from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from deskhand.records.column_types import FreeText, TsVector, UtcTime, fold_id

REVISION = "0002"
VERSION_TABLE = "deskhand_version"

OrderState = Literal["pending", "processed", "shipped", "delivered", "cancelled"]
TicketState = Literal["open", "in_progress", "resolved", "closed"]
Priority = Literal["low", "normal", "high", "urgent"]

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_name)s_uq",
        "ix": "%(table_name)s_%(column_0_name)s_ix",
        "ck": "%(table_name)s_%(constraint_name)s_ck",
    }
)


def _folded_id(insert: Any) -> str:
    return fold_id(insert.get_current_parameters()["id"])


customers = Table(
    "deskhand_customers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", FreeText, nullable=False),
    Column("region", FreeText),
    Column("is_sample", Boolean, nullable=False, server_default=false()),
)

orders = Table(
    "deskhand_orders",
    metadata,
    Column("id", Text, primary_key=True),
    Column("folded_id", FreeText, nullable=False, default=_folded_id),
    Column("customer_id", Text, ForeignKey(customers.c.id), nullable=False, index=True),
    Column("status", Text, nullable=False),
    Column("total_cents", BigInteger, nullable=False),
    Column("currency", Text, nullable=False, server_default="USD"),
    Column("placed_at", UtcTime, index=True),
    # With the id alone, SQLite prefers to read through all of a customer's orders.
    Index(None, "folded_id", "customer_id"),
)

order_items = Table(
    "deskhand_order_items",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("order_id", Text, ForeignKey(orders.c.id), nullable=False, index=True),
    Column("product", FreeText, nullable=False),
    Column("quantity", Integer, nullable=False),
    Column("price_cents", BigInteger, nullable=False),
)

shipments = Table(
    "deskhand_shipments",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("order_id", Text, ForeignKey(orders.c.id), nullable=False, index=True),
    Column("tracking_id", FreeText, nullable=False),
    Column("carrier", FreeText),
    Column("shipped_at", UtcTime),
    Column("delivered_at", UtcTime),
)

refunds = Table(
    "deskhand_refunds",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("order_id", Text, ForeignKey(orders.c.id), nullable=False, unique=True),
    Column("amount_cents", BigInteger, nullable=False),
    Column("reason", FreeText),
    Column("requested_by", Text),
    Column("approved_by", Text),
    Column("idempotency_key", Text),
    Column("created_at", UtcTime, index=True),
    CheckConstraint("amount_cents > 0", name="amount"),
)

tickets = Table(
    "deskhand_tickets",
    metadata,
    Column("id", Integer, primary_key=True),
    # No foreign key: a user who has never ordered may open a ticket.
    Column("customer_id", Text, nullable=False),
    Column("order_id", Text, ForeignKey(orders.c.id, ondelete="SET NULL"), index=True),
    Column("kind", Text, nullable=False, server_default="support"),
    Column("status", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("subject", FreeText, nullable=False),
    Column("thread", FreeText),
    # An imported ticket's id in its helpdesk. Not unique, since two helpdesks may use the same numbers.
    Column("external_id", Text, index=True),
    # Empty only where an export did not say.
    Column("created_at", UtcTime),
    # When staff, other than the ticket's own customer, first commented on it or finished it.
    Column("first_reply_at", UtcTime),
    Column("resolved_at", UtcTime),
    Column("assignee", FreeText, index=True),
    Index(None, "customer_id", "id"),
    # The migration adds two indexes in the order of a list, which each database spells in its own way.
    # People keep ticket numbers, so a deleted ticket's must never be given out again.
    sqlite_autoincrement=True,
)

ticket_history = Table(
    "deskhand_ticket_history",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("ticket_id", Integer, ForeignKey(tickets.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("author", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("comment", FreeText),
    Column("status", Text),
    Column("priority", Text),
    Column("idempotency_key", Text),
    Column("created_at", UtcTime, nullable=False),
    # A private note. Never in `comment`, so that nothing which shows comments can show one.
    Column("note", FreeText),
    # Empty if the ticket was left to nobody.
    Column("assignee", FreeText),
    UniqueConstraint("idempotency_key", "author", "action", "ticket_id"),
)

# The migration adds each database's own kind of index to this, and `ticket_index` fills it.
ticket_terms = Table(
    "deskhand_ticket_terms",
    metadata,
    Column("id", Integer, ForeignKey(tickets.c.id, ondelete="CASCADE"), primary_key=True),
    Column("terms", Text().with_variant(TsVector(), "postgresql"), nullable=False),
)

# The changes that wait to become webhooks. See `ticket_outbox`.
ticket_outbox = Table(
    "deskhand_ticket_outbox",
    metadata,
    Column("history_id", BigInteger, ForeignKey(ticket_history.c.id, ondelete="CASCADE"), primary_key=True),
)

# One row, by which a desk knows its database.
identity = Table(
    "deskhand_identity", metadata, Column("id", Text, primary_key=True), Column("ticket_hooks_until", UtcTime)
)

# LangGraph's long-term store. `store` says how its text columns are encoded.
store_items = Table(
    "deskhand_store",
    metadata,
    # In byte order, so that a range is a prefix.
    Column("namespace", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("updated_at", UtcTime, nullable=False),
    Column("ttl_minutes", Float),
    Column("expires_at", UtcTime, index=True),
    # The user whose job last put it, if it is under their name.
    Column("user_id", FreeText, index=True),
)
