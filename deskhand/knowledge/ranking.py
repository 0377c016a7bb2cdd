"""From scores by words and by meaning to the few passages that a search returns, or to none."""

from collections import defaultdict
from collections.abc import Mapping

from deskhand.knowledge.passage import Entry
from deskhand.knowledge.words import WordQuery

CANDIDATES = 100
_MIN_COVERAGE = 0.25  # the share of a question's words that an article must have for anything to fit
_MIN_NEARNESS = 0.3  # or how near in meaning it must be
_OF_THE_BEST = 0.5  # a passage that scores less than this, beside the best, is left out
_SAME_ARTICLE = 0.6  # what is left of the score of an article's next passage, so that others get a place
_LEADING = 5


def best(
    entries: Mapping[int, Entry],
    query: WordQuery,
    by_words: Mapping[int, float],
    by_meaning: Mapping[int, float],
    limit: int,
) -> list[Entry]:
    scores: defaultdict[int, float] = defaultdict(float)
    if any(
        query.coverage(entries[number].passage) >= _MIN_COVERAGE for number in _ranked(by_words)[:_LEADING]
    ):
        both = [by_words, by_meaning]
    elif any(nearness >= _MIN_NEARNESS for nearness in by_meaning.values()):
        both = [by_meaning]
    else:
        return []
    for each in filter(None, both):
        top = max(each.values())
        for number, score in each.items():
            scores[number] += score / top

    share: defaultdict[str, float] = defaultdict(lambda: 1.0)
    floor = _OF_THE_BEST * max(scores.values())
    for number in _ranked(scores):
        scores[number] *= share[entries[number].path]
        share[entries[number].path] *= _SAME_ARTICLE
    return [entries[number] for number in _ranked(scores)[:limit] if scores[number] >= floor]


def _ranked(scores: Mapping[int, float]) -> list[int]:
    return sorted(scores, key=lambda number: (-scores[number], number))
