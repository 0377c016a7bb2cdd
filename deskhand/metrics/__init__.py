"""Business figures from a metrics file and a read-only database. Nobody who asks writes or sees SQL."""

from deskhand.metrics.answer import Answer
from deskhand.metrics.engine import Metrics
from deskhand.metrics.place import in_force
from deskhand.metrics.request import OPTIONS, Condition

__all__ = ["OPTIONS", "Answer", "Condition", "Metrics", "in_force"]
