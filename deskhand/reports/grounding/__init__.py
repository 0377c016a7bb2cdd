"""Finds the figures in a model's answer that no tool result supports."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from deskhand.codec import dumps
from deskhand.reports.grounding.evidence import Evidence
from deskhand.reports.grounding.figures import Figure, find_figures

_SENTENCE_END = re.compile(r"\n|[。！？]|[.!?](?=\s+[A-Z])")


def unsupported(answer: str, results: Iterable[Any], asked: str | Iterable[str]) -> list[str]:
    """Return the figures in `answer` that neither `results` (oldest first) nor the user's words support.

    A result is a tool message's text, or the value that the tool returned.
    """
    figures = list(find_figures(answer))
    if not figures:
        return []
    texts = (result if isinstance(result, str) else dumps(result) for result in results)
    evidence = Evidence(texts, [asked] if isinstance(asked, str) else asked, answer.casefold())
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(answer)), len(answer)]
    sentences: defaultdict[int, list[Figure]] = defaultdict(list)
    for figure in figures:
        sentences[bisect_left(ends, figure.at + 1)].append(figure)
    found = []
    for at, cited in sentences.items():
        before, sentence = answer[ends[max(at - 2, 0)] : ends[at - 1]], answer[ends[at - 1] : ends[at]]
        found += evidence.unsupported(cited, sentence.casefold(), before.casefold())
    return list(dict.fromkeys(figure.text for figure in found))
