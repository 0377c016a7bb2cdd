"""LangGraph's long-term store, and who approved a refund."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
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
