"""Who may run, see and resume a graph other than the desk."""

from contextlib import closing

import pytest

from deskhand import Forbidden, InvalidInput, NotFound
from deskhand.embedded.redis import bundled_binary
from tests.api.serving import Api
from tests.support.graphs import add_graphs
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with closing(Stack(bundled_binary(), tmp_path_factory.mktemp("graphs"))) as desk:
        add_graphs(desk.project)
        worker = desk.start_worker(wait=False)
        with closing(Api(desk)) as api:
            desk.wait_for_worker(worker)
            yield api


def asking(tag):
    return {"tag": tag, "steps": ["look", "ask:Size?"]}


@pytest.mark.parametrize(
    ("roles", "service", "allowed"),
    [
        (["customer"], False, []),
        (["analyst"], False, []),
        (["staff"], False, ["for_staff"]),
        (["developer"], False, ["doer", "for_staff"]),
        (["customer"], True, ["doer", "for_staff"]),
    ],
)
def test_a_graph_is_open_to_services_developers_and_the_roles_that_it_lists(
    api, tag, roles, service, allowed
):
    client = api.client(tag, *roles, service=service)
    for graph in ("doer", "for_staff"):
        if graph in allowed:
            job = client.submit(graph=graph, input=asking(tag), context={"a": 1})
            (asked,) = job.wait(timeout=30).interrupts
            job.resume({"size": None}, asked.id)
            assert job.wait(timeout=30).output["log"][1] == "{'size': None}"
        else:
            with pytest.raises(Forbidden, match="open to this key"):
                client.submit(graph=graph, input=asking(tag))
    with pytest.raises(InvalidInput if "doer" in allowed else Forbidden):
        client.submit(graph="missing")


def test_whoever_may_see_a_job_may_resume_it_and_nobody_else(api, tag):
    job = api.desk.client.submit(graph="doer", input=asking(tag), user=tag, thread="t")
    job.wait(timeout=30)
    desk_job = api.desk.run("Hello", user=tag)
    owner = api.key(tag, "customer")
    for key in (owner, api.key("bo", "customer"), api.key("dev", "developer")):
        assert api.send(key, "POST", f"/v1/jobs/{job.id}/resume", json={"value": 1}).status_code == 404
    assert api.send(owner, "GET", "/v1/thread/events", params={"thread": "t", "wait": 0}).status_code == 404
    own = api.client(tag, "customer")
    assert ([each.job_id for each in own.jobs()], own.jobs(graphs=["doer"])) == ([desk_job.job_id], [])
    with pytest.raises(NotFound):
        own.job(job.id)

    staff = api.client("sam", "staff")
    assert [each.job_id for each in staff.jobs(user=tag, graphs=["doer"])] == [job.id]
    staff.job(job.id).resume("M")
    assert job.wait(timeout=30).status == "done"


def test_a_resume_that_is_sent_twice_answers_once(api, tag):
    job = api.desk.client.submit(graph="doer", input={"tag": tag, "steps": ["ask:One?", "ask:Two?"]})
    for _ in range(2):
        job.wait(timeout=30)
        sent = api.send(
            api.key("shop", service=True), "POST", f"/v1/jobs/{job.id}/resume", json={"value": 1, "key": "k"}
        )
        assert sent.status_code == 204
    assert job.wait(timeout=30).interrupts[0].value == "Two?"


def test_only_services_and_developers_send_the_desk_input_and_it_is_masked(api, tag):
    said = {"messages": [{"role": "user", "content": "I am bo@example.org"}]}
    for options in ({"input": said}, {"text": "Hello", "context": {"user": "bo"}}):
        with pytest.raises(Forbidden, match="only `text`"):
            api.client(tag, "customer").submit(**options)
    result = api.client("shop", service=True).submit(input=said).wait(timeout=30)
    assert result.answer == "You said: I am bo@example.org"
    assert "bo@example.org" not in str(api.desk.model.requests)
