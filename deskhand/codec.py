"""JSON as Deskhand stores and sends it, and the digests that identify things."""

import json
import re
from hashlib import blake2b
from typing import Any

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def dumps(value: Any) -> str:
    """Compact, with Chinese unescaped. Half an emoji, which UTF-8 cannot carry, becomes its JSON escape."""
    text = _ENCODER.encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def digest(*parts: Any) -> str:
    return blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def wire_name(tool: str) -> str:
    """A tool's name as a model sees it. Providers take no dots."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", tool)[:64]
