import json
import random
from datetime import timedelta

import pytest
from sqlalchemy import delete, event, func, select

from deskhand import InvalidInput
from deskhand.records import database as records
from deskhand.records.history import matching, pages, search, unanswered
from deskhand.records.history import tables as t
from tests.support.history import START, at, audited, call, job, store, thread

ROLE_SETS = [[], ["customer"], ["staff"], ["customer", "staff"], ["经理"]]
READERS = [["*"], [], ["customer"], ["customer", "staff"], ["经理", "nobody"]]
GRAPHS = [None, None, [], ["desk"], ["review", ""]]
USERS = ["ada", "bo", "cy"]


def sees(reader, graphs, row):
    has_roles = "*" in reader or set(json.loads(row["roles"])) <= set(reader)
    return has_roles and (graphs is None or row["graph"] in graphs)


def ms(time):
    return round(time.timestamp() * 1000)


def say(said):
    with records.writing("test") as connection:
        search.add(connection, said)


def found(query):
    return sorted(each.thread for each in pages.threads(20, query=query, roles=["*"]))


def test_any_page_of_jobs_is_what_filtering_all_of_them_gives(database):
    pick = random.Random(1).choice

    def some_jobs(revision):
        return [
            job(
                f"{'aB'[number % 2]}{number}",
                "t",
                USERS[number % 3],
                pick(ROLE_SETS),
                revision=revision,
                graph=pick(["desk", "review", ""]),
                status=pick(["done", "done", "failed", None]),
                record=pick([b"one", b"two", b"three", None]),
                created_at=at(milliseconds=number % 40),
            )
            for number in range(200)
        ]

    store(t.threads, [thread("t")])
    store(t.jobs, rows := some_jobs(1))
    calls = [call(str(n), pick(rows)["id"], pick("xy"), seconds=pick([0.0, None])) for n in range(400)]
    store(t.calls, calls)
    # Later copies: the jobs have changed, and more of the calls have run.
    store(t.jobs, rows := some_jobs(2))
    calls[:50] = [each | {"revision": 2, "seconds": 1.0} for each in calls[:50]]
    store(t.calls, calls)
    ran = {(each["job_id"], each["tool"]) for each in calls if each["seconds"] is not None}
    for _ in range(80):
        status, owner = pick([None, None, "done", "failed"]), pick([None, None, None, *USERS, "b"])
        tool, reader, graphs = pick([None, None, "x", "y", "x\0"]), pick(READERS), pick(GRAPHS)
        before = pick([(2**52, ""), (ms(START) + 30, ""), (ms(START) + 30, "a150")])
        since, limit = pick([0, ms(START) + 20]), pick([1, 5, 2**70])
        fitting = [
            (ms(row["created_at"]), row["id"], row["record"])
            for row in rows
            if row["status"] and row["record"] and sees(reader, graphs, row)
            if status in (None, row["status"]) and owner in (None, row["owner"])
            if tool is None or (row["id"], tool) in ran
        ]
        newest = [
            (id, time, record)
            for time, id, record in sorted(fitting)[::-1]
            if (since, "") <= (time, id) < before
        ]
        filters = {"status": status, "owner": owner, "tool": tool, "roles": reader, "graphs": graphs}
        assert pages.jobs(limit, **filters, before=before, since_ms=since) == newest[:limit]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_page_on_sqlite_does_not_step_through_the_table(database):
    store(t.threads, [thread(str(number), updated_at=at(seconds=number)) for number in range(3000)])
    thousands_of_steps = []

    @event.listens_for(database, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: thousands_of_steps.append(1), 1000)

    for owner in (None, "ada"):
        assert len(pages.threads(5, owner=owner, roles=["*"], before=at(seconds=100))) == 5
    assert len(thousands_of_steps) < 5


def test_any_search_is_what_reading_every_thread_gives(database, monkeypatch):
    # So that a few threads take many rounds, and parts have more matches than one round asks for.
    monkeypatch.setattr(matching, "FIRST_READ", 2)
    monkeypatch.setattr(matching, "FIRST_CANDIDATES", 4)
    chance = random.Random(2)
    pick, words = (
        chance.choice,
        ["refund", "refuse", "late", "ord-1001", "ord-1002", "café", "退款", "物流", "k3x9"],
    )
    said = {f"t{number:03}": [] for number in range(150)}
    store(t.search_parts, [{"number": day, "starts_at": at(days=day)} for day in range(1, 9)])
    for revision in (1, 2):
        rows = [
            thread(
                id,
                pick(USERS),
                pick(ROLE_SETS),
                revision=revision,
                graph=pick(["desk", "desk", "review", ""]),
                updated_at=at(hours=6 * chance.randrange(40)),
            )
            for id in said
        ]
        store(t.threads, rows)
        more = {id: chance.choices(words, range(9, 0, -1), k=2) for id in chance.sample(list(said), 120)}
        say({id: [", ".join(own).upper()] for id, own in more.items()})
        said = {id: own + more.get(id, []) for id, own in said.items()}
    rows.sort(key=lambda row: (row["updated_at"], row["id"]), reverse=True)
    for _ in range(80):
        asked = [word[: pick([1, 3, 9, 9])] for word in chance.sample(words, pick([0, 1, 1, 2, 4]))]
        owner, reader, graphs = pick([None, None, *USERS]), pick([["*"], *READERS]), pick([None, *GRAPHS])
        before, limit = pick([None, at(days=5), at(hours=150)]), pick([1, 5, 200])
        newest = [
            row["id"]
            for row in rows
            if row["graph"] and sees(reader, graphs, row) and owner in (None, row["owner"])
            if before is None or row["updated_at"] < before
            if all(any(word.startswith(start) for word in said[row["id"]]) for start in asked)
        ]
        page = pages.threads(
            limit, owner=owner, query=" ".join(asked) or None, roles=reader, graphs=graphs, before=before
        )
        assert [each.thread for each in page] == newest[:limit]


@pytest.mark.parametrize("effort", [1, 250], ids=["by the index", "by reading"])
def test_what_a_query_finds(database, monkeypatch, effort):
    monkeypatch.setattr(matching, "FIRST_READ", effort)
    said = {
        "en": ["Where is ＯＲＤ-1001? Call [PHONE_k3x9a2bq].", "It's on Hauptstraße, and not late."],
        "zh": ["我的订单ORD-2002还没发货，1001元"],
        "odd": ["nul\0byte \ud800 " + "x" * 100_000, "a-" * 5000, "'\"\\ :* 🙂"],
    }
    store(t.threads, [*map(thread, said), thread("silent", updated_at=at(days=1))])
    say(said | {"no such thread": ["late"]})
    expected = {
        "en": [
            "ord-1001",
            "ORD-10",
            "[PHONE_k3x9a2bq]",
            "k3x9",
            "ｗｈｅｒｅ LATE",
            "HAUPTSTRASSE",
            "it’s",
            "NOT late",
            "late:*",
        ],
        "zh": ["订单", "没发货", "货", "订单ord-2002", "发货 我的"],
        "odd": ["byte", "nul\0", "x" * 500],
        "en zh": ["1001", "ord"],
        "": [
            "",
            " ",
            "*",
            "'\"\\",
            "🙂",
            "%",
            "_",
            "\ud800",
            "late OR 订单",
            "late | byte",
            "ate",
            "单订",
            "ORD-1002",
        ],
    }
    for ids, queries in expected.items():
        assert {query: found(query) for query in queries} == {query: ids.split() for query in queries}
    with pytest.raises(InvalidInput, match="at most 100 words"):
        found(" ".join(map(str, range(101))))


def test_adding_takes_two_statements_and_keeps_to_its_limit(database):
    said = {f"t{number}": ["Hello there"] for number in range(1200)}
    said["long"] = [f"Turn {number} is about ORD-{number}" for number in range(10_000)]
    store(t.threads, [*map(thread, said)])
    statements = []
    with records.writing("test") as connection:
        event.listen(connection, "before_cursor_execute", lambda *sent: statements.append(sent[2].split()[0]))
        search.add(connection, said)
        search.add(connection, said)
    assert statements == ["SELECT", "INSERT", "SELECT"]
    assert (found("ORD-5000"), found("ORD-9999")) == (["long"], [])


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_the_index_starts_a_new_part_when_the_last_is_full(database, monkeypatch):
    monkeypatch.setattr(matching, "FIRST_READ", 1)
    store(t.threads, [thread(f"t{number}") for number in range(5000)])
    say({f"t{number}": ["hello"] for number in range(400)} | {"t0": ["zanzibar"], "t1": ["zanzibar"]})
    with records.reading() as connection:
        ((number, starts_at),) = connection.execute(select(t.search_parts))
    store(t.threads, [thread(id, revision=2, updated_at=starts_at) for id in ("t0", "t8", "t9")])
    assert [each.thread for each in pages.threads(5, query="zanzibar", roles=["*"])] == ["t0", "t1"]
    with records.reading() as connection:
        assert connection.scalar(select(func.count()).where(t.thread_terms.c.part == number)) == 3


def test_terms_and_tools_go_with_their_thread(database):
    store(t.threads, [thread("t")])
    store(t.jobs, [job("j", "t")])
    store(t.calls, [call("c", "j")])
    say({"t": ["zanzibar"]})
    with records.writing("test") as connection:
        connection.execute(delete(t.threads))
        search.purge(connection)
        for table in (t.thread_terms, t.job_tools):
            assert connection.scalar(select(func.count()).select_from(table)) == 0
        if connection.dialect.name == "sqlite":
            blocks = connection.exec_driver_sql("SELECT block FROM deskhand_thread_fts_data").scalars()
            assert b"zanzibar" not in b"".join(blocks)


def test_the_audit_trail_is_paged_and_filtered(database):
    details = json.dumps({"arguments": {"order": "ORD-1001"}, "reason": "Late", "of a later release": 1})
    store(
        t.audit,
        [
            audited("a", details=details, approver="staff", decided_at=at(seconds=5)),
            audited("b", "bo", tool="cancel"),
            audited("c", roles=["staff"], created_at=at(days=1)),
        ],
    )

    def ids(limit=9, roles=("*",), **filters):
        return "".join(each.call_id for each in pages.audit(limit, roles=roles, **filters))

    assert [ids(), ids(2), ids(before="b"), ids(1, roles=["customer"])] == ["cba", "cb", "a", "b"]
    assert [ids(owner="ada"), ids(tool="cancel"), ids(owner="ada", tool="cancel")] == ["ca", "b", ""]
    assert [ids(since=at(days=1)), ids(until=at(days=1))] == ["c", "ba"]
    (first,) = pages.audit(1, roles=["*"], before="b")
    assert (first.arguments, first.reason, first.asked) == ({"order": "ORD-1001"}, "Late", None)
    assert first.decided - first.created == timedelta(seconds=5)
    with pytest.raises(InvalidInput, match="no call 'z'"):
        ids(before="z")


def test_unanswered_questions_of_one_moment_are_paged_within_the_readers_roles(database):
    store(t.threads, [thread("t")])
    store(t.jobs, [job("j", "t")])
    asked = {"revision": 1, "job_id": "j", "text": "退\0", "query": "退", "created_at": START}
    roles = {"a": ["customer"], "b": ["staff"], "c": ["customer"], "d": []}
    store(t.unanswered, [asked | {"id": id, "roles": json.dumps(held)} for id, held in roles.items()])

    def ids(before):
        return [each.call_id for each in unanswered.page(2, roles=["customer"], since=START, before=before)]

    assert (ids(None), ids("c"), ids("a")) == (["d", "c"], ["a"], [])
    with pytest.raises(InvalidInput, match="no call 'x'"):
        ids("x")
