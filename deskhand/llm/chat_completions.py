"""OpenAI's chat completions, as most servers speak them: the request, and the chunks of the reply."""

from typing import Any

from deskhand.llm.faults import StreamedError
from deskhand.llm.quirks import Quirk
from deskhand.llm.reply import Reply, finish_of, joined
from deskhand.privacy import mask

PATH = "chat/completions"

_REASONING_TEXT = ("reasoning_content", "reasoning")
_SIGNATURES = ("extra_content", "thought_signature")


def request_body(messages: list[dict[str, Any]], options: dict[str, Any], quirks: Quirk) -> dict[str, Any]:
    body = {"messages": messages, "stream": True, **options}
    # Most servers know only the older name, and silently ignore the newer.
    if "max_tokens" in body and Quirk.MAX_COMPLETION_TOKENS in quirks:
        body.setdefault("max_completion_tokens", body.pop("max_tokens"))
    if body["stream"] and Quirk.NO_STREAM_OPTIONS not in quirks:
        body.setdefault("stream_options", {"include_usage": True})
    return body


class ChatReply(Reply):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._started = False
        self._thoughts: dict[str, list[str]] = {}
        self._carried: dict[str, Any] = {}

    def carried(self) -> dict[str, Any]:
        return {name: mask(joined(pieces)) for name, pieces in self._thoughts.items()} | self._carried

    def add(self, chunk: dict[str, Any]) -> None:
        if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            raise StreamedError(chunk)
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            self.input_tokens = int(usage.get("prompt_tokens") or 0)
            self.output_tokens = int(usage.get("completion_tokens") or 0)
        for choice in (chunk.get("choices") or ())[:1]:
            if not self._started:
                self._started, self.from_ollama = True, chunk.get("system_fingerprint") == "fp_ollama"
                self._text.note_model(str(chunk.get("model") or ""))
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise StreamedError(choice)
            whole = "delta" not in choice
            part = choice.get("message" if whole else "delta") or {}
            if len(part) == 1 and (text := part.get("content")) and isinstance(text, str):  # Most chunks.
                self._add_text(text)
            elif part:
                self._add_part(part, whole)
            if word := choice.get("finish_reason"):
                self.finish = finish_of(str(word))
            elif whole and "message" in choice:
                self.finish = self.finish or "stop"

    def _add_part(self, part: dict[str, Any], whole: bool) -> None:
        content = part.get("content") or part.get("refusal") or ""
        if isinstance(content, list):
            if any(block.get("type") == "thinking" for block in content):
                self._text.note_thinking()
            content = "".join(block["text"] for block in content if block.get("type") == "text")
        if content:
            self._add_text(content)
        calls = part.get("tool_calls") or ()
        for delta in calls:
            function = delta.get("function") or {}
            id, name = str(delta.get("id") or ""), function.get("name") or ""
            call = self._add_call(delta.get("index"), id, name, function.get("arguments"), whole=whole)
            for key in _SIGNATURES:
                if delta.get(key):
                    call.signatures[key] = delta[key]
        if len(part) == 1 and (content or calls):
            return
        for name in _REASONING_TEXT:
            if isinstance(part.get(name), str):
                self._thoughts.setdefault(name, []).append(part[name])
                if part[name]:
                    self._text.note_thinking()
        self._carried |= {name: part[name] for name in _SIGNATURES if part.get(name)}
        for detail in part.get("reasoning_details") or ():
            self._add_detail(detail, whole)

    def _add_detail(self, detail: dict[str, Any], whole: bool) -> None:
        """Merge a reasoning detail. OpenRouter streams one signed block in pieces, and verifies the whole."""
        details = self._carried.setdefault("reasoning_details", [])
        body = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        last = details[-1] if details else {}
        if whole or not body or any(last.get(name) != detail.get(name) for name in ("type", "index")):
            details.append(dict(detail))
        else:
            text = (last.get(body) or "") + (detail.get(body) or "")
            last |= {name: value for name, value in detail.items() if value} | {body: text}
