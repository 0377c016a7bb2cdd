"""Every route, with every kind of key, on its own thread and on another's."""

import json
from uuid import UUID, uuid4

import pytest
from langgraph_sdk import get_sync_client

from deskhand.api.agent_server.routes import ROUTERS
from deskhand.engine import keys
from deskhand.errors import ConfigError
from deskhand.project.graphs import load_graphs

pytestmark = pytest.mark.slow

KEYS = {
    "customer": ["customer"],
    "visitor": None,
    "staff": ["customer", "staff"],
    "developer": ["customer", "developer"],
    "service": [],
}
RUN = {"assistant_id": "{graph}", "input": "{input}"}
CRON = RUN | {"schedule": "0 0 1 1 *"}
ITEM = {"namespace": ["notes"], "key": "k"}
# A letter for each of KEYS: Y for 2xx, F for 403 and N for 404. First on its own thread, then on another customer's,
# and then, where that differs, the same two on the desk. They run in this order, so what destroys comes last.
ANY, TRUSTED, READS, CHANGES = "YYYYY YYYYY", "FFFYY FFFYY", "YYYYY NNYNY", "YYYYY NNFNY"
REWRITES = "FFFYY NNFNY FFFFF NNFNF"
TABLE = {
    "GET /info": (ANY, None),
    "POST /assistants/search": (ANY, {}),
    "POST /assistants/count": (ANY, {}),
    "POST /assistants": (TRUSTED, {"graph_id": "{graph}"}),
    "GET /assistants/{assistant_id}": (ANY, None),
    "GET /assistants/{assistant_id}/schemas": (f"{ANY} {TRUSTED}", None),
    "GET /assistants/{assistant_id}/graph": (f"{ANY} {TRUSTED}", None),
    "GET /assistants/{assistant_id}/subgraphs": (f"{ANY} {TRUSTED}", None),
    "GET /assistants/{assistant_id}/subgraphs/{namespace}": (f"{ANY} {TRUSTED}", None),
    "PATCH /assistants/{assistant_id}": (TRUSTED, {"name": "new"}),
    "POST /assistants/{assistant_id}/versions": (TRUSTED, {}),
    "POST /assistants/{assistant_id}/latest": (TRUSTED, {"version": 1}),
    "DELETE /assistants/{assistant_id}": (TRUSTED, None),
    "PUT /store/items": (TRUSTED, ITEM | {"value": {}}),
    "GET /store/items?namespace=notes&key=k": (TRUSTED, None),
    "POST /store/items/search": (TRUSTED, {}),
    "POST /store/namespaces": (TRUSTED, {}),
    "DELETE /store/items": (TRUSTED, ITEM),
    "POST /runs": (ANY, RUN),
    "POST /runs/wait": (ANY, RUN),
    "POST /runs/stream": (ANY, RUN),
    "POST /runs/batch": (ANY, [RUN]),
    "POST /runs/crons": ("YFYYY YFYYY", CRON),
    "POST /threads": (ANY, {}),
    "POST /threads/search": (READS, {"ids": ["{thread_id}"]}),
    "POST /threads/count": (READS, {"metadata": {"mark": "{mark}"}}),
    "GET /threads/{thread_id}": (READS, None),
    "GET /threads/{thread_id}/state": (READS, None),
    "GET /threads/{thread_id}/state/{checkpoint_id}": ("FFFYY NNFNY", None),
    "POST /threads/{thread_id}/state/checkpoint": (READS, {"checkpoint": {}}),
    "GET /threads/{thread_id}/history": (READS, None),
    "POST /threads/{thread_id}/history": (READS, {}),
    "GET /threads/{thread_id}/stream": (READS, None),
    # To these an id out of reach is a new thread of the key's own. test_protocol.py shows that they keep to that.
    "POST /threads/{thread_id}/stream/events": (ANY, {"channels": ["values"]}),
    "POST /threads/{thread_id}/commands": (
        READS,
        {"id": 1, "method": "input.respond", "params": {"interrupt_id": "x"}},
    ),
    "GET /threads/{thread_id}/runs": (READS, None),
    "GET /threads/{thread_id}/runs/{run_id}": (READS, None),
    "GET /threads/{thread_id}/runs/{run_id}/join": (READS, None),
    "GET /threads/{thread_id}/runs/{run_id}/stream": (READS, None),
    "PATCH /threads/{thread_id}": (CHANGES, {"metadata": {"a": 1}}),
    "POST /threads/{thread_id}/state": (REWRITES, {"values": {"log": ["edit"]}, "as_node": "do"}),
    "POST /threads/{thread_id}/copy": (REWRITES, None),
    "POST /threads/{thread_id}/runs": (CHANGES, RUN),
    "POST /threads/{thread_id}/runs/wait": (CHANGES, RUN),
    "POST /threads/{thread_id}/runs/stream": (CHANGES, RUN),
    "POST /threads/{thread_id}/runs/crons": ("YFYYY NNFNY", CRON),
    "POST /runs/crons/search": (READS, {"thread_id": "{thread_id}"}),
    "POST /runs/crons/count": (READS, {"thread_id": "{thread_id}"}),
    "GET /runs/crons/{cron_id}": (READS, None),
    "PATCH /runs/crons/{cron_id}": ("YFYYY NNFNY", {"enabled": False}),
    "DELETE /runs/crons/{cron_id}": (READS, None),
    "POST /threads/{thread_id}/runs/{waiting_run}/cancel": (READS, None),
    "POST /runs/cancel": (READS, {"thread_id": "{thread_id}", "run_ids": ["{waiting_run}"]}),
    "DELETE /threads/{thread_id}/runs/{run_id}": ("FFFYY NNFNY", None),
    "POST /threads/prune": (f"{CHANGES} FFFYY NNFNY", {"thread_ids": ["{spare_thread}"]}),
    "DELETE /threads/{thread_id}": (f"{CHANGES} FFFYY NNFNY", None),
}
NOTHING_FOUND = ([], 0, {"pruned_count": 0})
LISTS = ("search", "count", "prune")


def test_the_table_has_every_route():
    served = {
        f"{method} {route.path}" for each in ROUTERS for route in each.routes for method in route.methods
    }
    assert served == {"GET /ok", *(each.partition("?")[0].replace("waiting_run", "run_id") for each in TABLE)}


def test_no_route_answers_without_a_key(server):
    for route in TABLE:
        method, path = route.split()
        for headers in ({}, {"x-api-key": "dh_wrong"}):
            assert server.api.http.request(method, path, headers=headers).status_code == 401, route


def filled(value, names):
    if isinstance(value, dict):
        return {key: filled(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, names) for each in value]
    return names[value[1:-1]] if isinstance(value, str) and value.startswith("{") else value


def outcome(api, key, route, body, names):
    """A list that shows nothing counts as a 404."""
    method, path = route.format_map(names).split()
    with api.http.stream(method, path, headers={"x-api-key": key}, json=filled(body, names)) as response:
        is_list = path.endswith(LISTS) and path.startswith(("/threads", "/runs")) and response.is_success
        if is_list and json.loads(response.read()) in NOTHING_FOUND:
            return "N"
        if method == "POST" and path.endswith(("/wait", "/runs/stream")):
            response.read()
    return (
        "Y" if response.is_success else {403: "F", 404: "N"}.get(response.status_code, response.status_code)
    )


@pytest.mark.parametrize("graph", ["for_people", "desk"])
@pytest.mark.parametrize("whose", ["own", "another's"])
@pytest.mark.parametrize("kind", KEYS)
def test_each_key_reaches_what_the_table_says(server, tag, kind, whose, graph):
    api = server.api
    if kind == "visitor":
        key = server.desk.client.visitor_token(tag)
    else:
        key = api.key(tag, *KEYS[kind], service=kind == "service")
    user = f"{tag}-other" if whose != "own" else "anonymous" if kind == "service" else tag
    owners_key = key if whose == "own" and kind != "visitor" else api.key(user)
    owner = server.enter_context(get_sync_client(url=api.url, api_key=owners_key))
    thread, spare = str(uuid4()), str(uuid4())
    input = {"messages": ["Hello"]} if graph == "desk" else {"tag": tag, "steps": []}
    for each in (spare, thread):
        owner.threads.create(thread_id=each, metadata={"mark": tag})
        run = owner.runs.create(each, graph, input=input)["run_id"]
        owner.runs.join(each, run)

    def known_as(name):
        return name if whose == "own" else str(UUID(keys.thread_id(user, name)))

    names = {
        "graph": graph,
        "input": input,
        "mark": tag,
        "namespace": "inner",
        "thread_id": known_as(thread),
        "spare_thread": known_as(spare),
        "run_id": run,
        "checkpoint_id": str(uuid4()),
        "cron_id": owner.crons.create_for_thread(thread, graph, schedule=CRON["schedule"], input=input)[
            "cron_id"
        ],
        "assistant_id": server.sdk("dev", "developer").assistants.create(graph)["assistant_id"],
    }
    got, expected = {}, {}
    for route, (letters, body) in TABLE.items():
        if "cancel" in route:
            names["waiting_run"] = owner.runs.create(thread, graph, input=input, after_seconds=3600)["run_id"]
        columns = letters.split()[-2:] if graph == "desk" else letters.split()[:2]
        expected[route] = columns[whose != "own"][list(KEYS).index(kind)]
        got[route] = outcome(api, key, route, body, names)
    assert got == expected


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"auth": {"path": "./auth.py:auth"}}, "`auth`"),
        ({"encryption": {"path": "./secret.py:encryption"}}, "`encryption`"),
        ({"http": {"app": "./web.py:app"}}, "`http.app`"),
        ({"store": {"index": {"dims": 3}}}, "`store.index`"),
    ],
)
def test_a_project_with_what_would_not_be_honoured_is_refused(tmp_path, setting, named):
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": {"agent": "./agent.py:graph"}} | setting))
    with pytest.raises(ConfigError, match=named):
        load_graphs(tmp_path)
