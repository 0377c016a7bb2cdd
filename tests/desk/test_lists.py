from deskhand.testing.scripted import call, plan


def test_each_approval_on_a_page_shows_what_its_own_user_typed(desk, tag):
    typed = ["ada@example.com", "nothing to mask", "bo@example.com", "212-555-0187"]
    for each in typed:
        desk.run(plan(call("pay_big", tag=each, amount=100)), thread=tag)
    assert [each.arguments["tag"] for each in desk.client.approvals() if each.thread == tag] == typed
