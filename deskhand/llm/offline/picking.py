"""Picks the tool for a message. A question about a write is weak evidence for making it."""

import re
from collections.abc import Sequence

from deskhand.llm.classifier import FITS, SURE, Classifier, Described, Score, Subject, ends
from deskhand.llm.offline.questions import is_question, request_clauses, without_questions
from deskhand.llm.terms import REFUSAL, content, normal, spaced, terms

_QUESTION_FACTOR = 0.4  # what is left of a write's score when the message only asks about it
_STATEMENT_FACTOR = 0.75  # what is left of a match with a tool's questions when the message is not one
_MIN_WRITE_SCORE = 0.26  # an id and a stray word reach FITS
_COUNTEREXAMPLE_SCORE = 0.35  # the score from which a message is clearly like a counterexample
_LOOKUP_VERBS = {
    "get",
    "find",
    "list",
    "search",
    "fetch",
    "query",
    "lookup",
    "calculate",
    "convert",
    "estimate",
}


class Picker:
    def __init__(self, tools: Sequence[Described]) -> None:
        self._writes = {n for n, tool in enumerate(tools) if _is_write(tool)}
        phrases = (text for n in self._writes for text in (spaced(tools[n].name), *tools[n].examples))
        self._subjects = content("\n".join(phrases))
        self._names = [content(spaced(tool.name)) for tool in tools]
        self._verbs = {word for n in self._writes for word in self._names[n]}
        self._all_phrases = Classifier(tools)
        # Without the questions, so that "where is my refund?" does not make "refund" a word of look-ups.
        self._requests_only = Classifier(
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
        """Return the index and score of the tool that fits best, or None when nothing fits."""
        text = ends(text)
        scores = self._all_phrases.scores(text)
        request = without_questions(text, self._subjects, self._verbs)
        request_scores = self._requests_only.scores(text if request is None else request)
        said = content(text)
        named = {n for n, name in enumerate(self._names) if name and name <= said}
        fitting = {n: scores[n].fit for n in _fitting(scores, named) if n not in self._writes}
        if request is None:
            fitting = {
                n: max(_STATEMENT_FACTOR * fit, min(fit, request_scores[n].fit)) for n, fit in fitting.items()
            }
        else:
            discounted = [Score(_QUESTION_FACTOR * fit, against) for fit, against in scores]
            fitting |= {n: discounted[n].fit for n in _fitting(discounted, named) & self._writes}
        found = terms(text)
        refused = {word for word in self._verbs if f"!{word}" in found and word not in found}
        for n in _fitting(request_scores, named) & self._writes:
            if request_scores[n].fit < _MIN_WRITE_SCORE or refused & self._names[n]:
                continue
            # A question that was not recognised as one may still be among the counterexamples.
            if request is not None or request_scores[n].fit > _STATEMENT_FACTOR * scores[n].against:
                fitting[n] = request_scores[n].fit
        best = max(sorted(fitting.items()), key=lambda pair: pair[1], default=None)
        if best and best[0] in self._writes:
            # "It came broken, please refund it": what is asked for counts for more than the background.
            asked = self._requests_only.scores(
                request_clauses(text if request is None else request, self._verbs)
            )
            n = max(sorted(self._writes), key=lambda n: asked[n].fit)
            if asked[n].fit > max(SURE, asked[n].against):
                return n, best[1]
        return best

    def is_ruled_out(self, text: str) -> bool:
        """Whether a message that is not a question declines something, or is like a counterexample."""
        if without_questions(text, self._subjects) is not None:
            return False
        scores = self._all_phrases.scores(text)
        return bool(REFUSAL.search(normal(text))) or any(
            against > max(_COUNTEREXAMPLE_SCORE, fit) for fit, against in scores
        )

    def _statements(self, phrases: Sequence[str]) -> list[str]:
        return [text for text in phrases if without_questions(text, self._subjects) is None]


def _fitting(scores: Sequence[Score], named: set[int]) -> set[int]:
    # One tool's counterexample must not fall through to the next, unless that one is clearly meant or named.
    floor = 0.9 * max((score.against for score in scores), default=0.0)
    return {
        n
        for n, (fit, against) in enumerate(scores)
        if fit > max(FITS, against) and (fit >= floor or fit - against >= SURE or n in named)
    }


def _is_write(tool: Described) -> bool:
    """Guess whether a tool writes. Many look-ups lack `read_only`, so its name and text count too."""
    verbs = [re.split(r"\W", text)[0] for text in (spaced(tool.name), tool.description.lower())]
    if getattr(tool, "read_only", False) or any(
        verb in _LOOKUP_VERBS or is_question(verb, ()) for verb in verbs
    ):
        return False
    questions = sum(without_questions(example, ()) is not None for example in tool.examples)
    return 2 * questions <= len(tool.examples)
