"""The offline model as an agent's model."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from deskhand.llm.classifier import Described, are_shared
from deskhand.llm.listener import listener
from deskhand.llm.notes import Withdrawal
from deskhand.llm.offline.history import in_chinese
from deskhand.llm.offline.model import OfflineModel
from deskhand.llm.offline.pending import after_put_off, withdrawal
from deskhand.llm.offline.wording import CHINESE, ENGLISH
from deskhand.llm.routing import TRANSFER
from deskhand.privacy.vault import Vault

ENGLISH_FOOTER = "[offline model] For a real one, set DESKHAND_MODEL and OPENAI_API_KEY."
CHINESE_FOOTER = "[离线模型 offline model] 要使用真实模型，请设置 DESKHAND_MODEL 和 OPENAI_API_KEY。"


class OfflineGateway:
    name = provider = "offline"

    def __init__(self) -> None:
        self._models: dict[tuple[str, ...], OfflineModel] = {}

    async def ask(
        self, prompt: str, history: Sequence[BaseMessage], tools: Sequence[Described], vault: Vault
    ) -> tuple[AIMessage, str]:
        if vault.sealed:  # It knows a value by its form, and never leaves this process.
            history = [each.model_copy(update=vault.reveal(_contents(each))) for each in history]
        say, footer = (CHINESE, CHINESE_FOOTER) if in_chinese(history) else (ENGLISH, ENGLISH_FOOTER)
        reply = after_put_off(history, tools, say) or withdrawal(history, tools, say)
        reply = reply or await self._model(tools).ainvoke([SystemMessage(prompt), *history])
        listener.get().count(0, 0)
        notes = {"verbatim": True, "footer": footer}
        if reply.tool_calls:
            notes["confirm_writes"] = True
        if reply.additional_kwargs.get("offline", {}).get("asking"):
            notes["awaits_answer"] = True
        message = AIMessage(
            vault.hide(str(reply.text)),
            tool_calls=[{**call, "args": vault.hide(call["args"])} for call in reply.tool_calls],
            additional_kwargs=vault.hide(reply.additional_kwargs) | notes,
        )
        return message, self.name

    async def close(self) -> None:
        pass

    def _model(self, tools: Sequence[Described]) -> OfflineModel:
        # It shares the router's classifier, so a transfer could never correct the router's guess.
        own = [tool for tool in tools if not (tool.name.startswith(TRANSFER) or isinstance(tool, Withdrawal))]
        names = tuple(tool.name for tool in own)
        models = self._models if are_shared(own) else {}
        if names not in models:
            models[names] = OfflineModel(tools=own)
        return models[names]


def without_footer(answer: str) -> str:
    return answer.removesuffix(f"\n\n{ENGLISH_FOOTER}").removesuffix(f"\n\n{CHINESE_FOOTER}")


def _contents(message: BaseMessage) -> dict[str, Any]:
    calls = {"tool_calls": message.tool_calls} if isinstance(message, AIMessage) else {}
    return {"content": message.content, "additional_kwargs": message.additional_kwargs, **calls}
