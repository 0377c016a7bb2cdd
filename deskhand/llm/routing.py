"""Which agent takes a message, decided with no model call."""

import re
from collections.abc import Mapping, Sequence

from deskhand.llm.classifier import FITS, SURE, Classifier, Described, Subject
from deskhand.llm.terms import normal
from deskhand.sources import SEARCH_HELP

TRANSFER = "transfer_to_"
"""What the name of the tool that passes a conversation to another agent starts with."""

FOLLOW_UP = re.compile(
    r"\W{0,3}(?:(?:ok|okay|thanks|great)\W{1,3})?"
    r"(?:(?:and|also|now|same|only|by|per|for|in|(?:what|how) about)\b"
    r"|那|再|还有|换成|改成|按|.{1,12}呢\W{0,3}$)",
    re.IGNORECASE,
)
"""How a message starts when it leans on the one before."""

GENERAL_QUESTION = re.compile(
    r"\W{0,3}(?:(?:hi|hello|hey)\W{1,3})?"
    r"(?:(?:do|are) you|can i|how do i|what (?:happens )?if)\b"
    r"|(?:请问)?(?:你们)?(?:可以|支持|能不能|如果)",
    re.IGNORECASE,
)
"""How a message starts that a help article may answer, unless it clearly fits a tool."""


class Router:
    def __init__(self, agents: Mapping[str, tuple[str, Sequence[Described]]]) -> None:
        # A tool that agents share is scored once, so that sharing does not make its words look common.
        subjects: dict[int, Described] = {}
        self._owners: dict[int, list[str]] = {}
        for name, (description, tools) in agents.items():
            for subject in (Subject(name, description), *tools):
                subjects[id(subject)] = subject
                self._owners.setdefault(id(subject), []).append(name)
        self._with_articles = {
            name for name, (_, tools) in agents.items() if any(tool.name == SEARCH_HELP for tool in tools)
        }
        self._classifier = Classifier(list(subjects.values()))

    def choose(self, text: str, allowed: Sequence[str], current: str | None, *, asking: bool = False) -> str:
        """The best of the allowed agents. `asking` says that the current one awaits an answer."""
        if len(allowed) == 1:
            return allowed[0]
        scores = dict.fromkeys(allowed, 0.0)
        for owners, score in zip(self._owners.values(), self._classifier.scores(text), strict=True):
            for name in scores.keys() & owners:
                # A counterexample is still the agent's subject, but yields to a tool that is meant for it.
                scores[name] = max(scores[name], score.fit, 0.7 * score.against)
        best = max(scores, key=scores.__getitem__)
        if current is None or current not in scores:
            # A wordy message fits nothing well, but may still be far nearer to one agent.
            floor = min(FITS, FITS / 2 + scores[allowed[0]])
            if allowed[0] in self._with_articles and GENERAL_QUESTION.match(normal(text[:100])):
                floor = SURE
            return best if scores[best] >= floor else allowed[0]
        floor, lead = 0.3, 1.25
        if asking or FOLLOW_UP.match(normal(text[:100])):
            floor, lead = SURE, 2.0
        return best if scores[best] >= max(floor, lead * scores[current]) else current
