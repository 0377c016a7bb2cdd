"""What one server wants done differently, as its refusals tell."""

import re
from enum import Flag, auto


class Quirk(Flag):
    NONE = 0
    RESPONSES_API = auto()
    NO_STREAM_OPTIONS = auto()
    MAX_COMPLETION_TOKENS = auto()
    NO_TEMPERATURE = auto()
    """Reasoning models take only their default."""
    NO_ENCRYPTED_REASONING = auto()
    """A model that does not reason refuses to be asked for it."""
    REASONING_ON_EVERY_TURN = auto()
    """DeepSeek and Kimi want the field even on a turn that staff or another model wrote."""
    SIGNED_CALLS = auto()
    """Gemini wants a thought signature even on another model's call."""
    SHORT_IDS = auto()
    """Mistral takes only ids of nine letters and digits, and others limit their length."""
    NO_USER_AFTER_TOOL = auto()
    """Mistral wants a turn of the assistant's between them."""
    STALE_REASONING = auto()
    """The thread's signed reasoning no longer verifies, as after a change of key. It holds for one thread."""


_SIGNS = {
    Quirk.RESPONSES_API: r"v1/responses|responses api|chatcompletion operation does not work",
    Quirk.NO_STREAM_OPTIONS: r"stream_options",
    Quirk.MAX_COMPLETION_TOKENS: r"max_completion_tokens",
    Quirk.NO_TEMPERATURE: r"(unsupported|unknown|unrecognized|not support)[\w :]{0,30}\W{0,3}temperature"
    r"|temperature\W{1,4}(\w+ ){0,3}(deprecated|unsupported|not (supported|allowed|permitted)|only)\b",
    Quirk.NO_ENCRYPTED_REASONING: r"encrypted content is not supported",
    Quirk.REASONING_ON_EVERY_TURN: r"reasoning_content.{0,40}(passed back|missing|required)"
    r"|missing.{0,9}reasoning_content",
    Quirk.SIGNED_CALLS: r"missing.{0,9}thought.signature",
    Quirk.SHORT_IDS: r"(tool.call.id|call_id|tool_calls\[\d+\]\.id).{0,200}(length|too long|must be|pattern)",
    Quirk.NO_USER_AFTER_TOOL: r"role .{0,2}user.{0,2} after role .{0,2}tool",
    Quirk.STALE_REASONING: r"invalid_encrypted_content|encrypted content.{0,200}could not be"
    r"|(invalid|corrupted).{0,10}signature|signature is not valid|type .reasoning. was provided without",
}


def quirks_in(refusal: str) -> Quirk:
    """Return the quirks that a provider's refusal points to."""
    found = Quirk.NONE
    for quirk, sign in _SIGNS.items():
        if re.search(sign, refusal, re.IGNORECASE):
            found |= quirk
    return found
