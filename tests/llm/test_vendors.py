"""Single vendors' rules and limits, and falling back from one vendor to another."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage

from deskhand.errors import ConfigError, ModelError
from deskhand.llm.faults import TooLong, TransientModelError, error_from_response
from deskhand.testing.scripted import KEY, ScriptedModel
from tests.support import vendors

QUOTA = "You exceeded your current quota, please check your plan and billing details."
DASHSCOPE = "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"
RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "26s"}
TOO_LARGE = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 61337."
IDS = ["call_PTLP8xhu3uwZk4l3nlnrrJha", "functions.refund:1"]
CARRY = {"model": "m", "message": {"reasoning_content": "Hidden."}, "calls": {}}
THREAD = [
    "Refund both.",
    AIMessage(
        "",
        tool_calls=[{"id": id, "name": "refund", "args": {}} for id in IDS],
        additional_kwargs={"carry": CARRY},
    ),
    *(ToolMessage("ok", tool_call_id=id) for id in IDS),
    "Well?",
    AIMessage("[Written by a member of staff] Sam here."),
    "Thanks",
]


@pytest.fixture
def spare(monkeypatch):
    spare = ScriptedModel()
    spare.key = "spare-key"
    for name, value in {"MODEL": "spare", "BASE_URL": spare.url, "API_KEY": spare.key}.items():
        monkeypatch.setenv(f"DESKHAND_FALLBACK_{name}", value)
    yield spare
    spare.stop()


@pytest.mark.parametrize(
    ("error", "headers", "seconds"),
    [
        ({"code": "insufficient_quota", "message": f"{QUOTA} {DASHSCOPE}"}, {}, 0),
        (
            {
                "code": "insufficient_quota",
                "message": "Allocated quota exceeded, please increase your quota limit.",
            },
            {},
            0,
        ),
        ({"message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": [RETRY_INFO]}, {}, 26),
        ({"message": f"{QUOTA} {'More words. ' * 50} Please retry in 34.5s."}, {}, 34.5),
        ({"message": "Limit 30000, Used 29937. Please try again in 644ms."}, {}, 0.644),
        ({"message": "Please try again in 1h2m3.5s."}, {}, 3723.5),
        ({"message": "Please retry after 6 seconds."}, {}, 6),
        ({"message": "Try again in 2 months."}, {}, 0),
        ({"message": "Please try again in 9s."}, {"retry-after-ms": "1500", "retry-after": "2"}, 1.5),
    ],
)
def test_a_throttle_is_waited_out_for_as_long_as_it_says(error, headers, seconds):
    fault = error_from_response(429, [{"error": error}], headers, "KEY")
    assert (type(fault), fault.after) == (TransientModelError, pytest.approx(seconds))


@pytest.mark.parametrize("message", [QUOTA, "Free allocated quota exceeded."])
def test_an_empty_account_is_no_throttle(message):
    fault = error_from_response(429, {"error": {"code": "insufficient_quota", "message": message}}, {}, "KEY")
    assert (type(fault), "out of credit" in str(fault)) == (ModelError, True)


@pytest.mark.parametrize("message", [TOO_LARGE, "Request too large for gpt-4o"])
def test_a_request_above_the_limit_of_a_minute_is_shortened(ask, server, message):
    refusal = {"status": 429, "error": {"code": "rate_limit_exceeded", "message": message}}
    assert ask(refusal, "Fits.", history=["long " * 999, AIMessage("Noted."), "Well?"]).text == "Fits."
    assert len(server.requests[-1]["messages"]) == 2
    with pytest.raises(TooLong, match="tokens a minute"):
        ask(refusal)


@pytest.mark.parametrize("provider", ["openai", "deepseek"])
def test_deepseek_gets_its_own_reasoning_and_a_blank_for_other_turns(ask, server, monkeypatch, provider):
    monkeypatch.setenv("DEEPSEEK_API_BASE", server.url)
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    monkeypatch.setenv("DESKHAND_MODEL_PROVIDER", provider)
    vendors.enforce(server, vendors.deepseek)
    for _ in range(2):
        assert ask(history=THREAD).text == "You said: Thanks"
    thoughts = [
        each["reasoning_content"] for each in server.requests[-1]["messages"] if each["role"] == "assistant"
    ]
    assert (thoughts, len(server.requests)) == (["Hidden.", " "], 3)


@pytest.mark.parametrize("rule", [vendors.mistral, vendors.gemini, vendors.deepseek])
def test_another_vendor_takes_over_after_a_call(ask, server, spare, rule):
    vendors.enforce(spare, rule)
    options = {"history": THREAD, "extra_body": {"enable_thinking": False}}
    reply = ask({"status": 503}, **options)
    assert (reply.model, reply.text, "Hidden" in str(spare.requests)) == ("spare", "You said: Thanks", False)
    spare.requests.clear()
    ask(**options)
    assert len(spare.requests) == 1
    assert [each["id"] for each in server.requests[-1]["messages"][2]["tool_calls"]] == IDS


def test_the_fallback_may_speak_another_protocol_and_never_gets_the_first_key(ask, spare, speak, monkeypatch):
    speak("anthropic")
    reply = ask({"status": 529}, history=THREAD)
    assert (reply.model, reply.message.additional_kwargs["provider"]) == ("spare", "openai")

    monkeypatch.setenv("DESKHAND_FALLBACK_PROVIDER", "anthropic")
    monkeypatch.setenv("DESKHAND_FALLBACK_BASE_URL", spare.url.removesuffix("/v1"))
    assert (ask(history=THREAD, model="second").model, "system" in spare.requests[-1]) == ("spare", True)

    monkeypatch.delenv("DESKHAND_FALLBACK_API_KEY")
    spare.key = "test-key"
    with pytest.raises(ModelError, match="set DESKHAND_FALLBACK_API_KEY"):
        ask(model="third")


def test_azure_never_gets_openais_key(ask, spare, monkeypatch):
    for name in ("DESKHAND_FALLBACK_BASE_URL", "DESKHAND_FALLBACK_API_KEY", "AZURE_OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DESKHAND_FALLBACK_PROVIDER", "azure_openai")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", spare.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01")
    with pytest.raises(ConfigError, match="AZURE_OPENAI_API_KEY"):
        ask({"status": 503})
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", spare.key)
    assert ask().model == "spare"


def test_a_fallback_of_the_same_name_gets_none_of_the_first_ones_reasoning(ask, server, spare, monkeypatch):
    monkeypatch.setenv("DESKHAND_FALLBACK_MODEL", "m")
    thought = ask({"say": {"thinking": "Hidden.", "text": "Hi."}}).message
    ask({"status": 503}, history=[*THREAD, thought, "Well?"])
    assert (str(server.requests[-1]).count("Hidden"), str(spare.requests[-1]).count("Hidden")) == (2, 0)


@pytest.mark.parametrize(("status", "kind"), [(503, TransientModelError), (404, ModelError)])
def test_both_models_errors_are_reported(ask, spare, status, kind):
    spare.script({"status": 400, "error": {"message": "Second reason."}})
    with pytest.raises(ModelError, match=r"^m: .*First reason.* spare, .*Second reason") as caught:
        ask({"status": status, "error": {"message": "First reason."}})
    assert type(caught.value) is kind
