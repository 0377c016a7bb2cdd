"""The `context()` of a tool call or a node in a job: its progress becomes events, and its changes are stored."""

import asyncio
import json
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from deskhand.codec import dumps
from deskhand.settings import settings
from deskhand.toolcalls.context import Context
from deskhand.toolcalls.loops import wait_on_loop
from deskhand.toolcalls.rendering import plain_text
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import as_json
from deskhand.uploads import Upload

_PROGRESS_SECONDS = 0.1


class JobContext:
    def __init__(
        self,
        run: Run,
        loop: asyncio.AbstractEventLoop,
        id: str,
        name: str,
        started: float | None = None,
        outer: Context | None = None,
        approved_by: str | None = None,
    ) -> None:
        """An inner call shares the time, the state and the files of the `outer` one."""
        self._run, self._loop, self._id, self._name = run, loop, id, name
        self._reported = (0.0, -1.0)
        self._state_before = dumps(run.state)
        self._state_after: dict[str, Any] = run.state
        request = run.request
        self.context = Context(
            user=request.user,
            roles=request.roles,
            thread=request.thread,
            job_id=request.job_id,
            idempotency_key=id,
            now=outer.now if outer else datetime.fromtimestamp(started or time.time(), settings().timezone),
            data=request.data,
            state=outer.state if outer else json.loads(self._state_before),
            files=outer.files if outer else uploads_of(run, loop),
            attached=outer.attached if outer else {},
            scratch=run.scratch,
            approved_by=outer.approved_by if outer else approved_by,
            on_progress=self._on_progress,
            on_hand_off_resolved=partial(_on_loop, loop, run.end_hand_off),
            sign=run.vault.sign,
        )

    def keep_changes(self) -> None:
        """Store the state's changed keys, and the files."""
        before, after = json.loads(self._state_before), self._state_after
        changed = {key: value for key, value in after.items() if key not in before or before[key] != value}
        self._run.keep(changed, before.keys() - after.keys(), self.context.attached)

    def changed_keys(self) -> set[str]:
        return _differing(json.loads(self._state_before), self._state_after)

    def keys_changed_by_others(self) -> set[str]:
        return _differing(json.loads(self._state_before), self._run.state)

    def read_state(self) -> None:
        """Take the state as the function has left it. That may run the project's code, so do it in its thread."""
        self._state_after = {plain_text(key): as_json(value) for key, value in self.context.state.items()}

    def close(self) -> None:
        self.context.on_progress = None

    def _on_progress(self, fraction: float, note: str) -> None:
        # A tool may report on every row. Those who watch need a step of 1%, or ten reports a second.
        when, last = self._reported
        just_finished = fraction == 1 and last != 1
        if abs(fraction - last) >= 0.01 or just_finished or time.monotonic() - when >= _PROGRESS_SECONDS:
            self._reported = (time.monotonic(), fraction)
            self._loop.call_soon_threadsafe(self._report, fraction, plain_text(note))

    def _report(self, fraction: float, note: str) -> None:
        if self.context.on_progress:
            note = self._run.vault.redact(note)[:500]
            self._run.emit("progress", id=self._id, name=self._name, fraction=fraction, note=note)


def uploads_of(run: Run, loop: asyncio.AbstractEventLoop) -> list[Upload]:
    """Return the thread's files, for code that runs anywhere but on the run's own loop."""

    def read(file_id: str) -> bytes:
        return wait_on_loop(loop, run.read_file(file_id))

    return [Upload(**vars(sent), read=partial(read, sent.id)) for _, sent in run.sent_files]


def _differing(one: dict[str, Any], other: dict[str, Any]) -> set[str]:
    return (one.keys() ^ other.keys()) | {key for key in one.keys() & other.keys() if one[key] != other[key]}


def _on_loop(loop: asyncio.AbstractEventLoop, action: Callable[..., None], *arguments: str) -> None:
    loop.call_soon_threadsafe(action, *arguments)
