"""Any LangChain chat model as an agent's model."""

import asyncio
import json
from inspect import signature
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall, convert_to_messages

from deskhand.errors import ModelError
from deskhand.llm import langchain_fields
from deskhand.llm.adapter import Adapter, Request
from deskhand.llm.faults import silent_for
from deskhand.llm.langchain_faults import error_from_exception
from deskhand.llm.model_options import name_of
from deskhand.llm.quirks import Quirk
from deskhand.llm.reply import Reply, finish_in
from deskhand.llm.silent_cut import CutCheck
from deskhand.llm.transport import WHOLE_REPLY_TIMEOUTS
from deskhand.privacy import mask

_QUIRKS_OF_MESSAGES = Quirk.SHORT_IDS | Quirk.NO_USER_AFTER_TOOL | Quirk.STALE_REASONING
_THINKING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")


class LangChainAdapter(Adapter):
    def __init__(
        self, model: BaseChatModel, timeout: float, *, calls_as_text: bool = False, key_setting: str = ""
    ) -> None:
        provider = model._get_ls_params().get("ls_provider") or type(model).__name__
        cuts = CutCheck(self._ollamas_window, is_ollama=provider == "ollama", is_trusted=True)
        super().__init__(
            name_of(model), provider, langchain_fields.server_of(model), cuts, calls_as_text=calls_as_text
        )
        self._model, self._timeout = model, timeout
        self._key_setting = key_setting or next(iter(model.lc_secrets.values()), "the model's key")
        self._can_learn = _QUIRKS_OF_MESSAGES | langchain_fields.quirks_open_to(model)
        # Anthropic caches only up to a marked block. A model that sets marks of its own is left to it.
        self._marks_cache = provider == "anthropic" and "cache_control" not in getattr(
            model, "model_kwargs", {}
        )

    async def close(self) -> None:
        """The model owns its connections."""

    def _api(self, quirks: Quirk) -> str:
        return f"langchain:{self.provider}"

    async def _send(self, request: Request) -> Reply:
        messages = [_as_langchain(each) for each in request.messages]
        if self._marks_cache:
            for marked in (messages[0], messages[-1]):
                _mark_for_cache(marked)
        reply = LangChainReply(request.text, request.holds_text)
        loop = asyncio.get_running_loop()
        latest = loop.time() + WHOLE_REPLY_TIMEOUTS * self._timeout
        try:
            async with asyncio.timeout(self._timeout) as silence:
                # No callbacks are inherited: the graph's would be given the raw text, thinking included.
                async for chunk in self._bound(request).astream(messages, {"callbacks": []}):
                    silence.reschedule(min(latest, loop.time() + self._timeout))
                    reply.add(chunk)
        except TimeoutError:
            raise silent_for(self._timeout) from None
        except ModelError:
            raise
        except Exception as error:
            raise error_from_exception(
                error, self._key_setting, langchain_fields.keys_of(self._model)
            ) from None
        reply.close()
        return reply

    def _bound(self, request: Request) -> Any:
        model, options = langchain_fields.set_up_for(request, self._model), request.options
        if "tools" not in options:
            return model
        if "parallel_tool_calls" not in signature(model.bind_tools).parameters:
            options = {"tools": options["tools"]}
        try:
            return model.bind_tools(**options)
        except NotImplementedError:
            raise ModelError(
                f"{type(self._model).__name__} cannot call tools; give the agent `tool_format: text`."
            ) from None

    async def _ollamas_window(self) -> int | None:
        return getattr(self._model, "num_ctx", None)


class LangChainReply(Reply):
    """Calls are read from their raw text, because LangChain completes arguments that were cut off."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._chunks: list[Any] = []
        self._metadata: dict[str, Any] = {}

    def add(self, chunk: AIMessage) -> None:
        if not self._chunks:
            self._text.note_model(str(chunk.response_metadata.get("model_name") or ""))
        self._chunks.append(chunk)
        self._metadata |= {name: value for name, value in chunk.response_metadata.items() if value}
        if _thinking_blocks(chunk) or chunk.additional_kwargs.get("reasoning_content"):
            self._text.note_thinking()
        if text := str(chunk.text):
            self._add_text(text)
        if chunk.usage_metadata:
            self.input_tokens += chunk.usage_metadata["input_tokens"]
            self.output_tokens += chunk.usage_metadata["output_tokens"]
        if isinstance(chunk, AIMessageChunk):
            for piece in chunk.tool_call_chunks:
                id, name = piece["id"] or "", piece["name"] or ""
                self._add_call(piece["index"], id, name, piece["args"], whole=False)
            return
        for call in chunk.tool_calls:
            self._add_call(None, call["id"] or "", call["name"], call["args"], whole=True)
        for bad in chunk.invalid_tool_calls:
            self._add_call(None, bad["id"] or "", bad["name"] or "", "", whole=True).unfinished = True

    def close(self) -> None:
        metadata = self._metadata
        self.finish = finish_in(metadata)
        self.from_ollama = metadata.get("system_fingerprint") == "fp_ollama"
        # A vendor's stream that gave no reason has broken off. A model of the user's own may never give one.
        is_streamed = any(isinstance(each, AIMessageChunk) for each in self._chunks)
        self.ended = not (is_streamed and "model_provider" in metadata)
        if (
            self.finish == "length" and self.calls
        ):  # Its arguments may have been completed before we saw them.
            self.calls[-1].unfinished = True

    def carried(self) -> dict[str, Any]:
        first, *rest = self._chunks
        whole = first + rest if rest else first
        blocks = [_masked_unless_signed(block) for block in _thinking_blocks(whole)]
        fields = {name: value for name, value in whole.additional_kwargs.items() if "signature" in name}
        if thought := whole.additional_kwargs.get("reasoning_content"):
            fields["reasoning_content"] = mask(str(thought))
        if not (blocks or fields):
            return {}
        # An integration takes blocks back only if the metadata says that they are its own.
        origin = {
            name: self._metadata[name]
            for name in ("model_provider", "output_version")
            if name in self._metadata
        }
        return {"blocks": blocks, "fields": fields, "origin": origin}


def _thinking_blocks(message: BaseMessage) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [
        each for each in message.content if isinstance(each, dict) and each.get("type") in _THINKING_BLOCKS
    ]


def _masked_unless_signed(block: dict[str, Any]) -> dict[str, Any]:
    if block.get("signature") or (block.get("extras") or {}).get("signature"):
        return block
    return block | {
        name: mask(block[name]) for name in ("thinking", "reasoning") if isinstance(block.get(name), str)
    }


def _as_langchain(sent: dict[str, Any]) -> BaseMessage:
    if sent["role"] != "assistant":
        return convert_to_messages([sent])[0]
    content = sent["content"] or ""
    if blocks := sent.get("blocks"):
        content = [*blocks, {"type": "text", "text": content}] if content else list(blocks)
    calls = [
        ToolCall(id=call["id"], name=call["function"]["name"], args=json.loads(call["function"]["arguments"]))
        for call in sent.get("tool_calls", ())
    ]
    return AIMessage(
        content,
        tool_calls=calls,
        additional_kwargs=dict(sent.get("fields", {})),
        response_metadata=dict(sent.get("origin", {})),
    )


def _mark_for_cache(message: BaseMessage) -> None:
    if isinstance(message.content, str) and message.content.strip():
        message.content = [{"type": "text", "text": message.content, "cache_control": {"type": "ephemeral"}}]
