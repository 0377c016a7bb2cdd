"""The pages to time: every combination of the filters' values, under the names that a client gives them."""

from itertools import product

from benchmarks.history.texts import COMMONEST_WORDS

# user-0 has a tenth of all rows.
USERS = [None, "user-0", "user-7", "nobody"]
# They see everything, 93%, 1%, 0.01% and nothing.
READERS = [["*"], ["customer"], ["analyst"], ["auditor"], ["guest"]]
# All, 2% and 0.01%.
GRAPHS = [None, ["review"], ["yearly"]]
# No failed job ran a tool, and nor did any of a graph but the desk.
STATUSES = [None, "done", "failed", "cancelled", "needs_input"]
TOOLS = [None, "find_order", "refund", "close_account", "unused"]
QUERIES = {
    "a word in 47%": "refund",
    "a word in 5%": "invoice",
    "a word in 1%": "warranty",
    "a word in 0.2%": "customs",
    "a word in 0.01%": "zeppelin",
    "an absent word": "xylophone",
    "a word common only long ago": "jubilee",
    "a prefix": "warr",
    "one letter": "r",
    "an order's id": "ORD-1054321",
    "an id and four common words": f"{COMMONEST_WORDS} ORD-1054321",
    "two words, in 1% and 47%": "warranty refund",
    "two words, never together, in 1% and 5%": "warranty invoice",
    "two words, never together, in 24% and 47%": "delivery refund",
    "Chinese, in 12%": "退款",
    "Chinese, in 1%": "保修",
    "Chinese, in 0.01%": "飞艇",
    "Chinese, one character": "艇",
    "Chinese, absent": "木琴演奏",
}


def cases(deep):
    """Yield each kind of page: its name, the method that gives it, and its sets of filters."""
    yield "jobs, first page", "jobs", [{"roles": ["*"]}]
    yield "jobs, deep page", "jobs", [{"roles": ["*"], "until": deep}]
    common = {"user": USERS, "roles": READERS, "until": [None, deep]}
    yield "jobs, filtered", "jobs", _each(**common, graphs=GRAPHS, status=STATUSES, tool=TOOLS)
    yield "audit, filtered", "audit", _each(**common, tool=TOOLS)
    common = {"user": USERS, "roles": READERS, "graphs": GRAPHS, "before": [None, deep]}
    yield "threads, first page", "threads", [{"roles": ["*"]}]
    yield "threads, filtered", "threads", _each(**common)
    for name, query in QUERIES.items():
        yield f"search, {name}", "threads", _each(**common, query=[query])


def _each(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
