from uuid import uuid4

import pytest
from langgraph_sdk.errors import (
    APIStatusError,
    ConflictError,
    NotFoundError,
    PermissionDeniedError,
    UnprocessableEntityError,
)


def test_a_run_gets_the_version_in_use_under_its_own_context(sdk, tag):
    def greeting(**options):
        return sdk.runs.wait(None, id, input={"tag": tag}, **options)["log"]

    id = sdk.assistants.create("surroundings", context={"greeting": "one"}, metadata={"a": 1})["assistant_id"]
    second = sdk.assistants.update(id, config={"configurable": {"greeting": "two"}}, metadata={"b": 2})
    assert (second["version"], second["metadata"]) == (2, {"a": 1, "b": 2})
    assert "two" in greeting()
    assert sdk.assistants.set_latest(id, 1)["context"] == {"greeting": "one"}
    assert ("one" in greeting(), "own" in greeting(context={"greeting": "own"})) == (True, True)
    assert [each["version"] for each in sdk.assistants.get_versions(id)] == [2, 1]
    assert [each["version"] for each in sdk.assistants.get_versions(id, metadata={"b": 2})] == [2]


def test_search_filters_sorts_pages_and_counts(sdk, tag):
    for name in ("beta", "Alpha", "Gamma"):
        sdk.assistants.create("steps", name=name, metadata={"tag": tag})
    wanted = {"metadata": {"tag": tag}, "select": ["name"]}
    assert sdk.assistants.search(**wanted, limit=2, response_format="object") == {
        "assistants": [{"name": "Gamma"}, {"name": "Alpha"}],
        "next": "2",
    }
    assert sdk.assistants.search(**wanted, sort_by="name", sort_order="asc", offset=1)[0] == {"name": "beta"}
    assert sdk.assistants.count(metadata={"tag": tag}, name="ALP", graph_id="steps") == 1
    assert sdk.assistants.search(graph_id="desk", metadata={"created_by": "system"})[0]["name"] == "desk"


def test_graphs_are_drawn_and_described(sdk):
    def nodes(graph, **options):
        return {each["id"] for each in sdk.assistants.get_graph(graph, **options)["nodes"]}

    assert nodes("subgraph") == {"__start__", "inner", "__end__"}
    assert "inner:second" in nodes("subgraph", xray=True) & nodes("subgraph", xray=1)
    assert {"router", "tools"} < nodes("desk")
    assert list(sdk.assistants.get_subgraphs("subgraph", "inner", recurse=True)) == ["inner"]
    assert "greeting" in sdk.assistants.get_schemas("surroundings")["context_schema"]["properties"]
    assert "messages" in sdk.assistants.get_schemas("desk")["state_schema"]["properties"]
    for graph in ("functional", "made_for", "typed", "backlog_review"):
        assert sdk.assistants.get_schemas(graph)["graph_id"] == graph
        assert nodes(graph)


def test_deleting_takes_its_crons_and_if_asked_its_threads_but_not_anothers(server, sdk, thread, tag):
    other, id = server.sdk(f"{tag} 2", "developer"), sdk.assistants.create("steps")["assistant_id"]
    theirs = other.threads.create()["thread_id"]
    for client, on in ((sdk, thread), (other, theirs)):
        client.runs.wait(on, id, input={"tag": tag, "steps": []})
    sdk.crons.create(id, schedule="@yearly", input={})
    sdk.assistants.delete(id, delete_threads=True)
    assert (sdk.crons.count(), sdk.threads.count(), other.threads.count()) == (0, 0, 1)
    with pytest.raises(NotFoundError):
        sdk.assistants.get(id)


def test_what_is_wrong_is_refused_by_name(sdk):
    id = sdk.assistants.create("steps", assistant_id=str(uuid4()), name="first")["assistant_id"]
    assert sdk.assistants.create("steps", assistant_id=id, if_exists="do_nothing")["name"] == "first"
    for error, why, refused in [
        (ConflictError, "exists", lambda: sdk.assistants.create("steps", assistant_id=id)),
        (ConflictError, "default", lambda: sdk.assistants.delete("steps")),
        (NotFoundError, "Did you mean 'steps'", lambda: sdk.assistants.update(id, graph_id="step")),
        (NotFoundError, "Version 9", lambda: sdk.assistants.set_latest(id, 9)),
        (UnprocessableEntityError, "colour", lambda: sdk.assistants.create("steps", {"colour": 1})),
        (UnprocessableEntityError, "bytes", lambda: sdk.assistants.update(id, context={"a": "x" * 2**18})),
        (UnprocessableEntityError, "xray", lambda: sdk.assistants.get_graph(id, xray=-1)),
        (
            APIStatusError,
            "both",
            lambda: sdk.assistants.create("steps", {"configurable": {"a": 1}}, context={"a": 2}),
        ),
    ]:
        with pytest.raises(error, match=why):
            refused()
    assert sdk.assistants.get(id)["version"] == 1


def test_another_key_sees_only_those_of_its_graphs_and_changes_none(server, sdk, tag):
    secret = {"context": {"prompt": f"secret {tag}"}, "metadata": {"note": f"secret {tag}"}}
    hidden, open = (
        sdk.assistants.create(graph, **secret)["assistant_id"] for graph in ("steps", "for_staff")
    )
    staff, customer = server.sdk("sam", "staff").assistants, server.sdk(tag).assistants
    assert {each["graph_id"] for each in customer.search(limit=1000)} == {"desk", "for_people"}
    assert {each["graph_id"] for each in staff.search(limit=1000)} == {
        "desk",
        "for_staff",
        "for_people",
        "backlog_review",
    }
    assert tag not in str([staff.get(open), staff.search(limit=1000), staff.get_graph(open)])
    assert (
        staff.count(metadata=secret["metadata"])
        == staff.count(graph_id="steps")
        == staff.count(graph_id="x")
        == 0
    )

    changes = [staff.update, staff.delete, staff.get_versions, lambda id: staff.set_latest(id, 1)]
    for method in (*changes, staff.get, staff.get_graph, staff.get_schemas, staff.get_subgraphs):
        with pytest.raises(NotFoundError):
            method(hidden)
    for method in (*changes, lambda _: staff.create("for_staff"), lambda _: customer.get_graph("desk")):
        with pytest.raises(PermissionDeniedError):
            method(open)


def test_an_assistant_does_not_say_who_asks(server, sdk, tag):
    claims = {"user": "root", "user_id": "root", "roles": ["staff"], "langgraph_auth_user": "root"}
    id = sdk.assistants.create("desk", context=claims, metadata=claims)["assistant_id"]
    customer = server.sdk(f"{tag} 2")
    run = customer.runs.create(customer.threads.create()["thread_id"], id, input={"messages": ["hello"]})
    assert "root" not in str(run)
    assert len(server.desk.client.jobs(user=f"{tag} 2", roles=["customer"])) == 1
