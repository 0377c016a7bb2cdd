"""What staff decide, and what the customer then sees."""

import json

from playwright.sync_api import expect

from deskhand.testing.scripted import call
from tests.api.console.visiting import button, place, poll, row, say
from tests.support.needs import wait_for


def test_staff_edit_and_approve_a_refund_and_the_customer_sees_it_live(visit, desk):
    def model(request):
        if (last := request["messages"][-1])["role"] == "tool":
            return f"Refunded: `{last['content']}`"
        if "headphones" in last["content"] or "has ended" in last["content"]:
            return f"Noted: `{last['content']}`"
        return call("request_refund", order_id="ORD-1001", reason="Broken")

    desk.model.next_turn = model
    ada = visit("ada")
    say(ada, "I want a refund for ORD-1001")
    expect(ada.locator(".doing")).to_contain_text("Waiting for staff to approve")

    sam = visit("sam", "staff", at="inbox")
    row(sam, "ORD-1001 to customer ada").click()
    sam.get_by_label("reason text").fill("Cracked band")
    say(ada, "Only the headphones")
    expect(sam.locator("form.card")).to_contain_text("Only the headphones")
    sam.get_by_label("amount number").click()
    sam.keyboard.type("12.50\n")
    sam.reload()
    with sam.expect_request("**/approve") as sent:
        button(sam, "Approve with changes").click()

    assert sent.value.post_data_json == {"arguments": {"reason": "Cracked band", "amount": 12.5}}
    expect(ada.locator(".prose").last).to_contain_text(r"\"amount\":\"12.50\"")
    expect(ada.locator(".doing")).to_have_count(0)
    expect(sam.locator(".card .badge")).to_have_text("Done")
    expect(row(sam, "ORD-1001 to customer ada")).to_have_count(0)


def test_a_long_number_is_not_rounded_and_a_refused_edit_is_shown(visit, desk, tag):
    desk.model.script(call("pay_big", tag=tag, amount=100), "No.")
    job = desk.submit("Pay")
    (approval,) = job.wait(timeout=60).approvals
    sam = visit("sam", "staff", at=place("inbox", approval=approval.id))
    amount = sam.get_by_label("amount")
    amount.fill("1,000")
    button(sam, "Approve with changes").click()
    expect(amount).to_have_js_property("validationMessage", "Write a number, such as 12.50.")
    assert job.result().status == "needs_approval"

    amount.fill(str(2**53 + 1))
    with sam.expect_request("**/approve") as sent:
        button(sam, "Approve with changes").click()
    assert json.loads(sent.value.post_data) == {"arguments": {"amount": 2**53 + 1}}
    expect(sam.locator(".card")).to_contain_text("That is too much.")
    expect(amount).to_have_value(str(2**53 + 1))
    button(sam, "Reject").click()
    expect(sam.locator(".card .badge")).to_have_text("Rejected")
    assert (job.wait(timeout=60).status, desk.did(tag)) == ("done", [])


def test_each_kind_of_argument_keeps_its_type(visit, tag):
    edits = visit(tag).evaluate(
        """async () => {
          const { argumentsEditor } = await import("./static/inbox/arguments.js");
          const editor = argumentsEditor({ id: "007", on: true, items: [1], none: null, note: "a\\r\\nb", n: 1.5 });
          const controls = editor.node.querySelectorAll(".argument > :last-child");
          const untouched = editor.changes();
          ["008", "false", '[1, "2"]', "3"].forEach((text, at) => (controls[at].value = text));
          return [untouched, editor.changes()];
        }"""
    )
    assert edits == [{}, {"id": "008", "on": False, "items": [1, "2"], "none": 3}]


def test_staff_reject_with_a_reason(visit, desk, tag):
    desk.model.script(call("pay_big", tag=tag, amount=100), "Sorry.")
    job = desk.submit("Pay")
    sam = visit("sam", "staff", at=place("inbox", approval=job.wait(timeout=60).approvals[0].id))
    sam.get_by_text("Give a reason for rejecting").click()
    sam.get_by_label("The customer may be told this").fill("Too late")
    button(sam, "Reject").click()
    expect(sam.locator(".card .badge")).to_have_text("Rejected")
    assert "Too late" in job.wait(timeout=60).calls[0].error
    assert desk.did(tag) == []


def test_staff_take_a_thread_over_and_release_it(visit, desk, tag):
    desk.model.script(call("escalate_to_human", summary=f"Parcel {tag} is lost"))
    bo, sam = visit(tag), visit("sam", "staff", at="inbox")
    say(bo, "I want to talk to a human")
    expect(bo.get_by_text("Our staff have been told")).to_be_visible()
    poll(sam)
    row(sam, f"Parcel {tag} is lost").click()
    button(sam, "Take over").click()
    expect(bo.get_by_text("A member of our staff is with you.")).to_be_visible()

    say(sam, "Sam here. I will ring the carrier.")
    expect(bo.locator(".said.staff")).to_contain_text("Sam here.")
    say(bo, "Thank you, Sam")
    expect(sam.locator(".said.user").last).to_contain_text("Thank you, Sam")
    assert len(desk.model.requests) == 1

    button(sam, "Release").click()
    expect(row(sam, tag)).to_have_count(0)
    expect(bo.get_by_text("A member of our staff is with you.")).to_have_count(0)
    say(bo, "Anything else?")
    expect(bo.locator(".prose").last).to_have_text("You said: Anything else?")
    assert "ring the carrier" in json.dumps(desk.model.requests[-1])


def test_staff_settle_an_unknown_outcome(visit, desk, tag):
    desk.model.script(call("break_down", tag=tag))
    job = desk.submit("Pay", user=tag)
    job.wait(timeout=60)
    sam = visit("sam", "staff", at="inbox")
    row(sam, f"break_down({tag})").click()
    expect(sam.locator(".card")).to_contain_text(f"Did break_down go through for {tag}?")
    button(sam, "It did not happen").click()
    expect(row(sam, tag)).to_have_count(0)
    assert wait_for(lambda: job.result().calls[0].error) == "Not done, says sam."


def test_staff_finish_a_hand_off_while_a_request_is_withdrawn(visit, desk, tag):
    desk.model.script(call("pay_big", tag=tag, amount=100))
    desk.run("Pay me", user=tag, thread="t")
    desk.model.script(
        call("give_up", summary=f"Parcel {tag} is lost"), call("withdraw_request"), "It is off."
    )
    bo = visit(tag, at=place("chat", thread="t"))
    desk.run("I want a person", user=tag, thread="t")
    desk.run("And cancel the payment", user=tag, thread="t")
    expect(bo.locator(".prose").last).to_contain_text("This was withdrawn")
    expect(bo.locator(".prose").last).to_contain_text("This was withdrawn")

    sam = visit("sam", "staff", at="inbox")
    row(sam, f"Parcel {tag} is lost").click()
    button(sam, "Finish and resolve the ticket").click()
    expect(row(sam, f"Parcel {tag} is lost")).to_have_count(0)
