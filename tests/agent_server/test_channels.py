"""The channels of `threads.stream` that `langgraph dev` leaves silent, and so cannot be compared."""

import asyncio

import pytest
from langgraph_sdk import get_client

from tests.agent_server.scenarios.protocol import IN, WEATHER

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:`client.threads.stream.*:DeprecationWarning"),
]


def test_the_sdk_reads_tool_calls_updates_and_custom_events(deskhand):
    async def read():
        async with get_client(url=deskhand.url, api_key=deskhand.key) as client:
            async with client.threads.stream(assistant_id="chat") as thread:
                await thread.run.start(input=WEATHER)
                [call] = [each async for each in thread.tool_calls]
                assert (call.name, call.input) == ("weather", {"city": "Oslo"})
                assert (await call.output)["content"] == "Sunny in Oslo"
            async with client.threads.stream(assistant_id="steps") as thread:
                await thread.run.start(input=IN)
                assert [each["params"]["data"] async for each in thread.subscribe(["custom", "updates"])] == [
                    {"payload": {"progress": 1}},
                    {"node": "one", "values": {"log": ["one"]}},
                    {"node": "two", "values": {"log": ["two"]}},
                ]

    asyncio.run(asyncio.wait_for(read(), 60))
