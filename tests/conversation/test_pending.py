"""The conversation goes on while a call waits for staff, a slow tool or another system."""

import json
from itertools import permutations

import pytest

from deskhand import Conflict, InvalidInput, NotFound
from deskhand.testing.scripted import call, plan, told
from deskhand.testing.wire import fault_in
from tests.conversation.chat import PUBLIC_URL, Chat
from tests.support.graphs import list_graphs
from tests.support.needs import wait_for


def call_id(desk, tag):
    return wait_for(lambda: desk.effects(tag))[0][1]


def three_pending(chat, tag):
    """Return each job, and what ends its wait."""
    client, desk = chat.client, chat.desk
    refund, approval = chat.ask(call("pay_big", tag=f"a{tag}", amount=100), "Refunded.")
    parcel = chat.start(call("ship", tag=f"s{tag}", gated=True), "Shipped.")
    transfer = chat.start(call("ask_bank", tag=f"b{tag}"), "Transferred.")
    for number in range(10):
        assert chat.say(f"Question {number}").answer == f"You said: Question {number}"
    assert [each.result().status for each in (refund, parcel, transfer)] == [
        "needs_approval",
        "waiting",
        "waiting",
    ]
    return {
        "Refunded.": (refund, lambda: client.approve(approval.id, by="sam")),
        "Shipped.": (parcel, lambda: desk.open_gate(f"s{tag}")),
        "Transferred.": (transfer, lambda: client.complete(call_id(desk, f"b{tag}"), result="sent")),
    }


def check_each_came_once(chat, tag, order):
    assert chat.texts()[-4:] == ["You said: Question 9", *order]
    assert [chat.desk.did(f"{kind}{tag}") for kind in "asb"] == [["pay:100"], ["ship"], ["bank"]]
    assert chat.shown_to_model(f"Bye {tag}").count("What was pending has ended") == 3
    assert {fault_in(each["messages"]) for each in chat.desk.model.requests} == {None}


@pytest.mark.parametrize("order", list(permutations(["Refunded.", "Shipped.", "Transferred."])))
def test_three_outcomes_arrive_in_any_order(chat, tag, order):
    pending = three_pending(chat, tag)
    for answer in order:
        job, end_wait = pending[answer]
        end_wait()
        assert job.wait(timeout=30).answer == answer
    check_each_came_once(chat, tag, order)


@pytest.mark.slow
def test_each_arrives_once_through_a_worker_kill(own_desk, tag):
    chat, worker = Chat(own_desk, tag), own_desk.start_worker("--queue", "jobs")
    own_desk.start_worker("--queue", "tools")
    pending = three_pending(chat, tag)
    usual, killed = own_desk.model.next_turn, []

    def kill_as_it_tells(request):
        if not killed:
            killed.append(worker.kill())
        return usual(request)

    own_desk.model.next_turn = kill_as_it_tells
    order = ["Transferred.", "Refunded.", "Shipped."]
    pending[order[0]][1]()
    wait_for(lambda: killed)
    for answer in order[1:]:
        pending[answer][1]()
    own_desk.start_worker("--queue", "jobs")
    assert [pending[answer][0].wait(timeout=60).answer for answer in order] == order
    check_each_came_once(chat, tag, order)


def test_the_model_knows_what_is_pending_and_staff_see_what_was_written(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    shown = chat.shown_to_model(f"Warranty {tag}?")
    assert f"- {approval.id}: pay_big" in shown
    assert '"status":"pending"' in shown
    chat.say("请快一点" * 1000)
    assert job.result().approvals[0].notes == [f"Warranty {tag}?", "请快一点" * 499 + "请快一…"]

    chat.client.approve(approval.id, by="sam")
    assert told(job.wait(timeout=30)) == ["paid 100"]
    assert "These requests are pending" not in chat.shown_to_model(f"Thanks {tag}")


def test_with_nothing_said_meanwhile_the_model_never_hears_of_the_wait(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    chat.client.approve(approval.id, by="sam")
    job.wait(timeout=30)
    assert "pending" not in chat.shown_to_model(f"Thanks {tag}")


def test_later_calls_of_its_turn_wait_behind_it_and_the_job_can_wait_again(chat, tag):
    turn = [call("look", tag=tag), call("pay_big", tag=tag, amount=100), call("pay", tag=tag)]
    job, first = chat.ask(turn, call("pay_big", tag=tag, amount=200))
    chat.say("One")
    assert chat.desk.did(tag) == ["look"]
    chat.client.approve(first.id, by="sam")
    (second,) = job.wait(timeout=30).approvals
    chat.say("Two")
    chat.client.reject(second.id, by="sam", reason="Enough.")
    assert told(job.wait(timeout=30))[1:] == [
        "paid 100",
        '{"amount":"1"}',
        '{"error":"Not run. Staff rejected it: Enough."}',
    ]
    assert chat.desk.did(tag) == ["look", "pay:100", "pay:1"]


def test_asking_again_makes_no_second_request(chat, tag):
    job, approval = chat.ask(call("pay_tiered", tag=tag, amount=100, reason="Broken"))
    chat.start(call("ship", tag=tag, gated=True))
    again = [
        call("pay_tiered", tag=tag, amount=100, reason="It came damaged"),
        call("ship", tag=tag, gated=True),
    ]
    assert all("already pending" in each for each in told(chat.say(plan(again))))
    assert chat.say(plan(call("pay_tiered", tag=tag, amount=200))).status == "needs_approval"
    chat.desk.open_gate(tag)
    chat.client.approve(approval.id, by="sam")
    job.wait(timeout=30)
    assert sorted(chat.desk.did(tag)) == ["pay:100", "ship"]


def test_another_agent_is_not_shown_the_outcome(chat, tag):
    job = chat.start(call("ask_depot", tag=tag), "Done.")
    chat.say("Hello")
    chat.client.complete(call_id(chat.desk, tag), result="for the clerk alone")
    job.wait(timeout=30)
    assert "for the clerk alone" not in Chat(chat.desk, tag, "annex").shown_to_model(f"Annex {tag}")
    assert "for the clerk alone" in chat.shown_to_model(f"Clerk {tag}")


def test_a_pending_job_can_be_cancelled_and_forgotten(chat, tag):
    refund, _ = chat.ask(call("pay_big", tag=tag, amount=100))
    transfer = chat.start(call("ask_bank", tag=tag))
    chat.say("Hello")
    assert refund.cancel()
    assert [each.status for each in refund.wait(timeout=30).calls] == ["withdrawn"]
    assert transfer.cancel()
    assert chat.say("Again").status == "done"
    assert transfer.result().status in ("waiting", "queued", "running")
    chat.client.forget(tag)
    assert chat.texts() == []


def test_a_write_that_another_system_has_is_told_even_after_a_cancel(chat, tag):
    job = chat.start(call("ask_bank", tag=tag))
    job.cancel()
    chat.client.complete(call_id(chat.desk, tag), result="sent")
    result = job.wait(timeout=30)
    assert (result.status, result.calls[0].status) == ("cancelled", "ok")
    assert result.answer.startswith("This has been done: ask bank")


@pytest.mark.parametrize("tool", ["ask_bank", "ask_bank_slowly"])
def test_an_answer_is_masked_like_a_result_and_the_first_stands(chat, tag, tool):
    job, answer = (
        chat.start(call(tool, tag=tag)),
        {"phone": "+1 415-555-2671", "password": "hunter2", "paid": 5},
    )
    id = call_id(chat.desk, tag)
    for _ in range(2):
        chat.client.complete(id, result=answer)
    assert job.wait(timeout=30).calls[0].result == {"phone": "[PHONE]", "paid": 5}
    chat.client.complete(id, result=answer)
    with pytest.raises(Conflict, match="first one stands"):
        chat.client.complete(id, error="Declined.")
    assert "hunter2" not in str(chat.desk.redis.db.hgetall(f"dh:v2:job:{job.id}"))


def test_an_error_means_that_nothing_happened(chat, tag):
    job = chat.start(call("ask_bank", tag=tag))
    chat.client.complete(call_id(chat.desk, tag), error="Declined.")
    result = job.wait(timeout=30)
    assert (result.status, result.calls[0].status, told(result)) == (
        "done",
        "error",
        ['{"error":"Declined."}'],
    )


def test_the_answer_may_come_before_the_tool_has_returned(chat, tag):
    job = chat.send(plan(call("ask_bank", tag=tag, gated=True)))
    chat.client.complete(call_id(chat.desk, tag), result="sent")
    chat.desk.open_gate(tag)
    assert told(job.wait(timeout=30)) == ["sent"]


def test_when_its_time_runs_out_a_write_is_unknown_and_a_read_has_failed(chat, tag):
    assert "no answer in time" in told(chat.say(plan(call("ask_depot", tag=f"r{tag}", timeout=0.1))))[0]
    job = chat.send(plan(call("ask_bank", tag=tag, timeout=0.1)))
    result = job.wait(timeout=30)
    assert (result.status, result.calls[0].status) == ("handed_off", "unknown")
    with pytest.raises(Conflict, match="time ran out"):
        chat.client.complete(result.calls[0].id, result="sent")
    assert job.result().calls[0].result == "sent"


def test_only_a_call_that_has_started_can_be_answered(chat, tag):
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    for id in (approval.id, f"{job.id}-9", "nothing"):
        with pytest.raises(NotFound, match="call_id"):
            chat.client.complete(id, result="paid")
    with pytest.raises(InvalidInput, match="not both"):
        chat.client.complete(approval.id, result="paid", error="No.")


def test_inside_a_composite_it_cannot_wait(chat, tag):
    assert [each.status for each in chat.say(plan(call("ask_bank_inside", tag=tag))).calls] == ["unknown"] * 2


@pytest.mark.parametrize(
    ("body", "result"),
    [({"result": "sent"}, "sent"), ({"event": "paid", "id": 7}, {"event": "paid", "id": 7})],
)
def test_the_signed_address_answers_its_own_call_alone(chat, api, tag, body, result):
    job, other = (chat.start(call("ask_bank", tag=each)) for each in (tag, f"o{tag}"))
    path = (chat.desk.folder / f"url-{tag}").read_text().removeprefix(PUBLIC_URL)
    for forged in (path.replace(job.id, other.id), path[:-1], path + "é"):
        assert api.send(None, "POST", forged, json=body).status_code == 404
    assert api.send(None, "POST", path, content=b"<xml>").status_code == 422
    assert api.send(None, "POST", f"{path}?attempt=1", json=body).status_code == 204
    assert (job.wait(timeout=30).calls[0].result, other.result().status) == (result, "waiting")


def test_over_http_a_customer_cannot_answer_their_own_call(chat, api, tag):
    job = chat.start(call("ask_bank", tag=tag))
    path = f"/v1/calls/{call_id(chat.desk, tag)}/complete"
    assert api.send(api.key(tag, "customer"), "POST", path, json={"result": "paid"}).status_code == 403
    assert api.send(api.key("sam", "staff"), "POST", path, json={"result": "paid"}).status_code == 204
    assert told(job.wait(timeout=30)) == ["paid"]


@pytest.mark.parametrize(
    "tools", [("serve", "serve"), ("serve_slowly", "serve_slowly"), ("serve", "serve_slowly")]
)
def test_two_reads_change_the_state_one_after_the_other(chat, tag, tools):
    job = chat.send(
        plan([call(name, tag=tag, customer=each) for name, each in zip(tools, "ab", strict=True)])
    )
    wait_for(lambda: len(chat.desk.did(tag)) == 2)
    chat.desk.open_gate(tag)
    refusal, served = sorted(told(job.wait(timeout=30)), key=len, reverse=True)
    assert json.loads(refusal) == {"error": "One customer a conversation."}
    assert told(chat.say(plan(call("serve", tag=tag, customer=served)))) == [served]


def test_jobs_that_take_turns_keep_their_limits(chat, tag):
    jobs = [chat.send(plan(call("crunch", tag=f"{each}{tag}"), forever=True)) for each in "ab"]
    assert [each.wait(timeout=30).status for each in jobs] == ["handed_off"] * 2
    assert [len(chat.desk.did(f"{each}{tag}")) for each in "ab"] == [3, 3]


def test_what_was_said_while_staff_held_the_thread_is_read_before_the_next_write(chat, tag):
    job = chat.start([call("crunch", tag=f"c{tag}", gated=True), call("pay", tag=tag)])
    chat.client.take_over(**chat.place, by="sam")
    chat.say(f"Do not pay {tag}")
    chat.client.release(**chat.place, by="sam")
    chat.desk.model.script("I have not paid.")
    chat.desk.open_gate(f"c{tag}")
    assert (job.wait(timeout=30).answer, chat.desk.did(tag)) == ("I have not paid.", [])
    assert f"Do not pay {tag}" in str(chat.desk.model.requests[-1])


def test_its_answer_holds_nothing_that_a_later_job_read_with_more_roles(chat, tag):
    job, approval = chat.ask(call("pay_big", tag="x", amount=100))
    chat.desk.run("For staff alone", agent="clerk", roles=["customer", "staff"], **chat.place)
    chat.client.approve(approval.id, by="sam")
    result = job.wait(timeout=30)
    assert (result.answer, result.usage.calls) == ("This has been done: pay big (amount 100).", 1)


def test_a_result_that_holds_an_error_leaves_a_write_unknown(chat, tag):
    job = chat.start(call("ask_bank", tag=tag))
    chat.client.complete(call_id(chat.desk, tag), result={"status": "paid", "error": "The receipt bounced."})
    assert job.wait(timeout=30).calls[0].status == "unknown"


def test_a_job_does_not_go_on_around_a_node_between_approval_and_tools(own_desk, tag):
    desk_py = own_desk.project / "graphs" / "desk.py"
    vetoing = """
def veto(state):
    calls = state["messages"][-1].tool_calls
    return {"messages": [{"role": "tool", "content": "Vetoed.", "tool_call_id": each["id"]} for each in calls]}

desk.add_node(veto).add_edge("approval", "veto").add_edge("veto", "tools")"""
    desk_py.write_text(desk_py.read_text().replace('desk.add_edge("approval", "tools")', vetoing))
    own_desk.start_worker()
    chat = Chat(own_desk, tag)
    job, approval = chat.ask(call("pay_big", tag=tag, amount=100))
    later = chat.send("Hello")
    chat.client.approve(approval.id, by="sam")
    assert (later.wait(timeout=30).status, told(job.result()), own_desk.did(tag)) == ("done", ["Vetoed."], [])


def test_a_plain_graphs_node_waits_for_another_system(own_desk, tag):
    (own_desk.project / "graphs" / "banking.py").write_text(
        "from langgraph.func import entrypoint\nfrom tools.waits import ask_bank\n\n"
        "@entrypoint()\ndef banking(tag: str) -> dict:\n    return {'got': ask_bank(tag)}\n"
    )
    list_graphs(own_desk.project, "banking", ["banking"])
    own_desk.start_worker()
    job = own_desk.client.submit(graph="banking", input=tag)
    own_desk.client.complete(call_id(own_desk, tag), result={"phone": "+1 415-555-2671"})
    assert (job.wait(timeout=30).output, own_desk.did(tag)) == (
        {"got": {"phone": "+1 415-555-2671"}},
        ["bank"],
    )
