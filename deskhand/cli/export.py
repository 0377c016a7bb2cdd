"""`export`: the desk's history as JSON Lines."""

import json
import os
import re
import sys
from datetime import datetime
from typing import Annotated

import typer

from deskhand.cli.review import time_span

# JSON allows these, but some readers end a line at them, and a terminal obeys the rest.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def export(
    period: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Such as 'last month' or 2026-Q1. Without it, everything."),
    ] = None,
) -> None:
    """Print conversations, calls and decisions as JSON Lines, masked."""
    from deskhand.cli.export_lines import lines
    from deskhand.metrics.request import is_all_time

    span = None if period is None or is_all_time(period) else time_span(period)
    _save_last_changes()
    try:
        for line in lines(span):
            text = json.dumps(line, default=datetime.isoformat, ensure_ascii=False)
            # UTF-8 whatever the locale. A lone surrogate becomes its JSON escape.
            sys.stdout.buffer.write(_UNSAFE.sub(_escape, text).encode(errors="backslashreplace") + b"\n")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has what it wanted, as with `head`. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _save_last_changes() -> None:
    """Workers copy a change to SQL after a moment, and there may be none at work."""
    from deskhand.cli.session import reading, run
    from deskhand.engine import keys
    from deskhand.engine.archive.requests import ask
    from deskhand.engine.connection import replies_to
    from deskhand.engine.versions import check_database
    from deskhand.records.identity import database_id

    with reading():
        run(check_database(database_id()))
        if run(replies_to(("EXISTS", keys.UNSAVED))) == [1]:
            run(ask("save"))


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
