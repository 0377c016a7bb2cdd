"""Reads a database's schema revision, and migrates it."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from deskhand.errors import ConfigError
from deskhand.records.tables import REVISION, VERSION_TABLE


def revision(connection: Connection) -> str | None:
    """Return the revision, or None for a database that has none of our tables."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    if found and found > REVISION:
        raise ConfigError(
            f"The records were written by a newer Deskhand (revision {found}; this one knows up to "
            f"{REVISION}), so upgrade Deskhand here."
        )
    return found


def upgrade(connection: Connection) -> None:
    """Run the missing migrations inside the caller's transaction."""
    # Imported here because a current database never needs it, and it slows every start.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, REVISION)
