"""Help articles: reading a folder of them, and searching it by words and by meaning."""

from deskhand.knowledge.base import KnowledgeBase
from deskhand.knowledge.passage import Passage

__all__ = ["KnowledgeBase", "Passage"]
