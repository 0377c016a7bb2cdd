"""What an agent needs of its model. A provider's and the offline one both fit.

A reply may say more in its `additional_kwargs`:

    faults           by a call's id, why that call must not run
    cut_short        the answer reached the model's length limit
    provider         that of the fallback which gave it, if it is another one
    awaits_answer    it has asked the user a question, so the router leans to its agent
    confirm_writes   the user must confirm each of its writes that needs no other approval
    verbatim         it only copies results, so it gets them whole and its figures need no check
    footer           a line to put under what it says, and under what the desk then says for it
"""

from collections.abc import Sequence
from typing import Protocol

from langchain_core.messages import AIMessage, BaseMessage

from deskhand.errors import ConfigError
from deskhand.llm.classifier import Described
from deskhand.llm.gateway import Gateway
from deskhand.llm.model_options import ModelOptions
from deskhand.privacy.vault import Vault
from deskhand.settings import settings

OFFLINE = "offline"


class Model(Protocol):
    name: str
    provider: str
    """Such as `openai`, which stands for any OpenAI-compatible server, `anthropic` or `offline`."""

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described], vault: Vault
    ) -> tuple[AIMessage, str]:
        """Return the masked reply, and the name of the model that gave it. Retry a `TransientModelError` later."""

    async def close(self) -> None: ...


def model_for(options: ModelOptions) -> Model:
    """A setting that cannot work is refused here, before any job is taken."""
    config = settings()
    model = options.model or config.model
    if model is None and (config.openai_base_url or config.model_provider != "openai"):
        setting = "OPENAI_BASE_URL" if config.openai_base_url else "DESKHAND_MODEL_PROVIDER"
        raise ConfigError(f"{setting} is set but DESKHAND_MODEL is not; set it to a model, or to `offline`.")
    if model in (None, OFFLINE):
        from deskhand.llm.offline.gateway import OfflineGateway

        return OfflineGateway()
    # An HTTP client, which the offline model need not import.
    from deskhand.llm.configured import adapters_for

    return Gateway(adapters_for(model, options), options.parallel_tool_calls)
