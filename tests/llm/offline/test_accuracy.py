import re
from pathlib import Path

from benchmarks.offline_accuracy import accuracy, picks, read
from tests.llm.offline.shop import NOT_FOR, PHRASES
from tests.support.needs import shared_data


def plain(text):
    return " ".join(re.findall(r"\w+", text.casefold()))


def test_most_public_requests_reach_their_tool():
    right, rows = accuracy(picks(read(shared_data("questions/bitext.jsonl"))))
    assert right / rows >= 0.85


def test_no_phrase_is_a_public_request():
    public = {plain(row["text"]) for row in read(shared_data("questions/bitext.jsonl"))}
    ours = {plain(phrase) for phrases in (*PHRASES.values(), *NOT_FOR.values()) for phrase in phrases}
    assert len(public & ours) == 0


def test_every_tool_is_reached_in_other_words():
    """The classifier was developed on these model-written, model-labelled requests.

    Null is no tool but the search of the help articles, which takes whatever is left.
    """
    counts = picks(read(Path(__file__).with_name("requests.jsonl")))
    counts[None][None] += counts[None].pop("search_help")
    assert counts.keys() == {*PHRASES, None} - {"search_help"}
    for label, tools in counts.items():
        assert tools[label] / tools.total() >= 0.7, (label, tools)
