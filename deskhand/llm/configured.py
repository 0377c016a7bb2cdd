"""Builds the adapters that the settings and an agent's options name: its model's, and the fallback's."""

from typing import Any

from pydantic import SecretStr, ValidationError

from deskhand.errors import ConfigError
from deskhand.llm.adapter import Adapter
from deskhand.llm.model_options import ModelOptions, sampling_of
from deskhand.llm.provider import Provider
from deskhand.llm.transport import Endpoint, Transport
from deskhand.settings import settings

OPENAI = "openai"
_OPENAIS_URL = "https://api.openai.com/v1"


def adapters_for(model: Any, options: ModelOptions) -> list[Adapter]:
    config = settings()
    if not isinstance(model, str):
        main = _from_langchain(model, options)
    elif config.model_provider == OPENAI:
        main = _own(model, openai_endpoint(model), options, config.model_api)
    else:
        main = _from_langchain(_chat_model(model, config.model_provider, options), options)
    return [main, _fallback(config.fallback_model, options)] if config.fallback_model else [main]


def openai_endpoint(model: str, own_key: str | None = None, key_setting: str = "") -> Endpoint:
    """Return the configured server, with the configured key unless `own_key` is given."""
    key, url = own_key or _revealed(settings().openai_api_key), settings().openai_base_url
    if not (key or url):
        raise ConfigError(
            f"The model {model!r} needs a key; set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
        )
    return Endpoint(url or _OPENAIS_URL, key, key_setting=key_setting if own_key else "OPENAI_API_KEY")


def _fallback(model: str, options: ModelOptions) -> Adapter:
    """Another server never gets the first one's key."""
    config = settings()
    url, key = config.fallback_base_url, _revealed(config.fallback_api_key)
    provider = config.fallback_provider or (OPENAI if url else config.model_provider)
    if provider != OPENAI:
        # Given no key, the integration would read the first one's from the environment.
        given = {"base_url": url, "api_key": key or (url and "none")}
        access = {name: value for name, value in given.items() if value}
        chat_model = _chat_model(model, provider, options, **access)
        return _from_langchain(chat_model, options, "DESKHAND_FALLBACK_API_KEY" if access else "")
    if url:
        endpoint = Endpoint(url, key, "DESKHAND_FALLBACK_BASE_URL", "DESKHAND_FALLBACK_API_KEY")
    else:
        endpoint = openai_endpoint(model, key, "DESKHAND_FALLBACK_API_KEY")
    fallback = _own(model, endpoint, options, None if url else config.model_api)
    fallback.optional_fields = set(options.extra_body or ())
    return fallback


def _own(model: str, endpoint: Endpoint, options: ModelOptions, api: str | None) -> Provider:
    transport = Transport(endpoint, settings().model_timeout)
    fields = sampling_of(options) | _extra_body(options, OPENAI)
    return Provider(model, transport, fields, api=api, calls_as_text=options.tool_format == "text")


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
