"""Ranking passages by their words: BM25 in an in-memory Tantivy index.

English words are stemmed. A script with no spaces, such as Chinese, is indexed by characters and by pairs of them.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from itertools import pairwise

from tantivy import (
    Document,
    Filter,
    Index,
    Occur,
    Query,
    SchemaBuilder,
    Searcher,
    TextAnalyzerBuilder,
    Tokenizer,
)

from deskhand.knowledge.passage import Entry, Passage
from deskhand.llm.terms import is_content
from deskhand.records.history.terms import UNSPACED_RUN

MAX_TERMS = 120
_ANYONE = " "  # No role has a space in it.
_FUNCTION_WORD = 0.2  # what "the" or 的 counts for, beside 1 for any other word
_NEIGHBOURS = 0.3  # what two words count for again when they stand together
_GUESSED = 0.4  # how far a word covers the one that was corrected to it
_MIN_LIKENESS, _MOST_COMPARED = 0.8, 300
_HEAP_BYTES = 50_000_000
_ASKING = frozenset(
    [
        "ask",
        "check",
        "explain",
        "find",
        "info",
        "information",
        "question",
        "read",
        "understand",
        "wonder",
        "wondering",
    ]
)
_APOSTROPHE = re.compile(r"(?<=\w)['’](?:s\b)?")
_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")

_SPLITTER = (
    TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(60)).filter(Filter.lowercase()).build()
)
_ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(60))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_SCHEMA = (
    SchemaBuilder()
    .add_unsigned_field("number", indexed=True, fast=True)
    .add_text_field("roles", tokenizer_name="raw", index_option="basic")
    .add_text_field("text", tokenizer_name="words")
    .build()
)


class WordIndex:
    """Holds passages by number. One thread may change it while others search."""

    def __init__(self) -> None:
        self._index = Index(_SCHEMA)
        self._index.config_reader("manual")
        self._index.register_tokenizer("words", _ANALYZER)

    def change(self, removed: Iterable[int], added: Mapping[int, Entry]) -> Searcher:
        """Return a view of the index as it then is, which later changes leave alone."""
        with self._index.writer(_HEAP_BYTES, num_threads=1) as writer:
            for number in removed:
                writer.delete_documents_by_query(Query.term_query(_SCHEMA, "number", number))
            for number, entry in added.items():
                document = Document(text=_indexed(entry.passage), roles=sorted(entry.roles) or [_ANYONE])
                document.add_unsigned("number", number)
                writer.add_document(document)
        self._index.reload()
        return self._index.searcher()


class WordQuery:
    def __init__(self, searcher: Searcher, text: str) -> None:
        self._searcher, spaced = searcher, _spaced(text)
        words = list(zip(_SPLITTER.analyze(spaced), _ANALYZER.analyze(spaced), strict=True))[:MAX_TERMS]
        self._typed = {term for _, term in words}
        words = [(word, self._corrected(term) if _is_content(word) else term) for word, term in words]
        self._terms = [term for _, term in words]
        self._content = {term for word, term in words if _is_content(word)}

    def scores(self, roles: Collection[str], limit: int) -> dict[int, float]:
        """Return the BM25 scores of the best passages that these roles may find, by number."""
        if not self._content:
            return {}
        weighted = [
            (Query.term_query(_SCHEMA, "text", term, "freq"), 1 if term in self._content else _FUNCTION_WORD)
            for term in dict.fromkeys(self._terms)
        ]
        content = [term for term in self._terms if term in self._content and not UNSPACED_RUN.match(term)]
        weighted += [
            (Query.phrase_query(_SCHEMA, "text", [*pair], slop=2), _NEIGHBOURS)
            for pair in dict.fromkeys(pairwise(content))
        ]
        words = Query.boolean_query([(Occur.Should, Query.boost_query(*each)) for each in weighted])
        allowed = Query.const_score_query(Query.term_set_query(_SCHEMA, "roles", [_ANYONE, *roles]), 0)
        query = Query.boolean_query([(Occur.Must, words), (Occur.Must, allowed)])
        hits = self._searcher.search(query, limit, count=False).hits
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return {int(number or 0): score for number, (score, _) in zip(numbers, hits, strict=True)}

    def coverage(self, passage: Passage) -> float:
        """Return the share of the query's content that the passage has, with rare words counting for more."""
        # Each passage of an article repeats its title, which makes its subject look common.
        title = set(_ANALYZER.analyze(_spaced(passage.title)))
        weights = {
            term: self._rarity(1 if term in title else self._searcher.doc_freq("text", term))
            for term in self._content
        }
        held = weights.keys() & _ANALYZER.analyze(_indexed(passage))
        sure = sum(weights[term] * (1 if term in self._typed else _GUESSED) for term in held)
        return sure / sum(weights.values()) if held else 0.0

    def _corrected(self, term: str) -> str:
        """Take a word that no article has for a typo, or another form, of the nearest one that begins like it."""
        if len(term) < 5 or not term.isalpha() or self._searcher.doc_freq("text", term):
            return term
        known = [each for each, _ in self._searcher.terms_with_prefix("text", term[:2], limit=_MOST_COMPARED)]
        return next(iter(get_close_matches(term, known, n=1, cutoff=_MIN_LIKENESS)), term)

    def _rarity(self, passages: int) -> float:
        return math.log(1 + (self._searcher.num_docs + 1) / (passages + 1))


def _indexed(passage: Passage) -> str:
    return _spaced(f"{passage.title}\n{_LINK_TARGET.sub('] ', passage.text)}")


def _spaced(text: str) -> str:
    """Put spaces between the terms of a text: 退款期 becomes 退 款 期 退款 款期."""
    if not text.isascii():
        text = UNSPACED_RUN.sub(_characters_and_pairs, unicodedata.normalize("NFKC", text))
    return _APOSTROPHE.sub("", text) if "'" in text or "’" in text else text


def _characters_and_pairs(run: re.Match[str]) -> str:
    return " ".join(["", *run[0], *map("".join, pairwise(run[0])), ""])


def _is_content(word: str) -> bool:
    return (
        all(map(is_content, word)) if UNSPACED_RUN.match(word) else is_content(word) and word not in _ASKING
    )
