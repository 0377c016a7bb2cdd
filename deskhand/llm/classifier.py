"""Scores which tool a request is about, by the words that it shares with each tool's own text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import is_content, spaced, stem, terms

FITS = 0.2
"""A lower score is chance."""
SURE = 0.45
"""From this score up, a message is clearly a request."""

_END_LENGTH = 1000  # characters from each end of a long message: the request is at the start or the end
_MAX_SENTENCES = 60
_ID_BONUS = 0.12  # what an id of a tool's own kind adds
_OTHER_ID_FACTOR = 0.8  # what is left of a score when the only id is of another tool's kind
_NEAREST_WEIGHT = 0.4  # the nearest phrase's part of a score; the rest is the words' votes
_HALF_VOTE = 0.7  # the uses that earn a word half a vote
_SHORT_PHRASE = 2.5  # words in a phrase that is short enough for each to count as a whole use
_UNKNOWN_WORD, _UNKNOWN_PAIR = 0.55, 0.4  # beside 1 for a term that only one tool has
_ID_PREFIX = re.compile(r"\b([A-Za-z]{2,8})-\d", re.ASCII)
_SENTENCE_END = re.compile(r"[.!?;]\s+|[\n。！？；]")
_NOT_FOR = re.compile(
    r"\b(?:not for|not to|not when|never|do not use|don't use)\b|不用于|不适用", re.IGNORECASE
)


class Described(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def examples(self) -> Sequence[str]: ...
    @property
    def counterexamples(self) -> Sequence[str]: ...
    @property
    def parameters(self) -> Mapping[str, Any]: ...


def are_shared(tools: Sequence[Described]) -> bool:
    """Whether what is made of these tools may be cached by their names, and used for other threads."""
    return not any(hasattr(tool, "is_for_one_thread") for tool in tools)


@dataclass(frozen=True)
class Subject:
    """Text to score like a tool's, such as an agent's name and description."""

    name: str
    description: str
    examples: Sequence[str] = ()
    counterexamples: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)


class Score(NamedTuple):
    """A request's similarity to a tool's own text, and to its counterexamples; each from 0 to about 1."""

    fit: float
    against: float


class Classifier:
    """Scores a request by its nearest phrase, and by how distinctive each of its words is for the tool.

    The nearest phrase separates requests that share words. The words' votes level off after a few uses,
    so a tool with only a docstring can beat one with fifty examples.
    """

    def __init__(self, tools: Sequence[Described]) -> None:
        self._size = len(tools)
        # An id of another kind lowers these tools' scores. A plain look-up may still be wanted.
        self._id_sensitive = {
            n for n, tool in enumerate(tools) if family(tool) or not getattr(tool, "read_only", False)
        }
        # Tool n has two labels: 2n for its own text and 2n + 1 for its counterexamples.
        phrases = []
        self._id_users: defaultdict[str, set[int]] = defaultdict(set)
        for n, tool in enumerate(tools):
            for against, text, weight in _weighted_phrases(tool):
                phrases.append((2 * n + 1 if against else 2 * n, terms(text), weight))
                if not against:
                    for prefix in _id_prefixes(text):
                        self._id_users[prefix].add(n)
        uses: defaultdict[str, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        for label, found, weight in phrases:
            # A word in a long phrase is more often incidental.
            use = weight * min(
                1.0, _SHORT_PHRASE / max(1.0, sum(w for term, w in found.items() if " " not in term))
            )
            for term in found:
                uses[term][label] += use

        # A word that a family's tools share counts once towards its frequency.
        families = [family(tool) or n for n, tool in enumerate(tools)]
        heads = [families.index(each) for each in families]
        self._rarity: dict[str, float] = {}
        self._votes: dict[str, list[tuple[int, float]]] = {}
        for term, counts in uses.items():
            strengths = {label: count / (count + _HALF_VOTE) for label, count in counts.items()}
            shared: dict[int, float] = {}
            for label, strength in strengths.items():
                head = 2 * heads[label // 2] + label % 2
                shared[head] = max(strength, shared.get(head, 0.0))
            total, top = sum(shared.values()), max(shared.values())
            self._rarity[term] = 1 / (1 + math.log(total / top))
            self._votes[term] = [(label, s * (s / top) ** 0.5) for label, s in strengths.items()]

        self._labels = [label for label, _, _ in phrases]
        self._phrases: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, (_, found, weight) in enumerate(phrases):
            for term, share in self._unit_vector(found).items():
                self._phrases[term].append((position, share * min(weight, 1)))

        self._misspelt: dict[str, str] = {}
        common_last = sorted(filter(str.isalpha, uses), key=lambda term: sum(uses[term].values()))
        for word in common_last:
            self._misspelt |= dict.fromkeys(_typo_keys(word), word)

    def scores(self, text: str) -> list[Score]:
        """Return a score for each tool, in the order given."""
        text = SMALL_TALK.sub(" ", ends(text))
        whole = terms(text, self._corrected_stems)
        by_id = {n for prefix in _id_prefixes(text) for n in self._id_users.get(prefix, ())}
        best = self._score(whole, {2 * n for n in by_id})
        # The request may be one sentence of a long story, or what is left beside a refusal.
        sentences = _SENTENCE_END.split(text)[:_MAX_SENTENCES]
        parts = (
            [terms(sentence, self._corrected_stems) for sentence in sentences] if len(sentences) > 1 else []
        )
        parts.append({term: weight for term, weight in whole.items() if term[0] != "!"})
        for part in parts:
            scores = self._score(part, set()) if part != whole else {}
            for label, score in scores.items():
                if label % 2 == 0 and score > scores.get(label + 1, 0.0):
                    best[label] = max(best.get(label, 0.0), 0.9 * score)
        # An id shows the subject but not the intent, so it raises a tool and its counterexamples alike.
        for n in by_id:
            best[2 * n] = _ID_BONUS + (1 - _ID_BONUS) * best.get(2 * n, 0.0)
            if 2 * n + 1 in best:
                best[2 * n + 1] = _ID_BONUS + (1 - _ID_BONUS) * best[2 * n + 1]
        if by_id:
            for n in self._id_sensitive - by_id:
                best[2 * n] = _OTHER_ID_FACTOR * best.get(2 * n, 0.0)
        return [Score(best.get(2 * n, 0.0), best.get(2 * n + 1, 0.0)) for n in range(self._size)]

    def _score(self, found: Mapping[str, float], on_subject: set[int]) -> dict[int, float]:
        """Score the labels in `on_subject`, and those that share a content word with the terms."""
        votes: defaultdict[int, float] = defaultdict(float)
        similarity: defaultdict[int, float] = defaultdict(float)
        for term, share in self._unit_vector(found).items():
            for label, vote in self._votes.get(term, ()):
                votes[label] += share * share * vote
            for position, weight in self._phrases.get(term, ()):
                similarity[position] += share * weight
            # One Chinese character is part of too many words: 闪退 is not 退款.
            if (len(term) > 1 or len(found) == 1) and any(map(is_content, term.split())):
                on_subject.update(label for label, _ in self._votes.get(term, ()))
        nearest: defaultdict[int, float] = defaultdict(float)
        for position, value in similarity.items():
            if value > nearest[label := self._labels[position]]:
                nearest[label] = value
        return {
            label: _NEAREST_WEIGHT * nearest[label] + (1 - _NEAREST_WEIGHT) * votes[label]
            for label in on_subject
        }

    def _unit_vector(self, found: Mapping[str, float]) -> dict[str, float]:
        """Return the terms as a unit vector. Unknown ones count, so that one stray shared word is not a match."""
        weights = {
            term: weight * self._rarity.get(term, _UNKNOWN_PAIR if " " in term else _UNKNOWN_WORD)
            for term, weight in found.items()
        }
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    def _corrected_stems(self, word: str) -> list[str]:
        """Return a word's stem. Correct an unknown word that is a typo of a known one, or two run together."""
        root = stem(word)
        if root in self._rarity or len(word) < 4 or not is_content(word):
            return [root]
        for cut in range(1, len(word) - 1):
            halves = [stem(word[:cut]), stem(word[cut:])]
            if " ".join(halves) in self._rarity:
                return halves
        for variant in (*_typo_keys(root), *_typo_keys(word)):
            if known := self._misspelt.get(variant):
                return [known]
        return [root]


def family(tool: Described) -> list[Any]:
    """Return the enums that a read-only tool requires.

    Tools with the same ones, such as a query and a chart, are a family.
    """
    schemas = tool.parameters.get("properties", {})
    required = [schemas.get(name, {}) for name in tool.parameters.get("required", ())]
    choices = [
        _choices(schema) or _choices(schema.get("items"))
        for schema in required
        if isinstance(schema, Mapping)
    ]
    return choices if getattr(tool, "read_only", False) and all(choices) else []


def _choices(schema: Any) -> Any:
    return schema.get("enum") if isinstance(schema, Mapping) else None


def ends(text: str) -> str:
    """Shorten a long text to its start and its end."""
    return text if len(text) <= 2 * _END_LENGTH else f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"


def _id_prefixes(text: str) -> set[str]:
    return {prefix.lower() for prefix in _ID_PREFIX.findall(text)}


def _typo_keys(word: str) -> list[str]:
    """Return keys that a word shares with its misspellings. The first letter stays: it is rarely mistyped."""
    if len(word) < 5:
        return [word] if len(word) == 4 else []
    return [word, *(word[:n] + word[n + 1 :] for n in range(1, len(word))), f"{word[:6]}…"]


def _weighted_phrases(tool: Described) -> Iterator[tuple[bool, str, float]]:
    """Yield each phrase of a tool: whether it counts against the tool, its text, and its weight in uses."""
    yield False, spaced(tool.name), 3
    for sentence in _SENTENCE_END.split(tool.description):
        use, *misuses = _NOT_FOR.split(sentence)
        yield False, use, 1 if tool.examples else 3
        yield from ((True, misuse, 0.5) for misuse in misuses)
    yield from ((False, text, 0.5) for text in _schema_text(tool.parameters))
    yield from ((False, text, 1) for text in tool.examples)
    # Counterexamples are fewer, and would lose on the very words that they share with the examples.
    weight = min(3, max(1, len(tool.examples) / max(1, len(tool.counterexamples))))
    yield from ((True, text, weight) for text in tool.counterexamples)


def _schema_text(schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for part in schema:
            yield from _schema_text(part)
    elif isinstance(schema, Mapping):
        yield from (spaced(value) for value in schema.get("enum", ()) if isinstance(value, str))
        yield from (word for synonyms in schema.get("x-synonyms", {}).values() for word in synonyms)
        for name, part in (*schema.get("properties", {}).items(), *schema.get("$defs", {}).items()):
            yield f"{spaced(name)} {part.get('description', '') if isinstance(part, Mapping) else ''}"
            yield from _schema_text(part)
        yield from _schema_text([schema.get(key) for key in ("items", "anyOf", "oneOf", "allOf")])
