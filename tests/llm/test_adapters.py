"""The guards that every protocol shares, and what is particular to Responses and to LangChain's models."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from deskhand import Agent
from deskhand.agent import AgentOptions
from deskhand.errors import ConfigError, ModelError
from deskhand.llm.faults import Filtered, TransientModelError
from deskhand.llm.model import model_for
from deskhand.privacy.vault import Vault
from deskhand.testing import wire, wire_anthropic, wire_responses
from deskhand.testing.scripted import KEY, call
from deskhand.testing.wire import Said, named_events
from deskhand.worker.abilities import rules_of
from tests.support import vendors
from tests.support.needs import free_port

WIRES = {"chat": wire, "responses": wire_responses, "anthropic": wire_anthropic}
FULL = [("refund", {"order": "订单-1", "amount": 1250}), ("refund", {"order": "B", "amount": 34})]
CALLS = [call(name, **arguments) for name, arguments in FULL]
THINKS = {"say": {"thinking": "Hidden.", "text": "One moment.", "calls": CALLS}}


def raw(body):
    return {"raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": body}}


def after(reply):
    return [
        "Hello",
        reply.message,
        *(ToolMessage("ok", tool_call_id=each["id"]) for each in reply.message.tool_calls),
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.data())
def test_a_stream_that_breaks_anywhere_gives_all_or_nothing(ask, protocol, data):
    said = data.draw(st.sampled_from([Said("One moment.", CALLS, "Hm."), Said("The total is 1250.")]))
    body = WIRES[protocol].stream(said, {"model": "m"})
    at = data.draw(st.integers(0, len(body)) | st.just(len(body)))
    try:
        reply = ask(raw(body[:at]))
    except TransientModelError:
        assert at < len(body)
    else:
        assert (reply.text, reply.calls) == (said.text, FULL if said.calls else [])


@pytest.mark.parametrize("arguments", ['{"amount":12', ""])
def test_a_call_at_the_length_limit_does_not_run(ask, protocol, arguments):
    reply = ask(
        {"say": {"calls": [CALLS[0], {"name": "refund", "arguments": arguments}], "finish": "length"}}
    )
    assert (reply.calls, len(reply.faults)) == (FULL[:1], 1)


def test_text_is_read_alike(ask, protocol):
    reply = ask("", "<think>Hidden.</think>Here.")
    assert (reply.text, reply.heard, reply.tokens) == ("Here.", "Here.", 24)
    assert ask({"say": {"text": "12", "finish": "length"}}, model="scripted").message.additional_kwargs[
        "cut_short"
    ]
    assert ask(call("refund")).calls == [("refund", {})]
    block = '<tool_call>{"name": "refund", "arguments": {"amount": 1}}</tool_call>'
    assert ask(block, tool_format="text").calls == [("refund", {"amount": 1})]


def test_faults_are_sorted_alike(ask, protocol, server):
    with pytest.raises(Filtered):
        ask({"say": {"text": "Well", "finish": "content_filter"}})
    with pytest.raises(TransientModelError) as caught:
        ask({"status": 529, "headers": {"Retry-After": "7"}})
    assert (caught.value.after, len(server.requests)) == (7, 2)
    with pytest.raises(TransientModelError, match="Overloaded"):
        ask(
            raw(
                named_events(
                    [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
                )
            )
        )
    with pytest.raises(ModelError, match="out of credit"):
        ask({"status": 400, "error": {"message": "Your credit balance is too low to access the API."}})
    server.key = "another"
    with pytest.raises(
        ModelError, match="set ANTHROPIC_API_KEY" if protocol == "anthropic" else "set OPENAI_API_KEY"
    ):
        ask()


def test_a_server_that_is_down_or_silent_is_waited_for(ask, protocol, server, monkeypatch, tmp_path):
    monkeypatch.setenv("DESKHAND_MODEL_TIMEOUT", "0.2")
    with pytest.raises(TransientModelError, match="DESKHAND_MODEL_TIMEOUT"):
        ask({"hold": str(tmp_path / "gate")})
    (tmp_path / "gate").touch()
    monkeypatch.delenv("DESKHAND_MODEL_TIMEOUT")
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    with pytest.raises(TransientModelError, match="cannot be reached"):
        ask(model="another")


def test_reasoning_goes_to_no_other_model(ask, protocol, server):
    ask("Done.", history=after(ask(THINKS)), model="another")
    assert not any(
        word in json.dumps(server.requests[-1]["messages" if protocol != "responses" else "input"])
        for word in ("Hidden", "reasoning")
    )


@pytest.mark.parametrize("protocol", ["responses", "anthropic"], indirect=True)
def test_reasoning_that_no_longer_verifies_does_not_break_the_thread(ask, protocol, server):
    stale, fresh = ask(THINKS), ask(THINKS)
    carried = stale.message.additional_kwargs["carry"]["message"]
    first = (carried.get("output") or carried["blocks"])[0]
    first["encrypted_content" if protocol == "responses" else "signature"] = "of-another-key"
    later = ask(THINKS, history=after(stale))
    for history in after(fresh), after(stale) + after(later)[1:]:
        server.requests.clear()
        assert ask("Done.", history=history).text == "Done."
        (request,) = server.requests
        assert any(word in json.dumps(request) for word in ('"encrypted_content":', '"signature":'))


def test_callbacks_see_only_the_checked_reply(protocol, server):
    class Spy(BaseCallbackHandler):
        def on_llm_new_token(self, token, **event):
            seen.append(token)

        def on_llm_end(self, response, **event):
            seen.append(response.generations[0][0].text)

    async def node(text):
        model = model_for(AgentOptions(description="x"))
        await model.ask("Be brief.", [HumanMessage(text)], [], Vault("ada", b"key"))
        await model.close()
        return model.provider

    seen = []
    server.script("<think>Hidden.</think>Here.")
    provider = asyncio.run(RunnableLambda(node).ainvoke("Hi", {"callbacks": [Spy()]}))
    assert (seen, provider) == (["Here."], "anthropic" if protocol == "anthropic" else "openai")


def test_a_refusal_of_tools_switches_to_responses_for_good(ask, server):
    server.script(THINKS, "Done.")
    vendors.enforce(server, vendors.openai)
    options = {
        "model": "gpt-6",
        "temperature": 0,
        "max_tokens": 99,
        "extra_body": {"reasoning_effort": "low"},
    }
    first = ask(**options)
    assert (first.calls, ask(history=after(first), **options).text) == (FULL, "Done.")

    assert ["input" in each for each in server.requests] == [False, True, True, True]
    last = server.requests[-1]
    assert (last["store"], last["max_output_tokens"], last["reasoning"]) == (False, 99, {"effort": "low"})
    assert last["tools"][0]["strict"] is False
    assert [each.get("phase") or each.get("type") for each in last["input"][2:]] == [
        *(
            "reasoning",
            "commentary",
            "function_call",
            "function_call",
            "function_call_output",
            "function_call_output",
        )
    ]


def test_a_chosen_api_is_kept_to(ask, server, speak):
    vendors.enforce(server, vendors.openai)
    speak("chat")
    with pytest.raises(ModelError, match="unset DESKHAND_MODEL_API"):
        ask(model="gpt-6")
    speak("responses")
    assert ask(model="gpt-4o").text == "You said: Hello"


@pytest.mark.parametrize(
    ("name", "api"),
    [
        ("gpt-5.6-sol", "responses"),
        ("gpt-6.3-astra", "responses"),
        ("o3-pro", "responses"),
        ("gpt-4o", "chat"),
    ],
)
def test_openais_own_models_start_with_the_api_that_they_need(monkeypatch, name, api):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (adapter,) = model_for(AgentOptions(description="x", model=name)).adapters  # It is never asked.
    assert adapter.api == api


def test_a_response_may_come_whole_or_fail(ask, speak):
    speak("responses")
    message = {"type": "message", "content": [{"type": "output_text", "text": "Hi."}]}
    assert ask(raw({"status": "completed", "output": [message]})).heard == "Hi."
    failed = {"status": "failed", "error": {"code": "rate_limit_exceeded", "message": "Try again in 1.5s."}}
    with pytest.raises(TransientModelError, match="rate limit") as caught:
        ask(raw(named_events([{"type": "response.failed", "response": failed}])))
    assert caught.value.after == 1.5


def test_a_call_that_was_begun_and_never_done_does_not_run(ask, speak):
    speak("responses")
    item = {"type": "function_call", "call_id": "a", "name": "refund", "arguments": ""}
    begun = {"type": "response.output_item.added", "output_index": 0, "item": item}
    ended = {"type": "response.completed", "response": {"status": "completed", "output": []}}
    reply = ask(raw(named_events([begun, ended])))
    assert (reply.calls, len(reply.faults)) == ([], 1)


def test_anthropics_cache_is_marked_and_the_marked_start_stays_the_same(ask, server, speak):
    speak("anthropic")
    options = {"max_tokens": 99, "stop": "X", "parallel_tool_calls": False}
    reply = ask("Done.", history=after(ask(THINKS, **options)), **options)
    first, second = server.requests
    for request in server.requests:
        assert "cache_control" in request["system"][-1]
        assert "cache_control" in request["messages"][-1]["content"][-1]
        assert json.dumps(request).count("cache_control") == 2
    assert (first["system"], first["tools"]) == (second["system"], second["tools"])
    assert [block["type"] for block in second["messages"][1]["content"]] == [
        "thinking",
        "text",
        "tool_use",
        "tool_use",
    ]
    assert (second["max_tokens"], second["stop_sequences"], reply.tokens) == (99, ["X"], 12)


@pytest.mark.parametrize("responses", [False, True])
def test_langchains_own_openai_model_gets_the_guards_too(ask, server, responses):
    model = ChatOpenAI(
        model="m", base_url=server.url, api_key=KEY, use_responses_api=responses, max_retries=0
    )
    assert ask(CALLS, model=model).calls == FULL
    assert ask({"say": {"calls": [{"name": "refund", "arguments": '{"amount":12'}]}}, model=model).calls == []
    with pytest.raises(TransientModelError):
        ask({"say": {"text": "The total is 12", "finish": None}}, model=model)


def test_langchains_openai_model_switches_to_responses_and_stores_nothing(ask, server):
    server.script({"status": 400, "error": {"message": "To use tools, use /v1/responses."}}, THINKS, "Done.")
    model = ChatOpenAI(model="m", base_url=server.url, max_retries=0)
    assert ask(history=after(ask(model=model)), model=model).text == "Done."
    first, *_, last = server.requests
    assert ("messages" in first, last["store"], last["include"]) == (
        True,
        False,
        ["reasoning.encrypted_content"],
    )
    assert '"encrypted_content":' in json.dumps(last["input"])


@pytest.mark.parametrize(("given", "store"), [({}, False), ({"store": True}, True)])
def test_langchains_responses_are_stored_only_if_the_user_says_so(ask, server, given, store):
    ask("Hi.", model=ChatOpenAI(model="gpt-5-pro", base_url=server.url, **given))
    assert server.requests[0]["store"] is store


@pytest.mark.parametrize(
    "refusal",
    [
        "Unsupported parameter: 'temperature' is not supported with this model.",
        "`temperature` is deprecated for this model.",
        "invalid temperature: only 1 is allowed for this model",
    ],
)
def test_a_refused_temperature_is_left_out(ask, protocol, server, refusal):
    assert ask({"status": 400, "error": {"message": refusal}}, "Hi.", temperature=0).text == "Hi."
    assert ["temperature" in json.dumps(each) for each in server.requests] == [True, False]


def test_an_error_never_quotes_the_key(ask, protocol):
    for status in 403, 429, 500:
        with pytest.raises(ModelError, match=r"key \[KEY\] is not"):
            ask({"status": status, "error": {"message": f"The key {KEY} is not allowed."}})


class Fake(FakeMessagesListChatModel):
    def bind_tools(self, tools):
        return self


def test_a_model_that_does_not_stream(ask):
    calls = [{"id": None, "name": name, "args": arguments} for name, arguments in FULL]
    cut = AIMessage("", tool_calls=calls, response_metadata={"stop_reason": "max_tokens"})
    assert (
        ask(model=Fake(responses=[AIMessage("", tool_calls=calls)]), parallel_tool_calls=False).calls == FULL
    )
    assert ask(model=Fake(responses=[cut])).calls == FULL[:1]
    with pytest.raises(ModelError, match="tool_format: text"):
        ask(model=FakeMessagesListChatModel(responses=[cut]))


def test_a_model_that_cannot_work_is_refused_at_the_start(monkeypatch):
    with pytest.raises(ConfigError, match="LangChain chat model"):
        Agent("a", description="x", model=5)
    with pytest.raises(ConfigError, match="set `temperature` on that model"):
        Agent("a", description="x", model=Fake(responses=[]), temperature=0)
    monkeypatch.setenv("DESKHAND_MODEL_PROVIDER", "cohere")
    with pytest.raises(ConfigError, match="DESKHAND_MODEL is not"):
        model_for(AgentOptions(description="x"))
    with pytest.raises(ConfigError, match=r"pip install.*langchain-cohere"):
        model_for(AgentOptions(description="x", model="m"))


def test_workers_agree_on_an_agent_with_a_chat_model():
    def rules(name):
        model = ChatOpenAI(model=name, base_url=f"http://127.0.0.1:{free_port()}", api_key=KEY)
        return rules_of(SimpleNamespace(agents={"a": Agent("a", description="x", model=model)}, all_tools={}))

    assert rules("one") == rules("one") != rules("two")
