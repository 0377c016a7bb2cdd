"""The Celery app: `celery -A workers worker` takes both queues, and `-Q jobs` or `-Q tools` takes one."""

from pathlib import Path

from deskhand.worker import create_app

app = create_app(Path(__file__).resolve().parents[1])
