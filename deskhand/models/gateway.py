"""The one way to a chat model: the configured provider through langchain-openai, or the offline model."""

from collections.abc import Sequence
from typing import Any, Protocol
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage

from deskhand.errors import ConfigError, ModelError
from deskhand.models.classifier import Described
from deskhand.settings import settings

OFFLINE = "offline"
_TIMEOUT_SECONDS = 120


class ModelOptions(Protocol):
    model: str | None
    temperature: float | None
    max_tokens: int | None
    stop: str | list[str] | None
    extra_body: dict[str, Any] | None
    parallel_tool_calls: bool | None


class Gateway:
    """One agent's model. A setting that cannot work is refused here, before any job is taken."""

    def __init__(self, options: ModelOptions) -> None:
        self.model = options.model or settings().model or OFFLINE
        self.offline = self.model == OFFLINE
        self._options = options
        self._bound: dict[tuple[str, ...], Any] = {}
        if not self.offline:
            self._provider = self._connect()
        elif settings().openai_base_url and not (options.model or settings().model):
            raise ConfigError(
                "OPENAI_BASE_URL is set but DESKHAND_MODEL is not; set it to a model, or to `offline`."
            )

    async def ask(self, messages: Sequence[BaseMessage], tools: Sequence[Described]) -> AIMessage:
        """The model's reply. Calls that must not run are named in `additional_kwargs["faults"]`, by id."""
        names = tuple(tool.name for tool in tools)
        if names not in self._bound:
            self._bound[names] = self._bind(tools)
        try:
            reply = await self._bound[names].ainvoke(messages)
        except Exception as error:
            if self.offline:
                raise
            raise self._explain(error) from error
        return _tidy(reply)

    def _connect(self) -> Any:
        from langchain_openai import ChatOpenAI  # Half a second that the offline model need not pay.

        config, options = settings(), self._options
        if not (config.openai_api_key or config.openai_base_url):
            raise ConfigError(
                f"The model {self.model!r} needs a key; set OPENAI_API_KEY, "
                "or OPENAI_BASE_URL for a local server."
            )
        return ChatOpenAI(
            model=self.model,
            base_url=config.openai_base_url,
            api_key=config.openai_api_key or "none",  # type: ignore[arg-type]
            timeout=_TIMEOUT_SECONDS,
            temperature=options.temperature,
            max_completion_tokens=options.max_tokens,
            stop_sequences=options.stop,
            extra_body=options.extra_body,
            use_responses_api=False,  # It would otherwise switch on the model's name, whatever the server.
        )

    def _bind(self, tools: Sequence[Described]) -> Any:
        if self.offline:
            from deskhand.models.offline import OfflineModel

            return OfflineModel(tools=list(tools))
        if not tools:
            return self._provider
        parallel = self._options.parallel_tool_calls
        extra = {} if parallel is None else {"parallel_tool_calls": parallel}
        return self._provider.bind(tools=[_on_the_wire(tool) for tool in tools], **extra)

    def _explain(self, error: Exception) -> ModelError:
        import openai

        if isinstance(error, openai.AuthenticationError):
            return ModelError("The model's provider refused the key; set OPENAI_API_KEY to a valid one.")
        if isinstance(error, openai.APITimeoutError):
            return ModelError(f"The model gave no reply within {_TIMEOUT_SECONDS} s; try again later.")
        if isinstance(error, openai.APIConnectionError):
            return ModelError("The model's server cannot be reached; check the network and OPENAI_BASE_URL.")
        if isinstance(error, openai.APIStatusError):
            said = error.body.get("message") if isinstance(error.body, dict) else None
            return ModelError(
                f"The model's provider answered HTTP {error.status_code}: {said or error.message!s:.300}"
            )
        return ModelError(
            "The model's reply cannot be read; check that OPENAI_BASE_URL is an OpenAI-compatible API."
        )


def _on_the_wire(tool: Described) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": _standard(tool.parameters)}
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


def _tidy(reply: AIMessage) -> AIMessage:
    """Only what the history needs, with every call under an id of its own."""
    cut = reply.response_metadata.get("finish_reason") == "length"
    calls: dict[str, dict[str, Any]] = {}
    faults = {}
    for call in (*reply.tool_calls, *reply.invalid_tool_calls):
        id = call["id"] if call["id"] and call["id"] not in calls else f"call_{uuid4().hex[:16]}"
        sound = isinstance(call["args"], dict) and not cut
        calls[id] = {"id": id, "name": call["name"] or "unnamed", "args": call["args"] if sound else {}}
        if not sound:
            faults[id] = "Not run: the arguments were cut off or are not a JSON object. Send the call again."
    if not calls and not reply.text.strip():
        raise ModelError("The model's reply was empty; ask again.")
    kept = {"offline": reply.additional_kwargs.get("offline"), "faults": faults}
    return AIMessage(
        reply.text,
        tool_calls=list(calls.values()),
        additional_kwargs={key: value for key, value in kept.items() if value},
        usage_metadata=reply.usage_metadata,
    )
