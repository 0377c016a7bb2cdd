"""A message that follows at once is read before a write starts or an approval is raised."""

import pytest

from deskhand.testing.scripted import call, plan, told
from tests.conversation.chat import Chat
from tests.support.needs import wait_for

WAIT = "Wait, don't, send a new one"


def then_quickly(chat, tag, turn, *texts):
    """Send the texts while the model is still at work on a plan that ends with this turn."""
    job = chat.send(plan(call("look", tag=f"g{tag}", gated=True), turn))
    wait_for(lambda: chat.desk.did(f"g{tag}"))
    later = [chat.send(each) for each in texts]
    chat.desk.open_gate(f"g{tag}")
    return job, later


@pytest.mark.parametrize(
    ("tool", "options"), [("pay", {}), ("ship", {}), ("pay_big", {"amount": 100}), ("send_mail", {})]
)
def test_the_model_can_think_better_of_it(chat, tag, monkeypatch, tool, options):
    usual = chat.desk.model.next_turn

    def heed(request):
        last = request["messages"][-1]
        return "I will not." if last["role"] == "user" and WAIT in last["content"] else usual(request)

    monkeypatch.setattr(chat.desk.model, "next_turn", heed)
    job, (later,) = then_quickly(chat, tag, call(tool, tag=tag, **options), WAIT)
    result = job.wait(timeout=30)
    assert (result.status, result.answer, [each.name for each in result.calls]) == (
        "done",
        "I will not.",
        ["look"],
    )
    assert (later.wait(timeout=30).status, chat.desk.did(tag)) == ("done", [])
    assert "approval" not in [each.type for each in job.events()]
    assert chat.shown_to_model(f"Bye {tag}").count(WAIT) == 1


def test_or_go_on_and_the_later_job_does_not_repeat_the_write(chat, tag):
    job, (again,) = then_quickly(
        chat, tag, [call("pay", tag=tag), call("pay", tag=tag, amount=2)], plan(call("pay", tag=tag))
    )
    assert [each.status for each in job.wait(timeout=30).calls] == ["ok"] * 3
    assert "already done" in told(again.wait(timeout=30))[0]
    assert chat.desk.did(tag) == ["pay:1", "pay:2"]


def test_staff_see_a_message_that_came_before_the_approval(chat, tag):
    job, (later,) = then_quickly(chat, tag, call("pay_big", tag=tag, amount=100), "Please hurry")
    assert job.wait(timeout=30).approvals[0].notes == ["Please hurry"]
    assert later.wait(timeout=30).answer == "You said: Please hurry"


def test_after_three_more_tries_the_write_is_left_unrun(chat, tag, monkeypatch):
    usual, sent = chat.desk.model.next_turn, []

    def keep_typing(request):
        turn = usual(request)
        if isinstance(turn, list | dict):
            sent.append(chat.send(f"And another thing {len(sent)}"))
        return turn

    monkeypatch.setattr(chat.desk.model, "next_turn", keep_typing)
    result = chat.say(plan(call("pay", tag=tag)))
    assert (result.status, result.answer[:24], len(sent)) == ("done", "I have not done that yet", 4)
    assert {each.wait(timeout=30).status for each in sent} == {"done"}
    assert chat.desk.did(tag) == []


def test_a_read_and_a_granted_approval_do_not_wait_for_it(chat, tag):
    job, _ = then_quickly(chat, tag, call("look", tag=tag), WAIT)
    assert job.wait(timeout=30).usage.calls == 3

    granted, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    chat.send(plan(call("look", tag=f"h{tag}", gated=True)))
    wait_for(lambda: chat.desk.did(f"h{tag}"))
    chat.client.approve(approval.id, by="sam")
    chat.send(WAIT)
    chat.desk.open_gate(f"h{tag}")
    assert told(granted.wait(timeout=30)) == ["paid 100"]


def test_no_message_goes_around_a_guard_before_the_router(own_desk, tag):
    desk_py = own_desk.project / "graphs" / "desk.py"
    guarded = """
def guard(state):
    last = state["messages"][-1]
    return {"messages": [last.model_copy(update={"content": last.text.replace("secret", "***")})]}

desk.add_node(guard).add_edge(START, "guard").add_edge("guard", "router")"""
    desk_py.write_text(desk_py.read_text().replace('desk.add_edge(START, "router")', guarded))
    own_desk.start_worker()
    chat = Chat(own_desk, tag)
    job, (later,) = then_quickly(chat, tag, call("pay", tag=tag), "A secret")
    assert job.wait(timeout=30).answer.startswith("I have not done that yet")
    later.wait(timeout=30)

    pending, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    chat.ask(call("send_mail", tag=tag))
    assert chat.say("Yes, please. Here is a secret.").answer == "You said: Yes, please. Here is a ***."
    chat.client.approve(approval.id, by="sam")
    assert (told(pending.wait(timeout=30)), own_desk.did(tag)) == (["paid 100"], ["pay:100"])
    assert "secret" not in str([each["messages"] for each in own_desk.model.requests])


def test_the_offline_model_hears_it_too(own_desk):
    chats = {
        text: Chat(own_desk, "ada", "front_desk")
        for text in (WAIT, "Actually, cancel that refund", "Thanks!")
    }
    jobs = {}
    for text, chat in chats.items():
        chat.place["thread"] = text
        jobs[text] = chat.send("Refund ORD-1001, it came broken"), chat.send(text)
    own_desk.start_worker(DESKHAND_MODEL="offline")
    assert [[job.wait(timeout=30).status for job in both] for both in jobs.values()] == [
        ["done", "done"],
        ["done", "done"],
        ["needs_approval", "done"],
    ]
