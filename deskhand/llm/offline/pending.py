"""The offline model's part in what waits: outcomes that come later, calls that were put off, and withdrawals."""

import re
from collections.abc import Sequence
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from deskhand.codec import dumps
from deskhand.language import has_doubt
from deskhand.language.sentences import name_call
from deskhand.llm import notes
from deskhand.llm.classifier import Described
from deskhand.llm.offline.filler import FILLER
from deskhand.llm.offline.ids import TOKEN
from deskhand.llm.offline.markdown import escape
from deskhand.llm.offline.wording import Wording
from deskhand.llm.terms import content, spaced

_WITHDRAWS = re.compile(
    r"\b(?:cancel|withdraw|stop|drop|scrap|forget|undo|call off|take back|never ?mind|nvm|changed my mind|no longer"
    r"|(?:don'?t|do not)(?: (?:want|need|do))?|no need)\b"
    r"|取消|撤回|撤销|撤銷|算了|不[要用想办辦退]|[别別][退办辦]|停止",
    re.IGNORECASE,
)
_KEEPS = re.compile(
    r"\b(?:don'?t|do not|never) (?:(?:want|need) to )?(?:cancel|withdraw|stop|drop|forget)\b|\b(?:how|if|why|whether)\b"
    r"|(?:不要|不用|不想|别|別|不)(?:取消|撤|停)|怎么|如何|如果",
    re.IGNORECASE,
)
_RECORDS = content("order ticket 订单 包裹 工单")
_OF_NO_SUBJECT = content(
    "actually wait sorry ok yes no oh hold request anymore any more longer after all about keep one last earlier "
    "pending thanks thank go ahead proceed correct right sounds looks good great perfect fine now sure help "
    "等等 等一下 申请 请求 那个 这个 刚才 还是 好的 是的 确认 谢谢 麻烦 尽快 处理 继续"
)


def as_ordinary_turns(history: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return the history as if nothing had waited, or had been put off."""
    plain: list[BaseMessage] = []
    for message in history:
        if notes.kind_of(message) == notes.OUTCOMES:
            request, calls, results = notes.outcomes_in(message)
            plain += [HumanMessage(request), AIMessage("", tool_calls=calls), *results]
        elif not notes.kind_of(message):
            plain.append(message)
    return [each for each in plain if not notes.is_put_off(each)]


def after_put_off(
    history: Sequence[BaseMessage], tools: Sequence[Described], say: Wording
) -> AIMessage | None:
    """Make the calls again, unless what the user has written since may change them."""
    written: list[str] = []
    while notes.kind_of(history[-1]) in (notes.UNREAD, notes.REPLY):
        *history, note = history
        written.append(note.text.removeprefix(notes.FROM_USER))
        is_reply = notes.kind_of(note) == notes.REPLY
    calls = _put_off_calls(history)
    if not calls:
        return None
    if any(has_doubt(text) or _WITHDRAWS.search(text) for text in written):
        return AIMessage(say.dropped, additional_kwargs={"offline": {"dropped": True}})
    if written and is_reply and not _only_agrees(written[0], calls):
        return AIMessage(say.unclear)
    return AIMessage("", tool_calls=[{**call, "id": _new_id()} for call in calls])


def withdrawal(history: Sequence[BaseMessage], tools: Sequence[Described], say: Wording) -> AIMessage | None:
    """Withdraw the pending call that the last message takes back, or say what came of that."""
    last = history[-1]
    if isinstance(last, ToolMessage) and last.name == notes.Withdrawal.name:
        return AIMessage("\n\n".join(last.artifact["say"]) if last.artifact else say.dropped)
    text = last.text[:500].replace("’", "'")
    if not isinstance(last, HumanMessage) or not _WITHDRAWS.search(text) or _KEEPS.search(text):
        return None
    if len(history) > 1 and history[-2].additional_kwargs.get("offline", {}).get("dropped"):
        return AIMessage(say.not_done)
    offered = next((each for each in tools if isinstance(each, notes.Withdrawal)), None)
    clauses = [
        each
        for each in re.split(r"[,.;!?，。；！？](?:\s|$|(?<=\W)(?![0-9]))", text)
        if _WITHDRAWS.search(each)
    ]
    rest = _WITHDRAWS.sub(" ", " ".join(clauses))
    meant = [call for call in (offered.pending if offered else ()) if _may_mean(rest, call, tools)]
    if len(meant) > 1:
        named = "; ".join(escape(name_call(call["name"], call["args"])) for call in meant)
        return AIMessage(say.withdraw_which.format(options=named))
    calls = [
        ToolCall(name=notes.Withdrawal.name, args={"request_id": call["id"]}, id=_new_id()) for call in meant
    ]
    return AIMessage("", tool_calls=calls) if calls else None


def _put_off_calls(history: Sequence[BaseMessage]) -> list[ToolCall]:
    if notes.kind_of(history[-1]) == notes.OUTCOMES:
        _, calls, results = notes.outcomes_in(history[-1])
        history = [AIMessage("", tool_calls=calls), *results]
    ids = set()
    for message in reversed(history):
        if not isinstance(message, ToolMessage):
            return [call for call in getattr(message, "tool_calls", ()) if call["id"] in ids]
        if notes.is_put_off(message):
            ids.add(message.tool_call_id)
    return []


def _only_agrees(text: str, calls: Sequence[ToolCall]) -> bool:
    """Whether it holds no id and no word that the calls do not."""
    given = dumps([[spaced(call["name"]), call["args"]] for call in calls])
    return _has_all_ids(given, text) and not _subjects(text) - content(given)


def _may_mean(text: str, call: ToolCall, tools: Sequence[Described]) -> bool:
    """Whether it names this call, or nothing at all."""
    # A tool's name is English, so its examples say what it is called in Chinese.
    examples = content(
        " ".join(each for tool in tools if tool.name == call["name"] for each in tool.examples)
    )
    own = content(spaced(call["name"])) | {word for word in examples - _RECORDS if not word.isascii()}
    said = _subjects(text)
    return _has_all_ids(dumps(call["args"]), text) and (not said or bool(said & own))


def _has_all_ids(given: str, text: str) -> bool:
    ids = (re.escape(found[0]) for found in TOKEN.finditer(text))
    return all(re.search(rf"(?<![a-z0-9]){id}(?![a-z0-9])", given, re.IGNORECASE) for id in ids)


def _subjects(text: str) -> set[str]:
    return set(content(TOKEN.sub(" ", text)) - _OF_NO_SUBJECT - (FILLER - _RECORDS))


def _new_id() -> str:
    return f"call_{uuid4().hex[:24]}"
