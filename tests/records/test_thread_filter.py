import json
import random

from deskhand.codec import contains
from deskhand.records.history import tables as t
from deskhand.records.history.thread_filter import ThreadFilter
from tests.support.history import at, store, thread

VALUES = [
    "a",
    "100%",
    "a_b",
    '"quoted"',
    "中文",
    "nul\x00",
    1,
    1.0,
    True,
    None,
    ["a", "b"],
    {"in": {"side": 1}},
]
DEFAULTS = {"desk": "desks-own", "review": "reviews-own"}


def test_a_page_and_a_count_agree_with_looking_at_every_thread(database):
    seeded, rows, shown = random.Random(1), [], {}
    for number in range(150):
        graph, id = seeded.choice(["desk", "review", t.NO_GRAPH, ""]), f"t{number}"
        metadata = {
            key: seeded.choice(VALUES) for key in seeded.sample(["k", "键", "k%"], seeded.randrange(3))
        }
        metadata |= seeded.choice([{}, {}, {"assistant_id": "custom"}])
        own = {
            "graph": graph,
            "activity": seeded.choice(["idle", "busy", None]),
            "created_at": at(seconds=number),
        }
        stored = json.dumps(metadata, sort_keys=True) if metadata else None
        rows.append(
            thread(id, seeded.choice(["ada", "bo"]), seeded.choice([[], ["staff"]]), metadata=stored, **own)
        )
        shown[id] = (
            {"assistant_id": DEFAULTS[graph], **metadata, "graph_id": graph}
            if graph in DEFAULTS
            else metadata
        )
    store(t.threads, rows)

    asked = [
        {},
        {"graph_id": "review"},
        {"graph_id": "none"},
        {"assistant_id": "desks-own"},
        {"assistant_id": "custom"},
    ]
    asked += [
        {"k": ["b"]},
        {"键": {"in": {}}},
        *({seeded.choice(["k", "键", "k%"]): each} for each in VALUES),
    ]
    for metadata in asked * 3:
        owner, roles = seeded.choice([None, "ada"]), seeded.choice([["*"], []])
        graphs, status = seeded.choice([None, ["desk"]]), seeded.choice([None, None, "idle"])
        expected = [
            row["id"]
            for row in reversed(rows)
            if row["graph"] and row["activity"] and status in (None, row["activity"])
            if owner in (None, row["owner"]) and (roles or row["roles"] == "[]")
            if graphs is None or row["graph"] in ("desk", t.NO_GRAPH)
            if contains(shown[row["id"]], metadata)
        ]
        wanted = ThreadFilter(owner, roles, graphs, DEFAULTS, metadata, status)
        assert (wanted.page("created_at", True, 1, 5), wanted.count()) == (expected[1:6], len(expected))
