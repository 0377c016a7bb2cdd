"""The chat completions protocol from the server's side: what a provider refuses, and how it streams."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deskhand.codec import digest

Message = Mapping[str, Any]

USAGE = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
_ENVELOPE = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 0, "model": ""}


@dataclass(frozen=True)
class Said:
    """A reply in no protocol's form. `finish` is `stop`, `length`, `content_filter`, or None if it breaks off."""

    text: str = ""
    calls: Sequence[Mapping[str, str]] = ()
    thinking: str = ""
    finish: str | None = "stop"


# Each protocol's module has these four functions.


def as_chat(request: Message) -> list[Message]:
    return [
        each | {"content": text_of(each["content"])} if isinstance(each.get("content"), list) else each
        for each in request["messages"]
    ]


def refusal(request: Message) -> str | None:
    return fault_in(request["messages"])


def error_body(status: int, error: Message) -> Message:
    return {"error": error}


def stream(said: Said, request: Message) -> str:
    thoughts = [{"reasoning_content": said.thinking}] if said.thinking else []
    deltas = [{"role": "assistant"}, *thoughts, *text_deltas(said.text), *call_deltas(said.calls)]
    return events(*deltas, finish=_finish(said))


def whole(said: Said) -> Message:
    """For a request that asks for no stream."""
    calls = [
        {"id": f"call_{index}", "type": "function", "function": each} for index, each in enumerate(said.calls)
    ]
    extras = {"tool_calls": calls, "reasoning_content": said.thinking}
    message = {"role": "assistant", "content": said.text} | {
        key: each for key, each in extras.items() if each
    }
    choice = {"index": 0, "message": message, "finish_reason": _finish(said)}
    return _ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": USAGE}


def _finish(said: Said) -> str | None:
    return "tool_calls" if said.calls and said.finish == "stop" else said.finish


def fault_in(messages: Sequence[Message]) -> str | None:
    """What real providers refuse."""
    if any(each["role"] == "system" for each in messages[1:]):
        return "A system message must be the first."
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
            "tool_calls": [
                {
                    "index": index,
                    "id": f"call_{index}",
                    "type": "function",
                    "function": {"name": function["name"]},
                }
            ]
        }
        for piece in text_deltas(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece["content"]}}]}


def events(*deltas: Message, finish: str | None = "stop") -> str:
    """A stream's text; with no `finish`, only its start."""
    chunks: list[Message] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    if finish:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": USAGE})
    lines = [json.dumps({**_ENVELOPE, **chunk}, ensure_ascii=False) for chunk in chunks]
    if finish:
        lines.append("[DONE]")
    return "".join(f"data: {line}\n\n" for line in lines)


def named_events(chunks: Iterable[Message]) -> str:
    return "".join(
        f"event: {each['type']}\ndata: {json.dumps(each, ensure_ascii=False)}\n\n" for each in chunks
    )


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def signature_of(text: str) -> str:
    return digest("signed", text)
