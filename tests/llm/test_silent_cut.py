"""A server that cuts a request to fit its window, and says nothing."""

import json

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_openai import ChatOpenAI

from deskhand.llm.faults import TooLong
from deskhand.llm.transport import Transport
from tests.llm.conftest import Ears


def ollama(window=4096, fingerprint="fp_ollama"):
    """Like Ollama: drop the oldest messages but the system's and the last, and then tokens. Say what was read."""

    def next_turn(request):
        system, *turns = request["messages"]

        def count():
            return len(json.dumps([request.get("tools"), system, turns])) // 4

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


def counted(tokens):
    body = {"choices": [{"message": {"content": "Whole."}}], "usage": {"prompt_tokens": tokens}}
    return {"raw": {"status": 200, "headers": {}, "body": body}}


def test_a_probe_that_fails_does_not_cost_the_reply(ask, server):
    assert ask(counted(3300), {"status": 429}, history=["q" * 16_000]).text == "Whole."
    assert len(server.requests) == 2


@pytest.mark.parametrize("tokens", [1000, 4096])
def test_a_server_that_always_reports_the_same_count_is_not_ollama(ask, server, tokens):
    for _ in range(2):
        assert ask(counted(tokens), history=["q" * 16_000]).text == "Whole."
    assert len(server.requests) == 4


def test_a_cut_is_seen_through_langchains_openai_model(ask, server):
    def next_turn(request):
        usage = {"prompt_tokens": 4096, "completion_tokens": 1} if "stream_options" in request else None
        choice = {"index": 0, "delta": {"role": "assistant", "content": "Cut."}, "finish_reason": "stop"}
        chunk = {"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage}
        return {"raw": {"status": 200, "headers": {}, "body": f"data: {json.dumps(chunk)}\n\n"}}

    server.next_turn = next_turn
    with pytest.raises(TooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask(history=["q" * 30_000], model=ChatOpenAI(model="m", base_url=server.url, max_retries=0))
    assert server.requests[-1]["max_completion_tokens"] == 16


def test_a_template_that_misses_the_question_is_no_outage(ask):
    with pytest.raises(TooLong, match="OLLAMA_CONTEXT_LENGTH"):
        ask({"status": 500, "error": {"message": "no user query found in messages"}})
