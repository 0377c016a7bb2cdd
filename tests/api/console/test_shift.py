"""A shift in the inbox: colleagues at the same items, long lists, and the keyboard."""

import pytest
from playwright.sync_api import expect

from deskhand.testing.scripted import call, plan
from tests.api.console.visiting import audit, button, go, place, poll, row, say
from tests.support import graphs

pytestmark = pytest.mark.slow


def search(page, words):
    with page.expect_response(lambda response: "v1/inbox" in response.url and "query=" in response.url):
        page.get_by_label("Search the inbox").fill(words)


def test_the_loser_of_two_decisions_keeps_seeing_who_decided_what(visit, desk, tag):
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100)))
    (approval,) = job.wait(timeout=60).approvals
    sam, held = visit("sam", "staff", at=place("inbox", approval=approval.id)), []
    expect(sam.locator("form.card")).to_contain_text("Expires in 3 days")
    audit(sam)
    sam.route("**/reject", lambda route: held.append(route))
    with sam.expect_request("**/reject"):
        button(sam, "Reject").click()
    desk.client.approve(approval.id, by="kim", arguments={"amount": 50})
    job.wait(timeout=60)
    poll(sam)
    expect(sam.locator(".card .badge")).to_have_text("Done")
    held[0].continue_()

    who = "Approved by kim, with changes: amount = 50."
    expect(sam.locator(".note.bad")).to_have_text(f"Your decision came too late, and did not count. {who}")
    with sam.expect_response("**/v1/calls/*"):
        poll(sam)
    expect(sam.locator(".note.bad")).to_be_visible()
    audit(sam)
    sam.reload()
    expect(sam.locator(".card .lead")).to_have_text(who)


def test_a_hundred_confirmations_hide_no_approval_and_show_more_outlives_a_reload(visit, desk, tag):
    waiting = [graphs.start(desk, "doer", tag, "send_mail", user=f"{tag}-{each}") for each in range(101)]
    for job in waiting:
        job.wait(timeout=60)
    desk.run(plan(call("pay_big", tag=tag, amount=100)), user=tag)
    sam = visit("sam", "staff", at="inbox")
    expect(row(sam, tag)).to_have_count(1)

    sam.get_by_label("Kind").select_option("pending")
    search(sam, f"{tag}-")
    expect(row(sam, "With the customer")).to_have_count(100)
    button(sam, "Show more").click()
    row(sam, f"{tag}-100").click()
    sam.reload()
    expect(row(sam, "With the customer")).to_have_count(101)
    expect(row(sam, f"{tag}-100")).to_be_in_viewport()
    expect(sam.locator(".detail")).to_contain_text("Waiting for the customer to confirm")
    button(sam, "Cancel job").click()
    expect(row(sam, "With the customer")).to_have_count(100)


def test_an_edited_amount_is_kept_and_a_blank_one_is_never_sent(visit, desk, tag):
    job = desk.submit(plan(call("pay_big", tag=tag, amount=100)), user=tag)
    sam = visit("sam", "staff", at=place("inbox", approval=job.wait(timeout=60).approvals[0].id))
    amount = sam.get_by_label("amount")
    amount.fill("12")
    go(sam, "Health")
    sam.go_back()
    expect(amount).to_have_value("12")
    sam.reload()
    expect(amount).to_have_value("12")
    expect(button(sam, "Approve with changes")).to_be_visible()

    for blanked, fault in ((amount, "Write a number"), (sam.get_by_label("tag text"), "Write a value")):
        before = blanked.input_value()
        blanked.fill("")
        button(sam, "Approve with changes").click()
        assert fault in blanked.evaluate("control => control.validationMessage")
        blanked.fill(before)
    assert job.result().status == "needs_approval"
    button(sam, "Approve with changes").click()
    expect(sam.locator(".card .badge")).to_have_text("Done")
    assert job.wait(timeout=60).calls[0].arguments["amount"] == 12


def test_a_holder_sees_a_reply_and_is_told_of_a_colleagues_release(visit, desk, tag):
    desk.run(plan(call("give_up", summary=f"Écran cassé {tag}")), user=tag, thread="t")
    desk.run(plan(call("give_up", summary=f"Parcel {tag}")), user=tag, thread="other")
    sam = visit("sam", "staff", at="inbox")
    search(sam, f"ECRAN {tag}")
    expect(sam.locator("a.row")).to_have_count(1)
    row(sam, tag).click()
    button(sam, "Take over").click()
    say(sam, "Sam here.")
    search(sam, tag)
    sam.get_by_label("Holder").select_option("nobody")
    expect(sam.locator("a.row")).to_contain_text(["Parcel"])
    sam.get_by_label("Holder").select_option("me")
    expect(sam.locator("a.row")).to_contain_text(["Held by sam"])
    expect(row(sam, "Customer has written")).to_have_count(0)

    desk.run("Are you there?", user=tag, thread="t")
    poll(sam)
    expect(row(sam, "Customer has written")).to_have_count(1)
    audit(sam)
    say(sam, "Yes.")
    expect(row(sam, "Customer has written")).to_have_count(0)

    box = sam.locator(".composer textarea")
    box.fill("Half a reply")
    desk.client.release("t", user=tag, by="kim")
    expect(sam.get_by_text("kim has released this to the assistant.")).to_be_visible()
    expect(box).to_be_visible()
    sam.reload()
    expect(box).to_have_value("Half a reply")


def test_an_unknown_outcome_is_one_row_with_the_value_to_look_up(visit, desk, tag):
    address = f"{tag}@example.com"
    ended = desk.run(plan(call("combine", tag=address, steps=["break_down"])), user=tag)
    inner = next(each for each in ended.calls if each.parent)
    assert (ended.status, address in str(ended.calls)) == ("handed_off", False)
    sam = visit("sam", "staff", at="inbox")
    search(sam, tag)
    expect(sam.locator("a.row")).to_have_count(1)
    expect(row(sam, "break_down").locator("time")).to_be_visible()
    row(sam, tag).click()
    for value in (tag, address, inner.id):
        expect(sam.locator(".card").get_by_text(value, exact=True)).to_be_visible()
    audit(sam)

    def kim_is_first(route):
        desk.client.settle(inner.id, by="kim", happened=True)
        route.continue_()

    sam.route("**/settle", kim_is_first)
    button(sam, "It did not happen").click()
    expect(sam.locator(".note.bad")).to_contain_text("did not count")
    expect(sam.locator(".card .lead")).to_have_text("kim says that break_down went through.")
    expect(sam.locator("a.row")).to_have_count(0)


def test_every_kind_is_worked_through_by_keyboard_alone(visit, desk, tag):
    desk.run(plan(call("break_down", tag=tag)), user=f"{tag}-a")
    paid, refused = (
        desk.submit(plan(call("pay_big", tag=tag, amount=20 + n)), user=f"{tag}-{n}") for n in (0, 1)
    )
    paid.wait(timeout=60), refused.wait(timeout=60)
    asking = graphs.start(desk, "doer", tag, "ask:Which size?", user=f"{tag}-b")
    asking.wait(timeout=60)
    desk.run(plan(call("give_up", summary="Lost parcel")), user=f"{tag}-c")
    sam = visit("sam", "staff", at="inbox")
    keys, detail = sam.keyboard, sam.locator(".detail")

    def press(*names, on):
        expect(detail).to_contain_text(on)
        for name in names:
            keys.press(name)

    def go_on():
        expect(button(sam, "Next item")).to_be_focused()
        keys.press("Enter")

    keys.type(f"/{tag}")
    expect(sam.locator("a.row")).to_have_count(5)
    expect(row(sam, tag)).to_have_count(5)
    audit(sam)
    press("Escape", "j", on="Choose one")
    press("j", on="Did break_down go through")
    press("k", on="Expires")
    press("a", "Enter", on="Did break_down go through")
    go_on()
    press("a", "Enter", on="Expires")
    go_on()
    press("r", "Enter", on="Expires")
    go_on()
    press("r", "M", "Tab", "Tab", "Enter", on="The graph asks")
    go_on()
    press("a", "Enter", on="Take over")
    expect(sam.locator(".composer textarea")).to_be_focused()
    keys.type("On its way\n")
    press("Escape", "a", "Enter", on="StaffOn its way")
    expect(sam.locator("a.row")).to_have_count(0)

    assert sorted(job.wait(timeout=60).calls[0].status for job in (paid, refused)) == ["ok", "rejected"]
    assert asking.wait(timeout=60).output["log"] == ["'M'"]
