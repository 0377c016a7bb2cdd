"""Images on each protocol, and a model that refuses them."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from deskhand.errors import ModelError
from deskhand.llm.faults import TransientModelError
from deskhand.llm.images import NOT_SHOWN

URL = "data:image/jpeg;base64,"
ON_THE_WIRE = {
    "chat": {"type": "image_url", "image_url": {"url": f"{URL}PICTURE1"}},
    "responses": {"type": "input_image", "image_url": f"{URL}PICTURE1", "detail": "auto"},
    "anthropic": {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/jpeg", "data": "PICTURE1"},
    },
}


def showing(*numbers):
    images = [{"type": "image_url", "image_url": {"url": f"{URL}PICTURE{each}"}} for each in numbers]
    return HumanMessage([{"type": "text", "text": "Look"}, *images])


def images_sent(server):
    return [json.dumps(each).count("PICTURE") for each in server.requests]


def refusing(server, status, message, most=0):
    refusal = {"status": status, "error": {"message": message}}
    server.next_turn = lambda request: refusal if json.dumps(request).count("PICTURE") > most else "Fine."


@pytest.mark.parametrize("tool_format", ["native", "text"])
def test_an_image_goes_in_each_protocols_form(ask, server, protocol, tool_format):
    assert ask("A box.", history=[showing(1)], tool_format=tool_format).text == "A box."
    (request,) = server.requests
    assert request.get("messages", request.get("input"))[-1]["content"][-1] == ON_THE_WIRE[protocol]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
    ],
)
def test_a_model_for_text_is_told_and_not_sent_the_next_ones(ask, server, protocol, status, message):
    refusing(server, status, message)
    assert [ask(history=[showing(1, 2)]).text for _ in range(2)] == ["Fine."] * 2
    assert images_sent(server) == [2, 0, 0]
    assert json.dumps(server.requests[-1]).count(NOT_SHOWN) == 2


@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "Could not process image"), (400, "content_policy_violation"), (413, "Too large")],
)
def test_one_refused_image_fails_no_turn_and_blinds_no_other(ask, server, status, message):
    refusing(server, status, message)
    assert ask(history=[showing(1)]).text == "Fine."
    assert ask("A box.", history=[showing(2)]).text == "A box."
    assert images_sent(server)[-2:] == [0, 1]


def test_a_model_that_takes_one_image_gets_the_newest(ask, server):
    refusing(server, 400, "At most 1 image(s) may be provided in one request.", most=1)
    ask(history=[showing(1), AIMessage("Yes?"), showing(2, 3)])
    assert images_sent(server) == [3, 1]
    assert "PICTURE3" in json.dumps(server.requests[-1])


def test_other_faults_are_not_hidden(ask, server):
    with pytest.raises(TransientModelError):
        ask({"status": 500}, history=[showing(1)])
    assert images_sent(server) == [1]
    with pytest.raises(ModelError, match="No such model"):
        ask({"status": 404, "error": {"message": "No such model"}}, history=[showing(1)])
