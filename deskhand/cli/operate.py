"""Commands that start a project and run it."""

import os
import shlex
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from deskhand import layout
from deskhand.cli.converse import OWNER
from deskhand.errors import ConfigError
from deskhand.toolcalls.ledger import EVERY_ROLE

_LOOPBACK = "127.0.0.1"
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, show_default="8400", help="0 takes any free one.")
]


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Start a project of your own: graphs/, agents/, tools/, workers/ and knowledge/."""
    layout.copy_out(folder)
    print(f"Made a project in {folder}. Next:\n")
    print(f'  cd {shlex.quote(str(folder))}\n  deskhand ask "Where is my order ORD-1001?"')


def up(port: Port = None) -> None:
    """Run the whole desk on this machine until Ctrl-C: a worker, the API and the console."""
    from deskhand.api.server import Server
    from deskhand.settings import settings

    server = Server(_LOOPBACK, port)
    if not settings().public_url:
        os.environ["DESKHAND_PUBLIC_URL"] = server.url
        settings.cache_clear()

    def invite() -> None:
        from deskhand.cli.output import note
        from deskhand.cli.session import run
        from deskhand.engine import credentials

        server.start()
        token = run(credentials.issue("link", credentials.Holder(OWNER, [EVERY_ROLE])))
        note(f"API: {server.url}")
        note("Sign in to the console, as the owner, with this link. It works once:")
        print(f"{server.url}/signin?token={token}", flush=True)

    _work(None, None, 1, invite, server.stop)


def serve(
    port: Port = None,
    host: Annotated[str, typer.Option(help="0.0.0.0 for other machines; put TLS in front.")] = _LOOPBACK,
) -> None:
    """Run the HTTP API and the console, with no worker."""
    from deskhand.api.server import DEFAULT_PORT, Server
    from deskhand.cli.output import note
    from deskhand.cli.session import run
    from deskhand.embedded import redis
    from deskhand.engine import credentials
    from deskhand.logs import set_up_logs
    from deskhand.project.manifest import read_manifest

    read_manifest(layout.root()).check_supported()
    server = Server(host, DEFAULT_PORT if port is None else port)
    with redis.running():
        if not run(credentials.list_keys()):
            note(
                "There is no key yet, so nobody can get in; `deskhand keys add NAME --role staff` makes one."
            )
        set_up_logs()
        note(f"Serving on {server.url}", "green")
        server.run()


def worker(
    queue: Annotated[Literal["jobs", "tools"] | None, typer.Option(help="Take only this queue.")] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=2, help="How many jobs and slow tools at once, in each process.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, help="Each uses about one core.")] = 1,
) -> None:
    """Run a worker, for jobs and slow tools. SIGTERM lets it finish what it holds."""
    _work(queue, concurrency, processes, lambda: None, lambda: None)


def _work(
    queue: str | None,
    concurrency: int | None,
    processes: int,
    on_ready: Callable[[], None],
    on_end: Callable[[], None],
) -> None:
    from deskhand.embedded import redis
    from deskhand.embedded.worker import enlisted
    from deskhand.settings import settings
    from deskhand.worker.processes import run_several

    configured = settings().redis_url
    if configured and not layout.own():
        # It would take a team's real jobs, and answer them with the sample's tools.
        raise ConfigError(
            "There is no langgraph.json here; start workers in your project (`deskhand init DIR` makes one)."
        )
    work = partial(_run_worker, layout.root(), queue, concurrency)
    with ExitStack() as stack:
        stack.enter_context(redis.running())
        if not configured:
            stack.enter_context(enlisted(resident=queue is None))
        stack.callback(on_end)
        if processes == 1:
            work(on_ready)
        else:
            run_several(processes, work)


def _run_worker(root: Path, queue: str | None, concurrency: int | None, on_ready: Callable[[], None]) -> None:
    from deskhand.cli.output import note
    from deskhand.engine.address import shown
    from deskhand.settings import settings
    from deskhand.worker.serve import serve

    def ready() -> None:
        configured = settings().redis_url
        note(f"Deskhand is ready. Project: {layout.own() or 'the built-in one'}", "green")
        note(f"Redis: {shown(configured) if configured else f'embedded, in {settings().home}'}")
        note(f"Model: {settings().model or 'offline (set DESKHAND_MODEL for a real one)'}")
        on_ready()

    serve(root, ready, [queue] if queue else None, concurrency=concurrency)


def migrate() -> None:
    """Create Deskhand's tables, or bring them and Redis up to date. Stop the workers of an earlier release first."""
    from deskhand.embedded import redis
    from deskhand.engine import keys, versions
    from deskhand.engine.address import redis_url
    from deskhand.engine.archive.reconciling import reconcile
    from deskhand.engine.connection import Connection
    from deskhand.records import database
    from deskhand.records.identity import database_id

    # Redis first: it refuses while an old worker lives, and the database must then stay as that one knows it.
    with redis.running():
        redis.upgrade_if_needed(redis_url())
        print(f"Redis is at format {keys.FORMAT_VERSION}.")
        print(f"The records are at revision {database.migrate()}.")
        # With another database, it is for `deskhand adopt` to say that the two belong together.
        with closing(Connection(redis_url())) as connection, suppress(ConfigError):
            connection.run(versions.check_database(database_id()))
            reconcile(connection)
