from contextlib import closing
from uuid import uuid4

import pytest

from deskhand import Conflict, NotFound
from deskhand.engine import assistants, keys
from deskhand.engine.assistants import Assistant
from deskhand.engine.connection import Connection
from tests.support.repeats import twice


@pytest.fixture
def run(redis_server):
    redis_server.db.hset(keys.GRAPHS, "agent", "{}")
    with closing(Connection(redis_server.url)) as connection:
        yield lambda flow: connection.run(twice(flow))


def test_a_default_is_found_by_its_graph_or_its_id_and_can_be_changed_but_not_deleted(run):
    default = run(assistants.find("agent"))
    assert default == run(assistants.find("FE096781-5601-53d2-b2f6-0d3403f7e9ca"))
    changed = run(assistants.add_version(default, context={"a": []}))
    assert run(assistants.every()) == [run(assistants.find("agent"))] == [changed]
    assert run(assistants.versions(changed)) == [default, changed]
    for refused in (assistants.delete(changed), assistants.create(default), assistants.add_version(default)):
        with pytest.raises(Conflict):
            run(refused)
    with pytest.raises(NotFound):
        run(assistants.find("other"))


def test_versions_count_on_from_the_highest_and_go_with_their_assistant(run, redis_server):
    first = run(assistants.create(Assistant(str(uuid4()), "agent", context={"n": 2**70})))
    second = run(assistants.add_version(first, context={}))
    back = run(assistants.use_version(second, 1))
    assert (back.version, back.context) == (1, {"n": 2**70})
    third = run(assistants.add_version(back, name="third"))
    assert [each.version for each in run(assistants.versions(third))] == [1, 2, 3]
    run(assistants.delete(third))
    with pytest.raises(NotFound):
        run(assistants.add_version(third))
    assert redis_server.db.keys("dh:v2:assistants*") == []
