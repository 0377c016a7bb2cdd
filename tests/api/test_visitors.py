from deskhand.testing import call, plan


def test_a_key_named_anonymous_reaches_no_visitors_ticket(api, tag):
    api.desk.run(plan(call("give_up", summary=tag)), user="anonymous", thread=tag)
    ticket = api.desk.client.thread(tag).ticket
    visitor, staff = api.key("anonymous", "customer"), api.key("sam", "staff")

    assert api.send(visitor, "GET", "/v1/tickets").json()["tickets"] == []
    assert api.send(visitor, "GET", f"/v1/tickets/{ticket}").status_code == 404
    assert api.send(visitor, "POST", f"/v1/tickets/{ticket}", json={"comment": "Hi"}).status_code == 404
    assert api.send(staff, "GET", f"/v1/tickets/{ticket}").json()["tickets"][0]["customer"] == "anonymous"
