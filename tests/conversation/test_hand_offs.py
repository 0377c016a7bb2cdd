"""How a hand-off ends."""

from deskhand.engine import keys
from deskhand.testing.scripted import call, plan
from tests.conversation.chat import Chat
from tests.support.needs import wait_for


def handed_off(chat, summary="Wants a person"):
    chat.say(plan(call("give_up", summary=summary)))
    return chat.hand_off().ticket


def status_of(api, ticket):
    return api.send(api.key("sam", "staff"), "GET", f"/v1/tickets/{ticket}").json()["tickets"][0]["status"]


def test_finishing_resolves_its_ticket_and_gives_the_thread_back(chat, api, tag):
    ticket = handed_off(chat)
    chat.client.take_over(**chat.place, by="sam")
    assert api.send(api.key(tag, "customer"), "POST", "/v1/thread/finish", json=chat.place).status_code == 403
    assert api.send(api.key("sam", "staff"), "POST", "/v1/thread/finish", json=chat.place).status_code == 204
    assert (chat.hand_off(), chat.say("Hello").status) == (None, "done")
    wait_for(lambda: status_of(api, ticket) == "resolved")
    assert handed_off(chat) != ticket


def test_resolving_its_ticket_takes_it_off_the_list(chat, api, tag):
    ticket, staff = handed_off(chat), api.key("sam", "staff")
    api.send(staff, "POST", f"/v1/tickets/{ticket}", json={"status": "in_progress"})
    assert chat.hand_off()
    api.send(staff, "POST", f"/v1/tickets/{ticket}", json={"status": "resolved"})
    assert chat.hand_off() is None

    newer = handed_off(chat)
    api.send(staff, "POST", f"/v1/tickets/{ticket}", json={"status": "closed"})
    assert chat.hand_off()
    chat.desk.run(
        plan(call("update_ticket", ticket_id=newer, status="closed")), agent="front_desk", roles=["staff"]
    )
    assert chat.hand_off() is None


def test_a_second_hand_off_adds_to_the_summary(chat):
    tickets = {handed_off(chat, each) for each in ("Lamp is broken", "Also charged twice")}
    assert (chat.hand_off().summary, len(tickets)) == ("Lamp is broken\nAlso charged twice", 1)


def test_retention_drops_none_that_is_unanswered(desk, tag):
    unanswered, answered = Chat(desk, f"u{tag}"), Chat(desk, f"a{tag}")

    def outlive_retention(*chats):
        ids = [keys.thread_id(each.user, "t") for each in chats]
        desk.redis.db.zadd("dh:v2:idle", dict.fromkeys(ids, 0), xx=True)
        wait_for(lambda: not chats[-1].texts())

    for chat in (unanswered, answered):
        handed_off(chat)
    desk.client.take_over(**answered.place, by="sam")
    desk.client.reply(text="Sorted.", **answered.place, by="sam")
    outlive_retention(unanswered, answered)
    assert unanswered.hand_off()

    desk.client.release(**unanswered.place, by="sam")
    outlive_retention(unanswered)
    wait_for(lambda: desk.client.threads(user=unanswered.user) == [])
