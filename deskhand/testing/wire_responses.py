"""OpenAI's Responses API from the server's side: what it refuses, and how it streams."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from deskhand.testing import wire
from deskhand.testing.wire import Message, Said, named_events, signature_of, text_deltas

_PARAMETERS = {
    *("model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream", "store"),
    *("include", "max_output_tokens", "temperature", "top_p", "reasoning", "text", "metadata"),
}
_FIELDS = {
    "message": {"role", "content", "phase"},
    "reasoning": {"summary", "content", "encrypted_content"},
    "function_call": {"call_id", "name", "arguments"},
    "function_call_output": {"call_id", "output"},
}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def as_chat(request: Message) -> list[Message]:
    messages: list[dict[str, Any]] = []
    for item in request["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            messages.append({"role": item["role"], "content": wire.text_of(item["content"])})
        elif kind == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif kind == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": function})
    return list(messages)


def refusal(request: Message) -> str | None:
    if unknown := request.keys() - _PARAMETERS:
        return f"Unknown parameter: '{min(unknown)}'."
    if any("name" not in tool for tool in request.get("tools", ())):
        return "Missing required parameter: 'tools[0].name'."
    if request.get("max_output_tokens", 16) < 16:
        return "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    items = request["input"]
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        kind = item.get("type", "message")
        if unknown := item.keys() - _FIELDS[kind] - {"type", "id", "status"}:
            return f"Unknown parameter: 'input[].{min(unknown)}'."
        if len(item.get("call_id", "")) > 64:
            return "Invalid 'input[].call_id': string too long. Expected a string with maximum length 64."
        if kind != "reasoning":
            continue
        if "summary" not in item:
            return "Missing required parameter: 'input[].summary'."
        if not item.get("encrypted_content"):
            return f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false."
        if item["encrypted_content"] != signature_of(item["id"]):
            return f"The encrypted content for item {item['id']} could not be verified."
        if following.get("role") == "user" or following.get("type") == "function_call_output":
            return (
                f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
            )
    return wire.fault_in(as_chat(request))


def error_body(status: int, error: Message) -> Message:
    return {"error": error}


def stream(said: Said, request: Message) -> str:
    return named_events({**each, "sequence_number": n} for n, each in enumerate(_events(said, request)))


def _events(said: Said, request: Message) -> Iterator[Message]:
    response = {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "status": "in_progress",
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": request.get("tools", []),
    }
    yield {"type": "response.created", "response": response}
    output = _output(said, request)
    for index, item in enumerate(output):
        is_last = index == len(output) - 1
        item["status"] = "incomplete" if is_last and said.finish == "length" else "completed"
        empty: Message = {"content": [], "arguments": "", "encrypted_content": None, "status": "in_progress"}
        added = {name: empty.get(name, value) for name, value in item.items()}
        yield {"type": "response.output_item.added", "output_index": index, "item": added}
        yield from ({"item_id": item["id"], "output_index": index, **each} for each in _pieces(item))
        if is_last and not said.finish:
            return
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {
        "input_tokens": 10,
        "output_tokens": 2,
        "total_tokens": 12,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    reason = _INCOMPLETE.get(said.finish or "")
    status = "incomplete" if reason else "completed"
    ending = {"status": status, "output": output, "incomplete_details": reason and {"reason": reason}}
    yield {"type": f"response.{status}", "response": response | ending | {"usage": usage}}


def _output(said: Said, request: Message) -> list[dict[str, Any]]:
    output: list[dict[str, Any]] = []
    if said.thinking:
        id = f"rs_{uuid4().hex}"
        is_asked_for = "reasoning.encrypted_content" in request.get("include", ())
        summary = [{"type": "summary_text", "text": said.thinking}]
        sealed = signature_of(id) if is_asked_for else None
        output.append({"type": "reasoning", "id": id, "summary": summary, "encrypted_content": sealed})
    if said.text:
        content = [{"type": "output_text", "text": said.text, "annotations": []}]
        phase = "commentary" if said.calls else "final_answer"
        output.append(
            {
                "type": "message",
                "id": f"msg_{uuid4().hex}",
                "role": "assistant",
                "phase": phase,
                "content": content,
            }
        )
    for index, function in enumerate(said.calls):
        output.append(
            {"type": "function_call", "id": f"fc_{uuid4().hex}", "call_id": f"call_{index}", **function}
        )
    return output


def _pieces(item: Message) -> Iterator[Message]:
    if item["type"] == "reasoning":
        yield {
            "type": "response.reasoning_summary_text.delta",
            "summary_index": 0,
            "delta": item["summary"][0]["text"],
        }
    elif item["type"] == "message":
        part, place = item["content"][0], {"content_index": 0, "logprobs": []}
        yield {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
        for piece in text_deltas(part["text"]):
            yield {"type": "response.output_text.delta", "delta": piece["content"], **place}
        yield {"type": "response.output_text.done", "text": part["text"], **place}
        yield {"type": "response.content_part.done", "content_index": 0, "part": part}
    else:
        for piece in text_deltas(item["arguments"]):
            yield {"type": "response.function_call_arguments.delta", "delta": piece["content"]}
        yield {
            "type": "response.function_call_arguments.done",
            "name": item["name"],
            "arguments": item["arguments"],
        }
