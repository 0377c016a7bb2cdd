"""A thread's messages as one model wants them, in the form of chat completions. The other protocols start from it."""

import json
from functools import partial
from itertools import pairwise
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages

from deskhand.codec import digest, dumps
from deskhand.llm import text_calls
from deskhand.llm.memo import PerMessage
from deskhand.llm.quirks import Quirk

CHAT = "chat"

_ROLES = {"system": "system", "human": "user", "tool": "tool"}
# Google's documented stand-in for the signature of a call that Gemini did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_ARGUMENTS = json.JSONEncoder(ensure_ascii=False)
_BETWEEN = AIMessage("…")


class WireMessages:
    """A message gets back what was carried with it only if the same model wrote it, at the same server and API."""

    def __init__(self, model: str, server: str) -> None:
        self._model, self._server = model, digest(server)[:12]
        self.owns_unplaced_carries = True
        """Whether a carry with this model's name and no server, as in an older thread, is this model's."""
        self._converted: dict[tuple[str, Quirk], PerMessage[dict[str, Any]]] = {}

    def of(self, messages: list[BaseMessage], api: str, quirks: Quirk) -> list[dict[str, Any]]:
        """The dicts are cached, so a caller must not change them."""
        if Quirk.NO_USER_AFTER_TOOL in quirks:
            messages = _without_user_after_tool(messages)
        sent = self._converter(api, quirks).of(messages)
        if stale := self._end_of_stale(messages, api):
            sent[:stale] = self._converter(api, quirks | Quirk.STALE_REASONING).of(messages[:stale])
        return sent

    def carry(
        self, thoughts: dict[str, Any], signatures: dict[str, Any], api: str, quirks: Quirk
    ) -> dict[str, Any] | None:
        """Return what to keep with a reply. With `after_stale`, the reasoning before it is never sent again."""
        after_stale = {"after_stale": True} if Quirk.STALE_REASONING in quirks else {}
        if not (thoughts or signatures or after_stale):
            return None
        owner = {"model": self._model, "server": self._server, "api": api}
        return {**owner, "message": thoughts, "calls": signatures, **after_stale}

    def _converter(self, api: str, quirks: Quirk) -> PerMessage[dict[str, Any]]:
        if (api, quirks) not in self._converted:
            self._converted[api, quirks] = PerMessage(partial(self._convert, api=api, quirks=quirks))
        return self._converted[api, quirks]

    def _end_of_stale(self, messages: list[BaseMessage], api: str) -> int:
        end = 0
        for place, message in enumerate(messages):
            carry = message.additional_kwargs.get("carry")
            if carry and "after_stale" in carry and self._owns(carry, api):
                end = place
        return end

    def _owns(self, carry: dict[str, Any], api: str) -> bool:
        is_here = carry["server"] == self._server if "server" in carry else self.owns_unplaced_carries
        return is_here and (carry["model"], carry.get("api", CHAT)) == (self._model, api)

    def _convert(self, message: BaseMessage, api: str, quirks: Quirk) -> dict[str, Any]:
        if isinstance(message, AIMessage):
            return self._assistant_turn(message, api, quirks)
        sent: dict[str, Any]
        if isinstance(message.content, str) and message.type in _ROLES:
            sent = {"role": _ROLES[message.type], "content": message.content}
        else:
            (sent,) = convert_to_openai_messages([message])
            sent.pop("name", None)
        if isinstance(message, ToolMessage):
            sent["tool_call_id"] = _wire_id(message.tool_call_id, quirks)
        return sent

    def _assistant_turn(self, message: AIMessage, api: str, quirks: Quirk) -> dict[str, Any]:
        carry = message.additional_kwargs.get("carry")
        if not carry or not self._owns(carry, api) or Quirk.STALE_REASONING in quirks:
            carry = {"message": {}, "calls": {}}
        sent = {"role": "assistant", "content": str(message.text), **carry["message"]}
        if message.tool_calls:
            sent["content"] = sent["content"] or None
            sent["tool_calls"] = [
                {
                    "type": "function",
                    "id": _wire_id(str(call["id"]), quirks),
                    "function": {"name": call["name"], "arguments": _ARGUMENTS.encode(call["args"])},
                    **carry["calls"].get(call["id"], {}),
                }
                for call in message.tool_calls
            ]
            if Quirk.SIGNED_CALLS in quirks:
                sent["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
        if Quirk.REASONING_ON_EVERY_TURN in quirks:
            # A space, because some of these models take an empty text for a missing one.
            sent["reasoning_content"] = sent.get("reasoning_content") or " "
        return sent


def with_calls_as_text(
    messages: list[dict[str, Any]], options: dict[str, Any]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the messages and options for a model with no native calls: its tools stand in the prompt."""
    messages = text_calls.as_text(messages)
    if tools := "\n".join(dumps(tool["function"]) for tool in options.get("tools", ())):
        prompt = messages.pop(0)["content"] if messages[0]["role"] == "system" else ""
        instructions = text_calls.INSTRUCTIONS.format(tools=tools)
        messages.insert(0, {"role": "system", "content": f"{instructions}\n\n{prompt}"})
    return messages, without_tools(options)


def without_tools(options: dict[str, Any]) -> dict[str, Any]:
    native = ("tools", "tool_choice", "parallel_tool_calls")
    return {name: value for name, value in options.items() if name not in native}


def _wire_id(id: str, quirks: Quirk) -> str:
    if Quirk.SHORT_IDS not in quirks or (len(id) == 9 and id.isascii() and id.isalnum()):
        return id
    return digest(id)[:9]


def _without_user_after_tool(messages: list[BaseMessage]) -> list[BaseMessage]:
    spaced = messages[:1]
    for before, message in pairwise(messages):
        if before.type == "tool" and message.type == "human":
            spaced.append(_BETWEEN)
        spaced.append(message)
    return spaced
