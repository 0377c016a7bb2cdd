from sqlalchemy import func, select

from deskhand import acting_as
from deskhand.records import refunds, sample, tables, tickets
from deskhand.records.forgetting import forget


def test_a_person_goes_and_the_accounts_stay(database):
    with database.begin() as connection:
        sample.seed(connection)
        connection.execute(tables.tickets.delete())  # Their ids do not come from PostgreSQL's sequence.
    with acting_as("ada"):
        refunds.create("ORD-1001", "My own words", None)
        tickets.create("My own words", "ORD-1001", "normal")

    def sums():
        with database.connect() as connection:
            columns = (tables.orders.c.total_cents, tables.refunds.c.amount_cents)
            return [connection.scalar(select(func.sum(column))) for column in columns]

    before = sums()
    for _ in range(2):
        forget("ada")
    with database.connect() as connection:
        cells = {
            cell
            for table in tables.metadata.sorted_tables
            for row in connection.execute(select(table))
            for cell in row
        }
    assert (cells & {"ada", "My own words", "bo"}, sums()) == ({"bo"}, before)
