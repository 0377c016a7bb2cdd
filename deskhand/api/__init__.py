"""The HTTP API and the console: the store's flows, behind keys."""
