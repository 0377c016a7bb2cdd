import asyncio
from types import SimpleNamespace

import pytest
from langchain_core.messages import HumanMessage

from deskhand import Tool
from deskhand.agent import AgentOptions
from deskhand.llm.listener import Listener, listener
from deskhand.llm.model import model_for
from deskhand.privacy.vault import Vault
from deskhand.settings import settings
from deskhand.testing.scripted import KEY, ScriptedModel


def refund(order: str, amount: int):
    """Refund an order."""


class Ears(Listener):
    def __init__(self):
        self.text, self.tokens = "", 0

    def begin(self):
        self.text = ""

    def hear(self, text):
        self.text += text

    def count(self, input_tokens, output_tokens):
        self.tokens += input_tokens + output_tokens


@pytest.fixture
def server(monkeypatch):
    server = ScriptedModel()
    for name, value in {"DESKHAND_MODEL": "m", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def speak(server, monkeypatch):
    """Have the settings choose a protocol."""

    def speak(protocol):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv(
            "DESKHAND_MODEL_PROVIDER" if protocol == "anthropic" else "DESKHAND_MODEL_API", protocol
        )

    return speak


@pytest.fixture(params=["chat", "responses", "anthropic"])
def protocol(request, speak):
    speak(request.param)
    return request.param


@pytest.fixture
def ask(server):
    """Ask a gateway over real HTTP. The server gives the turns in order, and the last one from then on."""
    gateways = {}
    runner = asyncio.Runner()

    def ask(*turns, history=("Hello",), **options):
        if turns:
            script = list(turns)
            server.next_turn = lambda request: script.pop(0) if script[1:] else script[0]
        settings.cache_clear()
        if repr(options) not in gateways:
            gateways[repr(options)] = model_for(AgentOptions(description="x", **options))
        gateway, ears = gateways[repr(options)], Ears()
        messages = [HumanMessage(each) if isinstance(each, str) else each for each in history]

        async def run():
            listener.set(ears)
            try:
                return await gateway.ask("Be brief.", messages, [Tool(refund)], Vault("ada", b"key"))
            finally:
                await gateway.close()

        reply, model = runner.run(run())
        faults = reply.additional_kwargs.get("faults", {})
        runnable = [(call["name"], call["args"]) for call in reply.tool_calls if call["id"] not in faults]
        return SimpleNamespace(
            message=reply,
            text=reply.text,
            calls=runnable,
            faults=list(faults.values()),
            heard=ears.text,
            tokens=ears.tokens,
            model=model,
        )

    with runner:
        yield ask
