"""`doctor --model`: one real tool round trip with each configured model."""

import secrets
import time
from collections.abc import Coroutine, Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from deskhand.agent import Agent
from deskhand.codec import dumps
from deskhand.errors import ModelError
from deskhand.llm.adapter import Adapter
from deskhand.llm.gateway import Gateway, on_the_wire
from deskhand.llm.model import model_for
from deskhand.llm.model_options import ModelOptions
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.tool import Tool

_PROMPT = "You are being tested. Use your tool when you are asked to."
_REQUEST = "Call get_check_word, and then tell me the word that it returns."
_WORDS = ("apricot", "walnut", "lantern", "compass", "pebble", "saffron")


def get_check_word() -> str:
    """Return the word that this check asks for."""
    return secrets.choice(_WORDS)


def model_checks(agents: Sequence[Agent]) -> Iterator[tuple[str, Coroutine[Any, Any, str]]]:
    """Yield a name and a check for each model and its fallback. Agents that are set up alike share one."""
    by_setup = {_setup_of(agent): agent for agent in sorted(agents, key=_size)}
    for agent in by_setup.values() or [Agent("check", description="A project with no agents.")]:
        model = model_for(agent.options)
        if not isinstance(model, Gateway):
            continue
        for label, adapter in zip(("model", "fallback"), model.adapters, strict=False):
            yield label, _check(adapter, agent)


def _setup_of(agent: Agent) -> str:
    options = agent.options
    model = options.model if isinstance(options.model, str | None) else id(options.model)
    return repr(
        [model, *(getattr(options, name) for name in ModelOptions.__annotations__ if name != "model")]
    )


def _size(agent: Agent) -> int:
    return len(agent.prompt) + len(dumps([on_the_wire(tool) for tool in agent.tools.values()]))


async def _check(adapter: Adapter, agent: Agent) -> str:
    gateway, began = Gateway([adapter], agent.options.parallel_tool_calls), time.monotonic()
    try:
        await _round_trip(gateway)
        seconds = time.monotonic() - began
        await _offer_tools(gateway, agent)
    except ModelError as error:
        raise ModelError(f"{adapter.name}: {error}") from None
    finally:
        await gateway.close()
    return f"{adapter.name} ({adapter.api}) called a tool and read its result, in {seconds:.1f} s"


async def _round_trip(gateway: Gateway) -> None:
    tools, word = [Tool(get_check_word)], get_check_word()
    history: list[BaseMessage] = [HumanMessage(_REQUEST)]
    reply, _ = await gateway.ask(_PROMPT, history, tools, _vault())
    if not reply.tool_calls:
        raise ModelError(
            f"It answered {reply.text[:80]!r} and called no tool. Choose a model that can call tools, switch tool "
            "calls on at its server, or give the agents `tool_format: text`."
        )
    if reply.additional_kwargs.get("faults") or any(
        call["name"] != tools[0].name for call in reply.tool_calls
    ):
        raise ModelError(
            "Its tool call was cut off, could not be read or named another tool. Raise the agent's `max_tokens`, "
            "or check that the server's tool parser is the one for this model."
        )
    history += [
        reply,
        *(ToolMessage(dumps({"word": word}), tool_call_id=call["id"]) for call in reply.tool_calls),
    ]
    answer, _ = await gateway.ask(_PROMPT, history, tools, _vault())
    if word not in answer.text.lower():
        raise ModelError(
            f"It called the tool, but its answer ({answer.text[:80]!r}) lacks the result. Check that the server's "
            "chat template shows tools' results, or choose a stronger model."
        )


async def _offer_tools(gateway: Gateway, agent: Agent) -> None:
    """Send the agent's own prompt and tools, which may be refused or not fit. Nothing that it calls is run."""
    try:
        await gateway.ask(
            agent.prompt or _PROMPT, [HumanMessage("Hello")], list(agent.tools.values()), _vault()
        )
    except ModelError as error:
        raise ModelError(
            f"It can call tools, but failed with those of the agent {agent.name!r}. {error}"
        ) from None


def _vault() -> Vault:
    return Vault("doctor", secrets.token_bytes(32))
