"""Workflow state in Redis. Each operation is a flow (see `connection`), so sync and async callers share it."""
