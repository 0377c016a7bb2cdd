"""Logging for workers and the API: every record is masked, and JSON lines carry the job's id."""

import logging
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache
from typing import Any

from deskhand.codec import dumps
from deskhand.privacy import mask
from deskhand.settings import settings

job_id: ContextVar[str | None] = ContextVar("deskhand_job_id", default=None)
redactor: ContextVar[Callable[[str], str]] = ContextVar("deskhand_redactor", default=mask)
"""In a job this is the vault's, which also masks a known value where nothing marks it as personal."""


@cache
def set_up_logs() -> None:
    log_format = settings().log_format  # First: masking reads the settings, and must not fail in a log call.
    make_record = logging.getLogRecordFactory()

    def masked(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record, redact = make_record(*args, **kwargs), redactor.get()
        with suppress(TypeError, ValueError, KeyError):  # A bad format is the handler's to report.
            record.msg, record.args = redact(record.getMessage()), None
        if record.exc_info:
            record.exc_text = redact(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
        return record

    logging.setLogRecordFactory(masked)
    logging.basicConfig(format="[%(asctime)s: %(levelname)s] %(message)s")
    if log_format == "json":
        logging.getLogger("deskhand").setLevel(logging.INFO)
        for handler in logging.root.handlers:
            handler.setFormatter(_JsonLines())


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "job_id": job_id.get(),
            "message": record.getMessage(),
            "exception": record.exc_text,
        }
        return dumps({key: value for key, value in line.items() if value is not None})
