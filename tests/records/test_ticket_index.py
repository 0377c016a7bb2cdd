from random import Random
from uuid import uuid4

import pytest

from deskhand.records import database as records
from deskhand.records import tables as t
from deskhand.records import ticket_index, ticket_search, tickets
from deskhand.records.forgetting import forget
from tests.importing.test_tickets import TWO, load
from tests.records.helpers import ada, bo, rows, staff
from tests.support.postgres import PASSWORD, use_database


@pytest.fixture(autouse=True)
def few_are_recent(monkeypatch):
    monkeypatch.setattr(ticket_search, "RECENT", 0)


def found(query, who=staff):
    ids, page = [], 1
    while page:
        result = who(ticket_search.find, query, None, None, page)
        ids, page = ids + [int(each.ticket_id[4:]) for each in result.tickets], result.next_page
    return ids


@pytest.mark.parametrize("recent", [0, 15])
def test_the_index_finds_what_reading_every_ticket_would(shop, recent, monkeypatch):
    monkeypatch.setattr(ticket_search, "RECENT", recent)
    random, texts = Random(8), {}

    def text(length):
        return "".join(random.choices("abAB01 破损了，ß😀'\"\\:*%_&|(", [4] * 10 + [1] * 13, k=length))

    for number in range(1, 31):
        said = ["x" + text(30), "x" + text(30)]
        ada(tickets.create, said[0], None, "low")
        ada(tickets.update, f"TKT-{number}", said[1], None, None)
        texts[number] = " ".join(said).lower()
    for _ in range(100):
        source = random.choice([*texts.values(), text(60)])
        starts = random.sample(range(55), random.randint(1, 2))
        query = " ".join(source[start : start + random.randint(1, 5)] for start in starts)
        wanted = [id for id in reversed(texts) if all(word in texts[id] for word in query.lower().split())]
        assert found(query) == wanted, query


def test_it_narrows_the_search_and_keeps_to_the_callers_tickets(shop, database):
    ada(tickets.create, "包裹破损了 OR NOT", "ORD-1", "low")
    bo(tickets.create, "损破 破损", None, "low")
    bo(tickets.create, "损破", None, "low")
    assert (found("破损"), found("破损", ada), found("rd-1 OR NOT")) == ([2, 1], [1], [1])
    with database.connect() as connection:
        narrowed = t.tickets.select().where(*ticket_index.may_mention(connection, ["破损"]))
        assert {row.id for row in connection.execute(narrowed)} == {1, 2}


def test_a_ticket_with_too_many_terms_is_still_found(shop, monkeypatch):
    monkeypatch.setattr(ticket_index, "MAX_TERMS", 5)
    ada(tickets.create, "Unquestionably late", None, "low")
    ada(tickets.update, "TKT-1", "Why", None, None)
    assert (found("question why"), found("early")) == ([1], [])
    assert len(rows(t.ticket_terms)[0].terms.split()) <= 5


def test_a_forgotten_persons_terms_are_gone(database):
    ada(tickets.create, "zqx", None, "low")
    ada(tickets.update, "TKT-1", "jvk", None, None)
    bo(tickets.create, "Late", None, "low")
    forget("ada")
    assert [row.id for row in rows(t.ticket_terms)] == found("late") == [2]
    if database.name == "sqlite":
        with database.connect() as connection:
            blocks = b"".join(
                connection.exec_driver_sql("SELECT block FROM deskhand_ticket_fts_data").scalars()
            )
        assert [term in blocks for term in (b"lat", b"zq", b"jv")] == [True, False, False]


def test_imported_tickets_are_found_by_what_the_latest_export_said(database):
    load(TWO.replace("\n1,", "\nZD-771,"))
    assert (found("zd-77"), found("dent lid"), found("late")) == ([1], [1], [2])
    load("id,subject,status,created\nZD-771,Scratch,Open,2026-03-01 09:00\n")
    assert (found("zd-77"), found("dent"), found("scratch lid")) == ([1], [], [1])


def test_postgresql_needs_no_superuser_and_an_import_no_owner(postgres, postgres_url, monkeypatch):
    owner, writer = f"owner_{uuid4().hex}", f"writer_{uuid4().hex}"
    for role in (owner, writer):
        postgres.run(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    postgres.run(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} OWNER TO {owner}")
    use_database(monkeypatch, postgres_url.replace("desk:", f"{owner}:"))
    records.migrate()
    with records.writing("test") as connection:
        for kind in ("TABLES", "SEQUENCES"):
            connection.exec_driver_sql(f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {writer}")
    use_database(monkeypatch, postgres_url.replace("desk:", f"{writer}:"))
    load(TWO)
    assert found("lid") == [1]
