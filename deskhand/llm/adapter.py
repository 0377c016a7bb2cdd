"""One model behind one protocol. What makes a reply usable is decided here, for every protocol."""

import random
import string
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from deskhand.codec import wire_name
from deskhand.errors import ModelError
from deskhand.llm.faults import Filtered, Garbled, Refused, TransientModelError
from deskhand.llm.habits import ModelHabits
from deskhand.llm.images import ImageFallback
from deskhand.llm.listener import Listener
from deskhand.llm.notes import FROM_SYSTEM
from deskhand.llm.quirks import Quirk, quirks_in
from deskhand.llm.reply import RawCall, Reply, TextReader, arguments_of
from deskhand.llm.reply_text import MayBeThinking, ReplyText
from deskhand.llm.silent_cut import CutCheck
from deskhand.llm.wire_messages import WireMessages, with_calls_as_text, without_tools

MAX_REPAIRS = 2
COUNT_PROBE_TOKENS = 16

_ID_CHARACTERS = string.ascii_letters + string.digits
# Hard enough that a model which thinks only when it must will do so.
_HABIT_QUESTION = "What is 17 times 23? Answer with the number only."
_BAD_ARGUMENTS = "Not run: the arguments were cut off, or are not one JSON object. Send the whole call again."
_BAD_CALL = 'Not run: the call could not be read. Send it as {"name": "…", "arguments": {…}}.'


class Probe(Enum):
    """A request whose reply the user never gets."""

    COUNT = auto()
    """Only its count of input tokens is wanted, so it gets `COUNT_PROBE_TOKENS`."""
    HABIT = auto()
    """It shows whether the model thinks in its text, so the agent's limit and stop words must not end it."""


@dataclass
class Request:
    """`messages` and `options` have the form of chat completions. The rest is for the `Reply`."""

    messages: list[dict[str, Any]]
    options: dict[str, Any]
    quirks: Quirk
    text: TextReader
    holds_text: Callable[[Reply], bool]
    probe: Probe | None


class Adapter(ABC):
    """A subclass sends a request, and fills in a `Reply`.

    A message's `additional_kwargs` hold `faults` (why a call must not run, by its id), `cut_short`, and
    `carry` (what this model, at this `server`, wants back with the message).
    """

    def __init__(self, name: str, provider: str, server: str, cuts: CutCheck, *, calls_as_text: bool) -> None:
        self.name, self.provider = name, provider
        self._cuts, self._calls_as_text = cuts, calls_as_text
        self._habits, self._wire = ModelHabits(name), WireMessages(name, server)
        self._images = ImageFallback(name)
        self._has_probed_habit = False
        self._quirks = Quirk.NONE
        self._can_learn = ~Quirk.NONE

    @property
    def api(self) -> str:
        return self._api(self._quirks)

    def stand_in_for(self, main: "Adapter") -> None:
        """Become the fallback of `main`."""
        self._wire.owns_unplaced_carries = self.name != main.name

    async def reply(
        self,
        messages: list[BaseMessage],
        options: dict[str, Any],
        output: Listener,
        *,
        only_whole_calls: bool = False,
    ) -> AIMessage:
        """Ask, and have the model repair a reply that cannot be used.

        A call that must not run is marked in `faults`, or with `only_whole_calls` is repaired too.
        """
        repairs: list[BaseMessage] = []
        send = partial(self._reply_with_quirks, options=options, output=output)
        while True:
            try:
                message = await self._images.ask([*messages, *repairs], send)
                if only_whole_calls and (faults := message.additional_kwargs.get("faults")):
                    raise Garbled(f"None of your calls was made. {next(iter(faults.values()))}")
                return message
            except Garbled as error:
                if len(repairs) == 2 * MAX_REPAIRS:
                    raise ModelError(
                        error.if_it_persists
                        or f"The model gave no usable reply in {MAX_REPAIRS + 1} tries, told: {error}"
                    ) from None
                repairs += [AIMessage("…"), HumanMessage(f"{FROM_SYSTEM} {error}")]

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def _api(self, quirks: Quirk) -> str:
        """Return the name of the protocol in use."""

    @abstractmethod
    async def _send(self, request: Request) -> Reply:
        """Return the reply as far as it came, or raise a `ModelError`."""

    async def _reply_with_quirks(
        self, messages: list[BaseMessage], options: dict[str, Any], output: Listener
    ) -> AIMessage:
        quirks = self._quirks
        while True:
            try:
                return await self._exchange(messages, options, output, quirks)
            except Refused as refusal:
                named = quirks_in(refusal.provider_message) & self._can_learn
                if named in quirks:
                    raise
                quirks |= named

    async def _exchange(
        self, messages: list[BaseMessage], options: dict[str, Any], output: Listener, quirks: Quirk
    ) -> AIMessage:
        tools = [tool["function"]["name"] for tool in options.get("tools", ()) if "function" in tool]

        async def send(
            shown: list[BaseMessage], asked: dict[str, Any], text: TextReader, probe: Probe | None = None
        ) -> Reply:
            sent = self._wire.of(shown, self._api(quirks), quirks)
            if self._calls_as_text:
                sent, asked = with_calls_as_text(sent, asked)
            reply = await self._send(Request(sent, asked, quirks, text, may_be_cut, probe))
            output.count(reply.input_tokens, reply.output_tokens)
            return reply

        def may_be_cut(reply: Reply) -> bool:
            return self._cuts.may_be_cut(reply, messages, options)

        async def count(shown: list[BaseMessage], asked: dict[str, Any]) -> int:
            unheard = ReplyText(ModelHabits(self.name), Listener(), shown, ())
            return (await send(shown, asked, unheard, Probe.COUNT)).input_tokens

        async def learn_habit() -> None:
            question: list[BaseMessage] = [HumanMessage(_HABIT_QUESTION)]
            unheard = ReplyText(self._habits, Listener(), question, ())
            try:
                answer = await send(question, without_tools(options), unheard, Probe.HABIT)
                _require_finished(answer)
                answer.release_text()
                unheard.close(answer.calls, cut=answer.finish == "length")
            except TransientModelError:
                raise
            except ModelError:
                pass  # The habit stays unknown.
            self._has_probed_habit = True

        visible = ReplyText(self._habits, output, messages, tools)
        reply = await send(messages, options, visible)
        if quirks is not self._quirks:  # Learned only from a request that was then accepted.
            self._quirks |= quirks & ~Quirk.STALE_REASONING
        _require_finished(reply)
        await self._cuts.require_whole(reply, messages, options, count)
        reply.release_text()
        try:
            text, calls = visible.close(reply.calls, cut=reply.finish == "length")
        except MayBeThinking:
            if self._habits.is_unknown and not self._has_probed_habit:
                await learn_habit()
            text, calls = visible.close(reply.calls, cut=True)
        return self._message(text, calls, reply, messages, quirks)

    def _message(
        self, text: str, raw: list[RawCall], reply: Reply, history: list[BaseMessage], quirks: Quirk
    ) -> AIMessage:
        taken = {vars(each).get("tool_call_id") for each in history} if raw else set()
        calls, faults, signatures = [], {}, {}
        cut = reply.finish == "length"
        # In a text that was cut off, even a whole call may be a draft in thinking that never ended.
        read = [None for _ in raw] if cut and not reply.calls else arguments_of(raw, cut=cut)
        for call, arguments in zip(raw, read, strict=True):
            # Nine letters and digits: the only form that every provider accepts.
            id = call.id if call.id and call.id not in taken else "".join(random.choices(_ID_CHARACTERS, k=9))
            taken.add(id)
            name = wire_name(call.name) or "unnamed"
            calls.append(ToolCall(id=id, name=name, args=arguments or {}))
            if arguments is None or not call.name:
                faults[id] = _BAD_ARGUMENTS if call.name else _BAD_CALL
            if call.signatures:
                signatures[id] = call.signatures

        carry = self._wire.carry(reply.carried(), signatures, self._api(quirks), quirks)
        kept = {"faults": faults, "carry": carry, "cut_short": cut and not calls}
        return AIMessage(
            text, tool_calls=calls, additional_kwargs={key: value for key, value in kept.items() if value}
        )


def _require_finished(reply: Reply) -> None:
    # A proxy may mark the end of a stream that broke, so a call needs a finish reason or complete arguments.
    if not reply.finish and not (reply.ended and all(call.text for call in reply.calls)):
        raise TransientModelError("The model's reply broke off; try later.")
    if reply.finish == "content_filter":
        raise Filtered
    if reply.finish and "malformed_function_call" in reply.finish:
        raise Garbled(_BAD_CALL)
    if reply.finish not in (None, "stop", "length"):
        raise TransientModelError(f"The model's reply broke off ({reply.finish:.60}); try later.")
