"""How long a page of the history takes on a large PostgreSQL database. See `__main__`."""
