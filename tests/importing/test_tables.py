import csv
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from deskhand.importing.options import Options
from deskhand.importing.tables import import_table
from deskhand.records.database import writing
from tests.importing.helpers import query, refused, saved
from tests.support.commands import deskhand, refusal
from tests.support.needs import shared_data

SALES = "Item,Amount\nLamp,1\nMug,2\n"


def load(text, name="sales", **options):
    return import_table(saved(text), name, Options(**options))


def run(*statements):
    with writing("test") as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def records(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    with CalamineWorkbook.from_path(path) as book:
        tabs = [
            book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
        ]
    return [dict(zip(tab[0], row, strict=True)) for tab in tabs for row in tab[1:]]


def test_the_public_files_give_their_counts_and_totals(database):
    for name, rows, key, amount in [
        ("superstore.csv", 2000, "Order ID", "Sales"),
        ("online-retail.csv", 2000, "InvoiceNo", "UnitPrice"),
        ("sales-six-tabs.xlsx", 299, "date", "ext price"),
        ("sales-text-dates.xlsx", 1500, "date", "ext price"),
        ("kaggle-customer_support_tickets.csv", 2000, "Ticket ID", "Customer Age"),
        ("zendesk-fivetran-tickets.csv", 10, "id", "requester_id"),
    ]:
        path = shared_data(f"sheets/{name}")
        names = {header: column for header, column, *_ in load(path).columns}
        [(count, keys, total)] = query(
            f"SELECT count(*), count(DISTINCT {names[key]}), sum({names[amount]}) FROM sales"
        )
        theirs = records(path)
        assert (count, keys) == (rows, len({row[key] for row in theirs}))
        assert round(Decimal(total), 2) == sum(Decimal(str(row[amount])) for row in theirs)
        assert name != "superstore.csv" or keys == 1348


def test_the_public_file_with_malformed_money(database):
    path = shared_data("sheets/sales-messy-money.csv")
    assert refused(load, path).startswith("Column '2017', row 3: '$101,2000.00' is not a number.")
    assert refused(load, path, empty=["$101,2000.00"]).startswith("Column 'Jan Units', row 6: 'Closed'")
    load(path, empty=["$101,2000.00", "Closed"])
    totals = "sum(column_2016), sum(column_2017), round(sum(percent_growth) * 100), min(customer_number)"
    assert query(f"SELECT {totals} FROM sales") == [(1_460_000, 727_750, 54, 10002)]


def test_importing_again_replaces_and_keeps_views(database):
    load(SALES)
    run("CREATE VIEW total AS SELECT sum(amount) FROM sales")
    assert load(SALES + "Pen,4\n", "Sales").notes == ["This replaced the 2 rows of an earlier import."]
    assert query("SELECT * FROM total") == [(7,)]
    run("DROP VIEW total")
    load('Order,"50% ""off""",备注\n1,2.5,"\'); DROP TABLE x; \\N\t%s"\n')
    assert query('SELECT "order", column_50_percent_off, 备注 FROM sales') == [
        (1, 2.5, "'); DROP TABLE x; \\N\t%s")
    ]


def test_labels_that_look_alike_are_pointed_out():
    [region] = load("Region\nEast\nWest\nＥＡＳＴ\n").columns
    assert region[-1] == "'East' and 'ＥＡＳＴ' count as two values"


def test_imports_at_once_leave_one_copy(database):
    path = saved(SALES)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, [path] * 4))
    assert query("SELECT count(*) FROM sales") == [(2,)]


def test_a_failed_import_leaves_the_earlier_one(database):
    def interrupt(step, share):
        if step == "Loading":
            raise KeyboardInterrupt

    load(SALES)
    refused(load, SALES + "Pen,?\n")
    with pytest.raises(KeyboardInterrupt):
        load(SALES + "Pen,4\n", progress=interrupt)
    run("CREATE UNIQUE INDEX once ON sales (item)")
    assert "refused the import" in refused(load, SALES + "Mug,4\n")
    assert query("SELECT sum(amount) FROM sales") == [(3,)]


def test_only_its_own_tables_are_replaced(database):
    for name in ("remade", "copied", "parent"):
        load(SALES, name)
    run(
        "DROP TABLE remade",
        "CREATE TABLE remade AS SELECT 1 AS id",
        'CREATE TABLE "Mixed" AS SELECT 1 AS id',
        "CREATE VIEW seen AS SELECT 1 AS id",
        "ALTER TABLE copied RENAME TO backup",
        "CREATE UNIQUE INDEX items ON parent (item)",
        "CREATE TABLE child (item text REFERENCES parent (item) ON DELETE CASCADE)",
        "INSERT INTO child VALUES ('Mug')",
    )
    for name in ("remade", "mixed", "seen", "backup"):
        assert "that no import made" in refused(load, SALES, name)
    assert "child refers to rows of parent" in refused(load, SALES, "parent")
    assert "reserved" in refused(load, SALES, "Deskhand_Orders")
    assert "try --table my_sales" in refused(load, SALES, "my sales")
    assert "refused the import" in refused(load, SALES, "items")
    assert query('SELECT * FROM remade, "Mixed", child') == [(1, 1, "Mug")]


def test_the_command(tmp_path):
    saved("地区,金额\n华东,1\n", encoding="gbk")
    assert "--table NAME" in refusal("import", "file.csv")
    theirs = tmp_path / "theirs.sqlite"
    arguments = ["import", "file.csv", "--table", "销售", "--encoding", "gbk"]
    done = deskhand(*arguments, DESKHAND_ANALYTICS_URL=f"sqlite:///{theirs}")
    assert "Imported 1 row into the table 销售" in done.stdout
    assert "deskhand metrics init" in done.stderr
    assert not theirs.exists()
    assert query("SELECT * FROM 销售") == [("华东", 1)]
