"""What the desk says in its own voice, in the conversation's language."""

import re
from collections.abc import Mapping
from typing import Any

from deskhand.codec import dumps
from deskhand.language.detection import CHINESE

_SENTENCES = {
    # While a job waits.
    "staff": (
        "This needs the approval of our staff. I will go on as soon as they decide.",
        "此操作需要工作人员审批，审批后我会继续处理。",
    ),
    "working": ("I am working on it, and will tell you when it is done.", "正在处理，完成后我会告诉您。"),
    "confirm": (
        "Shall I go ahead? Answer yes or no.\n\n{summary}",
        "是否执行以下操作？请回复“是”或“否”。\n\n{summary}",
    ),
    "again_unclear": (
        "I could not take your reply as a plain yes, so I ask again.",
        "我无法确定您的回复是否表示同意，所以再确认一次。",
    ),
    "again_changed": ("The details have changed, so I ask again.", "内容有变化，所以需要您重新确认。"),
    "again_interrupted": (
        "Another message came after my question, so I ask again.",
        "提问之后又有其他消息，所以再确认一次。",
    ),
    # For the offline model.
    "got_files": ("I have what you sent. How can I help with it?", "文件已收到。请问需要我做什么？"),
    # What came of a call.
    "ok": ("This has been done: {call}.", "此操作已完成：{call}。"),
    "error": ("This did not go through: {call}.", "此操作未能完成：{call}。"),
    "partly": (
        "Only a part of this was done, so please ask our staff before you try again: {call}.",
        "此操作只完成了一部分，请先联系工作人员，不要直接重试：{call}。",
    ),
    "rejected": (
        "Our staff did not approve this: {call}. {reason}",
        "工作人员未批准此操作：{call}。{reason}",
    ),
    "withdrawn": ("This was withdrawn, and will not be done: {call}.", "此请求已撤回，不会执行：{call}。"),
    "expired": (
        "This expired before anyone decided, and was not done: {call}.",
        "此请求未及时得到答复，已过期，未执行：{call}。",
    ),
    "unknown": (
        "I cannot tell whether this went through, so please do not try again: {call}.",
        "无法确认此操作是否已完成，请勿重复提交：{call}。",
    ),
    "happened": (
        "Our staff have checked, and this did go through: {call}.",
        "工作人员已核实，此操作已完成：{call}。",
    ),
    "did_not_happen": (
        "Our staff have checked, and this did not go through: {call}. You may ask for it again.",
        "工作人员已核实，此操作未完成：{call}。您可以重新提出。",
    ),
    # What came of asking to withdraw one.
    "withdrawal_withdrawn": ("I have withdrawn your request: {call}.", "已为您撤回请求：{call}。"),
    "withdrawal_approved": (
        "It is too late to withdraw this, because it has been approved: {call}.",
        "此请求已获批准，无法撤回：{call}。",
    ),
    "withdrawal_started": (
        "It is too late to withdraw this, because it has started: {call}.",
        "此操作已经开始，无法撤回：{call}。",
    ),
    "withdrawal_over": ("This will not be done in any case: {call}.", "此请求本就不会执行：{call}。"),
    # How a job ends.
    "handed_off": (
        "I have passed this to a person, who will follow up on ticket {ticket}.",
        "已为您转接人工，工作人员会通过工单 {ticket} 跟进。",
    ),
    "handed_off_no_ticket": (
        "I have passed this to a person, who will follow up.",
        "已为您转接人工，工作人员会跟进。",
    ),
    "handed_off_to_check": (
        "I cannot tell whether that went through, so please do not try again. "
        "A person will check, on ticket {ticket}.",
        "无法确认该操作是否已完成，请勿重复提交。工作人员会通过工单 {ticket} 核实。",
    ),
    "taken_over": ("A member of our staff has taken over.", "工作人员已接手此对话。"),
    "put_off": (
        "I have not done that yet, because you have written more. I will read it first.",
        "您又发来了新消息，所以我还没有执行该操作，我先看完再说。",
    ),
    "failed": (
        "Something went wrong. Try again, or tell our staff about job {job}.",
        "出了点问题。请重试，或把任务编号 {job} 告诉工作人员。",
    ),
    "failed_afterwards": (
        "Something went wrong after that. Please do not ask for it again.",
        "之后出了点问题，请勿重复提交。",
    ),
    "failed_for_good": (
        "Something went wrong. If you need more, tell our staff about job {job}.",
        "出了点问题。如需帮助，请把任务编号 {job} 告诉工作人员。",
    ),
    "cut_short": (
        "[This answer was cut off at the model's length limit.]",
        "[回答因达到模型长度上限而被截断。]",
    ),
    "unsupported": (
        "[Unsupported: no query returned these figures as they are given here, so do not rely on them: {figures}]",
        "[无数据支持：以下数字与查询结果不符，请勿采信：{figures}]",
    ),
}
_ID_OR_AMOUNT = re.compile(r"(?=.*\d)[A-Za-z0-9#.-]{1,40}")


def say(name: str, language: str, **values: str) -> str:
    english, chinese = _SENTENCES[name]
    return (chinese if language == CHINESE else english).format(**values).strip()


def name_call(tool: str, arguments: Mapping[str, Any]) -> str:
    """Name a call to the user, by its ids and amounts. Its other arguments may have been written for staff."""
    shown = [
        f"{_spaced(name)} {value}" for name, value in arguments.items() if _ID_OR_AMOUNT.fullmatch(str(value))
    ]
    return f"{_spaced(tool)} ({', '.join(shown)})" if shown else _spaced(tool)


def summarize_call(tool: str, arguments: Mapping[str, Any], language: str) -> str:
    """Return the sentence to approve, for a tool that gives none. Text is quoted, so it cannot pass for ours."""
    values = {_spaced(name): dumps(value) for name, value in arguments.items()}
    if language == CHINESE:
        return (
            "，".join([f"执行 {_spaced(tool)}", *(f"{name} 为 {each}" for name, each in values.items())])
            + "。"
        )
    action = _spaced(tool)[:1].upper() + _spaced(tool)[1:]
    parts = [f"the {name} {each}" for name, each in values.items()]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    return f"{action}, with {listed}." if parts else f"{action}."


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name))
