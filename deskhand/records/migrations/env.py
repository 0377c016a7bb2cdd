"""Alembic's entry point. `deskhand.records.schema` hands it a connection that holds the lock."""

from alembic import context

from deskhand.records.tables import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()
