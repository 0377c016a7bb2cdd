"""A chat model with no language model in it, so that Deskhand works with no key."""

from deskhand.llm.offline.model import OfflineModel

__all__ = ["OfflineModel"]
