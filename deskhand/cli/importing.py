"""`import`."""


def import_file() -> None:
    """Load a sheet as a table for analytics, or a helpdesk's export as tickets."""
