"""The scripted server's three protocols, as the vendors' own SDKs read them."""

import json

import anthropic
import openai
import pytest
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from deskhand.testing.scripted import KEY, call

CALLS = [call("refund", order="订单-1", amount=1250), call("refund")]
TURN = {"say": {"thinking": "Hm.", "text": "One moment.", "calls": CALLS}}
READ = ("One moment.", [{"order": "订单-1", "amount": 1250}, {}])
ASKED = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def gpt(server):
    with openai.OpenAI(base_url=server.url, api_key=KEY, max_retries=0) as client:
        yield client


@pytest.fixture
def claude(server):
    with anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key=KEY, max_retries=0) as client:
        yield client


def test_chat_completions(server, gpt):
    server.script(TURN)
    with gpt.chat.completions.stream(model="m", messages=ASKED) as stream:
        for event in stream:
            if event.type == "chunk":
                ChatCompletionChunk.model_validate(event.chunk.to_dict())
        (choice,) = stream.get_final_completion().choices
    arguments = [json.loads(each.function.arguments) for each in choice.message.tool_calls]
    assert ((choice.message.content, arguments), choice.finish_reason) == (READ, "tool_calls")


def test_responses(server, gpt):
    server.script(TURN, TURN, {"say": {"text": "The total is 12", "finish": "length"}})
    asked = {"model": "m", "input": ASKED, "store": False}
    with gpt.responses.stream(**asked) as stream:
        response = stream.get_final_response()
    arguments = [json.loads(each.arguments) for each in response.output if each.type == "function_call"]
    assert (response.output_text, arguments) == READ

    strictly = TypeAdapter(ResponseStreamEvent).validate_python
    for ending in ("response.completed", "response.incomplete"):
        events = [strictly(each.to_dict()) for each in gpt.responses.create(**asked, stream=True)]
        assert events[-1].type == ending

    unsealed = [*ASKED, response.output[0].to_dict(), {"role": "assistant", "content": "Hello"}]
    with pytest.raises(openai.BadRequestError, match="not persisted"):
        gpt.responses.create(**asked | {"input": unsealed}, stream=True)


def test_anthropic(server, claude):
    server.script(TURN, TURN, {"status": 429})
    asked = {"model": "m", "system": "Help.", "max_tokens": 99, "messages": ASKED}
    with claude.messages.stream(**asked) as stream:
        message = stream.get_final_message()
    thought, text, *calls = message.content
    assert ((text.text, [each.input for each in calls]), message.stop_reason) == (READ, "tool_use")

    strictly = TypeAdapter(anthropic.types.RawMessageStreamEvent).validate_python
    events = [strictly(each.to_dict()) for each in claude.messages.create(**asked, stream=True)]
    assert events[-1].type == "message_stop"
    with pytest.raises(anthropic.RateLimitError):
        claude.messages.create(**asked, stream=True)

    for content, complaint in [
        ([thought.to_dict() | {"thinking": "Changed."}], "Invalid `signature`"),
        ([{"type": "tool_use", "id": "a", "name": "refund", "input": {}}], "no answer"),
    ]:
        messages = [*ASKED, {"role": "assistant", "content": content}, *ASKED]
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            claude.messages.create(**asked | {"messages": messages}, stream=True)
