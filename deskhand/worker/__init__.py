"""The worker: Celery wakes one event loop, which claims units of work and runs each under a lease."""

from deskhand.worker.app import create_app

__all__ = ["create_app"]
