"""Recorded replies of real providers, and streams that are cut anywhere."""

import json
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deskhand.errors import ModelError
from deskhand.llm.chat_completions import ChatReply
from deskhand.llm.faults import Filtered, Refused, TooLong, TransientModelError, error_from_response
from deskhand.llm.transport import Chunks
from deskhand.testing.scripted import call
from deskhand.testing.wire import call_deltas, events
from tests.support.needs import shared_data

BERLIN = [("weather", {"latitude": "52.5200", "longitude": "13.4050"})]
DICE = [("dice_roll", {})] * 3
TWO_CITIES = [("get_current_weather", {"location": city}) for city in ("Seattle, WA", "San Francisco, CA")]
CITIES = ("Zakopane", "Warsaw", "Lodz", "Katowice", "Krakow", "Poznan", "Lublin")
CALLS = {
    "azure-grok-tool-stream": [("best_language_to_learn", {})],
    "crusoe-glm-tool": [("get_weather", {"city": "Paris"})],
    "dashscope-tool": [("get_time", {"timezone": "New York"})],
    "dashscope-tool-stream": [("search", {"query": "AI news"})],
    "deepseek-reasoning-tool": [("load_capability", {"id": "DICE_ROLL"})],
    "deepseek-tool-stream": BERLIN,
    "gemini-tool-without-id": [("get_current_time", {})],
    "gpustack-qwen3-reasoning-tool": BERLIN,
    "groq-tool": [("get_image", {})],
    "groq-tool-stream": [("get_something_by_name", {"name": "example"})],
    "huggingface-deepseek-tool": [("final_result", {"response": [2, 3, 5]})],
    "mistral-parallel-tools": DICE,
    "mistral-tool-stream": BERLIN,
    "ollama-qwen3-parallel-tools": DICE,
    "ollama-qwen3-tool-stream": BERLIN,
    "openai-parallel-tools": TWO_CITIES,
    "openai-parallel-tools-stream": TWO_CITIES,
    "openai-tool-stream": [("get_capital", {"country": "UK"})],
    "openrouter-claude-parallel-tools": DICE,
    "openrouter-claude-tool-stream": BERLIN,
    "snowflake-claude-tool": [("get_weather", {"city": "Mexico City"})],
    "writer-parallel-tools-stream": [("get_weather", {"location": city}) for city in CITIES],
}
TEXTS = {
    "dashscope-finish-length": "**The",
    "deepseek-reasoning-stream": "Hello there! 😊 How can I help you today?",
    "groq-qwen3-think-tags": "4",
    "mistral-content-array": "4",
}
ERRORS = {
    "azure-429": (TransientModelError, "rate limit"),
    "azure-content-filter-finish": (Filtered, "content filter"),
    "azure-content-filter-prompt": (Filtered, "content filter"),
    "deepseek-400-context-length": (TooLong, "context window"),
    "groq-400-tool-use-failed": (ModelError, "3 tries.*did not match schema"),
    "groq-tool-use-failed-stream": (ModelError, "3 tries.*did not match schema"),
    "mistral-401": (ModelError, "set OPENAI_API_KEY"),
    "ollama-400-context-length": (TooLong, "context window"),
    "openai-400-context-length": (TooLong, "context window"),
    "openai-400-unsupported-role": (Refused, "does not support 'developer'"),
    "openai-401": (ModelError, "^[^:]*set OPENAI_API_KEY to a valid one.$"),
    "openrouter-400-context-length": (TooLong, "context window"),
    "openrouter-429": (TransientModelError, "rate limit"),
    "openrouter-error-mid-stream": (Refused, "Token limit reached"),
}


def recorded(name):
    return {"raw": json.loads(shared_data(f"wire/{name}.json").read_text())}


def stream(body):
    return {"raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": body}}


def test_every_recording_has_an_expectation():
    assert {path.stem for path in shared_data("wire").glob("*.json")} == {*CALLS, *TEXTS, *ERRORS}


@pytest.mark.parametrize("name", CALLS)
def test_recorded_calls(ask, name):
    reply = ask(recorded(name))
    assert (reply.calls, reply.faults, reply.heard.strip()) == (CALLS[name], [], reply.text)
    assert len({each["id"] for each in reply.message.tool_calls} - {""}) == len(reply.calls)
    assert reply.tokens > 0


@pytest.mark.parametrize("name", TEXTS)
def test_recorded_text_comes_without_its_reasoning(ask, name):
    reply = ask(recorded(name))
    assert (reply.text, reply.heard, reply.calls) == (TEXTS[name], TEXTS[name], [])


@pytest.mark.parametrize("name", ERRORS)
def test_recorded_errors(ask, name):
    kind, words = ERRORS[name]
    with pytest.raises(kind, match=words) as caught:
        ask(recorded(name))
    assert type(caught.value) is kind


FULL = [("refund", {"order": "订单-1", "amount": 1250}), ("refund", {"order": "B", "amount": 34})]
BODY = events(*call_deltas([call(name, **arguments) for name, arguments in FULL]), finish="tool_calls")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    at=st.integers(0, len(BODY)),
    ending=st.sampled_from(["", "\n\ndata: [DONE]\n\n", "\n\n" + events(finish="length")]),
)
def test_a_cut_stream_gives_whole_arguments_or_no_call(ask, at, ending):
    try:
        calls = ask(stream(BODY[:at] + ending)).calls
    except ModelError:
        assert at < len(BODY)
    else:
        assert calls == FULL[: len(calls)]


@given(st.data(), st.sampled_from(["\n", "\r\n"]))
def test_bytes_may_arrive_in_any_pieces_and_stop_at_any_one(data, newline):
    body = BODY.replace("\\\\u8ba2\\\\u5355", "订单").replace("\n", newline).encode()
    end = data.draw(st.just(len(body)) | st.integers(0, len(body)))
    cuts = sorted(data.draw(st.lists(st.integers(0, end))))
    reply = ChatReply(Mock())
    chunks = Chunks(reply.add)
    for start, stop in zip([0, *cuts], [*cuts, end], strict=True):
        chunks.feed(body[start:stop])
    chunks.close()
    assert reply.finish or end < len(body)
    if reply.finish:
        assert [(each.name, json.loads(each.text)) for each in reply.calls] == FULL


def piece(index=None, id=None, name=None, arguments=None):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


A, B = '{"amount":1}', '{"amount":2}'


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(0, None, "refund", A), piece(0, None, "refund", B)],
        [piece(0, "a", "refund", A), piece(0, "b", "refund", B)],
        [piece(0, "a", "refund", A), piece(0, "a", "refund", B)],
        [piece(0, "a", "refund", A), piece(1, "a", "refund", B)],
        [piece(None, "", "refund", A), piece(None, "", "refund", {"amount": 2})],
        [
            piece(0, None, "refund"),
            piece(0, None, None, A),
            piece(0, None, "refund"),
            piece(0, None, None, B),
        ],
        [piece(0, "a", "refund", A[:4]), piece(1, "b", "refund", B), piece(0, None, "refund", A[4:])],
        [
            piece(0, "a", "refund", A[:4]),
            piece(0, "x", None, A[4:]),
            piece(1, "b", "refund", B),
            piece(1, "b", "refund"),
        ],
    ],
)
def test_ids_and_indexes_are_put_right(ask, deltas):
    reply = ask(stream(events(*deltas, finish="stop")))
    assert (reply.calls, reply.faults) == ([("refund", {"amount": 1}), ("refund", {"amount": 2})], [])
    assert len({each["id"] for each in reply.message.tool_calls if each["id"]}) == 2


@pytest.mark.parametrize(
    "text",
    [
        '{"amount":12',
        A + B,
        "[1]",
        '{"amount":1,"amount":9}',
        '{"amount":NaN}',
        '{"amount":1e999}',
        "{'amount':1}",
    ],
)
def test_arguments_are_never_mended(ask, text):
    reply = ask({"name": "refund", "arguments": text})
    assert (reply.calls, len(reply.faults)) == ([], 1)


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(0, "a", "refund", ""), piece(1, "a", None, A[:4]), piece(1, None, None, A[4:])],
        [piece(None, "a", "refund", ""), piece(0, None, None, A)],
        [piece(0, "a", "refund", ""), piece(0, "b", "refund", A[:4]), piece(0, "c", "refund", A[4:])],
        [piece(0, "a", "refund", "{}"), piece(0, None, None, A)],
        [piece(0, "a", "refund", "{}"), piece(0, "a", "refund", A)],
        [piece(0, "a", "refund", "{}"), piece(1, "a", "refund", A)],
    ],
)
def test_arguments_that_come_apart_from_their_name_find_it(ask, deltas):
    reply = ask(stream(events(*deltas, finish="tool_calls")))
    assert (reply.calls, reply.faults) == ([("refund", {"amount": 1})], [])


@pytest.mark.parametrize(
    ("deltas", "finish"),
    [
        ([piece(0, "a", "refund")], "max_tokens"),
        ([piece(0, "a", "refund", "{}")], "length"),
        ([piece(0, "a", "refund"), piece(1, None, None, A)], "stop"),
        ([piece(0, "a", "refund", "{}"), piece(1, "b", "refund", A[:4])], "stop"),
        ([piece(0, "a", "refund", A), piece(0, "b", "refund")], "stop"),
        ([piece(0, "a", "refund", A), piece(0, "a", "refund", "{}")], "stop"),
        ([piece(None, "a", "refund"), piece(None, "b", "ship"), piece(0, None, None, A)], "stop"),
    ],
)
def test_a_call_whose_arguments_may_be_lost_does_not_run_without_them(ask, deltas, finish):
    reply = ask(stream(events(*deltas, finish=finish)))
    assert reply.faults
    assert reply.calls in ([], [("refund", {"amount": 1})])


@pytest.mark.parametrize("delta", [piece(0, "a", "refund"), {"content": "Your refund is 12"}])
@pytest.mark.parametrize(
    ("finish", "kind"),
    [
        ("abort", TransientModelError),
        ("insufficient_system_resource", TransientModelError),
        ("sensitive", Filtered),
    ],
)
def test_a_reply_that_did_not_finish_normally_is_not_used(ask, delta, finish, kind):
    with pytest.raises(kind):
        ask(stream(events(delta, finish=finish)))


def test_a_length_limit_by_another_name_is_marked(ask):
    reply = ask(stream(events({"content": "12"}, finish="MAX_TOKENS")), model="gpt-4o")
    assert reply.message.additional_kwargs["cut_short"]


@pytest.mark.parametrize("noise", ["\ufeff", "data: keep-alive\n\n", "data: [PING]\n\n" * 2])
def test_a_heartbeat_or_a_byte_order_mark_is_passed_over(ask, noise):
    assert ask(stream(noise + events({"content": "Hi"}))).text == "Hi"


def test_an_emoji_may_be_split_between_chunks(ask):
    deltas = [{"content": "好\ud83d"}, {"content": "\ude00"}]
    deltas += [piece(0, "a", "refund", '{"order":"\ud83d'), piece(0, None, None, '\ude00"}')]
    reply = ask(stream(events(*deltas).encode(errors="backslashreplace").decode()), model="gpt-4o")
    assert (reply.text, reply.heard, reply.calls) == ("好😀", "好😀", [("refund", {"order": "😀"})])


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("Invalid 'tools[0].function.description': string too long.", Refused),
        ("prompt is too long: 210000 tokens > 200000 maximum", TooLong),
        ("Input prompt (5000 tokens) is too long and exceeds limit of 4096", TooLong),
    ],
)
def test_only_a_prompt_that_is_too_long_is_an_overflow(said, kind):
    assert (
        type(error_from_response(400, {"error": {"message": said, "type": "invalid_request_error"}}, {}, ""))
        is kind
    )
