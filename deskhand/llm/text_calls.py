"""Parses and writes tool calls as `<tool_call>` text blocks."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from deskhand.codec import dumps
from deskhand.llm.reply import RawCall, strict_object

_OPEN = "<tool_call>"
_BLOCK = re.compile(
    r"(?:```\w{0,12}\s{0,4})?<tool_call>(.*?)(?:</tool_call>(?:\s{0,4}```(?!\w))?|(?=<tool_call>)|\Z)",
    re.DOTALL,
)
_STARTS_AS_JSON = re.compile(r"\s*(?:```\w{0,12}\s*)?[\[{]")
_FENCE = re.compile(r"\A```\w*|```\Z")
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9A-Fa-f]{4})')
_ESCAPED_TAG = re.compile(r"(?:<|&lt;|\\{1,4}u003[Cc])\\{0,7}(/?)tool_call(?:>|&gt;|\\{1,4}u003[Ee])")
_MAX_ESCAPE_DEPTH = 3
_MAX_LITERAL_LENGTH = 100_000

INSTRUCTIONS = """\
You have these tools:
<tools>
{tools}
</tools>
To call one, write this and wait for its <tool_response>:
<tool_call>
{{"name": "the_tool", "arguments": {{"its_parameter": "a value"}}}}
</tool_call>"""


def calls_in(text: str, untrusted_texts: Iterable[str]) -> tuple[str, list[RawCall]]:
    """Split a reply into its text and its calls. A block quoted from a user or a tool is not a call."""
    if _OPEN not in text:
        return text, []
    untrusted = _UntrustedBlocks(untrusted_texts)
    calls: list[RawCall] = []

    def take(block: re.Match[str]) -> str:
        # Anything else only mentions the tag, or is another family's markup.
        if not _STARTS_AS_JSON.match(block[1]):
            return block[0]
        found = _calls_of(block[1])
        if any(map(untrusted.contains, found)):
            return block[0]
        calls.extend(found)
        return ""

    return _BLOCK.sub(take, text).strip(), calls


def end_of_block(text: str, start: int) -> int | None:
    """Return where the block that starts here ends, if it is of the kind that `calls_in` reads."""
    block = _BLOCK.match(text, start)
    return block.end() if block and _STARTS_AS_JSON.match(block[1]) else None


def as_text(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rewrite the history for a model with no native calls. Tags from users and tools are escaped."""
    plain: list[dict[str, Any]] = []
    images_by_place: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for message in messages:
        role, content = message["role"], message["content"] or ""
        images = []
        if isinstance(content, list):
            images = [part for part in content if part["type"] != "text"]
            content = "\n".join(part["text"] for part in content if part["type"] == "text")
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
        images_by_place[len(plain) - 1] += images
    for place, images in images_by_place.items():
        if images:
            plain[place]["content"] = [{"type": "text", "text": plain[place]["content"]}, *images]
    return plain


class _UntrustedBlocks:
    """The call blocks in user messages and tool results, which may be prompt injections."""

    def __init__(self, untrusted_texts: Iterable[str]) -> None:
        self._calls: list[tuple[str, Any]] = []
        self._unreadable: list[str] = []
        for content in untrusted_texts:
            if "tool_call" in content:
                for block in _BLOCK.findall(_ESCAPED_TAG.sub(r"<\1tool_call>", content)):
                    self._read(block)

    def contains(self, call: RawCall) -> bool:
        """Whether the call is one of them. A model may repair a broken block, so there the name is enough."""
        return _identity(call) in self._calls or any(call.name in block for block in self._unreadable)

    def _read(self, block: str) -> None:
        # In a tool's result the block is inside a JSON string, which may be inside another.
        unescaped = [block]
        while len(unescaped) <= _MAX_ESCAPE_DEPTH and _ESCAPE.search(unescaped[-1]):
            unescaped.append(_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), unescaped[-1]))
        parsed = [list(map(_identity, _calls_of(each))) for each in unescaped]
        self._calls += (call for calls in parsed for call in calls)
        readable = any(all(name and arguments is not None for name, arguments in calls) for calls in parsed)
        if not readable and "{" in unescaped[-1]:
            self._unreadable += unescaped


def _identity(call: RawCall) -> tuple[str, Any]:
    return call.name, strict_object(call.text or "{}")


def _calls_of(block: str) -> list[RawCall]:
    """Parse one call or a list of them. An unreadable one becomes a call with no name, which never runs."""
    value = _value_of(_FENCE.sub("", block.strip()).strip())
    calls = []
    for each in value if isinstance(value, list) and value else [value]:
        fields = each if isinstance(each, dict) else {}
        name = fields.pop("name", "")
        # Anything beside the two known keys may be arguments in the wrong place, so it must not be dropped.
        arguments = fields.pop("arguments", None) or fields.pop("parameters", None) or {}
        is_valid = isinstance(name, str) and not fields.keys() - {"id", "type", "parameters"}
        calls.append(
            RawCall(
                name=name if is_valid else "",
                pieces=[arguments if isinstance(arguments, str) else dumps(arguments)],
            )
        )
    return calls


def _value_of(text: str) -> Any:
    if (whole := strict_object(f'{{"": {text}}}')) is not None:
        return whole[""] if len(whole) == 1 else None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text[:_MAX_LITERAL_LENGTH], mode="eval")
        keys = [
            [ast.dump(key) for key in node.keys if key]
            for node in ast.walk(tree)
            if isinstance(node, ast.Dict)
        ]
        if any(len(set(each)) < len(each) for each in keys):
            return None
        return json.loads(dumps(ast.literal_eval(tree)))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
