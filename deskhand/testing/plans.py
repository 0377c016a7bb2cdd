"""Finding the scripted model's next turn in a message that carries its own plan."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from deskhand.llm.notes import FILES, FROM_SYSTEM
from deskhand.testing.wire import Message
from deskhand.toolcalls.outcomes import PUT_OFF

_PUT_OFF = json.dumps({"error": PUT_OFF}, separators=(",", ":"))


def request_in(messages: Sequence[Message]) -> str:
    """Return the message of the user's that the model is working on."""
    return str(_own_turn(messages)[0]["content"])


def planned(messages: Sequence[Message]) -> Any:
    """It makes again the calls that were put off, whatever the user has written."""
    asked, *since = _own_turn(messages)
    replies: list[list[tuple[Any, str]]] = []
    """For each reply of the model, its calls with their results."""
    calls: dict[str, Any] = {}
    for message in since:
        if message["role"] == "assistant":
            calls = {each["id"]: each["function"] for each in message.get("tool_calls", ())}
            replies.append([])
        elif message["role"] == "tool":
            replies[-1].append((calls[message["tool_call_id"]], message["content"]))
    if again := [call for call, result in (replies[-1] if replies else ()) if result == _PUT_OFF]:
        return again
    if not asked["content"].startswith('{"turns"'):
        return f"You said: {asked['content']}"
    script = json.loads(asked["content"])
    turns = script["agents"].get(messages[0]["content"].split()[0], script["turns"])
    done = sum(all(result != _PUT_OFF for _, result in reply) for reply in replies)
    if done < len(turns) or script["forever"]:
        return turns[done % len(turns)]
    return json.dumps([result for reply in replies for _, result in reply if result != _PUT_OFF])


def _own_turn(messages: Sequence[Message]) -> list[Message]:
    """Return the request and what has followed from it, as if none of its calls had been pending."""
    turns: list[list[Message]] = []
    for before, message in pairwise([{"role": "start"}, *messages]):
        text = message.get("content") or ""
        if message["role"] == "user" and text.startswith(f"{FROM_SYSTEM} What was pending"):
            turns.append(_taken_up(turns, json.loads(text.partition("\n")[2])))
        elif message["role"] == "user" and not _is_remark(before, text):
            turns.append([{**message, "content": text.partition(f"\n\n{FILES}")[0]}])
        elif turns:
            turns[-1].append(message)
    return turns[-1]


def _is_remark(before: Message, text: str) -> bool:
    is_reply = before["role"] != "assistant" and PUT_OFF in (before.get("content") or "")
    return is_reply or text.startswith(("[From the", "<tool_response"))


def _taken_up(turns: Sequence[list[Message]], note: Any) -> list[Message]:
    results = {each["request_id"]: each["result"] for each in note["outcomes"]}

    def pending_id(message: Message) -> str | None:
        is_pending = message["role"] == "tool" and message["content"].startswith('{"status":"pending"')
        return json.loads(message["content"])["request_id"] if is_pending else None

    for turn in reversed(turns):
        if any(pending_id(each) in results for each in turn):
            last = max(number for number, each in enumerate(turn) if each["role"] == "tool")
            return [
                {**each, "content": results[id]} if (id := pending_id(each)) in results else each
                for each in turn[: last + 1]
            ]
    return [{"role": "user", "content": note["request"]}]
