"""Running every scenario on one server."""

import asyncio
import inspect
import pkgutil
import traceback
from importlib import import_module

from langgraph_sdk import get_client

from tests.agent_server import scenarios
from tests.agent_server.recording import Recording

_AT_ONCE = 16
"""`langgraph dev` looks for new runs twice a second, so one scenario at a time would take minutes."""


def _find():
    for found in pkgutil.iter_modules(scenarios.__path__):
        module = import_module(f"{scenarios.__name__}.{found.name}")
        for name, each in inspect.getmembers(module, inspect.iscoroutinefunction):
            if not name.startswith("_") and inspect.getmodule(getattr(each, "func", each)) is module:
                yield f"{found.name}.{name}", each


SCENARIOS = dict(_find())


async def play(server, gates, names=SCENARIOS):
    """Return each scenario's recording by its name, or its traceback if it raised."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def play_one(name):
        recording = Recording(client, gates)
        try:
            async with slots, asyncio.timeout(40):
                await SCENARIOS[name](recording)
        except Exception:
            return traceback.format_exc()
        return recording

    async with get_client(url=server.url, api_key=server.key) as client:
        return dict(zip(names, await asyncio.gather(*map(play_one, names)), strict=True))
