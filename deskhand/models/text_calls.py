"""What models write in tags: `<think>`, which the user must not see, and `<tool_call>`, which is a call."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from deskhand.codec import dumps
from deskhand.models.reply import RawCall, strict_object

_OPEN = "<tool_call>"
_BLOCK = re.compile(
    r"(?:```\w{0,12}\s{0,4})?<tool_call>(.*?)(?:</tool_call>(?:\s{0,4}```(?!\w))?|(?=<tool_call>)|\Z)",
    re.DOTALL,
)
_FENCE = re.compile(r"\A```\w*|```\Z")
_MAY_OPEN = re.compile(r"(?:`{1,3}\w{0,12}\s{0,4})?(?:<[a-z_]{0,9})?\Z")
_LONGEST_LITERAL = 100_000

INSTRUCTIONS = """\
You have these tools:
<tools>
{tools}
</tools>
To call one, write this and wait for its <tool_response>:
<tool_call>
{{"name": "the_tool", "arguments": {{"its_parameter": "a value"}}}}
</tool_call>"""


class Speech:
    """A reply's text as it arrives. Only what is meant for the user is passed on."""

    def __init__(self, say: Callable[[str], None], *, starts_thinking: bool) -> None:
        self._say = say
        self._pieces: list[str] = []
        self._held = ""
        self._state = "thinking" if starts_thinking else "starting"

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._held += piece
        if self._state == "thinking" or (
            self._state == "starting" and self._held.lstrip().startswith("<think>")
        ):
            _, ended, after = self._held.partition("</think>")
            self._state, self._held = ("starting", after) if ended else ("thinking", self._held[-8:])
        if self._state == "starting" and not "<think>".startswith(self._held.lstrip()):
            self._state, self._held = "speaking", self._held.lstrip()
        if self._state == "speaking":
            start = self._held.find(_OPEN)
            end = len(self._held) if start < 0 else start
            safe = _MAY_OPEN.search(self._held, max(0, end - 32), end).start()  # type: ignore[union-attr]
            self._say(self._held[:safe])
            self._state, self._held = ("speaking" if start < 0 else "calling"), self._held[safe:]
        if self._state == "calling":
            self._held = ""

    def close(self) -> tuple[str, bool]:
        """The whole text without its thinking, and whether the server's template had opened the thinking."""
        if self._state == "speaking":
            self._say(self._held)
        text = "".join(self._pieces).strip()
        thought, ended, after = text.partition("</think>")
        if text.startswith("<think>"):
            return after.strip(), False
        if ended and "<think>" not in thought and (not after or after[0] == "\n"):
            return after.strip(), True
        return text, False


def calls_in(text: str, others_words: Iterable[str]) -> tuple[str, list[RawCall]]:
    """The text without its calls, and the calls. A block that a user or a tool wrote is only being quoted."""
    if _OPEN not in text:
        return text, []
    planted = [call for words in others_words if _OPEN in words for call in _planted_in(words)]
    calls: list[RawCall] = []

    def take(block: re.Match[str]) -> str:
        found = _calls_of(block[1])
        # Without a brace it is talk about the tag, and no attempt at a call.
        if any(_identity(call) in planted for call in found) or not re.search("[{<]", block[1]):
            return block[0]
        calls.extend(found)
        return ""

    return _BLOCK.sub(take, text).strip(), calls


def as_text(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The history for a model with no native calls. Other people's tags are escaped, so they stay text."""
    plain: list[dict[str, Any]] = []
    for message in messages:
        role, content = message["role"], message["content"] or ""
        if role in ("user", "tool"):
            content = re.sub(r"<(?=/?tool_(?:call|response)>)", "&lt;", content)
        for call in message.get("tool_calls", ()):
            written = (
                f'{{"name": {dumps(call["function"]["name"])}, "arguments": {call["function"]["arguments"]}}}'
            )
            content = f"{content}\n<tool_call>\n{written}\n</tool_call>".lstrip()
        if role == "tool":
            role, content = "user", f"<tool_response>\n{content}\n</tool_response>"
        if plain and plain[-1]["role"] == role:
            plain[-1]["content"] += f"\n{content}"
        else:
            kept = {name: value for name, value in message.items() if not name.startswith("tool_call")}
            plain.append(kept | {"role": role, "content": content})
    return plain


def _planted_in(words: str) -> list[tuple[str, Any]]:
    # In a tool's result the block stands inside a JSON string.
    unescaped = re.sub(r'\\(["\\n])', lambda escape: "\n" if escape[1] == "n" else escape[1], words)
    blocks = _BLOCK.findall(words) + _BLOCK.findall(unescaped)
    return [_identity(call) for block in blocks for call in _calls_of(block)]


def _identity(call: RawCall) -> tuple[str, Any]:
    return call.name, strict_object(call.text or "{}")


def _calls_of(block: str) -> list[RawCall]:
    """One call or a list of them. What cannot be read becomes a call with no name, which never runs."""
    value = _value_of(_FENCE.sub("", block.strip()).strip())
    calls = []
    for each in value if isinstance(value, list) and value else [value]:
        fields = each if isinstance(each, dict) else {}
        name = fields.pop("name", "")
        # Anything beside the two known keys may be arguments in the wrong place, so it must not be dropped.
        arguments = fields.pop("arguments", None) or fields.pop("parameters", None) or {}
        sound = isinstance(name, str) and not fields.keys() - {"id", "type", "parameters"}
        calls.append(
            RawCall(
                name=name if sound else "",
                pieces=[arguments if isinstance(arguments, str) else dumps(arguments)],
            )
        )
    return calls


def _value_of(text: str) -> Any:
    if (whole := strict_object(f'{{"": {text}}}')) is not None:
        return whole[""] if len(whole) == 1 else None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text[:_LONGEST_LITERAL], mode="eval")
        keys = [
            [ast.dump(key) for key in node.keys if key]
            for node in ast.walk(tree)
            if isinstance(node, ast.Dict)
        ]
        return (
            None
            if any(len(set(each)) < len(each) for each in keys)
            else json.loads(dumps(ast.literal_eval(tree)))
        )
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
