"""The `token` events of a graph's own models."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock
from uuid import uuid4

import pytest
from langchain_openai import ChatOpenAI

from deskhand.engine.graphs.model_calls import StreamingReporter
from deskhand.privacy.vault import Vault
from deskhand.testing.scripted import KEY, ScriptedModel
from deskhand.testing.wire import events, text_deltas

REFUND = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}


@pytest.fixture(scope="module")
def server():
    server = ScriptedModel()
    yield server
    server.stop()


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("text", "finish", "shown"),
    [
        ("It is late.", "stop", "It is late."),
        ("<thinking>Secret.</thinking>It is late.", "stop", "It is late."),
        ("Secret.</think>It is late.", "stop", "It is late."),
        ("Secret, and cut off", "length", ""),
        ("<function=refund></function>", "stop", ""),
        ('<think>Secret.</think>[refund(order="A1")]', "stop", ""),
    ],
)
def test_thinking_and_markup_stay_out_of_the_events(server, text, finish, shown, streams):
    body = events(*text_deltas(text), finish=finish)
    streamed = {"raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": body}}
    server.script(
        streamed if streams else {"message": {"role": "assistant", "content": text}, "finish": finish}
    )
    model = ChatOpenAI(model=uuid4().hex, base_url=server.url, api_key=KEY, disable_streaming=not streams)
    run = Mock(vault=Vault("ada", b"key"))

    async def call():
        run.loop, ended = asyncio.get_running_loop(), asyncio.Event()
        run.note = lambda model: ended.set()
        reporter = StreamingReporter(SimpleNamespace(run=run, step=None, calls=SimpleNamespace(closed=False)))
        reply = model.invoke([("system", "Talk."), ("user", "Hi")], {"callbacks": [reporter]}, tools=[REFUND])
        await asyncio.wait_for(ended.wait(), 10)
        return reply

    assert asyncio.run(call()).text == text
    assert "".join(each.kwargs["text"] for each in run.emit.call_args_list) == shown
