"""`ChatOpenAI`, with our own response parser.

Its parser repairs truncated arguments, merges calls that share an index and drops reasoning fields. It still
builds the request, and LangChain's callbacks and tracing work as for any chat model.
"""

import random
import string
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables.config import var_child_runnable_config
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _convert_message_to_dict

from deskhand.codec import dumps, wire_name
from deskhand.errors import ModelError
from deskhand.llm import text_calls
from deskhand.llm.faults import Filtered, Refused, TransientModelError
from deskhand.llm.listener import listener
from deskhand.llm.memo import PerMessage
from deskhand.llm.reply import REASONING_TEXT, RawCall, Reply, arguments_of
from deskhand.llm.reply_text import ModelHabits, ReplyText
from deskhand.llm.transport import Transport
from deskhand.privacy import mask

_ID_CHARACTERS = string.ascii_letters + string.digits
_BAD_ARGUMENTS = "Not run: the arguments were cut off, or are not one JSON object. Send the whole call again."
_BAD_CALL = 'Not run: the call could not be read. Send it as {"name": "…", "arguments": {…}}.'


class Provider(ChatOpenAI):
    """One model at one server. Its `async_client` is a `Transport`.

    A reply's `additional_kwargs` hold `faults` (why a call must not run, by its id) and `carry` (what this
    model wants back with the message).
    """

    calls_as_text: bool = False

    @cached_property
    def _quirks(self) -> set[str]:
        return set()

    @cached_property
    def _habits(self) -> ModelHabits:
        return ModelHabits(self.model_name)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return self._get_request_payload([])

    @cached_property
    def _wire_form(self) -> PerMessage[dict[str, Any]]:
        return PerMessage(self._convert)

    async def reply(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        """Like `ainvoke`, but skips LangChain's callback overhead when no tracer or Studio is listening."""
        callbacks = (var_child_runnable_config.get() or {}).get("callbacks")
        if getattr(callbacks, "handlers", callbacks):
            return await self.ainvoke(messages, **options)
        return await self._reply(messages, options)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=await self._reply(messages, options))])

    async def _reply(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        while True:
            known = set(self._quirks)
            try:
                return await self._exchange(messages, options)
            except Refused as refusal:
                # Servers disagree on these two fields. If one rejects a field, remember that and retry.
                named = {
                    field
                    for field in ("stream_options", "max_completion_tokens")
                    if field in refusal.provider_message
                }
                if named <= known:
                    raise
                self._quirks.update(named)

    def _convert(self, message: BaseMessage) -> dict[str, Any]:
        sent = _convert_message_to_dict(message)
        sent.pop("name", None)
        carry = message.additional_kwargs.get("carry")
        if carry and carry["model"] == self.model_name:
            sent |= carry["message"]
            for call in sent.get("tool_calls", ()):
                call |= carry["calls"].get(call["id"], {})
        return sent

    def _payload(self, messages: list[BaseMessage], options: dict[str, Any]) -> dict[str, Any]:
        payload: dict[str, Any] = self._settings | options | {"messages": self._wire_form.of(messages)}
        if self.calls_as_text:
            payload["messages"] = text_calls.as_text(payload["messages"])
            payload.pop("parallel_tool_calls", None)
            if tools := "\n".join(dumps(tool["function"]) for tool in payload.pop("tools", ())):
                system = payload["messages"][0]
                system["content"] = f"{text_calls.INSTRUCTIONS.format(tools=tools)}\n\n{system['content']}"
        # Most servers know only the older name, and silently ignore the newer.
        if "max_completion_tokens" in payload and "max_completion_tokens" not in self._quirks:
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        extra = payload.pop("extra_body", {})
        payload |= {"stream": True} | extra
        if payload["stream"] and "stream_options" not in self._quirks:
            payload.setdefault("stream_options", {"include_usage": True})
        return payload

    async def _exchange(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        transport: Transport = self.async_client
        output = listener.get()
        payload = self._payload(messages, options)
        tools = (tool["function"]["name"] for tool in options.get("tools", ()))
        visible = ReplyText(self._habits, output, messages, tools)
        reply = Reply(
            visible.add,
            transport.endpoint.key_setting,
            on_model=visible.note_model,
            on_thinking=visible.note_thinking,
        )
        try:
            ended = await transport.post(payload, reply.add)
            output.count(
                int(reply.usage.get("prompt_tokens") or 0), int(reply.usage.get("completion_tokens") or 0)
            )
        except (TypeError, AttributeError, LookupError, ValueError):
            raise ModelError("The model's reply is not a chat completion; check its base URL.") from None
        _require_finished(reply, ended)
        text, calls = visible.close(reply.calls, cut=reply.finish == "length")
        return self._message(text, calls, reply, messages)

    def _message(self, text: str, raw: list[RawCall], reply: Reply, history: list[BaseMessage]) -> AIMessage:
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

        thoughts = {
            name: mask(value) if name in REASONING_TEXT else value for name, value in reply.reasoning.items()
        }
        carry = None
        if thoughts or signatures:
            carry = {"model": self.model_name, "message": thoughts, "calls": signatures}
        kept = {"faults": faults, "carry": carry, "cut_short": cut and not calls}
        return AIMessage(
            text, tool_calls=calls, additional_kwargs={key: value for key, value in kept.items() if value}
        )


def _require_finished(reply: Reply, ended: bool) -> None:
    # A proxy may mark the end of a stream that broke, so a call needs a finish reason or complete arguments.
    if not reply.finish and not (ended and all(call.text for call in reply.calls)):
        raise TransientModelError("The model's reply broke off; try later.")
    if reply.finish == "content_filter":
        raise Filtered
    if reply.finish not in (None, "stop", "length"):
        raise TransientModelError(f"The model's reply broke off ({reply.finish:.60}); try later.")
