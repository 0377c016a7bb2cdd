"""What the desk says in its own voice, in the user's language."""

from typing import Any

from langchain_core.messages import AIMessage

from deskhand.language import is_chinese
from deskhand.toolcalls.run import Run

CANCEL_NOTE = "This request was cancelled."
"""For the history alone, where a cancelled job has said nothing."""
_SENTENCES = {
    "handed_off": (
        "I have passed this to a person, who will follow up on ticket {ticket}.",
        "已为您转接人工，工作人员会通过工单 {ticket} 跟进。",
    ),
    "unknown": (
        "I cannot tell whether that went through, so please do not try again. "
        "A person will check, on ticket {ticket}.",
        "无法确认该操作是否已完成，请勿重复提交。工作人员会通过工单 {ticket} 核实。",
    ),
    "staff": (
        "This needs the approval of our staff. I will go on as soon as they decide.",
        "此操作需要工作人员审批，审批后我会继续处理。",
    ),
    "notice": (
        "Your earlier request is still waiting for our staff's approval. I have passed your message to them.",
        "您之前的请求仍在等待审批，我已将您的留言转给审批人。",
    ),
    "cut_short": (
        "[This answer was cut off at the model's length limit.]",
        "[回答因达到模型长度上限而被截断。]",
    ),
    "unsupported": (
        "[Unsupported: no query returned these figures, so do not rely on them: {figures}]",
        "[无数据支持：以下数字并非来自任何查询结果，请勿采信：{figures}]",
    ),
    "taken_over": ("A member of our staff has taken over.", "工作人员已接手此对话。"),
    "confirm": (
        "Shall I go ahead? Answer yes or no.\n\n{summary}",
        "是否执行以下操作？请回复“是”或“否”。\n\n{summary}",
    ),
}


def say(name: str, user_text: str, **values: str) -> str:
    english, chinese = _SENTENCES[name]
    return (chinese if is_chinese(user_text) else english).format(**values)


def footer_of(reply: AIMessage | None) -> dict[str, Any]:
    footer = reply.additional_kwargs.get("footer") if reply else None
    return {"footer": footer} if footer else {}


def with_footer(text: str, reply: AIMessage | None) -> str:
    """Add the line, if any, that the model behind this reply wants under what is said for it."""
    return "\n\n".join([text, *footer_of(reply).values()])


def refuse_caller(run: Run, agent: str | None) -> AIMessage:
    """Fail the job, because the caller may not use this agent, or any."""
    wanted = f" called {agent!r}" if agent else ""
    error = f"No agent{wanted} is open to this caller; submit with a role that one lists."
    run.end_as("failed", error)
    return AIMessage(error)
