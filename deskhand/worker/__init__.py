"""The worker: Celery hands units of work to one event loop, which runs the graph under a lease."""

from deskhand.worker.app import create_app

__all__ = ["create_app"]
