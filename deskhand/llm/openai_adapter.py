"""Our own client for OpenAI-compatible servers, over chat completions or the Responses API.

LangChain's `ChatOpenAI` completes arguments that were cut off, merges calls that share an index and drops
reasoning fields, and it is slower.
"""

from contextlib import suppress
from typing import Any

from deskhand.errors import ModelError
from deskhand.llm import chat_completions, responses
from deskhand.llm.adapter import COUNT_PROBE_TOKENS, Adapter, Probe, Request
from deskhand.llm.faults import Refused
from deskhand.llm.quirks import Quirk, quirks_in
from deskhand.llm.reply import Reply
from deskhand.llm.silent_cut import CutCheck
from deskhand.llm.transport import Transport
from deskhand.llm.wire_messages import CHAT

_OLLAMAS_PORT = 11434
_ENDS_THE_REPLY = ("max_tokens", "max_completion_tokens", "max_output_tokens", "stop")


class OpenAIAdapter(Adapter):
    """One model at one server. `fields` go into every request. With no `api`, it uses what the model needs."""

    def __init__(
        self,
        name: str,
        transport: Transport,
        fields: dict[str, Any],
        *,
        api: str | None = None,
        calls_as_text: bool = False,
        provider: str = "openai",
    ) -> None:
        is_openais = responses.is_openais(transport.url.host or "")
        cuts = CutCheck(
            self._ollamas_window, is_ollama=transport.url.port == _OLLAMAS_PORT, is_trusted=is_openais
        )
        server = str(transport.url.with_user(None).with_query(None))
        super().__init__(name, provider, server, cuts, calls_as_text=calls_as_text)
        self._transport, self._fields = transport, {"model": name, **fields}
        self.optional_fields: set[str] = set()
        """Fields that were written for another server, and are dropped if this one refuses them."""
        if api == CHAT:
            self._can_learn &= ~Quirk.RESPONSES_API
        elif api or (is_openais and responses.is_needed_by(name)):
            self._quirks = Quirk.RESPONSES_API

    async def close(self) -> None:
        await self._transport.close()

    def _api(self, quirks: Quirk) -> str:
        return "responses" if Quirk.RESPONSES_API in quirks else CHAT

    async def _send(self, request: Request) -> Reply:
        fields, quirks = self._fields, request.quirks
        options = fields | request.options
        if Quirk.NO_TEMPERATURE in quirks:
            options.pop("temperature", None)
        if request.probe:
            options = {name: value for name, value in options.items() if name not in _ENDS_THE_REPLY}
        if request.probe is Probe.COUNT:
            options["max_tokens"] = COUNT_PROBE_TOKENS
        elif request.probe is Probe.HABIT:
            options.pop("response_format", None)  # A grammar would leave no room for thinking.
        reply: Reply
        if Quirk.RESPONSES_API in quirks:
            path = responses.PATH
            body = responses.request_body(request.messages, options, quirks)
            reply = responses.ResponsesReply(request.text, request.holds_text)
        else:
            path = chat_completions.PATH
            body = chat_completions.request_body(request.messages, options, quirks)
            reply = chat_completions.ChatReply(request.text, request.holds_text)
        try:
            # A response has an event of its own for its end, so there the stream's end proves nothing.
            reply.ended = await self._transport.post(path, body, reply.add) and path != responses.PATH
        except (TypeError, AttributeError, LookupError, ValueError):
            raise ModelError(f"The model's reply is not one of /{path}; check its base URL.") from None
        except Refused as refusal:
            if Quirk.RESPONSES_API in quirks_in(refusal.provider_message) & ~self._can_learn:
                raise ModelError(f"{refusal} It needs the Responses API; unset DESKHAND_MODEL_API.") from None
            optional = self.optional_fields & fields.keys()
            if refused := {name for name in optional if name in refusal.provider_message}:
                self._fields = {name: value for name, value in self._fields.items() if name not in refused}
                return await self._send(request)
            raise
        return reply

    async def _ollamas_window(self) -> int | None:
        loaded = await self._transport.get("../api/ps")
        with suppress(TypeError, LookupError, ValueError):
            for model in loaded["models"]:
                if model["name"].lower() in (self.name.lower(), f"{self.name.lower()}:latest"):
                    return int(model["context_length"])
        return None
