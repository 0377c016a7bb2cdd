"""The store against LangGraph's own, on both databases."""

import asyncio
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from langgraph.store.memory import InMemoryStore
from sqlalchemy import func, select, update

from deskhand import InvalidInput
from deskhand.records.forgetting import forget
from deskhand.records.store import SqlStore
from deskhand.records.tables import store_items

LABELS = ["a", "A", "ab", "a b", "a%", "_", '"', "a\n", "~", "王"]
FILTERS = [None, {"n": 2}, {"n": {"$gt": 1, "$lte": 3}}, {"n": {"$ne": 0}}, {"in": {"n": 1}}, {"list": [1]}]


def seen(items):
    return sorted((each.namespace, each.key, str(each.value)) for each in items)


def test_it_answers_as_langgraphs_own_does(database):
    random, stores = Random(3), (SqlStore(), InMemoryStore())

    def namespace(least=1):
        return tuple(random.choices(LABELS, k=random.randint(least, 2)))

    for _ in range(200):
        place, key, n = namespace(), random.choice(LABELS), random.randrange(5)
        for store in stores:
            store.put(place, key, {"n": n, "in": {"n": n}, "list": [n]})
    for _ in range(100):
        prefix, filter = namespace(0), random.choice(FILTERS)
        ours, theirs = (seen(store.search(prefix, filter=filter, limit=999)) for store in stores)
        assert ours == theirs
        options = {
            "prefix": random.choice([prefix, ("*",)]),
            "suffix": namespace(0)[:1],
            "max_depth": random.choice([None, 1]),
        }
        ours, theirs = (store.list_namespaces(**options, limit=9, offset=1) for store in stores)
        assert ours == theirs
    for _ in range(100):  # Last: in LangGraph's store, `get` creates the namespace that it looks in.
        place, key = namespace(), random.choice(LABELS)
        ours, theirs = (seen(filter_none(store.get(place, key))) for store in stores)
        assert ours == theirs


def filter_none(item):
    return [item] if item else []


def test_an_item_is_replaced_paged_and_deleted(database):
    store = SqlStore()
    for key in "abca":
        asyncio.run(store.aput(("n",), key, {"key": key}))
    first = store.get(("n",), "a")
    assert first.created_at < first.updated_at
    for filter in (None, {"key": {"$gte": "a"}}):
        assert [each.key for each in store.search(("n",), filter=filter, limit=2, offset=1)] == ["c", "b"]
    store.delete(("n",), "a")
    assert store.get(("n",), "a") is None
    with pytest.raises(InvalidInput, match="plain JSON"):
        store.put(("n",), "a", {"when": datetime.now(UTC)})


def test_an_item_with_a_ttl_expires_unless_it_is_read(database):
    store = SqlStore()
    for key in "ab":
        store.put(("n",), key, {"a": 1}, ttl=60)

    def expire_in(key, seconds):
        with database.begin() as connection:
            soon = datetime.now(UTC) + timedelta(seconds=seconds)
            connection.execute(
                update(store_items).where(store_items.c.key == f'"{key}"').values(expires_at=soon)
            )

    expire_in("a", -1)
    expire_in("b", 600)
    assert [each.key for each in store.search(("n",))] == ["b"]
    store.put(("n",), "c", {"a": 1}, ttl=60)
    with database.connect() as connection:
        count, soonest = connection.execute(select(func.count(), func.min(store_items.c.expires_at))).one()
    assert (count, soonest > datetime.now(UTC) + timedelta(minutes=30)) == (2, True)


def test_forgetting_a_person_deletes_what_stands_under_their_name(database):
    store = SqlStore()
    theirs = [(("ada",), "k"), (("notes", "ada", "old"), "k"), (("profiles",), "ada")]
    others = [(("Ada",), "k"), (("adam",), "k"), (("profiles",), "bo")]
    for place, key in theirs + others:
        store.put(place, key, {"a": 1})
    forget("ada")
    assert sorted((each.namespace, each.key) for each in store.search(())) == others
