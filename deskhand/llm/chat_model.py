"""Deskhand's client for OpenAI-compatible servers, as a LangChain chat model for a graph of your own."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, closing
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, Field, PrivateAttr, SecretStr

from deskhand.errors import ConfigError
from deskhand.llm.chat_answer import Answer, close_with
from deskhand.llm.configured import OPENAI, openai_endpoint
from deskhand.llm.model import OFFLINE
from deskhand.llm.model_options import sampling_of
from deskhand.llm.openai_adapter import OpenAIAdapter
from deskhand.llm.transport import Endpoint, Transport
from deskhand.settings import settings


class ChatModel(BaseChatModel):
    """By default the model and the server of the settings. A server at `base_url` gets only `api_key`.

    Its messages hold whole calls only, and no thinking. It does not mask, shorten a thread or fall back.
    """

    model_config = ConfigDict(extra="forbid")

    model: str = ""
    base_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    api: Literal["chat", "responses"] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    stop: str | list[str] | None = None
    extra_body: dict[str, Any] | None = None
    tool_format: Literal["native", "text"] = "native"
    timeout: float | None = None
    max_retries: int = 2

    _endpoint: Endpoint = PrivateAttr()
    _adapter: OpenAIAdapter = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        config = settings()
        self.model = self.model or (config.model if config.model_provider == OPENAI else None) or ""
        if self.model in ("", OFFLINE):
            raise ConfigError(
                "ChatModel needs a model at an OpenAI-compatible server; pass `model`, or set DESKHAND_MODEL."
            )
        key = self.api_key.get_secret_value() if self.api_key else None
        if self.base_url:
            self._endpoint = Endpoint(self.base_url, key, "`base_url`", "`api_key`")
        else:
            self._endpoint = openai_endpoint(self.model, key, "`api_key`")
        transport = self._new_transport()
        self._adapter = self._new_adapter(transport, {}, calls_as_text=False)
        close_with(self._adapter, transport)

    def adapter_for_agent(self, *, calls_as_text: bool) -> OpenAIAdapter:
        """Return this model as an agent uses it: directly, so that its reasoning stays with each message."""
        return self._new_adapter(self._new_transport(), self._fields(), calls_as_text=calls_as_text)

    def _new_transport(self) -> Transport:
        return Transport(self._endpoint, self.timeout or settings().model_timeout)

    def _new_adapter(
        self, transport: Transport, fields: dict[str, Any], *, calls_as_text: bool
    ) -> OpenAIAdapter:
        api = self.api or (None if self.base_url else settings().model_api)
        as_text = calls_as_text or self.tool_format == "text"
        return OpenAIAdapter(self.model, transport, fields, api=api, calls_as_text=as_text)

    def _fields(self) -> dict[str, Any]:
        return sampling_of(self) | (self.extra_body or {})

    @property
    def _llm_type(self) -> str:
        return "deskhand"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model, "extra_body": self.extra_body, **sampling_of(self)}

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        return super()._get_ls_params(stop, **options) | {"ls_provider": OPENAI}

    def bind_tools(
        self,
        tools: Sequence[Any],
        *,
        tool_choice: Any = None,
        strict: bool | None = None,
        parallel_tool_calls: bool | None = None,
        **options: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        if tool_choice in ("any", True):
            tool_choice = "required"
        elif isinstance(tool_choice, str) and tool_choice not in ("auto", "none", "required"):
            tool_choice = {"type": "function", "function": {"name": tool_choice}}
        offer = {
            "tools": [convert_to_openai_tool(each, strict=strict) for each in tools],
            "tool_choice": tool_choice,
        }
        return self.bind(
            **{name: value for name, value in offer.items() if value},
            parallel_tool_calls=parallel_tool_calls,
            **options,
        )

    # Inside a graph, LangChain would join these two's message from `_stream`, which cannot take a piece back.

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any
    ) -> AIMessage:
        return super().invoke(input, config, **_unstreamed(options))

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any
    ) -> AIMessage:
        return await super().ainvoke(input, config, **_unstreamed(options))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        answer = self._answer(messages, stop, options)
        with closing(answer.pieces()) as pieces:
            for piece in pieces:
                if run_manager:
                    run_manager.on_llm_new_token(piece.text, chunk=piece)
        return answer.result()

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        answer = self._answer(messages, stop, options)
        async with aclosing(answer.async_pieces()) as pieces:
            async for piece in pieces:
                if run_manager:
                    await run_manager.on_llm_new_token(piece.text, chunk=piece)
        return answer.result()

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Iterator[ChatGenerationChunk]:
        answer = self._answer(messages, stop, options)
        yield from answer.pieces()
        yield answer.last_chunk()

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        answer = self._answer(messages, stop, options)
        async with aclosing(answer.async_pieces()) as pieces:
            async for piece in pieces:
                yield piece
        yield answer.last_chunk()

    def _answer(self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]) -> Answer:
        given = {name: value for name, value in {**options, "stop": stop}.items() if value is not None}
        given.pop("stream", None)
        extra = given.pop("extra_body", {})
        return Answer(self._adapter, messages, self._fields() | given | extra, self.max_retries)


def _unstreamed(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"stream": False}
