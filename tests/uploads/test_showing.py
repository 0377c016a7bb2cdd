"""What a model on a real desk is shown of the files."""

import io
import json
import re
from base64 import b64decode

import pytest
from PIL import Image

from deskhand.engine import keys
from deskhand.testing.scripted import call, plan
from tests.support.archive import archive_now
from tests.support.graphs import add_graphs
from tests.support.images import photo


def last_request(desk):
    sent = json.dumps(desk.model.requests[-1])
    copies = [b64decode(each) for each in re.findall(r'data:image/jpeg;base64,([^"]+)', sent)]
    assert not any(b"secret" in each for each in copies)
    return sent, [Image.open(io.BytesIO(each)).size for each in copies]


def test_it_sees_a_small_upright_copy_in_each_later_turn_too(desk, tag):
    place = {"user": tag, "thread": "t"}
    files = [
        ("sender@example.org a.jpg", photo((3136, 1000), 6)),
        ("cut.jpg", photo()[:-60]),
        ("b.pdf", b"%PDF"),
    ]
    assert desk.run("Look", files=files, **place).answer == "You said: Look"
    checkpoints = desk.redis.db.memory_usage(keys.thread(keys.thread_id(tag, "t"), "values"))
    assert checkpoints < 3000
    archive_now(desk)
    desk.run("And?", **place)
    sent, sizes = last_request(desk)
    assert sizes == [(500, 1568)]
    assert "sender@example.org" not in sent
    assert "(image/jpeg): An image that you cannot see" in sent
    assert "(application/pdf): You cannot read it" in sent


def test_it_sees_what_came_with_a_yes_and_while_staff_held_the_thread(desk, tag):
    place = {"user": tag, "thread": "t"}
    desk.run(plan(call("send_mail", tag=tag)), **place)
    desk.run("yes", files=[("a.jpg", photo((10, 10)))], **place)
    assert last_request(desk)[1] == [(10, 10)]
    desk.client.take_over(**place, by="sam")
    desk.run("Here", files=[("b.jpg", photo((20 + number, 20))) for number in range(10)], **place)
    desk.client.release(**place, by="sam")
    desk.run("Well?", **place)
    assert last_request(desk)[1] == [(20 + number, 20) for number in range(10)]


@pytest.mark.slow
def test_another_graph_finds_them_in_its_message(own_desk):
    add_graphs(own_desk.project, names=["chat"])
    own_desk.start_worker()
    result = own_desk.client.submit("Look", graph="chat", files=[("a.jpg", photo())]).wait(60)
    assert (result.answer, last_request(own_desk)[1]) == ("You said: Look", [(64, 48)])
