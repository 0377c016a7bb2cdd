"""Assembles a reply from its pieces, whatever the protocol, allowing for each provider's deviations."""

import codecs
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from deskhand.codec import strict_loads

_UTF_16 = codecs.getincrementaldecoder("utf-16-le")
_FINISH_ALIASES = {
    "stop": "tool_calls tool_call tool_use function_call end end_turn eos eos_token stop_sequence stop_word"
    " complete completed finish finished normal",
    "length": "max_tokens max_output_tokens model_length model_context_window_exceeded limit",
    "content_filter": "content_filtered sensitive safety recitation prohibited_content blocklist refusal"
    " spii guardrail_intervened",
}
_FINISHES = {word: finish for finish, words in _FINISH_ALIASES.items() for word in words.split()}
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def finish_of(word: str) -> str:
    return _FINISHES.get(word.lower(), word.lower())


def finish_in(metadata: dict[str, Any]) -> str | None:
    """Return why a LangChain model's reply ended, if its metadata says."""
    words = [(metadata.get("incomplete_details") or {}).get("reason"), *map(metadata.get, _FINISH_KEYS)]
    return next((finish_of(str(word)) for word in words if word), None)


@dataclass
class RawCall:
    id: str = ""
    name: str = ""
    index: int | None = None
    pieces: list[str] = field(default_factory=list)
    signatures: dict[str, Any] = field(default_factory=dict)
    unfinished: bool = False
    """The protocol says that it was cut off, whatever its arguments look like."""

    @property
    def text(self) -> str:
        return joined(self.pieces).strip()

    @property
    def bare(self) -> bool:
        """Whether it has no arguments yet. Some servers send `{}` ahead of the real ones."""
        return not self.pieces or self.text in ("", "{}")


def joined(pieces: list[str]) -> str:
    """Join the pieces. Servers that count in UTF-16 may split a surrogate pair between two."""
    text = "".join(pieces)
    return (
        text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    )


def strict_object(text: str) -> dict[str, Any] | None:
    """Parse a complete JSON object, or return None. Nothing is repaired: `"amount":12` may be a cut 1250."""
    try:
        value = strict_loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def arguments_of(calls: list[RawCall], *, cut: bool) -> list[dict[str, Any] | None]:
    """Return each call's arguments, or None where they may be incomplete.

    To a tool `{}` may mean "all of them", so it is accepted only if no piece of the reply can have been lost.
    """
    read = [None if call.unfinished else strict_object(call.text or "{}") for call in calls]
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


class TextReader(Protocol):
    """Takes a reply's text as it comes. `ReplyText` is the one in use."""

    def add(self, piece: str) -> None: ...

    def note_model(self, name: str) -> None: ...

    def note_thinking(self) -> None: ...


class Reply:
    """A reply as it was received. Each protocol has a subclass that fills it in, and `Adapter` judges it.

    `holds_text` is asked at the first piece of text. If it says so, the text waits for `release_text`.
    """

    def __init__(self, text: TextReader, holds_text: Callable[["Reply"], bool] | None = None) -> None:
        self._text, self._holds_text = text, holds_text
        self._held: list[str] | None = None
        self._characters = _UTF_16("replace")  # Buffers half a surrogate pair until the rest comes.
        self.calls: list[RawCall] = []
        self.finish: str | None = None
        """`stop`, `length` or `content_filter`, however the server spells it; any other word is a failure."""
        self.ended = False
        """Whether the end of the stream was marked."""
        self.input_tokens = self.output_tokens = 0
        self.from_ollama = False

    def add(self, chunk: Any) -> None:
        """Take the protocol's next chunk."""
        raise NotImplementedError

    def carried(self) -> dict[str, Any]:
        """Return what the model wants back with this message: its reasoning, masked unless it is signed."""
        raise NotImplementedError

    def release_text(self) -> None:
        held, self._held = self._held, None
        if held:
            self._text.add("".join(held))

    def _add_text(self, piece: str) -> None:
        if self._holds_text:
            self._held = [] if self._holds_text(self) else None
            self._holds_text = None
        if not piece.isascii() or self._characters.buffer:
            piece = self._characters.decode(piece.encode("utf-16-le", "surrogatepass"))
        if self._held is None:
            self._text.add(piece)
        else:
            self._held.append(piece)

    def _add_call(self, index: int | None, id: str, name: str, text: Any, *, whole: bool) -> RawCall:
        """Add a whole call, or a piece of one. Return the call that it belongs to."""
        if not isinstance(text, str):
            text = "" if text is None else json.dumps(text)
        call = None if whole else self._continued_call(index, id, name, text)
        if call is None:
            self.calls.append(call := RawCall())
        call.id, call.name = call.id or id, call.name or name
        call.index = call.index if index is None else index
        if call.pieces == ["{}"] and text.strip():
            call.pieces.clear()
        if text:
            call.pieces.append(text)
        return call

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
