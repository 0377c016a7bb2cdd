"""Business figures from a metrics file and a read-only database. Nobody who asks writes or sees SQL."""

from deskhand.metrics.answer import Answer, Metrics
from deskhand.metrics.export import to_csv

__all__ = ["Answer", "Metrics", "to_csv"]
