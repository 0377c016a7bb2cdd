"""Our client as a LangChain chat model, in a graph of the user's own."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from pydantic import BaseModel

from deskhand import ChatModel, ConfigError
from deskhand.errors import ModelError
from deskhand.testing.scripted import call, messages_in

CUT = {"say": {"text": "Wait.", "calls": [{"name": "pay", "arguments": '{"amount":12'}], "finish": "length"}}
PAYS = {"say": {"thinking": "Hidden.", "calls": [call("pay", amount=1250)]}}


async def collected(stream):
    return [each async for each in stream]


WAYS = {
    "invoke": lambda model: [model.invoke("Hi")],
    "ainvoke": lambda model: [asyncio.run(model.ainvoke("Hi"))],
    "stream": lambda model: list(model.stream("Hi")),
    "astream": lambda model: asyncio.run(collected(model.astream("Hi"))),
}


def pay(amount: int) -> str:
    """Pay."""
    return f"paid {amount}"


def whole(pieces):
    return sum(pieces[1:], pieces[0]) if len(pieces) > 1 else pieces[0]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_calling_gives_clean_text_and_whole_calls(server, way, api):
    model = ChatModel(api=api).bind_tools([pay])
    server.script("<think>Hidden.</think>It is on its way to you.", CUT, PAYS)
    pieces = WAYS[way](model)
    assert (whole(pieces).text, whole(pieces).usage_metadata["total_tokens"]) == (
        "It is on its way to you.",
        12,
    )
    assert (len(pieces) > 2) == ("stream" in way)
    message = whole(WAYS[way](model))
    assert ([each["args"] for each in message.tool_calls], message.invalid_tool_calls) == (
        [{"amount": 1250}],
        [],
    )
    assert "carry" in message.additional_kwargs


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_it_drives_langchains_agent(server, api):
    server.script(CUT, PAYS, "It is paid now.")
    agent = create_agent(ChatModel(api=api), [pay])
    events = list(agent.stream({"messages": "Pay."}, stream_mode=["messages", "values"]))
    assert [each.text for each in events[-1][1]["messages"]] == ["Pay.", "", "paid 1250", "It is paid now."]
    tokens = [data[0].text for mode, data in events if mode == "messages" and data[0].type != "tool"]
    assert ("".join(tokens).count("It is paid now."), "It is paid now." in tokens) == (1, False)
    assert messages_in(server.requests[-1])[-1]["content"] == "paid 1250"


def test_it_may_be_an_agents_model(ask, server):
    reply = ask(call("refund", amount=5), model=ChatModel(), parallel_tool_calls=False)
    assert (reply.calls, server.requests[0]["parallel_tool_calls"]) == ([("refund", {"amount": 5})], False)


def test_as_an_agents_model_it_keeps_its_options_and_its_reasoning(ask, server):
    model = ChatModel(temperature=0.5)
    called = ask(PAYS, model=model).message
    ask(
        "Paid.",
        model=model,
        history=["Pay.", called, ToolMessage("ok", tool_call_id=called.tool_calls[0]["id"])],
    )
    request = server.requests[-1]
    assert (request["temperature"], request["messages"][2]["reasoning_content"]) == (0.5, "Hidden.")


def test_an_answer_at_the_length_limit_is_returned(server):
    server.script({"say": {"text": "It is on", "finish": "length"}}, "391")
    message = ChatModel(max_tokens=8).invoke("Hi")
    assert (message.text, message.response_metadata["finish_reason"]) == ("It is on", "length")
    assert "max_tokens" not in server.requests[-1]


def test_options_and_images_reach_the_responses_api(server):
    picture = {"type": "image", "base64": "aGk=", "mime_type": "image/png"}
    server.script("A cat.")
    model = ChatModel(api="responses", temperature=1).model_copy(update={"temperature": 0})
    model.invoke([{"role": "user", "content": [{"type": "text", "text": "What?"}, picture]}], max_tokens=99)
    (request,) = server.requests
    assert (request["temperature"], request["max_output_tokens"]) == (0, 99)
    assert request["input"][0]["content"] == [
        {"type": "input_text", "text": "What?"},
        {"type": "input_image", "image_url": "data:image/png;base64,aGk=", "detail": "auto"},
    ]


def test_structured_output(server):
    class Payment(BaseModel):
        amount: int

    server.script(call("Payment", amount=5))
    assert ChatModel().with_structured_output(Payment).invoke("Hi") == Payment(amount=5)
    assert server.requests[0]["tool_choice"] == "required"


def test_a_passing_fault_is_retried_and_a_stream_never_joins_two_answers(server):
    server.script({"status": 429, "headers": {"retry-after-ms": "1"}}, "Hello.")
    assert ChatModel().invoke("Hi").text == "Hello."
    server.script(CUT, "Something else.")
    with pytest.raises(ModelError, match="took back"):
        list(ChatModel(model="scripted").stream("Hi"))


def test_another_server_never_gets_the_configured_key(server):
    with pytest.raises(ModelError, match="set `api_key`"):
        ChatModel(base_url=server.url).invoke("Hi")


def test_it_needs_a_model():
    with pytest.raises(ConfigError, match="DESKHAND_MODEL"):
        ChatModel()
