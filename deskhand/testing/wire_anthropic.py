"""Anthropic's Messages API from the server's side: what it refuses, and how it streams."""

import json
import re
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from deskhand.testing import wire
from deskhand.testing.wire import Message, Said, named_events, signature_of, text_deltas, text_of

_PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "stop_sequences"),
    *("temperature", "top_k", "top_p", "thinking", "output_config", "metadata", "cache_control"),
}
_FIELDS = {
    "text": {"text", "cache_control"},
    "image": {"source", "cache_control"},
    "thinking": {"thinking", "signature"},
    "tool_use": {"id", "name", "input", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "cache_control"},
}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
_MOST_CACHE_MARKS = 4


def as_chat(request: Message) -> list[Message]:
    messages: list[Message] = [{"role": "system", "content": text_of(request.get("system", ""))}]
    for message in request["messages"]:
        blocks = _blocks(message)
        if message["role"] == "assistant":
            calls = [
                {"id": each["id"], "function": {"name": each["name"], "arguments": json.dumps(each["input"])}}
                for each in blocks
                if each["type"] == "tool_use"
            ]
            messages.append({"role": "assistant", "content": text_of(blocks), "tool_calls": calls})
            continue
        for each in blocks:
            if each["type"] == "tool_result":
                messages.append(
                    {"role": "tool", "tool_call_id": each["tool_use_id"], "content": text_of(each["content"])}
                )
            elif each["type"] != "image":
                messages.append({"role": "user", "content": text_of([each])})
    return messages


def refusal(request: Message) -> str | None:
    if unknown := request.keys() - _PARAMETERS:
        return f"{min(unknown)}: Extra inputs are not permitted"
    if "max_tokens" not in request:
        return "max_tokens: Field required"
    if any("input_schema" not in tool for tool in request.get("tools", ())):
        return "tools.0.custom.input_schema: Field required"
    if any(each["role"] not in ("user", "assistant") or not each["content"] for each in request["messages"]):
        return "messages: each must be the user's or the assistant's, and have non-empty content"
    if json.dumps(request).count('"cache_control":') > _MOST_CACHE_MARKS:
        return f"A maximum of {_MOST_CACHE_MARKS} blocks with cache_control may be provided."
    blocks = [block for message in request["messages"] for block in _blocks(message)]
    for block in blocks:
        if unknown := block.keys() - _FIELDS.get(block["type"], block.keys()) - {"type"}:
            return f"{block['type']}.{min(unknown)}: Extra inputs are not permitted"
        if block["type"] == "text" and not block["text"].strip():
            return "messages: text content blocks must contain non-whitespace text"
        if block["type"] == "thinking" and block.get("signature") != signature_of(block["thinking"]):
            return "Invalid `signature` in `thinking` block"
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if len(set(ids)) < len(ids) or not all(re.fullmatch("[a-zA-Z0-9_-]+", id) for id in ids):
        return "tool_use.id: ids must be unique, and match the pattern '^[a-zA-Z0-9_-]+$'"
    return wire.fault_in(as_chat(request))


def error_body(status: int, error: Message) -> Message:
    return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), **error}}


def stream(said: Said, request: Message) -> str:
    return named_events(_events(said, request))


def _blocks(message: Message) -> list[Message]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _events(said: Said, request: Message) -> Iterator[Message]:
    # Tokens that were read from the cache are counted apart from the others.
    cached = 7 if '"cache_control":' in json.dumps(request) else 0
    usage = {"input_tokens": 10 - cached, "cache_read_input_tokens": cached, "output_tokens": 2}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(_content(said)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
        yield {"type": "content_block_stop", "index": index}
    if said.finish:
        reason = "tool_use" if said.calls and said.finish == "stop" else _STOP_REASONS[said.finish]
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason, "stop_sequence": None},
            "usage": usage,
        }
        yield {"type": "message_stop"}


def _content(said: Said) -> Iterator[tuple[Message, list[Any]]]:
    def deltas(kind: str, field: str, text: str) -> list[Any]:
        return [{"type": kind, field: piece["content"]} for piece in text_deltas(text)]

    if said.thinking:
        signed = {"type": "signature_delta", "signature": signature_of(said.thinking)}
        block = {"type": "thinking", "thinking": "", "signature": ""}
        yield block, [*deltas("thinking_delta", "thinking", said.thinking), signed]
    if said.text:
        yield {"type": "text", "text": ""}, deltas("text_delta", "text", said.text)
    for index, function in enumerate(said.calls):
        use = {"type": "tool_use", "id": f"toolu_{index}", "name": function["name"], "input": {}}
        # For a call with no arguments, it streams an empty text and not `{}`.
        arguments = "" if function["arguments"] == "{}" else function["arguments"]
        first = {"type": "input_json_delta", "partial_json": ""}
        yield use, [first, *deltas("input_json_delta", "partial_json", arguments)]
