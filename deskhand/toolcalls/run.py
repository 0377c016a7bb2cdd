"""One job as the call path sees it."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from deskhand.privacy.vault import Vault
from deskhand.results import Message
from deskhand.toolcalls.ledger import Decision, Entry, JobRequest
from deskhand.toolcalls.tool import AnyTool

CANCELLED = "cancelled"
CRASHED = "crashed"


class Run:
    """This one lives in memory. A worker's run overrides what must reach Redis."""

    scratch = True
    now: float | None = None
    """The time that the model is told, if not the clock's."""

    def __init__(self, request: JobRequest, vault: Vault) -> None:
        self.request, self.vault = request, vault
        self.entries: dict[str, Entry] = {}
        self.decisions: dict[str, Decision] = {}
        self.state: dict[str, Any] = {}
        self.notes: list[str] = []
        """What the user wrote while staff were deciding."""
        self.asides: list[Message] = []
        """What was said on the thread while a person held it."""
        self.muted = False
        """Whether a person holds the thread, so that the agent must say nothing."""
        self.steps: list[dict[str, Any]] = []
        self.retries = 0
        """How often in a row the model's provider has been waited for."""
        self.stop: str | None = None
        self._stopped: asyncio.Future[None] | None = None

    @property
    def stopped(self) -> asyncio.Future[None]:
        """Done once the job must stop."""
        if self._stopped is None:
            self._stopped = asyncio.get_running_loop().create_future()
        return self._stopped

    def halt(self, reason: str) -> None:
        if self.stop is None:
            self.stop = reason
            self.stopped.set_result(None)

    def cast(self, entry: Entry, tool: AnyTool) -> AnyTool:
        """The tool that plays this call. A rehearsal gives a stand-in."""
        return tool

    def record(self, entry: Entry) -> None:
        """Put the entry, as it is now, in the ledger. It is durable after the next `sync` or checkpoint."""
        self.entries[entry.id] = entry

    def keep(self, changed: Mapping[str, Any], removed: set[str], files: Mapping[str, bytes]) -> None:
        """Store what a call did to the thread's state, and the files that it attached."""
        self.state = {key: value for key, value in (self.state | dict(changed)).items() if key not in removed}

    async def sync(self) -> None:
        """Make all that is recorded durable, and learn whether the job must stop."""

    async def is_muted(self) -> bool:
        return self.muted

    def emit(self, type: str, **data: Any) -> None:
        """Tell whoever follows the job."""

    def note(self, **fields: str) -> None:
        """Add to the job's result."""

    def trace(self, kind: str, name: str, began: float, **data: Any) -> None:
        """Add a step that is not a tool call, and ends now. It follows the calls that are in the ledger."""
        times = {"began": began, "ended": time.time(), "after": len(self.entries)}
        self.steps.append({"kind": kind, "name": name, "data": data} | times)

    def note_retries(self, retries: int) -> None:
        self.retries = retries

    def send_away(self, entry: Entry) -> bool:
        """Pass a slow call to the `tools` queue; False if it must run here."""
        return False

    async def take_back(self, entry: Entry) -> bool:
        """Withdraw a call from the `tools` queue; False if it is too late."""
        return False

    async def is_closed(self, tool: str) -> bool:
        """Whether an unsettled call of this user's closes the tool."""
        return False

    def record_late(self, entry: Entry, result: Any) -> None:
        """Keep the result of a write that came after the call was given up."""
