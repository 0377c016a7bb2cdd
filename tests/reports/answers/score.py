"""Scores the figure check on generated answers."""

from deskhand.reports.grounding import unsupported
from tests.reports.answers.writer import answers


def mistakes(scenes, phrasings, count=200, seed=18):
    """Return the wrong answers whose planted figure was not named, and the right answers that were flagged."""
    missed = [
        (text, planted, fault)
        for text, result, planted, fault in answers(scenes, phrasings, count, wrong=True, seed=seed)
        if not any(figure in planted for figure in unsupported(text, [result], ""))
    ]
    flagged = [
        (text, found)
        for text, result, _, _ in answers(scenes, phrasings, count, wrong=False, seed=seed)
        if (found := unsupported(text, [result], ""))
    ]
    return missed, flagged
