"""The offline model as a LangChain chat model."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import PrivateAttr

from deskhand.llm.classifier import Described
from deskhand.llm.offline.dialogue import Dialogue


class OfflineModel(BaseChatModel):
    """Calls tools knowing only their names, descriptions, examples and schemas. It keeps no state."""

    _dialogue: Dialogue = PrivateAttr()

    def __init__(self, tools: Sequence[Described], **options: Any) -> None:
        super().__init__(**options)
        self._dialogue = Dialogue(tools)

    @property
    def _llm_type(self) -> str:
        return "deskhand-offline"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._dialogue.reply(messages))])

    async def _agenerate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return self._generate(messages)
