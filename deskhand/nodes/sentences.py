"""What the desk says in its own voice, in the user's language."""

from deskhand.language import is_chinese

_SENTENCES = {
    "offline": (
        "[offline model] For a real one, set DESKHAND_MODEL and OPENAI_API_KEY.",
        "[离线模型 offline model] 要使用真实模型，请设置 DESKHAND_MODEL 和 OPENAI_API_KEY。",
    ),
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
    return _SENTENCES[name][is_chinese(user_text)].format(**values)


def labelled(answer: str, user_text: str) -> str:
    return f"{answer}\n\n{say('offline', user_text)}"


def unlabelled(answer: str) -> str:
    for label in _SENTENCES["offline"]:
        answer = answer.removesuffix(f"\n\n{label}")
    return answer
