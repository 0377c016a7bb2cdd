"""Starting the sandbox and the server, and ending both with the command."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from uuid import UUID

from deskhand.api.server import Server
from deskhand.devtools.live import sandbox
from deskhand.devtools.live.app import create_app
from deskhand.devtools.studio import HOST, PAGE
from deskhand.embedded import redis
from deskhand.embedded.worker import ChildWorker
from deskhand.engine import fleet, jobs
from deskhand.engine.address import redis_url
from deskhand.engine.connection import Connection
from deskhand.errors import Unavailable


def serve(root: Path, port: int, job_id: str | None, on_ready: Callable[[str, str], None]) -> None:
    """Until a signal. `on_ready` gets the server's URL and the page's, which opens the job's thread."""
    with ExitStack() as stack:
        stack.enter_context(redis.running())
        live = stack.enter_context(closing(Connection(redis_url())))
        if not live.run(fleet.survey()).workers:
            raise Unavailable("The desk is not running; start it with `deskhand up`, or leave out --live.")
        opened = f"&threadId={UUID(live.run(jobs.find(job_id)).thread_id)}" if job_id else ""

        # Under /tmp, since a socket's path may have only about 100 bytes.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="deskhand-studio-", dir="/tmp")))
        secret = token_hex(24)
        server = Server(HOST, port, create_app(redis_url(), sandbox.redis_url_in(folder), secret))
        with redis.uninterrupted():
            worker = ChildWorker(root, folder, module=sandbox.__name__)
            stack.callback(worker.stop, hurry=False)
        worker.wait_until_ready()
        url = f"{server.url}/{secret}"
        on_ready(url, f"{PAGE}/studio/?baseUrl={url}{opened}")
        server.run()
