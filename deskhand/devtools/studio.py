"""The server of `langgraph dev`, run in this process, so that it cannot outlive the command."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import urllib3
from dotenv import load_dotenv

from deskhand.errors import ConfigError, DeskhandError
from deskhand.project.manifest import read_manifest
from deskhand.settings import settings

PAGE = "https://smith.langchain.com"
HOST = "127.0.0.1"
_REPORTING = ("LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "OTEL_", "LSD_", "CUSTOM_LSD_", "DD_", "MOUNT_PREFIX")
_QUIET = {
    "LANGSMITH_TRACING": "false",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LOG_LEVEL": "ERROR",
    "PYTHON_DOTENV_DISABLED": "1",  # It is read already, and would bring the tracing back.
}


def require_extra() -> None:
    if not (find_spec("langgraph_api") and find_spec("langgraph_runtime_inmem")):
        raise ConfigError(
            "Studio needs the extra `studio`; run `pip install '.[studio]'` in Deskhand's clone."
        )


def claim(port: int) -> int:
    """This port if it is free, or for 0, any that is."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another --port."
        ) from None


@contextmanager
def cut_off(redis_url: str | None = None) -> Iterator[None]:
    """From here on this process reports to nobody, and knows no address of the live Redis or records."""
    load_dotenv(".env")
    for name in [name for name in os.environ if name.upper().startswith(_REPORTING)]:
        del os.environ[name]
    with TemporaryDirectory(prefix="deskhand-studio-") as home:
        os.environ.update(
            _QUIET,
            DESKHAND_HOME=home,
            DESKHAND_REDIS_URL=redis_url or f"unix://{home}/no-redis",
            DESKHAND_DATABASE_URL=f"sqlite:///{home}/records.sqlite",
        )
        settings.cache_clear()
        yield


def serve(root: Path, port: int, thread: dict[str, Any] | None, on_ready: Callable[[str, str], None]) -> None:
    """Until a signal. `thread` is made first, and then `on_ready` gets the server's URL and the page's."""
    from langgraph_api.cli import run_server  # type: ignore[import-untyped]

    logging.getLogger("langgraph_api.cli").setLevel(logging.WARNING)  # Its banner lacks the job's thread.
    named = read_manifest(root).graphs
    graphs = {name: f"{root}/{place}" if ".py:" in place else place for name, place in named.items()}
    errors: list[DeskhandError] = []

    def announce() -> None:
        try:
            on_ready(*_when_up(thread))
        except DeskhandError as error:
            errors.append(error)
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=announce, daemon=True).start()
    try:
        with _elsewhere():
            run_server(
                HOST,
                port,
                graphs=graphs,
                allow_blocking=True,  # An async node waits for a sync tool.
                http={"cors": {"allow_origins": [PAGE]}},
                disable_persistence=True,
            )
    finally:
        if errors:
            raise errors[0]


@contextmanager
def _elsewhere() -> Iterator[None]:
    """The server pickles its threads into the current folder, whatever it is told, and loads them at its next start.

    So it gets a folder that is thrown away, with links that keep a tool's relative paths working.
    """
    with TemporaryDirectory(prefix="deskhand-studio-") as folder:
        for entry in Path.cwd().iterdir():
            if entry.name != ".langgraph_api":
                Path(folder, entry.name).symlink_to(entry)
        with chdir(folder):
            yield


def _when_up(thread: dict[str, Any] | None) -> tuple[str, str]:
    with urllib3.PoolManager(retries=False) as http:
        while True:
            # The server's own word: it moves to another port if ours was taken in the meantime.
            if url := os.environ.get("LANGGRAPH_API_URL"):
                with suppress(urllib3.exceptions.HTTPError):
                    if http.request("GET", f"{url}/ok").status == 200:
                        break
            time.sleep(0.05)
        page = f"{PAGE}/studio/?baseUrl={url}"
        if thread is None:
            return url, page
        reply = http.request("POST", f"{url}/threads", json=thread)
    if reply.status != 200:
        raise DeskhandError(f"Studio refused the job's copy ({reply.data[:200]!r}); try `deskhand trace`.")
    return url, f"{page}&threadId={reply.json()['thread_id']}"
