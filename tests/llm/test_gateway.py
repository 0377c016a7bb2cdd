"""Requests, repair, the fallback and the context window."""

import json
import ssl
import subprocess
from email.utils import formatdate
from time import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from deskhand.errors import ConfigError, ModelError
from deskhand.llm import window
from deskhand.llm.faults import Filtered, TooLong, TransientModelError
from deskhand.testing.scripted import ScriptedModel, call
from tests.support.needs import free_port

OVERFLOW = {"status": 400, "error": {"message": "This model's maximum context length is 4096 tokens."}}


def test_options_are_sent_only_when_set(ask, server):
    ask("Hi.", model="o1-my-codex-local")
    ask(
        "Hi.",
        temperature=0,
        max_tokens=9,
        stop=["X"],
        extra_body={"enable_thinking": False},
        parallel_tool_calls=False,
    )
    bare, full = server.requests
    assert bare.keys() == {"model", "messages", "tools", "stream", "stream_options"}
    assert {name: full[name] for name in full.keys() - bare.keys()} == {
        "temperature": 0,
        "max_tokens": 9,
        "stop": ["X"],
        "enable_thinking": False,
        "parallel_tool_calls": False,
    }


def test_a_server_that_objects_to_a_field_is_spoken_to_in_its_own_way(ask, server):
    objections = ("Use 'max_completion_tokens' instead.", "Unknown field: stream_options")
    ask(*({"status": 400, "error": {"message": each}} for each in objections), "Hi.", max_tokens=9)
    ask("Again.", max_tokens=9)
    assert len(server.requests) == 4
    assert server.requests[3].keys() & {"max_tokens", "max_completion_tokens", "stream_options"} == {
        "max_completion_tokens"
    }


def test_an_empty_reply_goes_back_with_advice(ask, server):
    assert ask("", "<think>hm</think>", "Here.").text == "Here."
    assert "reply was empty" in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({}, 0, 0),
        ({"Retry-After": "7"}, 7, 7),
        ({"Retry-After": "soon"}, 0, 0),
        ({"Retry-After": None}, 500, 600),
    ],
)
@pytest.mark.parametrize("status", [429, 503])
def test_the_providers_wait_is_passed_on(ask, status, headers, least, most):
    headers = {name: value or formatdate(time() + 600, usegmt=True) for name, value in headers.items()}
    with pytest.raises(TransientModelError) as caught:
        ask({"status": status, "headers": headers})
    assert least <= caught.value.after <= most


def test_an_empty_account_is_not_waited_for(ask):
    with pytest.raises(ModelError, match="out of credit") as caught:
        ask({"status": 429, "error": {"code": "insufficient_quota"}})
    assert not isinstance(caught.value, TransientModelError)


def test_silence_is_a_timeout(ask, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKHAND_MODEL_TIMEOUT", "0.2")
    with pytest.raises(TransientModelError, match="DESKHAND_MODEL_TIMEOUT"):
        ask({"hold": str(tmp_path / "gate")})
    (tmp_path / "gate").touch()


def test_a_web_page_is_not_a_reply(ask):
    with pytest.raises(ModelError, match="not JSON"):
        ask({"raw": {"status": 200, "headers": {}, "body": "<html>Sign in</html>"}})


def test_the_fallback_answers_with_its_own_key_but_not_past_a_filter(ask, monkeypatch):
    spare = ScriptedModel()
    spare.key = "spare-key"
    for name, value in {"MODEL": "spare", "BASE_URL": spare.url, "API_KEY": spare.key}.items():
        monkeypatch.setenv(f"DESKHAND_FALLBACK_{name}", value)
    reply = ask({"status": 500})
    with pytest.raises(Filtered):
        ask({"status": 400, "error": {"code": "content_filter"}})
    spare.stop()
    assert (reply.model, reply.text, len(spare.requests)) == ("spare", "You said: Hello", 1)


def test_the_first_servers_key_never_goes_to_the_second(ask, monkeypatch):
    spare = ScriptedModel()
    monkeypatch.setenv("DESKHAND_FALLBACK_MODEL", "spare")
    monkeypatch.setenv("DESKHAND_FALLBACK_BASE_URL", spare.url)
    with pytest.raises(TransientModelError):
        ask({"status": 500})
    spare.stop()
    assert len(spare.requests) == 1


def test_a_proxy_is_used_unless_the_host_is_exempt(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    assert ask("Through the proxy.").text == "Through the proxy."
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(TransientModelError, match="OPENAI_BASE_URL"):
        ask("Direct.", model="another")


def test_tls_is_verified(ask, monkeypatch):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert"]
    subprocess.run([*command, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    secure = ScriptedModel(tls)
    monkeypatch.setenv("OPENAI_BASE_URL", secure.url)
    with pytest.raises(ModelError, match="SSL_CERT_FILE"):
        ask()
    monkeypatch.setenv("SSL_CERT_FILE", "cert")
    assert ask(model="another").text == "You said: Hello"
    secure.stop()


@pytest.mark.parametrize(
    ("name", "value"), [("OPENAI_BASE_URL", "localhost:8000"), ("OPENAI_API_KEY", "密钥")]
)
def test_a_malformed_setting_is_refused_at_the_start(ask, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=name):
        ask()


def turn(number, results=2, size=300):
    calls = [{"id": f"{number}-{each}", "name": "refund", "args": {}} for each in range(results)]
    answers = [ToolMessage("x" * size, tool_call_id=each["id"]) for each in calls]
    return [
        HumanMessage(f"Question {number}"),
        *([AIMessage("", tool_calls=calls), *answers] if calls else []),
    ]


def test_an_overflow_is_shortened_and_the_window_is_remembered(ask, server):
    server.next_turn = lambda request: OVERFLOW if len(json.dumps(request)) > 12_000 else "Fits."
    history = [message for number in range(100) for message in turn(number)]
    assert ask(history=history).text == "Fits."
    tries, (system, first, *_, last) = len(server.requests), server.requests[-1]["messages"]
    assert ("left out" in system["content"], first["role"], last["tool_call_id"]) == (True, "user", "99-1")

    ask(history=history)
    assert len(server.requests) == tries + 1


def test_a_message_that_cannot_fit_fails_and_teaches_nothing(ask, server):
    with pytest.raises(TooLong, match="shorter message"):
        ask(OVERFLOW, history=["long " * 5000])
    ask("Hi.", history=[message for number in range(50) for message in turn(number)])
    assert len(server.requests[-1]["messages"]) == 201


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9000)), min_size=1, max_size=12),
    st.integers(1000, 9000),
)
def test_what_is_kept_fits_and_has_no_orphan(turns, budget):
    history = [message for number, shape in enumerate(turns) for message in turn(number, *shape)]
    kept, cut = window.fit(history, budget)
    assert sum(window.sizes_of(kept)) <= budget
    assert (kept[0].type, cut) == ("human", len(kept) < len(history))
    for shown, original in zip(kept, history[-len(kept) :], strict=True):
        assert shown == original or "[Clipped: " in shown.content


def test_the_start_of_a_long_thread_moves_seldom():
    history = [message for number in range(200) for message in turn(number)]
    starts = {window.fit(history[: 4 * turns], 20_000)[0][0].content for turns in range(100, 200)}
    assert 1 < len(starts) < 10


def test_an_id_is_never_used_twice_in_a_thread(ask):
    earlier = AIMessage("", tool_calls=[{"id": "call_0", "name": "refund", "args": {}}])
    reply = ask(call("refund"), history=["Hi", earlier, ToolMessage("ok", tool_call_id="call_0")])
    assert reply.message.tool_calls[0]["id"] != "call_0"
