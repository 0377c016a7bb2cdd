"""Infers from a field's name whether its value is personal data or a secret."""

from functools import lru_cache
from typing import NamedTuple

from deskhand.privacy.labels import KEEP, NAMES, NO_LABEL, SOME_ID, Label, spaced
from deskhand.privacy.lazy import pattern

# The last word of a name tells what it holds (`phone_id` is an id), once these suffixes are removed.
_NEUTRAL = (
    "numbers?|num|no|nr|values?|list|raw|text|e|formatted|home|work|office|primary|secondary|main|alt|new|old"
)
_NEUTRAL_END = pattern(rf"(?:(?:^| )(?:{_NEUTRAL})| ?(?:号码|[号號码]|列表)){{1,4}}\Z")
# What a join adds to columns of the same name, as in `phone_x`.
_JOIN_SUFFIX = pattern(r"(?: (?:[ablrxy]|left|right))+\Z")
_NOT_LETTERS = pattern(r"[\W\d]+")
_FIELD_ONLY_NAMES = {
    "ID": "|^id (?:number|no)",
    "CARD": "|^pan",
    "PHONE": "|(?:contact|caller|sms) (?:number|no)|^contact",
    KEEP: f"|(?:{NAMES[KEEP][0]}) ids?|refund|at|time|ms|cents",
}
_NAME_ENDINGS = [
    (
        kind,
        pattern(
            rf"(?:(?<![a-z])(?:{english}{_FIELD_ONLY_NAMES.get(kind, '')})(?:s|number|num|no)?|{chinese})\Z"
        ),
    )
    for kind, (english, chinese) in NAMES.items()
]

_SECRET = pattern(
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|(?<!geo)hash(?:es)?|credential|jwt"
    r"|(?:api|access|secret|private|signing|encryption|master|license|licence|auth|session|ssh|app) ?key"
    r"|(?<![a-z])(?:pass|pw|salt|pin|otp|cvv|cvc|cookie|(?:recovery|backup|security) code|"
    r"(?:secret|security) answer)"
    r"|密码|密碼|口令|密钥|秘钥|私钥|令牌|哈希|验证码)s?"
    r"(?: (?:values?|hex|b|base|digest|hashed|encrypted|enc|plain|plaintext|text|raw|string|confirm"
    r"|confirmation|old|new|current|prod|live|test|dev|pem)|值|摘要)*\Z"
)
_HARMLESS = pattern(
    r"(?:(?:page|next|continuation|cursor) ?token|(?:commit|git|tx|transaction) hash|boarding pass"
    r"|(?:sort|partition|primary|foreign|cache|idempotency|issue|project|object|file|group|row|public)"
    r" keys?)\Z"
)
_KEY = pattern(r"(?<![a-z])(?:keys?|auth|authorization)\Z")
# What an API key looks like, unlike "color", "PROJ-12" or "shipping_address_line_1".
_KEY_VALUE = pattern(
    r"(?:Bearer|Basic) \S|-----BEGIN|[sr]k[-_]|(?=\S*\d)\S*?[A-Za-z0-9+=]{16}\S*\Z"
    r"|(?=\S*\d)(?=\S*[A-Z])(?=\S*[a-z])[\w-]{20,}\Z|[0-9a-f-]{32,}\Z"
)


class Field(NamedTuple):
    label: Label | None  # None for a name such as `number`, which inherits the enclosing field's label
    secret: bool = False
    counts_if_number: bool = False  # `input_tokens`
    secret_by_value: bool = False  # `key`

    def hides(self, value: object) -> bool:
        """Whether this field, with this value, is a secret."""
        if self.secret:
            return not isinstance(value, bool) and (not self.counts_if_number or _holds_key(value, True))
        return self.secret_by_value and _holds_key(value, False)


def _holds_key(value: object, any_text: bool) -> bool:
    if isinstance(value, dict) and any_text:
        value = list(value.values())
    items = value if isinstance(value, list) else [value]
    return any(
        isinstance(item, str) and (not item.isdigit() if any_text else _KEY_VALUE.match(item[:200]))
        for item in items
    )


def field_named(name: str) -> Field:
    return _field_ending(name[-80:])


@lru_cache(maxsize=4096)
def _field_ending(name: str) -> Field:
    if name.startswith("[") or "@" in name:  # data used as a key: `[PHONE]` says nothing of its value
        return Field(NO_LABEL)
    words = _JOIN_SUFFIX.sub("", _NOT_LETTERS.sub(" ", spaced(name)).strip())
    head = _NEUTRAL_END.sub("", words)
    kind = next((kind for kind, ending in _NAME_ENDINGS if ending.search(words) or ending.search(head)), "")
    if not kind and name.endswith(("Id", "ID", "Ids", "IDs")):
        kind = SOME_ID
    label = Label(kind, bool(kind)) if head else None
    if _HARMLESS.search(words):
        return Field(label)
    return Field(label, bool(_SECRET.search(words)), words.endswith("tokens"), bool(_KEY.search(words)))
