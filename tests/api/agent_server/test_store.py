import asyncio

import pytest
from langgraph_sdk.errors import PermissionDeniedError, UnprocessableEntityError

from deskhand import Forbidden
from deskhand.api.agent_server.access import Access
from deskhand.api.agent_server.store import get_item
from deskhand.api.caller import Caller
from deskhand.engine.credentials import Holder


def test_items_are_put_found_listed_and_deleted(sdk, tag):
    store = sdk.store
    for n, labels in enumerate((["a", "x"], ["a", "y"], ["退款", "x"])):
        store.put_item([tag, *labels], f"k/{n}", {"n": n, "text": "a\0b"}, ttl=60, index=False)
    assert store.get_item([tag, "退款", "x"], "k/2", refresh_ttl=True)["value"] == {"n": 2, "text": "a\0b"}
    found = store.search_items([tag], filter={"n": {"$gte": 1}}, limit=1, offset=1)["items"]
    assert [(each["namespace"], each["key"], each["score"]) for each in found] == [
        ([tag, "a", "y"], "k/1", None)
    ]
    assert store.list_namespaces([tag], suffix=["x"], max_depth=2)["namespaces"] == [
        [tag, "a"],
        [tag, "退款"],
    ]
    store.delete_item([tag, "a", "x"], "k/0")
    assert store.get_item([tag, "a", "x"], "k/0") is None


def test_it_is_the_store_that_graphs_get_and_that_forgetting_reaches(server, sdk, tag):
    sdk.runs.wait(None, "surroundings", input={"tag": tag}, context={"greeting": "hi"})
    assert sdk.store.get_item(["people", tag], "last")["value"] == {"tag": tag}
    sdk.store.put_item(["people", tag], "last", {"by": "hand"})
    assert sdk.runs.wait(None, "surroundings", input={"tag": tag}, context={"greeting": "hi"})["log"][-1] == {
        "by": "hand"
    }
    sdk.store.put_item(["notes", tag], "k", {})
    server.desk.client.forget(tag)
    assert server.sdk("shop", service=True).store.get_item(["notes", tag], "k") is None


@pytest.mark.parametrize(
    ("why", "use"),
    [
        ("`query`", lambda store: store.search_items([], query="refunds")),
        ("`index`", lambda store: store.put_item(["a"], "k", {}, index=["text"])),
        ("`ttl`", lambda store: store.put_item(["a"], "k", {}, ttl=10**12)),
        ("`namespace`", lambda store: store.put_item([], "k", {})),
        ("`namespace`", lambda store: store.put_item(["a", ""], "k", {})),
        ("shorten", lambda store: store.put_item(["a"], "k" * 3000, {})),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(sdk, why, use):
    with pytest.raises(UnprocessableEntityError, match=why):
        use(sdk.store)


def test_a_service_that_names_a_user_reaches_only_their_items(server, tag):
    store = server.sdk("shop", service=True, headers={"x-deskhand-user": tag}).store
    store.put_item(["notes", tag], "k", {})
    assert store.list_namespaces(suffix=[tag])["namespaces"] == [["notes", tag]]
    for use in (
        lambda: store.get_item(["notes", "bo"], "k"),
        lambda: store.search_items(["notes"]),
        store.list_namespaces,
    ):
        with pytest.raises(PermissionDeniedError):
            use()


def test_a_developer_with_a_row_filter_is_refused():
    caller = Caller(Holder("ada", ["developer", "canada"]), None, None, limits=frozenset({"canada"}))
    with pytest.raises(Forbidden, match="row filter"):
        asyncio.run(get_item(Access(caller, "ada"), "k", "notes"))


@pytest.mark.parametrize("roles", [(), ("staff", "analyst")])
def test_other_keys_get_no_route(server, tag, roles):
    store = server.sdk(tag, *roles).store
    for use in (
        lambda: store.put_item([tag], "k", {}),
        lambda: store.get_item([tag], "k"),
        lambda: store.delete_item([tag], "k"),
        lambda: store.search_items([]),
        store.list_namespaces,
    ):
        with pytest.raises(PermissionDeniedError):
            use()
