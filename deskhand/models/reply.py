"""Putting a reply together from its chunks, whichever way its provider bends the protocol."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from deskhand.models.faults import fault_in

REASONING_TEXT = ("reasoning_content", "reasoning")
_SIGNATURES = ("extra_content", "thought_signature")


@dataclass
class RawCall:
    id: str = ""
    name: str = ""
    index: int | None = None
    pieces: list[str] = field(default_factory=list)
    signatures: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(number)
    return value


_STRICT = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)


def strict_object(text: str) -> dict[str, Any] | None:
    """The JSON object that the text is, whole. Nothing is mended: `"amount":12` may be the start of 1250."""
    try:
        value = _STRICT.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class Reply:
    def __init__(self, on_text: Callable[[str], None], key_setting: str) -> None:
        self._on_text, self._key_setting = on_text, key_setting
        self._thoughts: dict[str, list[str]] = {}
        self._carried: dict[str, Any] = {}
        self.calls: list[RawCall] = []
        self.finish: str | None = None
        self.usage: dict[str, Any] = {}

    @property
    def reasoning(self) -> dict[str, Any]:
        """The fields that the provider wants back with this message, under its own names."""
        return {name: "".join(pieces) for name, pieces in self._thoughts.items()} | self._carried

    def add(self, chunk: dict[str, Any]) -> None:
        if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            raise fault_in(200, chunk, {}, self._key_setting)
        self.usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise fault_in(200, choice, {}, self._key_setting)
            whole = "delta" not in choice
            self._add_part(choice.get("message" if whole else "delta") or {}, whole)
            self.finish = (
                choice.get("finish_reason")
                or self.finish
                or ("stop" if whole and "message" in choice else None)
            )

    def _add_part(self, part: dict[str, Any], whole: bool) -> None:
        content = part.get("content") or part.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(block["text"] for block in content if block.get("type") == "text")
        if content:
            self._on_text(content)
            if len(part) == 1:
                return
        for name in REASONING_TEXT:
            if isinstance(part.get(name), str):
                self._thoughts.setdefault(name, []).append(part[name])
        self._carried |= {name: part[name] for name in _SIGNATURES if part.get(name)}
        for detail in part.get("reasoning_details") or ():
            self._add_detail(detail, whole)
        for delta in part.get("tool_calls") or ():
            self._add_call(delta, whole)

    def _add_detail(self, detail: dict[str, Any], whole: bool) -> None:
        """OpenRouter streams one signed block as many, and checks the signature against the whole."""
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
        text = "" if text is None else text if isinstance(text, str) else json.dumps(text)
        call = None if whole else self._continued(delta.get("index"), id, name, text)
        if call is None:
            self.calls.append(call := RawCall(index=delta.get("index")))
        call.id, call.name = call.id or id, call.name or name
        call.pieces.append(text)
        call.signatures |= {key: delta[key] for key in _SIGNATURES if delta.get(key)}

    def _continued(self, index: int | None, id: str, name: str, text: str) -> RawCall | None:
        """The call that this piece belongs to. Some servers give every call index 0, or none, and no id."""
        placed = [call for call in self.calls if index in (None, call.index)]
        if not placed:
            return None
        call = next((call for call in reversed(placed) if id and call.id == id), placed[-1])
        if not (name and call.name):
            return call
        another = name != call.name or (id and call.id and id != call.id)
        return None if another or (strict_object(call.text) is not None and (text or not id)) else call
