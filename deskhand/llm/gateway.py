"""An agent's model at a provider: fit the thread, ask, have a bad reply repaired, fall back."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from deskhand.codec import dumps, wire_name, wire_schema
from deskhand.errors import ConfigError, ModelError
from deskhand.llm import window
from deskhand.llm.classifier import Described
from deskhand.llm.faults import Filtered, Garbled, TooLong, TransientModelError
from deskhand.llm.notes import FROM_SYSTEM
from deskhand.privacy.vault import Vault
from deskhand.settings import settings

log = logging.getLogger("deskhand.model")

MAX_REPAIRS = 2
_OPENAI = "https://api.openai.com/v1"
_LEFT_OUT = "\n\nThe start of this conversation is left out, because it is too long."


class ModelOptions(Protocol):
    model: str | None
    temperature: float | None
    max_tokens: int | None
    stop: str | list[str] | None
    extra_body: dict[str, Any] | None
    parallel_tool_calls: bool | None
    tool_format: Literal["native", "text"]


class Gateway:
    provider = "openai"

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self._parallel = name, options.parallel_tool_calls
        self._offers: dict[tuple[str, ...], tuple[dict[str, Any], int]] = {}
        self._providers = _providers(name, options)
        self._windows = [settings().context_tokens for _ in self._providers]

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described], vault: Vault
    ) -> tuple[AIMessage, str]:
        errors: list[ModelError] = []
        for number, provider in enumerate(self._providers):
            try:
                reply = await self._ask(number, prompt, history, *self._offer(tools))
            except Filtered:
                raise
            except ModelError as error:
                log.warning("%s: %s", provider.model_name, error)
                errors.append(error)
            else:
                # It may repeat what it read in an unmasked field. The provider's own fields must stay as they are.
                calls = [{**call, "args": vault.hide(call["args"])} for call in reply.tool_calls]
                masked = reply.model_copy(update={"content": vault.hide(reply.content), "tool_calls": calls})
                return masked, provider.model_name
        raise next((error for error in errors if isinstance(error, TransientModelError)), errors[0])

    async def close(self) -> None:
        for provider in self._providers:
            await provider.async_client.close()

    async def _ask(
        self, number: int, prompt: str, history: Sequence[BaseMessage], offer: dict[str, Any], offer_size: int
    ) -> AIMessage:
        fixed, limit = window.tokens(prompt) + offer_size, self._windows[number]
        repairs: list[BaseMessage] = []
        refused: int | None = None
        while True:
            shown, cut = window.fit(history, limit - fixed)
            try:
                reply: AIMessage = await self._providers[number].reply(
                    [_system(prompt + _LEFT_OUT if cut else prompt), *shown, *repairs], offer
                )
            except TooLong:
                sent = sum(window.sizes_of(shown))
                if refused is not None and sent >= refused:
                    raise
                refused, limit = sent, fixed + sent * 2 // 3
            except Garbled as error:
                if len(repairs) == 2 * MAX_REPAIRS:
                    raise ModelError(
                        f"The model gave no usable reply in {MAX_REPAIRS + 1} tries, told: {error}"
                    ) from None
                repairs += [AIMessage("…"), HumanMessage(f"{FROM_SYSTEM} {error}")]
            else:
                # The window is learned only from a request that then worked.
                self._windows[number] = min(self._windows[number], limit)
                reply.id, reply.response_metadata = None, {}
                return reply

    def _offer(self, tools: Sequence[Described]) -> tuple[dict[str, Any], int]:
        """Return the request's options for these tools, and their size."""
        names = tuple(tool.name for tool in tools)
        if names not in self._offers:
            offer: dict[str, Any] = {"tools": [on_the_wire(tool) for tool in tools]} if tools else {}
            if tools and self._parallel is not None:
                offer["parallel_tool_calls"] = self._parallel
            self._offers[names] = offer, window.tokens(dumps(offer))
        return self._offers[names]


@lru_cache
def _system(prompt: str) -> SystemMessage:
    return SystemMessage(prompt)


def _providers(model: str, options: ModelOptions) -> list[Any]:
    # Half a second of imports that the offline model need not pay.
    from deskhand.llm.provider import Provider
    from deskhand.llm.transport import Endpoint, Transport

    config = settings()
    key, spare_key = (
        each and each.get_secret_value().strip() for each in (config.openai_api_key, config.fallback_api_key)
    )
    if not (key or config.openai_base_url):
        raise ConfigError(
            f"The model {model!r} needs a key; set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
        )
    main = Endpoint(config.openai_base_url or _OPENAI, key or None)
    chosen = [(model, main)]
    if config.fallback_model:
        spare = main
        if config.fallback_base_url or spare_key:  # Another server never gets the first one's key.
            spare = Endpoint(
                config.fallback_base_url or main.base_url,
                spare_key or None,
                "DESKHAND_FALLBACK_BASE_URL",
                "DESKHAND_FALLBACK_API_KEY",
            )
        chosen.append((config.fallback_model, spare))

    def provider(name: str, endpoint: Endpoint) -> Provider:
        transport = Transport(endpoint, config.model_timeout)
        return Provider(
            model=name,
            client=transport,
            async_client=transport,
            temperature=options.temperature,
            max_completion_tokens=options.max_tokens,
            stop_sequences=options.stop,
            extra_body=options.extra_body,
            calls_as_text=options.tool_format == "text",
            use_responses_api=False,  # It would otherwise switch on the model's name, whatever the server.
            disable_streaming=True,  # Every call goes through `_agenerate`, which streams in its own way.
        )

    return [provider(*each) for each in chosen]


def on_the_wire(tool: Described) -> dict[str, Any]:
    function = {
        "name": wire_name(tool.name),
        "description": tool.description,
        "parameters": wire_schema(tool.parameters),
    }
    return {"type": "function", "function": function}
