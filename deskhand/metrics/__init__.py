"""Business metrics from a metrics file and a read-only database. Callers never write or see SQL."""

from deskhand.metrics.answer import Answer
from deskhand.metrics.engine import Metrics
from deskhand.metrics.location import in_force
from deskhand.metrics.options import OPTIONS, Condition

__all__ = ["OPTIONS", "Answer", "Condition", "Metrics", "in_force"]
