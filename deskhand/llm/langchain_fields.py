"""The fields of a LangChain chat model that Deskhand reads, and those that it changes on a copy for one request."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from deskhand.llm.adapter import COUNT_PROBE_TOKENS, Probe, Request
from deskhand.llm.quirks import Quirk
from deskhand.llm.responses import with_encrypted_reasoning

_URLS = ("azure_endpoint", "openai_api_base", "anthropic_api_url", "base_url", "endpoint_url")
_OUTPUT_LIMITS = ("max_tokens", "max_output_tokens", "num_predict")
# Some integrations cannot do without a limit.
_PROBE_TOKENS = {Probe.COUNT: COUNT_PROBE_TOKENS, Probe.HABIT: 4096}


def server_of(model: BaseChatModel) -> str:
    return next((str(url) for name in _URLS if (url := getattr(model, name, None))), "")


def keys_of(model: BaseChatModel) -> list[str]:
    return [each.get_secret_value() for each in vars(model).values() if isinstance(each, SecretStr)]


def quirks_open_to(model: Any) -> Quirk:
    """Return the quirks that a change of this model's fields can meet."""
    quirks = Quirk.NO_TEMPERATURE
    if _is_openais_kind(model):
        quirks |= Quirk.NO_STREAM_OPTIONS | Quirk.NO_ENCRYPTED_REASONING
        if model.use_responses_api is None:
            quirks |= Quirk.RESPONSES_API
    return quirks


def set_up_for(request: Request, model: BaseChatModel) -> BaseChatModel:
    fields = type(model).model_fields
    changes: dict[str, Any] = {}
    if Quirk.NO_TEMPERATURE in request.quirks:
        changes["temperature"] = None
    if request.probe:
        changes |= dict.fromkeys(_OUTPUT_LIMITS, _PROBE_TOKENS[request.probe])
        changes |= {"stop": None, "stop_sequences": None}
    if _is_openais_kind(model):
        changes |= _openai_changes(request, model)
    changes = {name: value for name, value in changes.items() if name in fields}
    return model.model_copy(update=changes) if changes else model


def _is_openais_kind(model: BaseChatModel) -> bool:
    """Whether it is `ChatOpenAI`, `AzureChatOpenAI` or another model on their base class."""
    return hasattr(model, "_use_responses_api")


def _openai_changes(request: Request, model: Any) -> dict[str, Any]:
    quirks, given = request.quirks, {**model.model_kwargs, **(model.extra_body or {})}
    if not (Quirk.RESPONSES_API in quirks or model._use_responses_api(model.model_kwargs | request.options)):
        # With no usage in the stream, a request that Ollama has cut would go unseen.
        return {"stream_usage": Quirk.NO_STREAM_OPTIONS not in quirks and model.stream_usage is not False}
    changes: dict[str, Any] = {"use_responses_api": True, "stop": None}
    if model.store is None and "store" not in given and not model.use_previous_response_id:
        changes["store"] = False
    if "include" not in given and Quirk.NO_ENCRYPTED_REASONING not in quirks:
        changes["include"] = with_encrypted_reasoning(model.include)
    return changes
