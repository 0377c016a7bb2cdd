"""Commands that start a project and run it."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from deskhand import layout
from deskhand.errors import ConfigError


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start a project of your own: graphs/, agents/, tools/ and workers/."""
    layout.copy_out(folder)
    print(f"Made a project in {folder}. Next:\n")
    print(f'  cd {shlex.quote(str(folder))}\n  deskhand ask "Where is my order ORD-1001?"')


def up() -> None:
    """Run the whole desk on this machine, for clients to reach, until Ctrl-C."""
    worker()


def worker(
    queue: Annotated[Literal["jobs", "tools"] | None, typer.Option(help="Take only this queue.")] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=2, help="How many jobs and slow tools at once.")
    ] = None,
) -> None:
    """Run one worker process, for jobs and slow tools. SIGTERM lets it finish what it holds."""
    from deskhand.cli.output import note
    from deskhand.embedded import redis
    from deskhand.embedded.worker import enlisted
    from deskhand.settings import settings
    from deskhand.store.address import redis_url, shown
    from deskhand.worker.serve import serve

    configured = settings().redis_url
    if configured and not layout.own():
        # It would take a team's real jobs, and answer them with the sample's tools.
        raise ConfigError(
            "There is no langgraph.json here; start workers in your project (`deskhand init DIR` makes one)."
        )
    root = layout.own() or layout.carried()

    def ready() -> None:
        note(f"Deskhand is ready. Project: {layout.own() or 'the built-in one'}", "green")
        note(f"Redis: {shown(redis_url()) if configured else f'embedded, in {settings().home}'}")
        note(f"Model: {settings().model or 'offline (set DESKHAND_MODEL for a real one)'}")

    with ExitStack() as stack:
        stack.enter_context(redis.running())
        if not configured:
            stack.enter_context(enlisted(resident=queue is None))
        serve(root, ready, [queue] if queue else None, concurrency=concurrency)


def migrate() -> None:
    """Create Deskhand's tables in the database, or bring them up to date."""
    from deskhand.records import database

    print(f"The records are at revision {database.migrate()}.")
