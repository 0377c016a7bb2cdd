"""Picking, pasting and dropping files, and what staff see of them."""

from pathlib import Path

from playwright.sync_api import expect

from deskhand.testing.scripted import call
from tests.api.console.visiting import button, place, say
from tests.support.images import photo

_GIVE = """(node, [type, name, size]) => {
  const data = new DataTransfer();
  data.items.add(new File(["x".repeat(size)], name));
  const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  node.dispatchEvent(type === "paste" ? new ClipboardEvent(type, init) : new DragEvent(type, init));
}"""


def test_a_customer_sends_files_and_staff_see_them_beside_the_approval_and_the_thread(visit, desk, tag):
    desk.run("Hello", user=tag, thread="t")
    desk.model.script(call("pay_big", tag=tag, amount=100))
    page = visit(tag, at=place("chat", thread="t"))
    with page.expect_file_chooser() as chooser:
        button(page, "Attach files").click()
    chooser.value.set_files({"name": "broken.jpg", "mimeType": "image/jpeg", "buffer": photo()})
    page.locator(".composer textarea").evaluate(_GIVE, ["paste", "<b>pasted.txt", 3])
    page.locator(".scroll.latest").evaluate(_GIVE, ["drop", "dropped.txt", 3])
    page.locator(".composer").evaluate(_GIVE, ["drop", "huge.bin", 26 * 2**20])
    expect(page.locator(".composer")).to_contain_text("25 MB in all")
    button(page, "Remove dropped.txt").click()
    expect(page.locator(".chosen .clip")).to_have_text(["broken.jpg", "<b>pasted.txt"])
    say(page, "And this")
    expect(page.locator(".chosen li")).to_have_count(0)
    expect(page.get_by_alt_text("broken.jpg")).to_have_js_property("naturalWidth", 64)

    job = desk.client.job(desk.client.jobs(1, user=tag)[0].job_id)
    (approval,) = job.wait(60).approvals
    sam = visit("sam", "staff", at=place("inbox", approval=approval.id))
    beside = sam.get_by_role("heading", name="Files").locator("..")
    expect(beside.get_by_alt_text("broken.jpg")).to_have_js_property("naturalWidth", 64)
    with sam.expect_download() as saved:
        beside.get_by_role("link", name="<b>pasted.txt").click()
    assert Path(saved.value.path()).read_text() == "xxx"
    sam.get_by_role("link", name="Open conversation").click()
    expect(button(sam, "Take over")).to_be_visible()
    expect(sam.get_by_alt_text("broken.jpg")).to_have_js_property("naturalWidth", 64)
    job.cancel()
    job.wait(60)
