"""Assembles a reply from its chunks, allowing for each provider's deviations from the protocol."""

import codecs
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deskhand.llm.faults import error_from_response

REASONING_TEXT = ("reasoning_content", "reasoning")
_SIGNATURES = ("extra_content", "thought_signature")
_UTF_16 = codecs.getincrementaldecoder("utf-16-le")
_FINISH_ALIASES = {
    "stop": "tool_calls tool_call tool_use function_call end end_turn eos eos_token stop_sequence stop_word"
    " complete completed finish finished normal",
    "length": "max_tokens max_output_tokens model_length model_context_window_exceeded limit",
    "content_filter": "content_filtered sensitive safety recitation prohibited_content blocklist refusal",
}
_FINISHES = {word: finish for finish, words in _FINISH_ALIASES.items() for word in words.split()}


@dataclass
class RawCall:
    id: str = ""
    name: str = ""
    index: int | None = None
    pieces: list[str] = field(default_factory=list)
    signatures: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return _joined(self.pieces).strip()

    @property
    def bare(self) -> bool:
        """Whether it has no arguments yet. Some servers send `{}` ahead of the real ones."""
        return not self.pieces or self.text in ("", "{}")


def _joined(pieces: list[str]) -> str:
    """Join the pieces. Servers that count in UTF-16 may split a surrogate pair between two."""
    text = "".join(pieces)
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(number)
    return value


_STRICT = json.JSONDecoder(
    object_pairs_hook=_reject_duplicate_keys, parse_float=_finite, parse_constant=_finite
)


def strict_object(text: str) -> dict[str, Any] | None:
    """Parse a complete JSON object, or return None. Nothing is repaired: `"amount":12` may be a cut 1250."""
    try:
        value = _STRICT.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def arguments_of(calls: list[RawCall], *, cut: bool) -> list[dict[str, Any] | None]:
    """Return each call's arguments, or None where they may be incomplete.

    To a tool `{}` may mean "all of them", so it is accepted only if no piece of the reply can have been lost.
    """
    read = [strict_object(call.text or "{}") for call in calls]
    if {} not in read:
        return read
    may_be_lost = cut or None in read or not all(call.name for call in calls)
    filled = [call for call in calls if not call.bare]
    places, ids = (
        {(call.name, call.index) for call in filled},
        {(call.name, call.id) for call in filled if call.id},
    )

    def is_doubtful(call: RawCall) -> bool:
        return (
            may_be_lost
            or (not call.text and (call.name, call.index) in places)
            or (call.name, call.id) in ids
        )

    return [
        None if each == {} and is_doubtful(call) else each for call, each in zip(calls, read, strict=True)
    ]


class Reply:
    def __init__(
        self,
        on_text: Callable[[str], None],
        key_setting: str,
        *,
        on_model: Callable[[str], None] = lambda name: None,
        on_thinking: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_text, self._key_setting = on_text, key_setting
        self._on_model, self._on_thinking = on_model, on_thinking
        self._named = False
        self._thoughts: dict[str, list[str]] = {}
        self._carried: dict[str, Any] = {}
        self.calls: list[RawCall] = []
        self._characters = _UTF_16("replace")  # Buffers half a surrogate pair until the rest comes.
        self.finish: str | None = None
        """`stop`, `length` or `content_filter`, however the server spells it; any other word is a failure."""
        self.usage: dict[str, Any] = {}

    @property
    def reasoning(self) -> dict[str, Any]:
        """The fields that the provider wants back with this message, under its own names."""
        return {name: _joined(pieces) for name, pieces in self._thoughts.items()} | self._carried

    def add(self, chunk: dict[str, Any]) -> None:
        if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            raise error_from_response(200, chunk, {}, self._key_setting)
        self.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            if not self._named:
                self._named = True
                self._on_model(str(chunk.get("model") or ""))
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise error_from_response(200, choice, {}, self._key_setting)
            whole = "delta" not in choice
            self._add_part(choice.get("message" if whole else "delta") or {}, whole)
            if word := str(choice.get("finish_reason") or "").lower():
                self.finish = _FINISHES.get(word, word)
            elif whole and "message" in choice:
                self.finish = self.finish or "stop"

    def _add_part(self, part: dict[str, Any], whole: bool) -> None:
        content = part.get("content") or part.get("refusal") or ""
        if isinstance(content, list):
            if any(block.get("type") == "thinking" for block in content):
                self._on_thinking()
            content = "".join(block["text"] for block in content if block.get("type") == "text")
        if content and content.isascii() and not self._characters.buffer:
            self._on_text(content)
        elif content:
            self._on_text(self._characters.decode(content.encode("utf-16-le", "surrogatepass")))
        calls = part.get("tool_calls") or ()
        for delta in calls:
            self._add_call(delta, whole)
        if len(part) == 1 and (content or calls):
            return
        for name in REASONING_TEXT:
            if isinstance(part.get(name), str):
                self._thoughts.setdefault(name, []).append(part[name])
                if part[name]:
                    self._on_thinking()
        self._carried |= {name: part[name] for name in _SIGNATURES if part.get(name)}
        for detail in part.get("reasoning_details") or ():
            self._add_detail(detail, whole)

    def _add_detail(self, detail: dict[str, Any], whole: bool) -> None:
        """Merge a reasoning detail. OpenRouter streams one signed block in pieces, and verifies the whole."""
        details = self._carried.setdefault("reasoning_details", [])
        body = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        last = details[-1] if details else {}
        if whole or not body or any(last.get(name) != detail.get(name) for name in ("type", "index")):
            details.append(dict(detail))
        else:
            joined = (last.get(body) or "") + (detail.get(body) or "")
            last |= {name: value for name, value in detail.items() if value} | {body: joined}

    def _add_call(self, delta: dict[str, Any], whole: bool) -> None:
        function = delta.get("function") or {}
        id, name, text = str(delta.get("id") or ""), function.get("name") or "", function.get("arguments")
        if not isinstance(text, str):
            text = "" if text is None else json.dumps(text)
        index = delta.get("index")
        call = None if whole else self._continued_call(index, id, name, text)
        if call is None:
            self.calls.append(call := RawCall())
        call.id, call.name = call.id or id, call.name or name
        call.index = call.index if index is None else index
        if call.pieces == ["{}"] and text.strip():
            call.pieces.clear()
        if text:
            call.pieces.append(text)
        call.signatures |= {key: delta[key] for key in _SIGNATURES if delta.get(key)}

    def _continued_call(self, index: int | None, id: str, name: str, text: str) -> RawCall | None:
        """Return the call that this piece continues. Some servers give every call index 0, or none, and no id."""
        placed = [call for call in self.calls if index in (None, call.index)]
        if not placed:
            return self._reindexed_call(id, name) if self.calls and text else None
        call = next((call for call in reversed(placed) if id and call.id == id), placed[-1])
        if not (name and call.name):
            return call
        if name != call.name:
            return None
        new_id = id and call.id and id != call.id
        if strict_object(call.text) is None:
            return call if text or not new_id else None
        if not text:
            return call if id and not new_id else None
        return call if call.bare and text != "{}" and not new_id else None

    def _reindexed_call(self, id: str, name: str) -> RawCall | None:
        """Return the last call, if these are its arguments under another index."""
        call = self.calls[-1]
        owners = [each for each in self.calls if (each.id == id if id else each.index is None)]
        if len(owners) != 1 or owners[0] is not call:
            return None
        return call if name in ("", call.name) and (call.bare or not name) else None
