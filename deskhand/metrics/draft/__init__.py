"""Drafts a metrics file from a database's tables and keys."""

from deskhand.metrics.draft.file import Drafted, draft

__all__ = ["Drafted", "draft"]
