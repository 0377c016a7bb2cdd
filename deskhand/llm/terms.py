"""Tokenises English and Chinese text into words, stems and weighted terms."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

_ENGLISH = """
a about actually after again ago all also am an and another any anything are as assist assistance at be
because been before being both but by can cannot cant could dear did didnt do does doesnt doing dont each even
for from get getting give go going got had has hasnt have havent hello help her here hey hi him his how i id
if ill im in into is isnt it its ive just kindly know let lets like look looking make many may me might mine
much must my need no not now of off ok okay on once one only or other our out over please pls plz possible
quite really same see shall she should show since so some something still such tell than thank thanks that
thats the their them then there these they this those three to too try trying two u up ur us use very wanna
want was way we were what whats when where wheres whether which while who why will wish with wont would yes
yet you your
"""
_CHINESE = (
    "的了吗呢吧啊呀哦嘛么嗎麼我你您他她它们們请請帮幫给給把被是有在这"
    "這那个個些一下就都也还還和与跟或很太想要能可以看什怎样哪按再"
)
_FUNCTION_WORDS = frozenset(_ENGLISH.split()) | frozenset(_CHINESE)
_INFORMATIVE_FUNCTION_WORDS = frozenset(
    {"where", "wheres", "when", "many", "much", "why", "by", "show", "哪", "按"}
)

_TOKEN = re.compile(
    r"\b[a-z]{1,8}(?:-\d|\d\d)|([a-z\u00df-\u024f\u0400-\u04ff]+|[\u3040-\u9fff\uac00-\ud7af])", re.ASCII
)
_CLAUSE_END = re.compile(r"[,.;:!?\n。、]|\b(?:but|so|just|instead|because)\b|(?<=了)|但是|只是|只想")
_SUFFIX = re.compile(r"(?<=...)(?:e?ments?|ations?|ate[sd]?|ating|ings?|ed|es|ly|(?<![su])s|e)$")
_IRREGULAR = {
    "sent": "send",
    "paid": "pay",
    "sold": "sell",
    "came": "come",
    "spoke": "speak",
}
_DOUBLED = re.compile(r"(?<=..)([^s])\1$")

REFUSAL = re.compile(
    r"\b(?:(?:don'?t|do not|didn'?t|did not|no longer|never) (?:\w+ly |even )?(?:want|wanna|need|wish|ask)"
    r"|no need|not (?:after an?|asking|looking|interested|needed|necessary|wanted|required)|rather not"
    r"|^ ?(?:please |pls )?(?:don'?t|do not|never)\b(?! (?:know|understand|have|see|got|received?|arrived)\b)"
    r"|^ ?no(?= [a-z]+(?: please| thanks)? ?$))"
    r"|(?<![要想用])不(?:想|要|用|需要|必)|无需|(?<![特分区类级性个识告差])别(?![的人])",
    re.IGNORECASE,
)
"""Words that decline what follows them. "I didn't get it" and "I can't log in" decline nothing."""


def normal(text: str) -> str:
    """Convert full-width letters, digits and punctuation to their plain forms."""
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def spaced(name: str) -> str:
    """Split `get_weather` and `getWeather` into words."""
    return re.sub(r"[_.\-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    if word in _FUNCTION_WORDS or word == "news":
        return word
    word = _IRREGULAR.get(word, word)
    root = _DOUBLED.sub(r"\1", _SUFFIX.sub("", re.sub(r"(?<=..)ie[sd]$", "y", word)))
    return word if root in _FUNCTION_WORDS else root


def is_content(word: str) -> bool:
    """Whether a word says what a request is about, as "the" does not."""
    return word not in _FUNCTION_WORDS and (len(word) > 1 or not word.isascii())


def words(text: str) -> list[str]:
    """Split into lower-case words and single Chinese characters. Ids and numbers are left out."""
    return [word[:40] for word in _TOKEN.findall(text.lower().replace("'", "")) if word]


def content(text: str) -> set[str]:
    """Return the stems of the content words."""
    return {stem(word) for word in words(text) if is_content(word)}


def terms(text: str, spell: Callable[[str], list[str]] = lambda word: [stem(word)]) -> dict[str, float]:
    """Return each stem and pair of stems, weighted by its kind. A declined term starts with `!`."""
    found: dict[str, float] = {}
    for mark, part in _parts(normal(text).lower()):
        stems = [root for word in words(part) for root in spell(word)]
        for root in stems:
            if is_content(root):
                found[mark + root] = 1.0 if root < "\u3040" else 0.6
            else:
                found[root] = 0.5 if root in _INFORMATIVE_FUNCTION_WORDS else 0.15
        for first, second in pairwise(stems):
            if is_content(first) and is_content(second):
                weight = 0.5 if first < "\u3040" else 1.0
            elif is_content(first) or is_content(second):
                weight = 0.3
            else:
                weight = 0.2
            found[f"{mark}{first} {second}"] = weight
    return found


def _parts(text: str) -> Iterator[tuple[str, str]]:
    for clause in map(str.strip, _CLAUSE_END.split(text)):
        if not (refusal := REFUSAL.search(clause)):
            yield "", clause
            continue
        before, after = clause[: refusal.start()], clause[refusal.end() :]
        # With nothing after it ("a call is not needed"), a refusal is of what came before.
        yield "" if any(map(is_content, words(after))) else "!", before
        after, *new_request = re.split(r"\b(?=i |please )|(?=我要|帮我|请)", after, maxsplit=1)
        yield "!", after
        for request in new_request:
            yield "" if any(map(is_content, words(after))) or "it" in after.split() else "!", request
