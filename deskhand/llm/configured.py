"""Builds the adapters that the settings and an agent's options name: its model's, and the fallback's."""

import os
from typing import Any

from pydantic import SecretStr, ValidationError

from deskhand.errors import ConfigError
from deskhand.llm.adapter import Adapter
from deskhand.llm.model_options import ModelOptions, sampling_of
from deskhand.llm.openai_adapter import OpenAIAdapter
from deskhand.llm.transport import Endpoint, Transport
from deskhand.settings import settings

OPENAI = "openai"
_OPENAIS_URL = "https://api.openai.com/v1"
_DEEPSEEK = "deepseek"
_DEEPSEEKS_URL = "https://api.deepseek.com/v1"
_FALLBACK_KEY = "DESKHAND_FALLBACK_API_KEY"


def adapters_for(model: Any, options: ModelOptions) -> list[Adapter]:
    config = settings()
    main = _named(model, config.model_provider, options) if isinstance(model, str) else _given(model, options)
    if not config.fallback_model:
        return [main]
    fallback = _fallback(config.fallback_model, options)
    fallback.stand_in_for(main)
    return [main, fallback]


def openai_endpoint(model: str, own_key: str | None = None, key_setting: str = "") -> Endpoint:
    """Return the configured server, with the configured key unless `own_key` is given."""
    key, url = own_key or _revealed(settings().openai_api_key), settings().openai_base_url
    if not (key or url):
        raise ConfigError(
            f"The model {model!r} needs a key; set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
        )
    return Endpoint(url or _OPENAIS_URL, key, key_setting=key_setting if own_key else "OPENAI_API_KEY")


def _deepseek_endpoint(model: str, own_key: str | None) -> Endpoint:
    """It has the variables of LangChain's integration, which cannot send DeepSeek's reasoning back."""
    key = own_key or os.environ.get("DEEPSEEK_API_KEY", "").strip()
    if not key:
        raise ConfigError(f"The model {model!r} needs a key; set DEEPSEEK_API_KEY.")
    url = os.environ.get("DEEPSEEK_API_BASE") or _DEEPSEEKS_URL
    return Endpoint(url, key, "DEEPSEEK_API_BASE", _FALLBACK_KEY if own_key else "DEEPSEEK_API_KEY")


def _given(model: Any, options: ModelOptions) -> Adapter:
    from deskhand.llm.chat_model import ChatModel

    if isinstance(model, ChatModel):
        return model.adapter_for_agent(calls_as_text=options.tool_format == "text")
    return _from_langchain(model, options)


def _fallback(model: str, options: ModelOptions) -> Adapter:
    config = settings()
    url, key = config.fallback_base_url, _revealed(config.fallback_api_key)
    provider = config.fallback_provider or (OPENAI if url else config.model_provider)
    fallback = _named(model, provider, options, url, key)
    if isinstance(fallback, OpenAIAdapter):
        fallback.optional_fields = set(options.extra_body or ())
    return fallback


def _named(
    model: str, provider: str, options: ModelOptions, url: str | None = None, key: str | None = None
) -> Adapter:
    """`url` and `key` are the fallback's own. Another server never gets the first one's key."""
    if provider not in (OPENAI, _DEEPSEEK):
        # Given no key, the integration would read the first one's from the environment.
        given = {"base_url": url, "api_key": key or (url and "none")}
        access = {name: value for name, value in given.items() if value}
        chat_model = _chat_model(model, provider, options, **access)
        return _from_langchain(chat_model, options, _FALLBACK_KEY if access else "")
    if url:
        endpoint = Endpoint(url, key, "DESKHAND_FALLBACK_BASE_URL", _FALLBACK_KEY)
    elif provider == _DEEPSEEK:
        endpoint = _deepseek_endpoint(model, key)
    else:
        endpoint = openai_endpoint(model, key, _FALLBACK_KEY)
    return OpenAIAdapter(
        model,
        Transport(endpoint, settings().model_timeout),
        sampling_of(options) | _extra_body(options, provider),
        api=settings().model_api if provider == OPENAI and not url else None,
        calls_as_text=options.tool_format == "text",
        provider=provider,
    )


def _from_langchain(model: Any, options: ModelOptions, key_setting: str = "") -> Adapter:
    from deskhand.llm.langchain_adapter import LangChainAdapter

    as_text = options.tool_format == "text"
    return LangChainAdapter(model, settings().model_timeout, calls_as_text=as_text, key_setting=key_setting)


def _chat_model(name: str, provider: str, options: ModelOptions, **access: str) -> Any:
    from langchain.chat_models import init_chat_model

    # A job waits out a fault with no worker held, so the integration must not retry by itself.
    keywords: dict[str, Any] = {"max_retries": 0}
    keywords |= sampling_of(options) | _extra_body(options, provider) | access
    if isinstance(keywords.get("stop"), str):
        keywords["stop"] = [keywords["stop"]]
    if provider == "ollama" and "max_tokens" in keywords:
        keywords["num_predict"] = keywords.pop("max_tokens")
    if provider == "azure_openai":  # Left to itself, it takes OPENAI_API_KEY when it has no key of its own.
        keywords.setdefault("api_key", os.environ.get("AZURE_OPENAI_API_KEY"))
    try:
        return init_chat_model(name, model_provider=provider, **keywords)
    except ValidationError as error:  # Its own text quotes the input, key and all.
        first = error.errors()[0]
        reason = " ".join([*map(str, first["loc"]), first["msg"]])
    except Exception as error:
        reason = " ".join(str(error).split())
    raise ConfigError(f"The provider {provider!r} cannot be set up for the model {name!r}: {reason}")


def _extra_body(options: ModelOptions, provider: str) -> dict[str, Any]:
    """It is written for the agent's own provider, and another would refuse it."""
    return (options.extra_body or {}) if provider == settings().model_provider else {}


def _revealed(key: SecretStr | None) -> str | None:
    return (key and key.get_secret_value().strip()) or None
