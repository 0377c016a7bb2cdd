"""The line that a model wants under what it says, and under what the desk then says for it."""

from typing import Any

from langchain_core.messages import AIMessage


def footer_of(reply: AIMessage | None) -> dict[str, Any]:
    footer = reply.additional_kwargs.get("footer") if reply else None
    return {"footer": footer} if footer else {}


def with_footer(text: str, reply: AIMessage | None) -> str:
    return "\n\n".join([text, *footer_of(reply).values()])
