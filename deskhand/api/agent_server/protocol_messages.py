"""A run's messages as the thread-centred protocol has them: a start, blocks of content that grow, and a finish."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Object = dict[str, Any]

_CHUNK = "AIMessageChunk"
_ROLES = {_CHUNK: "ai", "ai": "ai", "human": "human", "system": "system"}
_GROWING = {
    "text": ("text", "text-delta"),
    "reasoning": ("reasoning", "reasoning-delta"),
    "tool_call_chunk": ("args", "tool-call-delta"),
}
"""For each kind of block that comes in pieces: the field that grows, and what a piece is called."""


@dataclass
class _Block:
    index: int
    fields: Object
    pieces: list[str] = field(default_factory=list)

    def finished(self) -> Object:
        kind, text = self.fields["type"], "".join(self.pieces)
        if kind != "tool_call_chunk":
            return self.fields | ({_GROWING[kind][0]: text} if kind in _GROWING else {})
        call = {"id": self.fields.get("id"), "name": self.fields.get("name")}
        try:
            return call | {"type": "tool_call", "args": json.loads(text or "{}")}
        except ValueError as error:
            return call | {"type": "invalid_tool_call", "args": text, "error": str(error)}


class Message:
    def __init__(self, first: Object, namespace: list[str], node: str | None) -> None:
        self.id, self.namespace, self.node = first["id"], namespace, node
        self._role = _ROLES[first["type"]]
        self._blocks: dict[tuple[str, Any], _Block] = {}
        self._usage: Any = None

    def start(self) -> Object:
        return {"event": "message-start", "role": self._role, "id": self.id}

    def add(self, chunk: Object) -> Iterator[Object]:
        """`chunk` may also be a whole message."""
        # Here, since most requests do not need LangChain.
        from langchain_core.messages import AIMessage, AIMessageChunk
        from langchain_core.messages.ai import add_usage

        message = AIMessageChunk(**chunk) if chunk["type"] == _CHUNK else AIMessage(**chunk | {"type": "ai"})
        if message.usage_metadata:
            self._usage = add_usage(self._usage, message.usage_metadata)
        for block in message.content_blocks:
            yield from self._add_block(dict(block), is_piece=chunk["type"] == _CHUNK)

    def finish(self) -> Iterator[Object]:
        for block in self._blocks.values():
            yield {"event": "content-block-finish", "index": block.index, "content": block.finished()}
        yield {"event": "message-finish"} | ({"usage": self._usage} if self._usage else {})

    def _add_block(self, fields: Object, *, is_piece: bool) -> Iterator[Object]:
        kind = fields["type"]
        growing, delta = _GROWING.get(kind, ("", ""))
        key = (kind, fields.get("index") if growing and is_piece else len(self._blocks))
        if key not in self._blocks:
            empty = fields | ({growing: ""} if growing else {})
            self._blocks[key] = _Block(len(self._blocks), empty)
            yield {"event": "content-block-start", "index": self._blocks[key].index, "content": empty}
        block = self._blocks[key]
        # A call's id or name may come after its first piece.
        block.fields = block.fields | {name: fields[name] for name in ("id", "name") if fields.get(name)}
        if piece := fields.get(growing):
            block.pieces.append(piece)
            yield {
                "event": "content-block-delta",
                "index": block.index,
                "delta": {"type": delta, growing: piece},
            }


def is_said(message: Object) -> bool:
    """A tool's result is told by `tools` and `values`."""
    return message["type"] in _ROLES


def is_last(message: Object) -> bool:
    return message["type"] != _CHUNK or message.get("chunk_position") == "last"
