"""LangGraph's long-term store, the database's id, and who approved a refund."""

from secrets import token_hex

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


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
        sa.Column("namespace", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("key", sa.Text),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("ttl_minutes", sa.Float),
        sa.Column("expires_at", TIME),
        sa.PrimaryKeyConstraint("namespace", "key", name="deskhand_store_pk"),
    )
    op.create_index("deskhand_store_expires_at_ix", "deskhand_store", ["expires_at"])
