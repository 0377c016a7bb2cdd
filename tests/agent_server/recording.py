"""The SDK's client, noting what each call gave."""

import asyncio
import inspect
from uuid import uuid4

import httpx

CLIENTS = ("assistants", "threads", "runs", "crons", "store")


class Recording:
    """`sdk.threads.get(...)` is noted, and `sdk.raw.threads.get(...)` is not. A stream comes back as a list."""

    def __init__(self, client, gates):
        self.raw, self._gates = client, gates
        self.notes, self.called = [], set()
        for name in CLIENTS:
            setattr(self, name, _Noting(self, name))

    def note(self, what, value):
        self.called.add(what)
        self.notes.append((what, value))
        return value

    async def thread(self, **options):
        return (await self.raw.threads.create(**options))["thread_id"]

    async def look_at(self, thread):
        """Note the thread, and the status of each of its runs."""
        await self.threads.get(thread)
        self.note("statuses", [run["status"] for run in await self.raw.runs.list(thread)])

    def gate(self):
        return Gate(self._gates / str(uuid4()))

    async def held_run(self, thread, **options):
        """Start a run, and return its id and its gate once it is in its second node."""
        gate = self.gate()
        run = await self.raw.runs.create(thread, "gated", input=gate.input, **options)
        await gate.reached()
        return run["run_id"], gate

    async def ended(self, thread):
        async def is_at_rest():
            return (await self.raw.threads.get(thread))["status"] != "busy"

        await until(is_at_rest)


class Gate:
    def __init__(self, path):
        self.input, self.open = {"log": ["in"], "gate": str(path)}, path.touch
        self._sign = path.with_suffix(".reached")

    async def reached(self):
        await until(lambda: asyncio.to_thread(self._sign.exists))


class _Noting:
    def __init__(self, recording, client):
        self._recording, self._client = recording, client

    def __getattr__(self, method):
        async def call(*args, **options):
            try:
                result = getattr(getattr(self._recording.raw, self._client), method)(*args, **options)
                result = await result if inspect.isawaitable(result) else result
                if hasattr(result, "__aiter__"):
                    result = [as_dict(part) async for part in result]
            except httpx.HTTPStatusError as error:
                result = {"refused": error.response.status_code}
            return self._recording.note(f"{self._client}.{method}", result)

        return call


def as_dict(part):
    return part if isinstance(part, dict) else part._asdict()


async def until(condition):
    while not await condition():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
