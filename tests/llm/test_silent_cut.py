"""A server that cuts a request to fit its window, and says nothing."""

import json

import pytest
from langchain_core.messages import AIMessage, ToolMessage

from deskhand.llm.faults import TooLong
from deskhand.llm.transport import Transport
from tests.llm.conftest import Ears


def ollama(window=4096, fingerprint="fp_ollama"):
    """Like Ollama: drop the oldest messages but the system's and the last, and then tokens. Say what was read."""

    def next_turn(request):
        system, *turns = request["messages"]

        def count():
            return len(json.dumps([request["tools"], system, turns])) // 4

        while count() > window and len(turns) > 1:
            turns.pop(0)
        text = "Whole." if count() <= window and len(turns) + 1 == len(request["messages"]) else "Cut."
        choice = {"message": {"content": text}}
        body = {
            "system_fingerprint": fingerprint,
            "choices": [choice],
            "usage": {"prompt_tokens": min(window, count())},
        }
        return {"raw": {"status": 200, "headers": {}, "body": body}}

    return next_turn


def looked_up(question, result):
    called = AIMessage("", tool_calls=[{"id": "a", "name": "refund", "args": {}}])
    return ["q" * question, called, ToolMessage("r" * result, tool_call_id="a")]


@pytest.fixture
def heard(monkeypatch):
    """All that was ever streamed, even if it was then taken back."""
    pieces = []
    monkeypatch.setattr(Ears, "hear", lambda self, text: pieces.append(text))
    return pieces


@pytest.mark.parametrize("fingerprint", ["fp_ollama", None], ids=["direct", "behind a proxy"])
@pytest.mark.parametrize("history", [["q" * 30_000], looked_up(16_000, 5000)], ids=["tokens", "the question"])
def test_a_cut_request_is_never_answered(ask, server, heard, fingerprint, history):
    server.next_turn = ollama(fingerprint=fingerprint)
    with pytest.raises(TooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask(history=history)
    assert not (fingerprint and heard)


@pytest.mark.parametrize("result", range(15_000, 17_000, 100))
def test_even_a_short_question_is_not_lost_at_the_edge(ask, server, heard, result):
    server.next_turn = ollama()
    assert (ask(history=looked_up(40, result)).text, heard) == ("Whole.", ["Whole."])


@pytest.mark.parametrize("fingerprint", ["fp_ollama", None])
def test_a_large_request_that_fits_is_answered(ask, server, fingerprint):
    server.next_turn = ollama(32768, fingerprint)
    for size in (14_000, 60_000):
        assert ask(history=["q" * size]).text == "Whole."


def test_a_request_well_within_ollamas_window_is_sent_once(ask, server, monkeypatch):
    async def get(self, path):
        assert str(self._url_of(path)) == server.url.replace("/v1", "/api/ps")
        return {"models": [{"name": "m:latest", "context_length": 32768}]}

    monkeypatch.setattr(Transport, "get", get)
    server.next_turn = ollama(32768)
    assert (ask(history=looked_up(40, 16_000)).text, len(server.requests)) == ("Whole.", 1)


def test_a_template_that_misses_the_question_is_no_outage(ask):
    with pytest.raises(TooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask({"status": 500, "error": {"message": "no user query found in messages"}})
