import csv
import io
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from deskhand import ToolError
from deskhand.metrics import Answer
from deskhand.reports import files, to_csv, to_xlsx, workbook
from tests.reports.shop import sale, sell
from tools.reports import METRICS, export_report

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=A1", "＝A1", "{=A1}", "=Data!A1"]


def sheet(content, name):
    return (
        CalamineWorkbook.from_filelike(io.BytesIO(content))
        .get_sheet_by_name(name, load_merged_cells=False)
        .to_python()
    )


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return {name: book.read(name).decode() for name in book.namelist()}


def answer(*products):
    rows = ({"product": product, "revenue": Decimal("-1.50")} for product in products)
    about = {"start": "2025-03-01", "end": "2025-03-31", "timezone": "UTC"}
    return Answer(["product", "revenue"], rows, len(products), about)


def as_xlsx(answer, progress):
    return to_xlsx(METRICS.model, answer, progress, date(2025, 4, 10))


def test_a_workbook_has_typed_cells_its_dates_and_a_chart(database, call):
    sell(database, sale("2025-01-05", 1050, "台灯"), sale("2025-03-05", 7, "007"))
    found = export_report(["revenue", "orders"], ["month", "product"], {"period": "Q1"})
    content = call.attached[found["file"]]
    assert (found["file"], found["row_count"]) == (
        "month_product_revenue_orders_2025-01-01_2025-03-31.xlsx",
        2,
    )
    assert sheet(content, "Data") == [
        ["month", "product", "revenue", "orders"],
        [date(2025, 1, 1), "台灯", 10.5, 1],
        [date(2025, 3, 1), "007", 0.07, 1],
    ]
    assert ["Period", "2025-01-01 to 2025-03-31 (UTC)"] in sheet(content, "Summary")
    assert sheet(content, "Chart data")[2] == ["2025-02", 0, 0]
    assert all("<c:lineChart>" in parts(content)[f"xl/charts/chart{number}.xml"] for number in (1, 2))


def test_a_csv_opens_in_excel_with_chinese_and_exact_figures(database, call):
    sell(database, sale("2025-03-05", 1050, '台灯, "大"'))
    found = export_report(["revenue"], ["product"], {"period": "March", "format": "CSV"})
    assert call.attached[found["file"]].decode() == '\ufeffproduct,revenue\r\n"台灯, ""大""",10.50\r\n'


def test_no_text_becomes_a_formula_or_a_link(call):
    content = as_xlsx(answer(*FORMULAS, "https://example.com"), call.progress)
    assert sheet(content, "Data")[1:-1] == [[text, -1.5] for text in FORMULAS]
    sheets = [text for name, text in parts(content).items() if "worksheets/sheet" in name]
    assert len(sheets) == 3
    assert not any("<f" in text or "hyperlink" in text for text in sheets)

    _, *rows = csv.reader(io.StringIO(to_csv(answer(*FORMULAS[:6]), call.progress).decode()))
    assert rows == [[f"'{text}", "-1.50"] for text in FORMULAS[:6]]


def test_text_that_looks_like_the_workbooks_own_markup_stays_text(call):
    texts = ["<r><t>x</t></r>", "<r></is><f>1+1</f><is></r>", "<r>&</r>", "_x0041_", "a\x01b"]
    content = as_xlsx(answer(*texts), call.progress)
    assert [row[0] for row in sheet(content, "Data")[1:]] == texts
    assert not any("<f>" in text for text in parts(content).values())


def test_an_empty_result_is_a_workbook_that_says_why_it_has_no_chart(sqlite, call):
    content = call.attached[export_report(["revenue"], ["region"], {"period": "2020"})["file"]]
    assert sheet(content, "Data") == [["region", "revenue"]]
    assert "no figures to draw" in dict(sheet(content, "Summary"))["Chart"]


@pytest.mark.parametrize("write", [to_csv, as_xlsx])
def test_progress_counts_rows(monkeypatch, write):
    monkeypatch.setattr(files, "_PROGRESS_EVERY_ROWS", 2)
    told = []
    write(answer(*"abcde"), lambda *step: told.append(step))
    assert told == [(0.4, "Wrote 2 of 5 rows"), (0.8, "Wrote 4 of 5 rows")]


def test_what_does_not_fit_is_refused_with_the_way_out(monkeypatch, call):
    with pytest.raises(ToolError, match="too long for a cell"):
        as_xlsx(answer("x" * 40_000), call.progress)
    with pytest.raises(ToolError, match="Choose xlsx or csv"):
        export_report(["revenue"], where={"format": "pdf"})
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 2)
    with pytest.raises(ToolError, match="Ask for a CSV"):
        as_xlsx(answer(*"abc"), call.progress)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 30)
    with pytest.raises(ToolError, match="Ask for fewer rows"):
        to_csv(answer(*"abc"), call.progress)
