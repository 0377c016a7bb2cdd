"""The chat completions protocol from the server's side: what a provider refuses, and how it streams."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Message = Mapping[str, Any]

USAGE = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}


def fault_in(messages: Sequence[Message]) -> str | None:
    """What real providers refuse."""
    if [each["role"] for each in messages].count("system") != 1 or messages[0]["role"] != "system":
        return "There must be one system message, first."
    unanswered: list[str] = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A tool message answers no call."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            return "A tool call has no answer."
        else:
            calls: Any = message.get("tool_calls", ())
            unanswered = [each["id"] for each in calls]
    return None


def text_deltas(text: str) -> list[Message]:
    size = max(4, len(text) // 20)
    return [{"content": text[start : start + size]} for start in range(0, len(text), size)]


def call_deltas(functions: Sequence[Mapping[str, str]]) -> Iterator[Message]:
    """With the same ids in every turn, as some servers give: nothing may rest on them."""
    for index, function in enumerate(functions):
        yield {
            "tool_calls": [{"index": index, "id": f"call_{index}", "function": {"name": function["name"]}}]
        }
        for piece in text_deltas(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece["content"]}}]}


def events(*deltas: Message, finish: str | None = "stop") -> str:
    """A stream's text; with no `finish`, only its start."""
    chunks: list[Message] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": USAGE})
    lines = [json.dumps(chunk, ensure_ascii=False) for chunk in chunks] + ["[DONE]"] * bool(finish)
    return "".join(f"data: {line}\n\n" for line in lines)
