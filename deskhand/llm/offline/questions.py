"""Tells a question about something ("where is my refund?") from a request for it ("can I get one?")."""

import re
from collections.abc import Container

from deskhand.llm.terms import REFUSAL, is_content, normal, stem, words

_CLAUSE_END = re.compile(
    r"[,.:](?!\d)|[;!?\n。]|\b(?:but|so(?! long| far)|just|otherwise)\b"
    r"|\band (?=(?:i|id|want|need|would|please)\b)|\b(?=i (?:want|demand|would like) (?:a|my)\b)"
    r"|\b(?=(?:i|id) (?:just |would )?(?:want|need|like) to (?:know|check|see)\b)|(?<=了)(?=[给帮]我|我要)"
)
# Asking how to do a thing, or whether one may, is asking for it: what follows these words decides.
_HOW_TO = re.compile(
    r"\b(?:(?:how|where|who) (?:(?:do|can|could|should|would|may) (?:i|we|one)|(?:i|we) (?:can|could)|to)"
    r"|what (?:to|(?:\w+ )?(?:i|we) (?:\w+ ){0,2}?) ?do|(?:way|steps|process|procedure) (?:to|for|of)"
    r"|is it possible|is there any chance|why (?:not|dont you))\b"
)
_YES_OR_NO = re.compile(
    r"(?:(?:hi|hello|hey|and|ok) )?(?:has|hasnt|did|does|is|are|was|were|am|(?:do|have) (?:you|i)|will (?!you))\b"
)
_ASKING = re.compile(
    r"(?:wh(?:at|ere|en|o|ich|y|ether)s?|how|know|see|check(?:ing)?|track(?:ing)?|read|view|show|explain"
    r"|understand|learn|wonder(?:ing)?|curious|tell me|find out|look(?:ing)? (?:at|up|into)|follow(?:ing)? up"
    r"|(?:ask|[ie]nquire|asking) (?:about|if)|questions?|info(?:rmation)?|details|policy|policies|rules|terms"
    r"|conditions|news|status|progress|(?:any|an|for) updates?|updates|anything new"
    r"|chas(?:e|ing)|any (?:word|idea|sign)|a?waiting|promised|expecting"
    r"|(?:ha(?:ve|s)nt|ha(?:ve|s) not) (?:yet )?(?:received|got|gotten|had|seen))\b"
)
_ASKING_IN_CHINESE = re.compile(
    r"什么|啥时|多久|多少|几天|哪|[怎咋]么?样|为何|是否|了[吗没]|查[一询看下]|进[度展]|了解|咨询|还没|规[定则]|政策"
    r"|谁|啥情况|咋还|怎么还|是不是|有没有|状态[是呢如]|(?:没有?|了么|了嘛|[到得]不)\s*$"
    r"|(?:到账?|成功|通过|回来)了?[吗么]"
)
_STATEMENT = re.compile(
    r"\s*(?:(?:hi|hello|hey|and) )?(?:i|im|ive|we|you|my|our|about|regarding|before|if)\b"
)
_WISH = re.compile(r"\b(?:want|wanna|need|like|wish|demand|require|please|pls)\b")
_ASKS = re.compile(
    rf"{_WISH.pattern}|\b(?:expect|give me|(?:can|could) (?:i|you))\b|[要请想]|[给帮]我|麻烦|赶紧"
)
_WISH_STARTS = re.compile(r"(?<![不没别要想用])(?=想|我要|[给帮]我)")
_EXISTING_THING = re.compile(r"(?:(?:my|the) (\w+)|(\w+) (?:status|progress|eta))\b")


def without_questions(text: str, subjects: Container[str], names: Container[str] = ()) -> str | None:
    """Return what a message asks to have done, without its questions; None if it has no question.

    `subjects` are the stems that name things to do, and `names` those among them in a tool's own name.
    """
    clauses = _clauses(text)
    others = [
        clause
        for clause in clauses
        if not (is_question(clause, subjects) or _mentions_existing(clause, names))
    ]
    if len(others) == len(clauses):
        return None
    # "I asked for a refund. Any news?" tells what the question is about, and asks for nothing new.
    return "\n".join(clause for clause in others if _WISH.search(clause) or not _STATEMENT.match(clause))


def request_clauses(text: str, names: Container[str]) -> str:
    """Keep the clauses that ask for something, are terse ("full refund"), or start with a word of a tool's name."""
    return "\n".join(
        # Without "I want a", which is like too many phrases.
        " ".join(word for word in said if is_content(word) or not word.isascii())
        for clause in _clauses(_WISH_STARTS.sub(",", text))
        if not REFUSAL.search(clause.strip())
        and (said := words(clause))
        and (stem(said[0]) in names or _ASKS.search(clause) or _is_terse(said, names))
    )


def is_question(clause: str, subjects: Container[str]) -> bool:
    """Whether a lower-case clause seeks information before it names a subject, as "refund what I paid" does."""
    *how_to, rest = _HOW_TO.split(" ".join(words(clause)))
    if _ASKING_IN_CHINESE.search(clause) or (not how_to and _YES_OR_NO.match(rest)):
        return True
    for word in re.finditer(r"\S+", rest):
        if _ASKING.match(rest, word.start()):
            return True
        if is_content(word[0]) and stem(word[0]) in subjects:
            break
    return False


def _is_terse(said: list[str], names: Container[str]) -> bool:
    # A name is English, so in Chinese it is any lone word that does not tell what happened, as 坏了 does.
    return len(said) == 2 and (
        stem(said[1]) in names or not (said[1].isascii() or said[1] in "了差" or said[0] == "不")
    )


def _mentions_existing(clause: str, names: Container[str]) -> bool:
    """Whether the clause is about something that already exists, as in "my refund never came"."""
    thing = _EXISTING_THING.match(clause.strip())
    return bool(
        thing and stem(thing[1] or thing[2]) in names and not (_WISH.search(clause) or "should" in clause)
    )


def _clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(normal(text).lower().replace("'", ""))
