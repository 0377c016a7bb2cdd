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


def found(query, who=staff, **options):
    ids, page = [], 1
    while page:
        result = who(ticket_search.find, query, None, None, page, **options)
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
        if query.strip().isdigit() and int(query) in texts:
            wanted = [int(query), *(id for id in wanted if id != int(query))]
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


@pytest.mark.parametrize("recent", [0, 1000])
def test_letter_case_never_matters(database, recent, monkeypatch):
    monkeypatch.setattr(ticket_search, "RECENT", recent)
    spellings = [
        ("Écran", "écran", "ÉCRAN"),
        ("ДОСТАВКА", "доставка", "Достав"),
        ("Straße", "STRASSE", "straße"),
        ("ΟΔΌΣ", "οδός", "Οδό"),
        ("İade", "İADE"),
        ("Ö(.*)[\\", "ö(.*)[\\"),
        ("ＡＢＣ", "ａｂｃ"),
    ]
    for number, (written, *queries) in enumerate(spellings, 1):
        ada(tickets.create, written if number % 2 else "Help", None, "low")
        ada(tickets.update, f"TKT-{number}", "Any news?" if number % 2 else written, None, None)
        assert [found(query) for query in queries] == [[number]] * len(queries)
    assert found("é.ran") == []


def test_an_id_finds_its_tickets_first_and_each_once(database):
    old = ["ZD-7", "#3", "TKT-1", "TKT-99"]
    load("id,subject,status\n" + "".join(f"{id},Old,Open\n" for id in old))
    number = {row.external_id: row.id for row in rows(t.tickets)}
    for _ in range(12):
        ada(tickets.create, "Like 3, and zd-77", None, "low")
    others = list(range(16, 4, -1))
    for query in ("3", "#3", " ＃３ "):
        assert found(query)[:2] == [3, number["3"]]
    assert found("#3") == [3, number["3"], *others]
    assert found("zd-7") == [number["ZD-7"], *others]
    assert (found("tkt-1"), found("TKT-99")) == ([1, number["TKT-1"]], [number["TKT-99"]])
    assert (found("3", ada), found("16", ada), found("16", bo)) == (others, [16], [])
    assert staff(ticket_search.find, "zd-7", None, None, 1).tickets[0].external_id == "ZD-7"


def test_imported_tickets_sort_by_when_they_were_opened(database):
    ada(tickets.create, "Lid of today", None, "low")
    load("id,subject,status,created\n1,Lid,Open,2021-03-01 09:00\n")
    load("id,subject,status,created\n2,Lid,Open,2020-03-01 09:00\n3,Lid,Open,\n4,Lid,Open,2022-03-01 09:00\n")
    old_id = {row.id: row.external_id for row in rows(t.tickets)}
    for query in (None, "lid"):
        assert [old_id[id] for id in found(query)] == [None, "4", "1", "2", "3"]


def test_a_page_of_recent_tickets_may_reach_those_with_no_time(database, monkeypatch):
    monkeypatch.setattr(ticket_search, "RECENT", 13)
    ada(tickets.create, "Lid of today", None, "low")
    load("id,subject,status\n" + "".join(f"{id},Lid,Open\n" for id in range(20)))
    assert found("lid") == [1, *range(21, 1, -1)]


def test_staff_search_and_filter_by_customer(database):
    load("id,subject,status,email\n1,Lid,Open,Ada@Example.com\n")
    ada(tickets.create, "Dent", None, "low")
    bo(tickets.create, "Lid, as for Ada", None, "low")
    assert (found("ADA", internal=True), found("ada@ lid", internal=True)) == ([3, 2, 1], [1])
    assert (found(None, customer="ada"), found(None, customer="ADA@example.com")) == ([2], [1])
    assert found(None, bo, customer="ada") == []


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
