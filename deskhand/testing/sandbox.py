"""Scratch settings and records, which stand in for whatever the machine and `.env` configure."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

from deskhand.devtools.calling import Called, call_tool, tool_named
from deskhand.engine.address import embedded_socket
from deskhand.errors import ConfigError
from deskhand.project import load_project
from deskhand.records import database
from deskhand.settings import Settings, settings
from deskhand.toolcalls.tool import AnyTool

_CONFIGURED = (
    *("DESKHAND_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "CELERY_"),
    # With no key, a chat model that an agent brings cannot be billed.
    *(
        "OPENAI_",
        "AZURE_OPENAI_",
        "ANTHROPIC_",
        "GEMINI_",
        "GOOGLE_API_KEY",
        "MISTRAL_",
        "DEEPSEEK_",
        "GROQ_",
    ),
)
_ALWAYS_SCRATCH = {"DESKHAND_HOME", "DESKHAND_REDIS_URL", "DESKHAND_DATABASE_URL"}


class Sandbox:
    """The project in `root`, with a sample shop of its own in `folder`."""

    def __init__(self, root: Path, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        self.root, self.folder = root.resolve(), folder.resolve()
        self._given = dict(environment or {})
        for name in sorted(self._given.keys() & _ALWAYS_SCRATCH):
            raise ConfigError(f"Tests always run on scratch state, so leave {name} out of their environment.")
        with _only({**self._given, "DESKHAND_HOME": str(self.folder / "sample")}):
            self._sample = str(database.engine().url.database)
        self._records = self.folder / "records.sqlite"
        self._url = f"sqlite:///{self._records}"
        self.reset()

    @contextmanager
    def entered(self, home: str = "home", **more: str) -> Iterator[None]:
        """Point this process, and those that it starts, at the scratch state."""
        # Each is spelled out, because for a command that a test starts, one left unset would come from `.env`.
        scratch = {
            "DESKHAND_HOME": str(self.folder / home),
            "DESKHAND_REDIS_URL": f"unix://{embedded_socket(self.folder / home)}",
            "DESKHAND_DATABASE_URL": self._url,
            "DESKHAND_ANALYTICS_URL": self._url,
        }
        with _only(scratch | self._given | more):
            yield

    def unless_entered(self) -> AbstractContextManager[None]:
        """`entered`, which leaves a desk's settings in place if they are there."""
        return nullcontext() if os.environ.get("DESKHAND_DATABASE_URL") == self._url else self.entered()

    def reset(self) -> None:
        """Put the sample shop back as it was. A worker may have the file open, so it is not replaced."""
        with (
            closing(sqlite3.connect(self._sample)) as sample,
            closing(sqlite3.connect(self._records)) as records,
        ):
            sample.backup(records)

    def call(self, tool: AnyTool | str, arguments: Mapping[str, Any] | None = None, **options: Any) -> Called:
        """Call a tool, or the project's tool of this name, as a job would. The options are `call_tool`'s."""
        with self.unless_entered():
            found = tool_named(load_project(self.root), tool) if isinstance(tool, str) else tool
            return call_tool(found, arguments, **options)


@contextmanager
def _only(values: Mapping[str, str]) -> Iterator[None]:
    """These settings, and none from the environment or `.env`."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(_CONFIGURED)}
    environment = {
        **kept,
        "PYTHON_DOTENV_DISABLED": "1",
        **{name: each for name, each in values.items() if each},
    }
    with patch.dict(os.environ, environment, clear=True), patch.dict(Settings.model_config, env_file=None):
        settings.cache_clear()
        try:
            yield
        finally:
            settings.cache_clear()
