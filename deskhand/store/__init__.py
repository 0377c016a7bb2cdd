"""Workflow state in Redis. Each operation is a flow (see `link`), so sync and async callers share it."""
