"""The tickets view."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from deskhand.records import database, tickets
from tests.api.console.visiting import PHONE, Visits, audit, button, go, place, poll, row
from tests.api.serving import Api
from tests.importing.test_tickets import load
from tests.records.helpers import caller, staff
from tests.support.archive import as_worker_of
from tests.support.postgres import use_database

pytestmark = pytest.mark.slow


@pytest.fixture
def ticket(desk, tag):
    """The id of a ticket of the user `tag`. The test's own process then reaches the desk's records."""
    with as_worker_of(desk):
        yield caller(tag)(tickets.create, f"Lamp {tag} flickers", None, "normal").ticket_id


def test_staff_choose_between_a_private_note_and_a_reply(visit, ticket, tag):
    sam = visit("sam", "staff", at=place("tickets", id=ticket))
    expect(sam.get_by_role("radio", name="Private note")).to_be_checked()
    sam.get_by_label("Comment").fill("looks like fraud")
    button(sam, "Assign to me").click()
    button(sam, "Save private note").click()
    expect(sam.locator(".history .private")).to_contain_text("looks like fraud")
    expect(row(sam, f"Lamp {tag}").locator(".meta").last).to_have_text(f"{tag}Assigned to sam")
    sam.get_by_role("radio", name="The customer will read it").check()
    sam.get_by_label("Comment").fill("A new one is on its way")
    button(sam, "Send to the customer").click()
    expect(sam.locator(".history strong")).to_have_text([tag, "sam", "sam", "sam"])
    expect(sam.locator(".history li").last).to_contain_text("The customer can read this")
    expect(sam.get_by_role("radio", name="Private note")).to_be_checked()
    audit(sam)

    sam.get_by_role("textbox", name="Customer").fill(tag)
    expect(sam.locator("a.row")).to_have_count(1)
    sam.get_by_label("Assigned to").select_option("nobody")
    expect(sam.get_by_text("No tickets found")).to_be_visible()
    sam.get_by_label("Assigned to").select_option("mine")
    expect(sam.locator("a.row")).to_have_count(1)

    ada = visit(tag, at=place("tickets", id=ticket), **PHONE)
    expect(ada.locator(".history p")).to_have_text([f"Lamp {tag} flickers", "A new one is on its way"])
    expect(ada.locator(".history strong")).to_have_text(["Customer", "Staff"])
    expect(ada.get_by_role("radio")).to_have_count(0)
    audit(ada)
    ada.get_by_label("Back to the list").click()
    ada.get_by_role("searchbox").fill("fraud")
    expect(ada.get_by_text("No tickets found")).to_be_visible()


def test_a_comment_is_never_lost_cut_or_posted_twice(visit, ticket, tag):
    for number in range(20):
        staff(tickets.update, ticket, f"Step {number}", None, None)
    sam = visit("sam", "staff", at=place("tickets", id=ticket))
    box, said, address = sam.get_by_label("Comment"), sam.locator(".history p"), f"**/v1/tickets/{ticket}"
    button(sam, "Show earlier").click()
    box.fill("x" * 4001)
    button(sam, "Save private note").click()
    expect(box).to_have_js_property("validationMessage", "This has 4,001 characters. Shorten it to 4,000.")
    sam.get_by_role("radio", name="Reply").check()
    box.fill("Sent today")
    sam.get_by_label("Priority").select_option("high")
    go(sam, "Jobs")
    sam.go_back()
    expect(box).to_have_value("Sent today")

    sam.route(address, lambda route: route.fetch() and route.abort(), times=1)
    button(sam, "Send to the customer").click()
    expect(sam.locator("form.card").get_by_role("alert")).to_contain_text("cannot be reached")
    sam.reload()
    expect(said).to_have_count(22)
    expect(sam.get_by_label("Priority")).to_have_value("high")
    sam.get_by_label("Status").select_option("in_progress")
    slow = []
    sam.route(address, lambda route: slow.append(route), times=1)
    with sam.expect_request(address):
        button(sam, "Send to the customer").click()
    box.fill("Sent today, by post")
    slow[0].continue_()
    expect(sam.locator(".facts .badge")).to_have_text(["In progress", "High"])
    expect(box).to_have_value(", by post")
    expect(said).to_have_count(22)


def test_a_customer_comments_on_an_urgent_ticket_after_touching_its_priority(visit, ticket, tag):
    ada = visit(tag, at=place("tickets", id=ticket))
    ada.get_by_label("Priority").select_option("low")
    ada.get_by_label("Comment").fill("It hums too")
    staff(tickets.update, ticket, None, "urgent", None)
    poll(ada)
    expect(ada.get_by_label("Priority")).to_be_disabled()
    expect(ada.get_by_label("Priority")).to_have_value("urgent")
    button(ada, "Save").click()
    expect(ada.locator(".toast")).to_have_text("Saved")
    expect(ada.locator(".history p").last).to_have_text("It hums too")


@pytest.fixture(params=["sqlite", "postgresql"])
def importing_api(request, api, tmp_path, monkeypatch):
    """An API on records of its own, since an import removes the sample's tickets."""
    on_sqlite = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/own.sqlite" if on_sqlite else request.getfixturevalue("postgres_url")
    use_database(monkeypatch, url)
    database.migrate()
    with closing(Api(api.desk, DESKHAND_DATABASE_URL=url)) as own:
        yield own


def test_search_finds_ids_first_and_words_and_customers_in_any_case(browser, importing_api):
    header = "id,subject,status,created,email\n"
    caller("ada")(tickets.create, "About 1292, ZD-70 and 2", None, "low")
    load(f"{header}1292,Écran cassé,Open,2021-03-01 09:00,Bo@example.com\n")
    load(f"{header}ZD-7,Dent,Open,2020-03-01 09:00,cy@example.com\n")
    with closing(Visits(browser, importing_api)) as visit:
        sam = visit("sam", "staff", at="tickets")
        rows = sam.locator("a.row")
        expect(rows).to_have_count(3)
        expect(rows).to_contain_text(["About", "Écran", "Dent"])
        for query, wanted in {
            "1292": ["was 1292", "About"],
            "zd-7": ["was ZD-7", "About"],
            "#1292": ["was 1292", "About"],
            "CY@": ["cy@example.com"],
            "#2": ["TKT-2", "About"],
            "écran": ["Écran cassé"],
        }.items():
            sam.get_by_role("searchbox").fill(query)
            expect(rows).to_contain_text(wanted)
            expect(rows).to_have_count(len(wanted))
        rows.click()
        expect(sam.locator(".facts")).to_contain_text("Old helpdesk id1292")
    assert visit.faults == []
