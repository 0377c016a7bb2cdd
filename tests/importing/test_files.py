import re
from datetime import date, datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from deskhand.importing import pieces
from deskhand.importing.delimited import Delimited
from deskhand.importing.options import Options
from tests.importing.helpers import read, refused, saved, workbook

CLEAN = "Item,Amount,Day\nLamp,1.5,2026-03-01\nMug,2.5,2026-03-02\n"
HEAD, ONE, TWO = CLEAN.splitlines(keepends=True)
TABLE = {
    "item": ("text", "Lamp", "Mug"),
    "amount": ("decimal", "1.5", "2.5"),
    "day": ("date", "2026-03-01", "2026-03-02"),
}
ROWS = [
    ["Item", "Amount", "Day"],
    ["Lamp", 1.5, datetime.fromisoformat("2026-03-01")],
    ["Mug", "2.5", "2026-03-02"],
]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , ").replace("\n", ",\n"),
        CLEAN.replace(",", "\t,").replace("\n", "\t,\n"),
        re.sub(r"([^,\n]+)", r'"\1"\t', CLEAN),
        re.sub(r"([^,\n]+)", r'\t"\1" ', CLEAN).replace("\n", ",\r\n"),
        re.sub(r"([^,\n]+)", r' "\1" ', CLEAN).replace(",", "\t"),
        CLEAN.replace("Lamp", '="Lamp"\t'),
        "Sales, March\n\n" + CLEAN,
        "Exported by,Ada\nExported on,2026-04-01\n" + CLEAN,
        "Goods,Figures,\n" + CLEAN,
        HEAD + ONE + "\n  \n,,\n" + HEAD + TWO + ",,\n",
        HEAD + ONE + "Lamp Total,1.5,\n" + TWO + "合计：,4,\n",
        HEAD + "----,-,\n" + ONE + TWO,
        CLEAN.replace("Mug", "Mug\0\xa0"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    assert read(text) == TABLE


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        (CLEAN + "Pen,1,200,2026-03-03\n", "3 columns, but row 4 has 4", {"skip_rows": ["4"]}),
        (CLEAN + "Pen,a,b,c,d,e,f,g\n", "3 columns, but row 4 has 8", {"skip_rows": ["4"]}),
        (CLEAN + "Pen,1", "3 columns, but row 4 has 2", {"skip_rows": ["4"]}),
        (CLEAN + ",4,\n", "row 4, looks like a total", {"skip_rows": ["4"]}),
        (CLEAN + "制表人：张三,,\n", "row 4, looks like a total or a note", {"skip_rows": ["4"]}),
        (HEAD + "name,EUR,\n" + ONE + TWO, "row 2: 'EUR' is not a number", {"skip_rows": ["2"]}),
        ("Report,2026-04-01,Ada\n" + CLEAN, "row 1, holds '2026-04-01'", {"header_row": 2}),
        (HEAD + '"' + ONE + TWO, "Row 2 has a stray or unclosed quote", None),
        (HEAD + ONE + '"Mug" x,2.5,2026-03-02', "Row 3 has a stray or unclosed quote", None),
        (HEAD, "no rows under a header", None),
        ("", "no rows under a header", None),
    ],
)
def test_a_doubtful_row_is_named(text, message, option):
    assert message in refused(read, text)
    if option:
        assert read(text, **option) == TABLE


def test_bars_in_jiras_ranks_and_descriptions_are_no_separator():
    description = 'Steps:\n||a||b||\n|1|2|\n|3|"4" , 5|\nend'
    row = 'Bug,"' + description.replace('"', '""') + '",0|i0001z:\n'
    assert read("Summary,Description,Rank\n" + row * 3) == {
        "summary": ("text", *["Bug"] * 3),
        "description": ("text", *[description] * 3),
        "rank": ("text", *["0|i0001z:"] * 3),
    }


def test_a_misjudged_separator_can_be_named():
    text = "Name\nAl\nBo; Cy\nDi\n"
    assert "--separator" in refused(read, text)
    assert read(text, separator=",") == {"name": ("text", "Al", "Bo; Cy", "Di")}
    text = "Owner|Buyer\n" + "Smith, Al|Li, Bo\n" * 3
    assert "Row 1 may be a title, or a header with '|'" in refused(read, text)
    assert read(text, separator="|")["buyer"] == ("text", *["Li, Bo"] * 3)


padding = st.sampled_from(["", " ", "\t", " \t"])


@given(
    st.lists(st.lists(st.tuples(padding, st.text('a," \t\n|'), padding), min_size=1, max_size=3), max_size=4)
)
def test_padding_never_changes_what_is_between_the_quotes(rows):
    lines = (",".join(a + '"' + cell.replace('"', '""') + '"' + b for a, cell, b in row) for row in rows)
    found = Delimited(saved("\n".join(lines)), Options(separator=",")).rows()
    assert [row for _, row in found] == [[cell for _, cell, _ in row] for row in rows]


def test_a_record_is_not_taken_for_a_total():
    assert read("a,b\nColgate Total,5\nTotal,text\n", types={"b": "text"})["a"][1:] == (
        "Colgate Total",
        "Total",
    )
    assert read("a,b\nShell,1\nTotal,5\n", keep_totals=True)["b"] == ("integer", "1", "5")


def test_gbk_needs_its_option():
    path = saved('日期,地区,金额（元）\n2026年3月1日,华东,"1,200.50"\n', encoding="gbk")
    assert "--encoding gbk" in refused(read, path)
    assert "no encoding 'gkb'" in refused(read, path, encoding="gkb")
    assert read(path, encoding="gbk") == {
        "日期": ("date", "2026-03-01"),
        "地区": ("text", "华东"),
        "金额_元": ("decimal", "1200.50"),
    }


def test_a_workbook_reads_as_the_csv_does():
    shifted = [[], ["", "Sales"], [], *(["", *row] for row in ROWS)]
    path = workbook(Notes=[["Read me"], ["Figures are net"]], Empty=[], Data=shifted)
    assert read(path) == TABLE
    assert "row 7 of the tab 'Data'" in refused(
        read, workbook(Data=[*shifted, ["", "Pen", "?", "2026-03-03"]])
    )


def test_tabs_are_joined_only_if_their_columns_agree():
    path = workbook(A=ROWS[:2], B=[ROWS[0][::-1], ROWS[2][::-1]])
    assert read(path) == TABLE | {"tab": ("text", "A", "B")}
    assert read(path, skip_rows=["A!2"])["item"] == ("text", "Mug")
    assert "as in A!5" in refused(read, path, skip_rows=["2"])
    path = workbook(Sales=ROWS, Staff=[["Name", "Team"], ["Ada", "North"]])
    assert "'Sales', 'Staff' differ in their columns" in refused(read, path)
    assert read(path, tabs=["Sales"]) == TABLE
    assert "Did you mean 'Sales'?" in refused(read, path, tabs=["sales"])


def test_a_workbooks_own_kinds_of_cell():
    with xlsxwriter.Workbook("book.xlsx") as book:
        tab = book.add_worksheet()
        tab.write_row(0, 0, ["Region", "Freight", "Weight", "Wait (in hrs)"])
        tab.merge_range("A2:A3", "East")
        tab.merge_range("B2:B3", 10)
        tab.write_column("C2", [1.234, 1.1 + 0.011])
        tab.write_column("D2", [timedelta(hours=26.5)] * 2, book.add_format({"num_format": "[h]:mm"}))
        tab.write_row("A4", ["West", 5])
        tab.write_formula("C4", "=1/0", None, "#DIV/0!")
        hidden = book.add_worksheet()
        hidden.write_row(0, 0, ["a", "b"])
        hidden.write_row(1, 0, [1, 2])
        hidden.hide()
    assert "'#DIV/0!' is not a number" in refused(read, Path("book.xlsx"))
    assert read(Path("book.xlsx"), empty=["#DIV/0!"]) == {
        "region": ("text", "East", "East", "West"),
        "freight": ("integer", "10", None, "5"),
        "weight": ("decimal", "1.234", "1.111", None),
        "wait_in_hrs": ("decimal", "26.5", "26.5", None),
    }


def test_what_cannot_be_read_is_refused():
    assert "There is no file" in refused(read, Path("absent.csv"))
    assert "as a workbook" in refused(read, saved(CLEAN, "text.xlsx"))
    assert "over 1,000 columns" in refused(read, "a," * 1001 + "\n" + "b," * 1001)
    with xlsxwriter.Workbook("far.xlsx") as book:
        tab = book.add_worksheet()
        tab.write("A1", "Item")
        tab.write("XFD1048576", "stray")
    assert "stray cells" in refused(read, Path("far.xlsx"))


@pytest.mark.parametrize("numbered", [True, False])
def test_a_long_tab_read_in_pieces_is_the_same(monkeypatch, numbered):
    with xlsxwriter.Workbook("whole.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "A note")
        tab = book.add_worksheet("销售 & more")
        tab.write_row(0, 0, ["region", "day", "amount", "remark"])
        for row in range(1, 300):
            tab.write_row(row, 0, [None, date(2025, 1, 1) + timedelta(row), row / 4, "</row>" * (row == 290)])
        tab.merge_range(1, 0, 250, 0, "North")
    with ZipFile("whole.xlsx") as whole, ZipFile("book.xlsx", "w") as book:
        for name in whole.namelist():
            book.writestr(name, re.sub(rb'(?<=<row) r="\d+"', rb"\g<0>" * numbered, whole.read(name)))
    expected = read(Path("book.xlsx"))
    assert (expected["region"].count("North"), expected["amount"][-1]) == (250, "74.75")
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2000)
    (part,) = pieces.long_tabs(Path("book.xlsx")).items()
    assert len(list(pieces.pieces(Path("book.xlsx"), *part))) > 3
    assert read(Path("book.xlsx")) == expected
