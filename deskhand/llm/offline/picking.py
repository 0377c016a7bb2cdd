"""Which tool a message is for. A question about a write is weak evidence for making it."""

import re
from collections.abc import Sequence

from deskhand.llm.classifier import FITS, SURE, Classifier, Described, Score, Subject, ends
from deskhand.llm.offline.questions import is_question, wishes, without_questions
from deskhand.llm.terms import REFUSAL, content, normal, spaced, terms

_ASKED_ABOUT = 0.4  # what is left of a write's score when the message only asks about it
_UNASKED = 0.75  # and of what a tool's questions say, when the message does not look like one
_WORTH_A_WRITE = 0.26  # an id and a stray word reach FITS
_ALIKE = 0.35  # the score from which a message is plainly like a counterexample
_LOOKS_UP = {"get", "find", "list", "search", "fetch", "query", "lookup", "calculate", "convert", "estimate"}


class Picker:
    def __init__(self, tools: Sequence[Described]) -> None:
        self._writes = {n for n, tool in enumerate(tools) if _is_write(tool)}
        phrases = (text for n in self._writes for text in (spaced(tools[n].name), *tools[n].examples))
        self._subjects = content("\n".join(phrases))
        self._names = [content(spaced(tool.name)) for tool in tools]
        self._verbs = {word for n in self._writes for word in self._names[n]}
        self._any = Classifier(tools)
        # Without the questions, so that "where is my refund?" does not make "refund" a word of look-ups.
        self._wishes = Classifier(
            [
                Subject(
                    tool.name,
                    tool.description,
                    tool.examples if n in self._writes else self._statements(tool.examples),
                    self._statements(tool.counterexamples),
                    tool.parameters,
                )
                for n, tool in enumerate(tools)
            ]
        )

    def pick(self, text: str) -> tuple[int, float] | None:
        """The position of the tool that fits best and its score, or None when nothing fits."""
        text = ends(text)
        scores = self._any.scores(text)
        wish = without_questions(text, self._subjects, self._verbs)
        wished = self._wishes.scores(text if wish is None else wish)
        said = content(text)
        named = {n for n, name in enumerate(self._names) if name and name <= said}
        fitting = {n: scores[n].fit for n in _fitting(scores, named) if n not in self._writes}
        if wish is None:
            fitting = {n: max(_UNASKED * fit, min(fit, wished[n].fit)) for n, fit in fitting.items()}
        else:
            doubted = [Score(_ASKED_ABOUT * fit, against) for fit, against in scores]
            fitting |= {n: doubted[n].fit for n in _fitting(doubted, named) & self._writes}
        found = terms(text)
        refused = {word for word in self._verbs if f"!{word}" in found and word not in found}
        for n in _fitting(wished, named) & self._writes:
            if wished[n].fit < _WORTH_A_WRITE or refused & self._names[n]:
                continue
            # A question that was not seen for one may still be among the counterexamples.
            if wish is not None or wished[n].fit > _UNASKED * scores[n].against:
                fitting[n] = wished[n].fit
        best = max(sorted(fitting.items()), key=lambda pair: pair[1], default=None)
        if best and best[0] in self._writes:
            # "It came broken, please refund it": what is asked for counts for more than the story.
            asked = self._wishes.scores(wishes(text if wish is None else wish, self._verbs))
            n = max(sorted(self._writes), key=lambda n: asked[n].fit)
            if asked[n].fit > max(SURE, asked[n].against):
                return n, best[1]
        return best

    def is_ruled_out(self, text: str) -> bool:
        """Whether a message that is no question turns something down, or is like a counterexample."""
        if without_questions(text, self._subjects) is not None:
            return False
        scores = self._any.scores(text)
        return bool(REFUSAL.search(normal(text))) or any(
            against > max(_ALIKE, fit) for fit, against in scores
        )

    def _statements(self, phrases: Sequence[str]) -> list[str]:
        return [text for text in phrases if without_questions(text, self._subjects) is None]


def _fitting(scores: Sequence[Score], named: set[int]) -> set[int]:
    # One tool's counterexample must not fall through to the next, unless that one is plainly meant or named.
    floor = 0.9 * max((score.against for score in scores), default=0.0)
    return {
        n
        for n, (fit, against) in enumerate(scores)
        if fit > max(FITS, against) and (fit >= floor or fit - against >= SURE or n in named)
    }


def _is_write(tool: Described) -> bool:
    """Many a look-up is not marked `read_only`, so its name, description and examples count too."""
    verbs = [re.split(r"\W", text)[0] for text in (spaced(tool.name), tool.description.lower())]
    if getattr(tool, "read_only", False) or any(verb in _LOOKS_UP or is_question(verb, ()) for verb in verbs):
        return False
    questions = sum(without_questions(example, ()) is not None for example in tool.examples)
    return 2 * questions <= len(tool.examples)
