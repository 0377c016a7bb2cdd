"""The one way to an agent's model: fit the thread, ask, have a bad reply repaired, fall back."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from deskhand.codec import dumps, wire_name
from deskhand.errors import ConfigError, ModelError
from deskhand.llm import window
from deskhand.llm.classifier import Described
from deskhand.llm.faults import Filtered, Garbled, TooLong, TransientModelError
from deskhand.llm.listener import listener
from deskhand.settings import settings

log = logging.getLogger("deskhand.model")

OFFLINE = "offline"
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
    """A setting that cannot work is refused here, before any job is taken."""

    def __init__(self, options: ModelOptions) -> None:
        config = settings()
        self.model = options.model or config.model or OFFLINE
        self.offline = self.model == OFFLINE
        self._parallel = options.parallel_tool_calls
        self._offers: dict[tuple[str, ...], Any] = {}
        self._providers = [] if self.offline else _providers(self.model, options)
        self._windows = [config.context_tokens for _ in self._providers]
        if config.openai_base_url and not (options.model or config.model):
            raise ConfigError(
                "OPENAI_BASE_URL is set but DESKHAND_MODEL is not; set it to a model, or to `offline`."
            )

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described]
    ) -> tuple[AIMessage, str]:
        """The reply, and the name of the model that gave it. Retry a `TransientModelError` later."""
        if self.offline:
            reply = await self._offer(tools).ainvoke([SystemMessage(prompt), *history])
            listener.get().count(0, 0)
            return AIMessage(
                reply.text, tool_calls=reply.tool_calls, additional_kwargs=reply.additional_kwargs
            ), OFFLINE
        faults: list[ModelError] = []
        for number, provider in enumerate(self._providers):
            try:
                return await self._ask(number, prompt, history, *self._offer(tools)), provider.model_name
            except Filtered:
                raise
            except ModelError as fault:
                log.warning("%s: %s", provider.model_name, fault)
                faults.append(fault)
        raise next((fault for fault in faults if isinstance(fault, TransientModelError)), faults[0])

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
                    [_system(prompt + _LEFT_OUT * cut), *shown, *repairs], offer
                )
            except TooLong:
                sent = sum(map(window.size, shown))
                if refused is not None and sent >= refused:
                    raise
                refused, limit = sent, fixed + sent * 2 // 3
            except Garbled as fault:
                if len(repairs) == 2 * MAX_REPAIRS:
                    raise ModelError(
                        f"The model gave no usable reply in {MAX_REPAIRS + 1} tries, told: {fault}"
                    ) from None
                repairs += [AIMessage("…"), HumanMessage(f"[From the system, not the user] {fault}")]
            else:
                # The window is learned only from a request that then worked.
                self._windows[number] = min(self._windows[number], limit)
                reply.id, reply.response_metadata = None, {}
                return reply

    def _offer(self, tools: Sequence[Described]) -> Any:
        """For the offline model, the model. For a provider, the request's options and their size."""
        names = tuple(tool.name for tool in tools)
        if names not in self._offers and self.offline:
            from deskhand.llm.offline import OfflineModel

            self._offers[names] = OfflineModel(tools=list(tools))
        elif names not in self._offers:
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
        "parameters": _standard(tool.parameters),
    }
    return {"type": "function", "function": function}


def _standard(schema: Any) -> Any:
    """Without the hints for the offline model, which strict providers refuse."""
    if isinstance(schema, list):
        return [_standard(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _standard(value)
        for key, value in schema.items()
        if key != "x-synonyms" and (key, value) != ("format", "period")
    }
