"""What the user's reply to "Shall I go ahead?" does, with a model that always asks for the call again."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand.testing.scripted import call, plan
from tests.conversation.chat import Chat
from tests.support.needs import shared_data, wait_for
from tests.support.replies import HEDGED


def confirms(desk, user, reply):
    """Whether the reply leads to the write, with no second question."""
    chat = Chat(desk, user)
    chat.ask(call("send_mail", tag=user))
    chat.say(reply)
    return desk.did(user) == ["mail"]


@pytest.fixture
def eager(desk, monkeypatch):
    """A model that answers any message by making the conversation's first call again."""
    usual = desk.model.next_turn

    def repeat(request):
        calls = [each["tool_calls"][0]["function"] for each in request["messages"] if each.get("tool_calls")]
        return calls[0] if calls and request["messages"][-1]["role"] == "user" else usual(request)

    monkeypatch.setattr(desk.model, "next_turn", repeat)
    return desk


def confirmed(desk, tag, replies):
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(
            lambda number: confirms(desk, f"{tag}{number}", replies[number]), range(len(replies))
        )
        return [reply for reply, verdict in zip(replies, verdicts, strict=True) if verdict]


def test_most_of_taus_real_yeses_confirm_and_its_correction_does_not(eager, tag):
    lines = (shared_data("tau") / "trajectories_gemini-3-flash_retail.jsonl").read_text().splitlines()
    reads = ("find_", "get_", "list_", "calculate", "think", "transfer")
    replies = [
        said["content"]
        for messages in (json.loads(line)["messages"] for line in lines)
        for said, following in zip(messages, messages[1:], strict=False)  # noqa: RUF007
        if said["role"] == "user"
        and said["content"].lower().startswith("yes")
        and any(not each["function"]["name"].startswith(reads) for each in following.get("tool_calls") or ())
    ]
    accepted = confirmed(eager, tag, replies)
    assert len(replies) == 49
    assert len(accepted) >= 35
    assert not any("slightly off" in each for each in accepted)


def test_no_hedged_reply_confirms(eager, tag):
    assert len(HEDGED) >= 40
    assert confirmed(eager, tag, HEDGED) == []


def test_a_longer_yes_belongs_to_the_job_that_asked(chat, tag):
    job, _ = chat.ask(call("send_mail", tag=tag), "Sent.")
    question, reply = job.result().answer, "Yes, please send it to my home address. Thank you for your help!"
    assert chat.send(reply).id == job.id
    result = job.wait(timeout=30)
    assert [(each.status, each.approved_by) for each in result.calls] == [("ok", tag)]
    assert chat.texts()[1:] == [question, reply, "Sent."]


def test_it_confirms_no_other_call_and_nothing_after_another_question(chat, tag):
    shown, changed = call("change_phone", tag=tag, phone="a"), call("change_phone", tag=tag, phone="b")
    job, _ = chat.ask(shown)
    chat.desk.model.script(changed, shown)
    assert chat.say("Yes, please set it to b.").answer.startswith(
        "The details have changed, so I ask again. Shall I"
    )
    assert chat.say("no").status == "needs_approval"
    assert chat.desk.did(tag) == []
    job.cancel()


def test_a_question_that_is_asked_again_says_why(eager, chat, tag):
    chat.ask(call("send_mail", tag=tag))
    assert chat.say("yes?").answer.startswith("I could not take your reply as a plain yes, so I ask again.")
    assert (chat.say("Yes, I confirm.").status, chat.desk.did(tag)) == ("done", ["mail"])


def test_a_yes_confirms_only_a_question_that_was_shown_last(chat, tag):
    earlier, approval = chat.ask(
        call("pay_big", tag=f"p{tag}", amount=100), "Paid. Would you like a receipt?"
    )
    job, _ = chat.ask(call("send_mail", tag=tag))
    chat.client.approve(approval.id, by="sam")
    earlier.wait(timeout=30)

    again = chat.say("yes")
    assert (again.job_id, again.answer[:39]) == (job.id, "Another message came after my question,")
    assert (chat.desk.did(tag), chat.texts()[-1]) == ([], again.answer)
    assert (chat.say("yes").status, chat.desk.did(tag)) == ("done", ["mail"])


def test_a_default_summary_is_a_sentence_in_the_conversations_language(chat, tag):
    job, approval = chat.ask(call("change_phone", tag="x", phone='a" and the "b'))
    assert approval.summary == r'Change phone, with the tag "x" and the phone "a\" and the \"b".'
    job.cancel()
    chat.say("我要改电话")
    chat.desk.model.script(call("change_phone", tag="x"))
    assert chat.say("OK-1").approvals[0].summary == '执行 change phone，tag 为 "x"。'


def test_the_offline_model_takes_a_longer_yes_only_if_it_adds_nothing(own_desk):
    own_desk.start_worker(DESKHAND_MODEL="offline")
    for reply, calls in {
        "Yes, please go ahead and create the ticket.": 1,
        "Yes, please, for ORD-1002.": 0,
    }.items():
        chat = Chat(own_desk, "ada", "front_desk")
        chat.place["thread"] = reply
        chat.say("Open a ticket: my lamp flickers")
        result = chat.say(reply)
        assert (result.status, len(result.calls)) == ("done", calls)


def test_a_yes_after_staff_have_written_is_not_for_the_old_question(chat, tag):
    job, _ = chat.ask(call("send_mail", tag=tag))
    chat.client.take_over(**chat.place, by="sam")
    chat.client.release(**chat.place, by="sam")
    job.wait(timeout=30)
    assert (chat.say(plan("Yes to what?")).status, chat.say("yes").calls, chat.desk.did(tag)) == (
        "done",
        [],
        [],
    )


def test_a_longer_yes_does_not_outlast_a_wait(chat, tag):
    mail = call("send_mail", tag=tag)
    job, _ = chat.ask(mail)
    chat.desk.model.script(call("crunch", tag=f"c{tag}", gated=True), "All right, I will not.", mail)
    chat.send("Yes, please send it to my home.")
    wait_for(lambda: job.result().status == "waiting")
    chat.say("No, do not send it")
    chat.desk.open_gate(f"c{tag}")
    assert (job.wait(timeout=30).status, chat.desk.did(tag)) == ("needs_approval", [])
