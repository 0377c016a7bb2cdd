"""Shows an adapter's reply to LangChain's callbacks, such as a tracer's or Studio's."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from deskhand.llm.listener import listener


class TracedModel(BaseChatModel):
    model_name: str
    adapter: Any = Field(exclude=True, repr=False)

    @property
    def _llm_type(self) -> str:
        return "deskhand"

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        raise NotImplementedError("The gateway is asynchronous.")

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        message = await self.adapter.reply(messages, options, listener.get())
        return ChatResult(generations=[ChatGeneration(message=message)])
