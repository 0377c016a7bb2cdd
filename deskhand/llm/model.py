"""What an agent needs of its model. A provider's and the offline one both fit.

A reply may say more in its `additional_kwargs`:

    faults           by a call's id, why that call must not run
    cut_short        the answer reached the model's length limit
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
from deskhand.llm.gateway import Gateway, ModelOptions
from deskhand.privacy.vault import Vault
from deskhand.settings import settings

OFFLINE = "offline"


class Model(Protocol):
    name: str
    provider: str

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described], vault: Vault
    ) -> tuple[AIMessage, str]:
        """Return the masked reply, and the name of the model that gave it. Retry a `TransientModelError` later."""

    async def close(self) -> None: ...


def model_for(options: ModelOptions) -> Model:
    """A setting that cannot work is refused here, before any job is taken."""
    name = options.model or settings().model
    if name is None and settings().openai_base_url:
        raise ConfigError(
            "OPENAI_BASE_URL is set but DESKHAND_MODEL is not; set it to a model, or to `offline`."
        )
    if name in (None, OFFLINE):
        from deskhand.llm.offline.gateway import OfflineGateway

        return OfflineGateway()
    return Gateway(str(name), options)
