"""OpenAI's Responses API: the request, and the events of the reply. Nothing is stored at the provider."""

import re
from collections.abc import Iterator
from typing import Any

from deskhand.llm.faults import StreamedError
from deskhand.llm.quirks import Quirk
from deskhand.llm.reply import RawCall, Reply, finish_of
from deskhand.privacy import mask

PATH = "responses"

_OPENAIS_HOSTS = re.compile(r"(.+\.)?api\.openai\.com|.+\.openai\.azure\.com")
_NEEDS_IT = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9])|(gpt-5|o\d).*-pro|.*codex", re.IGNORECASE)


def is_openais(host: str) -> bool:
    return bool(_OPENAIS_HOSTS.fullmatch(host))


def is_needed_by(model: str) -> bool:
    """Whether this model of OpenAI's is known to refuse tools on chat completions."""
    return bool(_NEEDS_IT.match(model))


def request_body(messages: list[dict[str, Any]], options: dict[str, Any], quirks: Quirk) -> dict[str, Any]:
    """Translate a request for chat completions."""
    items = [item for message in messages for item in _items(message)]
    body = {"input": items, "stream": True, "store": False, **options}
    body.pop("stop", None)  # This API has none, and refuses the field.
    if Quirk.NO_ENCRYPTED_REASONING not in quirks:
        body["include"] = with_encrypted_reasoning(body.get("include"))
    if "tools" in body:
        # Left unset, `strict` is on here, and makes every optional argument required.
        body["tools"] = [
            {"strict": False, **_flat(tool)} if "function" in tool else tool for tool in body["tools"]
        ]
    if isinstance(body.get("tool_choice"), dict):
        body["tool_choice"] = _flat(body["tool_choice"])
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = body.pop(name)
    if "reasoning_effort" in body:
        body["reasoning"] = {"effort": body.pop("reasoning_effort"), **body.get("reasoning", {})}
    if "verbosity" in body:
        body["text"] = {"verbosity": body.pop("verbosity"), **body.get("text", {})}
    if "response_format" in body:
        body["text"] = {"format": _flat(body.pop("response_format")), **body.get("text", {})}
    return body


def with_encrypted_reasoning(include: list[str] | None) -> list[str]:
    return list(dict.fromkeys([*(include or ()), "reasoning.encrypted_content"]))


def _flat(typed: dict[str, Any]) -> dict[str, Any]:
    """Chat completions nest an object's fields under the name of its type. Here they stand beside it."""
    kind = typed["type"]
    return {"type": kind, **typed[kind]} if kind in typed else typed


def _items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    content = message["content"]
    if isinstance(content, list):
        content = [_input_part(part) for part in content]
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
    elif message["role"] == "assistant":
        yield from _assistant_items(message)
    else:
        yield {"role": message["role"], "content": content}


def _input_part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "image_url":
        image = part["image_url"]
        return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    return {**part["file"], "type": "input_file"} if part["type"] == "file" else part


def _assistant_items(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Put the text and the calls back among the reasoning items, in the order in which they came."""
    unplaced: dict[str, list[dict[str, Any]]] = {
        "message": [{"role": "assistant", "content": message["content"]}] if message["content"] else [],
        "function_call": [
            {"type": "function_call", "call_id": call["id"], **call["function"]}
            for call in message.get("tool_calls", ())
        ],
    }
    items = []
    for place in message.get("output", ()):
        if place["type"] == "reasoning":
            items.append(place)
        elif unplaced[place["type"]]:
            items.append(unplaced[place["type"]].pop(0) | place)
    items += unplaced["message"] + unplaced["function_call"]
    while items and items[-1].get("type") == "reasoning":  # It is refused without the item that it led to.
        items.pop()
    return items


class ResponsesReply(Reply):
    """Text is passed on as it streams. Calls and reasoning are taken only from an item that is done."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._items: dict[int, dict[str, Any]] = {}
        self._done: dict[int, dict[str, Any]] = {}
        self._spoken: list[int] = []
        """The places of the messages whose text was passed on."""

    def carried(self) -> dict[str, Any]:
        """Return the reasoning items, and between them a place for each call and for the text."""
        phases = [item["phase"] for item in self._items.values() if item.get("phase")]
        output: list[dict[str, Any]] = []
        for item in self._items.values():
            if item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
                output.append(_reasoning(item))
            elif item["type"] == "message" and phases:
                output.append({"type": "message", "phase": phases[-1]})
            elif item["type"] in ("message", "function_call"):
                output.append({"type": item["type"]})
        return {"output": output} if phases or any(each["type"] == "reasoning" for each in output) else {}

    def add(self, chunk: dict[str, Any]) -> None:
        match chunk.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._speak(chunk.get("output_index", 0), chunk["delta"])
            case "response.created":
                self._text.note_model(str(chunk["response"].get("model") or ""))
            case "response.output_item.added":
                item = self._items[chunk["output_index"]] = dict(chunk["item"])
                item.pop("arguments", None)
                item.pop("encrypted_content", None)
                if item["type"] == "reasoning":
                    self._text.note_thinking()
            case "response.output_item.done":
                self._done[chunk["output_index"]] = chunk["item"]
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(chunk["response"])
            case "error":
                raise StreamedError(chunk)
            case None:  # A reply that is not streamed.
                self._end(chunk)

    def _speak(self, place: int, text: str) -> None:
        if text and place not in self._spoken:
            text = f"\n\n{text}" if self._spoken else text
            self._spoken.append(place)
        if text:
            self._add_text(text)

    def _end(self, response: dict[str, Any]) -> None:
        if response.get("error") or response.get("status") == "failed":
            raise StreamedError(response.get("error"))
        self._items |= dict(enumerate(response["output"] or ())) | self._done
        was_streamed = bool(self._spoken)
        for place, item in self._items.items():
            if item["type"] == "message" and not was_streamed:
                for part in item.get("content") or ():
                    self._speak(place, part.get("text") or part.get("refusal") or "")
            elif item["type"] == "function_call":
                id, name = item.get("call_id") or "", item.get("name") or ""
                if item.get("status") == "incomplete" or "arguments" not in item:
                    self.calls.append(RawCall(id, name, unfinished=True))
                else:
                    self._add_call(place, id, name, item.get("arguments"), whole=True)
        usage = response.get("usage") or {}
        self.input_tokens = int(usage.get("input_tokens") or 0)
        self.output_tokens = int(usage.get("output_tokens") or 0)
        self.finish = finish_of(
            (response.get("incomplete_details") or {}).get("reason") or response["status"]
        )


def _reasoning(item: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {"type": "reasoning", "id": item.get("id"), "summary": []}
    if item.get("encrypted_content"):
        return kept | {"encrypted_content": item["encrypted_content"]}
    return kept | {"content": [{**part, "text": mask(part["text"])} for part in item["content"]]}
