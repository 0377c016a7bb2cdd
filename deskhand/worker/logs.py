"""Keeping personal data out of a worker's log, whoever writes to it."""

import logging
from contextlib import suppress
from typing import Any

from deskhand.masking import mask


def mask_all_records() -> None:
    make = logging.getLogRecordFactory()

    def masked(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        with suppress(TypeError, ValueError, KeyError):  # A bad format is the handler's to report.
            record.msg, record.args = mask(record.getMessage()), None
        if record.exc_info:
            record.exc_text, record.exc_info = (
                mask(logging.Formatter().formatException(record.exc_info)),
                None,
            )
        return record

    logging.setLogRecordFactory(masked)
