"""When the offline model searches the help articles. It does not know their subjects, so they get what is left."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from deskhand.language import plain_answer
from deskhand.llm.classifier import SURE, ends
from deskhand.llm.offline import answers, policy
from deskhand.llm.offline.filling import Form
from deskhand.llm.offline.history import Turn
from deskhand.llm.offline.intent import Intent
from deskhand.llm.offline.markdown import parse
from deskhand.llm.offline.wording import Wording
from deskhand.llm.routing import GENERAL_QUESTION
from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import REFUSAL, content, normal, spaced
from deskhand.sources import SEARCH_HELP, passages_in

_CLOSING = re.compile(
    r"\b(?:bye|goodbye|thanks?|thank you|that'?s (?:all|it|everything)|have a \w+ (?:day|evening|night|weekend)"
    r"|never ?mind|no (?:problem|complaints?))\b|^\W*(?:yes|yeah|yep|sure|nope|great|good|fine|cool|perfect)\W*$"
    r"|再见|拜拜|谢谢|辛苦|没(?:别的|其他)?(?:事|问题)了|算了|^\W*(?:好的?|行|嗯+|对)\W*$",
    re.IGNORECASE,
)
_QUESTION_MARK = re.compile(r"[?吗]")
_WHAT_IF = re.compile(r"\W*what (?:happens )?if\b", re.IGNORECASE)


class Articles:
    def __init__(self, forms: Mapping[str, Form], pick: Callable[[str], Form | None]) -> None:
        self._forms, self._pick = forms, pick
        search = forms.get(SEARCH_HELP)
        self._search = search if search and "query" in search.slots else None

    def before_all(
        self, picked: Form | None, text: str, memo: Mapping[str, Any], say: Wording
    ) -> Intent | str | None:
        """Take an answer to the offer of a person, and a question on the rules for refunds, whatever else waits."""
        if "unanswered" in memo and (agrees := plain_answer(text)) is not None:
            person = self._pick("I want to talk to a human") if agrees else None
            return Intent(person, person.fill(memo["unanswered"]).values) if person else say.dropped
        if policy.asks_about_policy(text) and not (picked and self._may_take_policy_question(picked, text)):
            return self._searching(text, say)
        return None

    def instead_of(self, picked: Form | None, score: float, text: str, say: Wording) -> Intent | str | None:
        """Take a new request that fits no other tool, or fits one only by chance."""
        if picked is None:
            is_taken = _is_worth_a_search(text)
        elif picked is self._search:
            is_taken = True
        elif self._search is None or policy.has_id(text):
            is_taken = False
        elif _refunds(picked) and not policy.mentions_refund(text):
            is_taken = policy.has_question(text)
        else:
            is_named = content(text) & content(spaced(picked.tool.name))
            is_general = score < SURE and not is_named and GENERAL_QUESTION.match(normal(text[:100]))
            is_taken = bool(_WHAT_IF.match(text) or (is_general and not _refunds(picked)))
        return self._searching(text, say) if is_taken else None

    def _may_take_policy_question(self, picked: Form, text: str) -> bool:
        """A tool may look up the refund that is meant, or do something else that the message asks for."""
        if picked.reads:
            return self._search is None or policy.is_about_own_refund(text)
        return not _refunds(picked) and self._pick(policy.without_refunds(text)) is picked

    def _searching(self, text: str, say: Wording) -> Intent | str:
        if self._search:
            return Intent(self._search, {"query": [ends(text)]})
        return answers.abilities(say.nothing_fits, self._forms.values(), say)


def offer_in(turn: Turn) -> dict[str, Any]:
    """Return the note for an answer that offers a person, so that a yes can take it up."""
    found_nothing = any(
        passages_in(each.name, parse(each.text)) == [] for each in turn.replies if each.name == SEARCH_HELP
    )
    return {"offline": {"unanswered": ends(turn.text)}} if found_nothing else {}


def _refunds(form: Form) -> bool:
    return not form.reads and policy.mentions_refund(spaced(form.tool.name))


def _is_worth_a_search(text: str) -> bool:
    text = normal(ends(text))
    if not content(SMALL_TALK.sub(" ", text)):
        return False
    return bool(_QUESTION_MARK.search(text)) or not (_CLOSING.search(text) or REFUSAL.search(text))
