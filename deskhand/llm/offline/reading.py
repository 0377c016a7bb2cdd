"""Tracks which parts of a message have been taken as values, so that none is used twice."""

import re
from collections.abc import Iterator
from itertools import islice

from deskhand.llm.terms import normal, stem, words

NUMBER = re.compile(
    r"(?<![\w.,/:#-])-?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,15})(?:\.\d{1,15})?(?!\d|[.,/:-]\d|st\b|[nr]d\b|th\b)",
    re.ASCII,
)
DATE = re.compile(r"(?<![\w-])(\d{4})[-/年](\d\d?)[-/月](\d\d?)(?!\d)[日号]?", re.ASCII)
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}", re.ASCII)
CURRENCY = re.compile(
    r"[$€£¥]|(?<![a-z])(?:dollars?|bucks|euros?|pounds?|yuan|usd|eur|gbp|cny|rmb)\b|[\d十百千万一二两三四五六七八九]\s?[美欧]?[元块]",
    re.IGNORECASE,
)
JOINED = re.compile(r"\s*(?:,?\s*(?:and|or|vs\.?|versus)|[,&、和与跟及或]|还有)\s*", re.IGNORECASE)

_MONEY_BEFORE = re.compile(r"(?:[$€£¥]|\b(?:usd|eur|gbp|cny|rmb)) ?$", re.IGNORECASE)
_MONEY_AFTER = re.compile(
    r" ?(?:[$€£¥](?! ?\d)|(?:dollars?|bucks|euros?|pounds?|yuan|usd|eur|gbp|cny|rmb)\b|[美欧]?[元块])",
    re.IGNORECASE,
)
# In "resolved with no person last month", the negation stops at the person.
_NEGATED = re.compile(
    r"(?:\b(?:not|no|non|never|without|except|excluding|exclude|other than)|n't)[ -]"
    r"(?:(?!person |human |staff )\w+ )?$"
    r"|(?:不(?!同)|[非未没别]|除了|排除).{0,2}$",
    re.IGNORECASE | re.ASCII,
)
_PHONE = re.compile(
    r"(?:(?:\b(?:phone|mobile|cell|tel|whatsapp|(?:call|text|ring|reach) me)\b|电话|手机|微信)[^\d,.;]{0,15}"
    r"|(?<![\w#-])(?=[+(0]|\d+[ -]\d{3}))(\+?\(?\d(?:[ ()-]{0,2}\d){6,14})(?![\w]|\.\d)",
    re.IGNORECASE | re.ASCII,
)
_NEARBY = 40
_MAX_MATCHES = 500  # a pasted log must not hold up the event loop

Span = tuple[int, int]


class Reading:
    def __init__(self, message: str) -> None:
        self.message = message.strip()
        self.text = normal(self.message)
        self._taken = bytearray(len(self.text))

    def copy(self) -> "Reading":
        other = Reading(self.message)
        other._taken[:] = self._taken
        return other

    def free(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        return islice(
            (match for match in pattern.finditer(self.text) if self.is_free(match.span())), _MAX_MATCHES
        )

    def is_free(self, span: Span) -> bool:
        return self._taken.find(1, *span) < 0

    def take(self, span: Span) -> str:
        start, end = span
        self._taken[start:end] = b"\1" * (end - start)
        return self.text[start:end]

    def rest(self) -> str:
        """Return the text, with a comma in place of each character that was taken."""
        return "".join("," if taken else char for char, taken in zip(self.text, self._taken, strict=True))

    def before(self, span: Span) -> str:
        return self.text[max(0, span[0] - _NEARBY) : span[0]]

    def after(self, span: Span) -> str:
        return self.text[span[1] : span[1] + _NEARBY]

    def follows_cue(self, span: Span, cues: frozenset[str]) -> bool:
        """Whether a cue comes just before the span, as in "order 7", "order number is 7" or "limit=7"."""
        lead = re.split(r"[\d,;?!]", self.before(span))[-1]
        said = [
            stem(word) for word in words(lead) if word not in ("is", "of", "to", "as", "the", "number", "no")
        ]
        return not cues.isdisjoint(said[-2:] if said[-1:] == ["id"] else said[-1:])

    def is_money(self, span: Span) -> bool:
        return bool(_MONEY_BEFORE.search(self.before(span)) or _MONEY_AFTER.match(self.after(span)))

    def is_phone(self, span: Span) -> bool:
        near = _PHONE.finditer(self.text, max(0, span[0] - _NEARBY), span[1] + _NEARBY)
        return any(match.start(1) <= span[0] and span[1] <= match.end(1) for match in near)

    def follows_negation(self, span: Span) -> bool:
        return _NEGATED.search(self.before(span)) is not None


def number(text: str) -> float:
    return float(text.replace(",", "")) if "." in text else int(text.replace(",", ""))
