"""An agent's model at a provider: fit the thread, ask, mask the reply, fall back."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.runnables.config import var_child_runnable_config

from deskhand.codec import dumps, wire_name, wire_schema
from deskhand.errors import ModelError
from deskhand.llm import images, window
from deskhand.llm.classifier import Described, are_shared
from deskhand.llm.faults import Filtered, TooLong, TransientModelError
from deskhand.llm.listener import listener
from deskhand.privacy.vault import Vault
from deskhand.settings import settings

if TYPE_CHECKING:
    from deskhand.llm.adapter import Adapter

log = logging.getLogger("deskhand.model")

_LEFT_OUT = "\n\nThe start of this conversation is left out, because it is too long."


class Gateway:
    """`adapters` are the agent's model, and then any that is asked when it fails."""

    def __init__(self, adapters: Sequence["Adapter"], parallel_tool_calls: bool | None = None) -> None:
        self.adapters, self._parallel = adapters, parallel_tool_calls
        self.name, self.provider = adapters[0].name, adapters[0].provider
        self._offers: dict[tuple[str, ...], tuple[dict[str, Any], int]] = {}
        self._windows = [settings().context_tokens for _ in adapters]

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described], vault: Vault
    ) -> tuple[AIMessage, str]:
        errors: list[ModelError] = []
        for number, adapter in enumerate(self.adapters):
            try:
                reply = await self._ask(number, prompt, history, *self._offer(tools))
            except Filtered as error:
                errors.append(error)
                break
            except ModelError as error:
                log.warning("%s: %s", adapter.name, error)
                errors.append(error)
            else:
                # It may repeat what it read in an unmasked field. The provider's own fields must stay as they are.
                reply.content = vault.hide(reply.content)
                for call in reply.tool_calls:
                    call["args"] = vault.hide(call["args"])
                if adapter.provider != self.provider:
                    reply.additional_kwargs["provider"] = adapter.provider
                return reply, adapter.name
        raise self._joined(errors)

    async def close(self) -> None:
        for adapter in self.adapters:
            await adapter.close()

    async def _ask(
        self, number: int, prompt: str, history: Sequence[BaseMessage], offer: dict[str, Any], offer_size: int
    ) -> AIMessage:
        fixed, limit = window.tokens(prompt) + offer_size, self._windows[number]
        refused: int | None = None
        while True:
            shown, cut = window.fit(history, limit - fixed)
            messages = [_system(prompt + _LEFT_OUT if cut else prompt), *shown]
            try:
                reply = await _reply(self.adapters[number], messages, offer)
            except TooLong as error:
                sent = sum(window.sizes_of(shown))
                if refused is not None and sent >= refused:
                    if not (count := sum(map(images.count_in, shown))):
                        raise
                    history = images.with_newest(history, count // 2)
                if refused is None:
                    log.warning("%s: trying a shorter request. %s", self.adapters[number].name, error)
                refused, limit = sent, fixed + sent * 2 // 3
            else:
                # The window is learned only from a request that then worked.
                self._windows[number] = min(self._windows[number], limit)
                return reply

    def _joined(self, errors: list[ModelError]) -> ModelError:
        """Return one error that tells of every model. It is worth a retry if any of them is."""
        if len(errors) == 1:
            return errors[0]
        message = f"{self.name}: {errors[0]} The fallback, {self.adapters[1].name}, failed too: {errors[1]}"
        if isinstance(errors[1], Filtered):
            return Filtered(message)
        passing = [error for error in errors if isinstance(error, TransientModelError)]
        return TransientModelError(message, passing[0].after) if passing else ModelError(message)

    def _offer(self, tools: Sequence[Described]) -> tuple[dict[str, Any], int]:
        """Return the request's options for these tools, and their size."""
        names = tuple(tool.name for tool in tools)
        offers = self._offers if are_shared(tools) else {}
        if names not in offers:
            offer: dict[str, Any] = {"tools": [on_the_wire(tool) for tool in tools]} if tools else {}
            if tools and self._parallel is not None:
                offer["parallel_tool_calls"] = self._parallel
            offers[names] = offer, window.tokens(dumps(offer))
        return offers[names]


@lru_cache
def _system(prompt: str) -> SystemMessage:
    return SystemMessage(prompt)


async def _reply(adapter: "Adapter", messages: list[BaseMessage], offer: dict[str, Any]) -> AIMessage:
    """Skip the cost of LangChain's callbacks when no tracer or Studio is listening."""
    callbacks = (var_child_runnable_config.get() or {}).get("callbacks")
    if not getattr(callbacks, "handlers", callbacks):
        return await adapter.reply(messages, offer, listener.get())
    from deskhand.llm.traced import TracedModel

    reply = await TracedModel(model_name=adapter.name, adapter=adapter).ainvoke(messages, **offer)
    return reply.model_copy(update={"id": None, "response_metadata": {}}, deep=True)


def on_the_wire(tool: Described) -> dict[str, Any]:
    function = {
        "name": wire_name(tool.name),
        "description": tool.description,
        "parameters": wire_schema(tool.parameters),
    }
    return {"type": "function", "function": function}
