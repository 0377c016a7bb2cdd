"""Calls that a model writes as `<tool_call>` blocks."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from typing import Any

from deskhand.codec import dumps
from deskhand.llm.reply import RawCall, strict_object

_OPEN = "<tool_call>"
_BLOCK = re.compile(
    r"(?:```\w{0,12}\s{0,4})?<tool_call>(.*?)(?:</tool_call>(?:\s{0,4}```(?!\w))?|(?=<tool_call>)|\Z)",
    re.DOTALL,
)
_FENCE = re.compile(r"\A```\w*|```\Z")
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9A-Fa-f]{4})')
_ESCAPED_TAG = re.compile(r"(?:<|&lt;|\\{1,4}u003[Cc])\\{0,7}(/?)tool_call(?:>|&gt;|\\{1,4}u003[Ee])")
_DEEPEST_ESCAPING = 3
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


def calls_in(text: str, others_words: Iterable[str]) -> tuple[str, list[RawCall]]:
    """The text without its calls, and the calls. A block that a user or a tool wrote is only being quoted."""
    if _OPEN not in text:
        return text, []
    planted = _Planted(others_words)
    calls: list[RawCall] = []

    def take(block: re.Match[str]) -> str:
        found = _calls_of(block[1])
        # Without a brace it is talk about the tag, and no attempt at a call.
        if any(map(planted.holds, found)) or not re.search("[{<]", block[1]):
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


class _Planted:
    """The blocks in other people's words."""

    def __init__(self, others_words: Iterable[str]) -> None:
        self._calls: list[tuple[str, Any]] = []
        self._unreadable: list[str] = []
        for words in others_words:
            if "tool_call" in words:
                for block in _BLOCK.findall(_ESCAPED_TAG.sub(r"<\1tool_call>", words)):
                    self._read(block)

    def holds(self, call: RawCall) -> bool:
        """A model may mend a broken block as it quotes it, so there the tool's name is enough."""
        return _identity(call) in self._calls or any(call.name in block for block in self._unreadable)

    def _read(self, block: str) -> None:
        # In a tool's result the block stands inside a JSON string, which may stand inside another.
        spellings = [block]
        while len(spellings) <= _DEEPEST_ESCAPING and _ESCAPE.search(spellings[-1]):
            spellings.append(_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), spellings[-1]))
        readings = [list(map(_identity, _calls_of(each))) for each in spellings]
        self._calls += (call for calls in readings for call in calls)
        readable = any(all(name and arguments is not None for name, arguments in calls) for calls in readings)
        if not readable and "{" in spellings[-1]:
            self._unreadable += spellings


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
