"""Telling a question about something ("where is my refund?") from a request for it ("can I get one?")."""

import re
from collections.abc import Container

from deskhand.models.terms import is_content, normal, stem, words

_CLAUSE_END = re.compile(
    r"[,.:](?!\d)|[;!?\n。]|\b(?:but|so(?! long| far)|just|otherwise)\b"
    r"|\band (?=(?:i|id|want|need|would|please)\b)|\b(?=i (?:want|demand|would like) (?:a|my)\b)"
)
# Asking how to do a thing, or whether one may, is asking for it: what follows these words decides.
_HOW_TO = re.compile(
    r"\b(?:(?:how|where|who) (?:(?:do|can|could|should|would|may) (?:i|we|one)|(?:i|we) (?:can|could)|to)"
    r"|what (?:to|(?:\w+ )?(?:i|we) (?:\w+ ){0,2}?) ?do|(?:way|steps|process|procedure) (?:to|for|of)"
    r"|is it possible|is there any chance|why (?:not|dont you))\b"
)
_YES_OR_NO = re.compile(
    r"(?:(?:hi|hello|hey|and|ok) )?(?:has|did|does|is|are|was|were|am|(?:do|have) (?:you|i)|will (?!you))\b"
)
_ASKING = re.compile(
    r"(?:wh(?:at|ere|en|o|ich|y|ether)s?|how|know|see|check(?:ing)?|track(?:ing)?|read|view|show|explain"
    r"|understand|learn|wonder(?:ing)?|curious|tell me|find out|look(?:ing)? (?:at|up|into)|follow(?:ing)? up"
    r"|(?:ask|[ie]nquire|asking) (?:about|if)|questions?|info(?:rmation)?|details|policy|policies|rules|terms"
    r"|conditions|news|status|progress|(?:any|an|for) updates?|updates|anything new"
    r"|a?waiting|promised|expecting|(?:ha(?:ve|s)nt|ha(?:ve|s) not) (?:yet )?(?:received|got|gotten|had|seen))\b"
)
_ASKING_IN_CHINESE = re.compile(
    r"什么|啥时|多久|多少|几天|哪|[怎咋]么?样|为何|是否|了[吗没]|查[一询看下]|进[度展]|了解|咨询|还没|规[定则]|政策"
)
_STATEMENT = re.compile(
    r"\s*(?:(?:hi|hello|hey|and) )?(?:i|im|ive|we|you|my|our|about|regarding|before|if)\b"
)
_WISH = re.compile(r"\b(?:want|wanna|need|like|wish|demand|require|please|pls)\b")


def without_questions(text: str, subjects: Container[str]) -> str | None:
    """What a message asks to have done, beside its questions; None if it has no question.

    `subjects` are the stems that name things to do.
    """
    clauses = _CLAUSE_END.split(normal(text).lower().replace("'", ""))
    others = [clause for clause in clauses if not is_question(clause, subjects)]
    if len(others) == len(clauses):
        return None
    # "I asked for a refund. Any news?" tells what the question is about, and asks for nothing new.
    return "\n".join(clause for clause in others if _WISH.search(clause) or not _STATEMENT.match(clause))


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
