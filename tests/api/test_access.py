"""Every route, against everyone who must not get through."""

import re
from types import SimpleNamespace

import pytest

from deskhand import Forbidden, NotFound
from deskhand.engine import credentials
from deskhand.testing.scripted import call, plan
from tests.api.serving import api_of
from tests.support.archive import archive_now, is_archived

PLACE = {"thread": "t", "user": "{user}"}
ROLES = ["customer", "analyst"]
SENT = [("a.txt", b"x")]
EMPTY = "200, with nothing of the user's"

# Each route's request, then its status for another customer and for staff who lack the job's roles.
ROUTES = {
    "POST /v1/jobs": ({"json": {"text": "hi"} | PLACE}, 403, 403),
    "POST /v1/jobs/with-files": (
        {"data": {"job": '{"user": "another"}'}, "files": {"files": b"x"}},
        403,
        403,
    ),
    "POST /v1/jobs/batch": ({"json": {"jobs": [{"text": "hi", "user": "another"}]}}, 403, 403),
    "POST /v1/jobs/statuses": ({"json": {"ids": []}}, EMPTY, EMPTY),
    "POST /v1/jobs/cancel": ({"json": {"ids": []}}, EMPTY, EMPTY),
    "GET /v1/jobs": ({}, EMPTY, EMPTY),
    "GET /v1/jobs/{job_id}": ({}, 404, 404),
    "GET /v1/jobs/{job_id}/events": ({"params": {"wait": 0}}, 404, 404),
    "GET /v1/jobs/{job_id}/files/{name}": ({}, 404, 404),
    "GET /v1/jobs/{job_id}/trace": ({}, 404, 404),
    "POST /v1/jobs/{job_id}/resume": ({"json": {"value": "yes"}}, 404, 404),
    "POST /v1/jobs/{job_id}/cancel": ({}, 404, 404),
    "POST /v1/jobs/{job_id}/retry": ({}, 404, 404),
    "GET /v1/approvals": ({}, 403, EMPTY),
    "POST /v1/approvals/{approval_id}/approve": ({}, 404, 404),
    "POST /v1/approvals/{approval_id}/reject": ({}, 404, 404),
    "GET /v1/unsettled": ({}, 403, EMPTY),
    "POST /v1/unsettled/{call_id}/settle": ({"json": {"happened": True}}, 404, 404),
    "POST /v1/calls/{call_id}/complete": ({}, 404, 404),
    "GET /v1/calls/{call_id}": ({}, 404, 404),
    "GET /v1/inbox": ({}, 403, EMPTY),
    "GET /v1/hand-offs": ({}, 403, EMPTY),
    "GET /v1/audit": ({}, 403, EMPTY),
    "GET /v1/unanswered": ({}, 403, EMPTY),
    "GET /v1/threads": ({}, EMPTY, EMPTY),
    "GET /v1/thread": ({"params": PLACE}, 404, 404),
    "GET /v1/thread/messages": ({"params": PLACE}, 404, 404),
    "GET /v1/thread/transcript": ({"params": PLACE}, 404, 404),
    "GET /v1/thread/files/{file_id}": ({"params": PLACE}, 404, 404),
    "GET /v1/thread/events": ({"params": PLACE | {"wait": 0}}, 404, 404),
    "POST /v1/thread/take-over": ({"json": PLACE}, 404, 404),
    "POST /v1/thread/reply": ({"json": PLACE | {"text": "hi"}}, 404, 404),
    "POST /v1/thread/release": ({"json": PLACE}, 404, 404),
    "POST /v1/thread/finish": ({"json": PLACE}, 404, 404),
    "POST /v1/schedules": ({"json": {"cron": "@yearly", "text": "hi"} | PLACE}, 403, 403),
    "GET /v1/schedules": ({}, EMPTY, EMPTY),
    "DELETE /v1/schedules/{schedule_id}": ({}, 404, 404),
    # Tickets and people are the business of all staff.
    "POST /v1/forget": ({"json": {"user": "nobody"}}, 403, 204),
    "GET /v1/tickets": ({}, EMPTY, 200),
    "GET /v1/tickets/{ticket_id}": ({}, 404, 200),
    "POST /v1/tickets/{ticket_id}": ({"json": {"comment": "Seen."}}, 404, 200),
    "POST /v1/visitor-tokens": ({"json": {"user": "{user}"}}, 403, 403),
    "POST /v1/merge-user": ({"json": {"guest": f"guest-{'0' * 24}", "into": "{user}"}}, 403, 403),
    "POST /v1/guests/renew": ({}, 403, 403),
    "GET /v1/me": ({}, EMPTY, EMPTY),
    "GET /v1/status": ({}, 403, EMPTY),
    "GET /metrics": ({}, 403, EMPTY),
}


@pytest.fixture
def api(either_api):
    return either_api


@pytest.fixture
def scene(api, tag):
    """A user with a file, an unknown outcome, a hand-off, a ticket and an approval, all on one thread."""
    desk, asked = api.desk, {"user": tag, "thread": "t", "roles": ROLES}
    unknown = desk.run(plan(call("break_down", tag=tag)), **asked).calls[0]
    waiting = desk.run(
        plan(call("crunch", tag=tag), call("pay_big", tag=tag, amount=100)), files=SENT, **asked
    )
    return SimpleNamespace(
        user=tag,
        job_id=waiting.job_id,
        file_id=f"{waiting.job_id}-0",
        name=waiting.files[0].name,
        approval_id=waiting.approvals[0].id,
        call_id=unknown.id,
        schedule_id=desk.client.schedule("@yearly", "hi", **asked).id,
        ticket_id=desk.client.thread("t", user=tag).ticket,
    )


def send(api, key, route, scene):
    method, path = route.split()
    options = {
        part: {name: scene.user if value == "{user}" else value for name, value in values.items()}
        for part, values in ROUTES[route][0].items()
    }
    return api.send(key, method, path.format(**vars(scene)), **options)


def test_the_table_has_every_route(api):
    spec = api.send(api.key("ada"), "GET", "/openapi.json").json()
    routes = {f"{method.upper()} {path}" for path, methods in spec["paths"].items() for method in methods}
    assert routes == {*ROUTES, "GET /healthz", "POST /callbacks/{token}", "POST /v1/guests"}


def test_no_route_opens_to_the_wrong_caller(api, scene):
    revoked, customer, staff = api.key(scene.user, *ROLES), api.key("mallory"), api.key("sam", "staff")
    api.store(credentials.revoke(revoked))
    for route, (_, *statuses) in ROUTES.items():
        for key, expected in zip((None, revoked, customer, staff), (401, 401, *statuses), strict=True):
            reply = send(api, key, route, scene)
            assert reply.status_code == (200 if expected == EMPTY else expected), (route, reply.text)
            assert expected != EMPTY or scene.user not in reply.text, route
    assert api.desk.client.job(scene.job_id).result().status == "needs_approval"


def test_each_answers_alike_when_the_thread_is_archived(desk, shared_desks, tag):
    api = api_of(desk, shared_desks)
    done = desk.run(
        plan(call("crunch", tag=tag), call("pay", tag=tag)), user=tag, thread="t", roles=ROLES, files=SENT
    )
    scene = SimpleNamespace(
        user=tag,
        job_id=done.job_id,
        file_id=f"{done.job_id}-0",
        name=done.files[0].name,
        approval_id=done.calls[1].id,
        call_id=done.calls[1].id,
    )
    keys = (
        api.key(tag, *ROLES),
        api.key("mallory"),
        api.key("sam", "staff"),
        api.key("kim", "staff", "analyst"),
    )
    routes = [
        each
        for each in ROUTES
        if re.search(r"^GET .*(job|thread|audit)|_id}", each) and not re.search("ticket|schedule", each)
    ]

    def answer(key, route):
        reply = send(api, key, route, scene)
        return reply.status_code, re.sub(r"id: .*\nevent: token\n.*\n\n", "", reply.text)

    live = {(key, route): answer(key, route) for key in keys for route in routes}
    for (key, route), before in live.items():
        archive_now(desk)
        assert (route, is_archived(desk, tag, "t"), answer(key, route)) == (route, True, before)


def test_a_batch_reaches_only_what_one_request_would(api, scene):
    for key in (api.key("mallory"), api.key("sam", "staff")):
        for route, nothing in (("statuses", {}), ("cancel", 0)):
            assert (
                api.send(key, "POST", f"/v1/jobs/{route}", json={"ids": [scene.job_id, "x"]}).json()
                == nothing
            )
    customer = api.client(f"{scene.user} 2")
    for beyond in ({"priority": "high"}, {"roles": ["staff"]}, {"graph": "backlog_review"}, {"context": {}}):
        with pytest.raises(Forbidden):
            customer.submit("hi", **beyond)
        with pytest.raises(Forbidden, match="Item 1: "):
            customer.submit_many(["hi", {"text": "hi"} | beyond])
    assert customer.jobs() == []
    assert api.client("sam", "staff").submit("hi", priority="high").wait(timeout=30).status == "done"


def test_each_opens_to_staff_with_the_roles(api, scene):
    key = api.key("sam", "staff", "analyst")
    for route in ROUTES:
        if route.startswith("GET"):
            assert send(api, key, route, scene).status_code == 200, route
    for route in ("approvals", "unsettled", "hand-offs", "jobs", "threads", "audit"):
        assert scene.user in send(api, key, f"GET /v1/{route}", scene).text


@pytest.mark.parametrize("path", ["/", "/openapi.json", "/docs", "/static/console.js", "/nowhere"])
def test_nothing_else_is_open(api, path):
    assert api.http.get(path).status_code == 401


def test_the_key_gives_the_user_the_roles_and_by(api, tag):
    ada, sam = api.client(tag), api.client("sam", "staff")
    job = ada.submit(plan(call("pay_big", tag=tag, amount=100)), agent="lab")
    (approval,) = job.wait(timeout=30).approvals
    for refused in (
        lambda: ada.submit("hi", user="bo"),
        lambda: ada.submit("hi", roles=["staff"]),
        lambda: ada.submit("hi", roles=["*"]),
        lambda: ada.jobs(user="bo"),
        lambda: ada.approve(approval.id),
        lambda: ada.take_over(job.thread),
        lambda: sam.approve(approval.id, by="kim"),
        job.trace,
    ):
        with pytest.raises(Forbidden):
            refused()
    sam.approve(approval.id)
    assert job.wait(timeout=30).user == tag
    assert sam.job(job.id).trace()[3].steps[0].data["by"] == "sam"


def test_customers_see_which_tool_ran_and_no_more(api, tag):
    ada = api.client(tag)
    job = ada.submit(plan(call("look", tag="inside"), call("pay_big", tag="inside", amount=100)), agent="lab")
    for result in (job.wait(timeout=30), *ada.jobs()):
        assert [(each.name, each.arguments, each.result) for each in result.calls] == [("look", {}, None)]
        assert [(each.tool, each.arguments, each.summary) for each in result.approvals] == [
            ("pay_big", {}, "")
        ]
    job.cancel()
    assert "inside" not in str(list(job.events()))


def test_only_the_user_confirms(api, tag):
    ada = api.client(tag)
    job = ada.submit(plan(call("send_mail", tag=tag)), agent="lab")
    (approval,) = job.wait(timeout=30).approvals
    with pytest.raises(Forbidden, match="Only the user"):
        api.client("sam", "staff").approve(approval.id)
    ada.approve(approval.id)
    assert job.wait(timeout=30).status == "done"


def test_a_service_acts_for_others_within_its_roles(api, tag):
    shop = api.client("shop", "customer", service=True)
    assert shop.submit("hi", user=tag).wait(timeout=30).user == tag
    with pytest.raises(Forbidden, match="lacks the role 'staff'"):
        shop.submit("hi", user=tag, roles=["staff"])
    with pytest.raises(NotFound):
        shop.job(api.desk.submit("hi", roles=["staff"]).id)


def test_a_key_is_stored_hashed_and_goes_with_its_user(api, tag):
    key = api.key(tag)
    assert key not in str(api.desk.redis.db.hgetall("dh:v2:keys"))
    assert api.send(key, "GET", "/v1/me").json() == {"user": tag, "roles": ["customer"], "service": False}
    api.desk.client.forget(tag)
    assert api.send(key, "GET", "/v1/me").status_code == 401


def test_forgetting_reaches_no_further_than_the_key(api, tag):
    shop, namesake, boss = (
        api.client("shop", "customer", service=True),
        api.key(tag, service=True),
        f"boss-{tag}",
    )
    api.key(boss, "staff")
    with pytest.raises(Forbidden, match="lacks the role 'staff'"):
        shop.forget(boss)
    shop.forget(tag, timeout=None)
    assert api.send(namesake, "GET", "/v1/me").status_code == 200


def test_a_link_signs_in_once_and_a_session_needs_the_consoles_header(api, tag):
    link = f"/signin?token={api.store(credentials.issue('link', credentials.Holder(tag, ['customer'])))}"
    first = api.http.get(link)
    api.http.cookies.clear()
    assert (first.status_code, api.http.get(link).status_code) == (303, 401)
    assert "HttpOnly" in first.headers["set-cookie"]
    cookie = {"cookie": first.headers["set-cookie"].partition(";")[0]}
    console = cookie | {"x-deskhand": "1"}
    statuses = [
        api.send(None, "POST", "/v1/jobs", each, json={"text": "hi"}).status_code
        for each in (cookie, console)
    ]
    assert statuses == [403, 202]
    api.send(None, "POST", "/signout", console)
    assert api.send(None, "GET", "/v1/me", cookie).status_code == 401


def test_a_session_ends_with_its_key_and_no_other_site_opens_one(api, tag):
    key = api.key(tag)
    assert (
        api.send(None, "POST", "/signin", {"origin": "http://other.test"}, data={"key": key}).status_code
        == 403
    )
    signed = api.send(None, "POST", "/signin", {"origin": api.url}, data={"key": key})
    api.http.cookies.clear()
    cookie = {"cookie": signed.headers["set-cookie"].partition(";")[0]}
    assert api.send(None, "GET", "/v1/me", cookie).json()["user"] == tag
    api.store(credentials.revoke(tag))
    assert api.send(None, "GET", "/v1/me", cookie).status_code == 401
