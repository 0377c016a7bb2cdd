from collections import Counter
from zoneinfo import ZoneInfo

from deskhand import acting_as
from deskhand.importing.helpdesk_export import Mappings
from deskhand.importing.options import Options
from deskhand.importing.tickets import import_tickets
from deskhand.records import drivers, schema, ticket_search, tickets
from deskhand.records import tables as t
from deskhand.records.database import migrate
from deskhand.records.forgetting import forget
from deskhand.records.loading import load_shop
from tests.importing.helpers import refused, saved
from tests.records.helpers import CUSTOMERS, ada, bo, order, rows, staff
from tests.support.needs import shared_data

EXPORTS = {
    "Jira": "Summary,Issue key,Issue id,Status,Priority,Created,Resolved,Comment,Comment\n"
    "Dent,SUP-1,10001,Done,Highest,21/Oct/26 9:12 AM,22/Oct/26 11:42 AM,a,b\n",
    "Freshdesk": "Ticket ID,Subject,Status,Priority,Created time,First response time (in hrs),"
    "Resolution time (in hrs)\n"
    "2,Dent,Resolved,Urgent,2026-10-21 09:12:00,00:00:00,26:30:00\n",
    "ServiceNow": "number,short_description,state,priority,opened_at,resolved_at\n"
    "INC0003,Dent,Resolved,1 - Critical,2026-10-21 09:12:00,2026-10-22 11:42:00\n",
    "Zendesk": "Id,Requester,Subject,Status,Priority,Created at,Solved at\n"
    "4,Ada,Dent,Solved,Urgent,2026-10-21 09:12,2026-10-22 11:42\n",
    "Chinese": "工单编号,标题,状态,优先级,创建时间,解决时间\n"
    "005,Dent,已解决,紧急,2026年10月21日 9:12,2026年10月22日 11:42\n",
}
HEAD = "id,subject,description,status,priority,user_id,order_id,created\n"
TWO = (
    HEAD + "1,Dent,In the lid,Open,5 - Planning,ada,A,2026-03-01 09:00\n2,Late,,New,,bo,A,2026-03-02 09:00\n"
)


def load(text, columns=None, statuses=None, **options):
    return import_tickets(saved(text), Options(**options), Mappings(columns or {}, statuses or {}))


def test_each_helpdesks_export_gives_the_same_ticket(database):
    for text in EXPORTS.values():
        load(text, timezone=ZoneInfo("Asia/Shanghai"))
    stored = rows(t.tickets)
    assert [row.external_id for row in stored] == ["SUP-1", "2", "INC0003", "4", "005"]
    assert {
        (r.subject, r.status, r.priority, str(r.created_at), r.first_reply_at, str(r.resolved_at))
        for r in stored
    } == {("Dent", "resolved", "urgent", "2026-10-21 01:12:00+00:00", None, "2026-10-22 03:42:00+00:00")}


def test_zendesks_zero_minutes_are_a_reply_and_explores_dates_are_known(database):
    load(
        "Id,Subject,Status,Created at,First reply time in minutes\n"
        "1,A,Open,2026-03-01 09:00,0\n2,B,Open,2026-03-01 09:00,\n"
    )
    explore = "Ticket ID,Ticket subject,Ticket status,Ticket created - {},Ticket solved - Date,First reply time (min)\n"
    load(explore.format("Date") + "3,C,Solved,2026-03-01,2026-03-03,0\n")
    load(explore.format("Timestamp") + "4,D,Solved,2026-03-01T09:00:00,2026-03-01,30\n")
    times = [(row.created_at, row.first_reply_at, row.resolved_at) for row in rows(t.tickets)]
    assert [[at and f"{at:%d %H:%M}" for at in each] for each in times] == [
        ["01 09:00", "01 09:00", None],
        ["01 09:00", None, None],
        ["01 00:00", "01 00:00", "03 00:00"],
        ["01 09:00", "01 09:30", "01 09:00"],
    ]


def subjects(user):
    with acting_as(user, ["customer"]):
        return sorted(each.subject for each in ticket_search.find(None, None, None, 1).tickets)


def test_an_address_is_one_customer_in_any_letter_case(database):
    load_shop(
        [{"id": "Bo@Example.com", "name": "Bo"}],
        [order("A") | {"customer_id": "Bo@Example.com"}],
        currency="USD",
    )
    with acting_as("jean@example.com", ["customer"]):
        tickets.create("Opened here", None, "normal")
    text = "id,subject,status,email,order\n"
    text += "1,A,Open,Jean@Example.com,\n2,B,Open,jean@example.com,\n3,C,Open,BO@example.com,A\n"
    load(text)
    assert "0 new" in load(text.swapcase()).headline
    assert subjects("jean@example.com") == ["Opened here", "a", "b"]
    assert subjects("JEAN@example.com") == ["a", "b"]
    assert subjects("Bo@Example.com") == ["c"]
    load(text)
    assert rows(t.tickets)[-1].order_id == "A"
    forget("Jean@Example.com")
    assert subjects("jean@example.com") == ["Opened here"]


def test_addresses_that_the_last_release_imported_are_brought_into_line(database_url, monkeypatch):
    engine = drivers.create(drivers.parse(database_url))
    with engine.begin() as connection, monkeypatch.context() as patch:
        patch.setattr(schema, "REVISION", "0001")
        schema.upgrade(connection)
        ticket = {"status": "open", "priority": "low", "subject": "A", "external_id": "1"}
        connection.execute(t.tickets.insert(), ticket | {"customer_id": "Jean@Example.com"})
        connection.execute(
            t.tickets.insert(), ticket | {"customer_id": "Al@Example.com", "external_id": None}
        )
    engine.dispose()
    migrate()
    assert [row.customer_id for row in rows(t.tickets)] == ["jean@example.com", "Al@Example.com"]
    assert subjects("jean@example.com") == subjects("Jean@Example.com") == ["A"]
    assert "0 new" in load("id,subject,status,email\n1,A,Open,Jean@Example.com\n").headline


def test_the_public_exports_load_once_though_their_ids_overlap(database):
    for _ in range(2):
        kaggle = load(shared_data("sheets/kaggle-customer_support_tickets.csv"))
        load(shared_data("sheets/zendesk-fivetran-tickets.csv"))
    assert kaggle.headline == "Imported 2,000 tickets: 0 new, 2,000 known from an earlier import."
    assert any("No column says when" in note for note in kaggle.notes)
    stored = rows(t.tickets)
    assert Counter(row.status for row in stored) == {
        "open": 668,
        "in_progress": 677,
        "closed": 664,
        "resolved": 1,
    }
    assert sum(row.created_at is not None for row in stored) == 10
    assert len(rows(t.ticket_history)) == 2010
    assert staff(ticket_search.find, "TKT-1", None, None, 1).history[0].by == "customer"


def test_a_newer_export_updates_but_keeps_the_desks_own_work(database):
    own = ada(tickets.create, "Opened here", None, "normal")
    load(TWO)
    staff(tickets.update, "TKT-3", "On it", None, "in_progress")
    summary = load(
        "id,subject,status,created\n1,Big dent,Solved,2026-03-01 17:00\n2,Late,Solved,2026-03-02 17:00\n"
    )
    assert any("left as they are: 1 ticket" in note for note in summary.notes)
    assert [(row.subject, row.status, row.priority) for row in rows(t.tickets)] == [
        (own.subject, "open", "normal"),
        ("Big dent", "resolved", "low"),
        ("Late", "in_progress", "normal"),
    ]
    assert rows(t.ticket_history)[1].comment == "In the lid"


def test_a_helpdesks_user_ids_are_not_the_desks_until_said(database):
    load_shop(CUSTOMERS, [order("A")], currency="USD")
    load(TWO)
    assert not ada(ticket_search.find, None, None, None, 1).tickets
    load(TWO, {"customer": "user_id"})
    found = [call(ticket_search.find, None, None, None, 1).tickets for call in (ada, bo)]
    assert [(each.subject, each.order_id) for [each] in found] == [("Dent", "A"), ("Late", None)]


def test_unknown_words_are_mapped_and_faults_store_nothing(database):
    odd = "Ref,Topic,State\n1,Dent,Parked\n2,Ad,Spam\n"
    columns = {"id": "Ref", "subject": "topic"}
    assert "--column id=HEADER" in refused(load, odd)
    assert "Did you mean 'subject'?" in refused(load, odd, {"subjet": "Topic"})
    assert "row 2: 'Parked' is not a known status (nor 'Spam')" in refused(load, odd, columns)
    assert "Did you mean 'open'?" in refused(load, odd, columns, {"Parked": "opn"})
    assert "row 4: the ticket '1' is also in row 2" in refused(load, TWO + "1,Again,,Open,,,,\n")
    assert "row 4: the id is empty" in refused(load, TWO + ",Nameless,,Open,,,,\n")
    assert "row 4: 'soon' is not a date" in refused(load, TWO + "3,Late,,Open,,,,soon\n")
    assert not rows(t.tickets)
    load(odd, columns, {"parked": "in progress", "Spam": "skip"})
    assert [(row.subject, row.status) for row in rows(t.tickets)] == [("Dent", "in_progress")]


def test_real_tickets_replace_the_samples():
    assert rows(t.tickets)
    load(TWO)
    assert [row.subject for row in rows(t.tickets)] == ["Dent", "Late"]
    assert rows(t.orders)
