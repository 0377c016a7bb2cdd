from pathlib import Path

import pytest
import sqlalchemy as sa
import xlsxwriter

from deskhand import InvalidInput
from deskhand.importing.columns import asked_types, read_columns
from deskhand.importing.options import Options
from deskhand.importing.sheet import Sheet
from deskhand.records.database import reading


def saved(text, name="file.csv", encoding="utf-8"):
    if isinstance(text, Path):
        return text
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def workbook(**tabs):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in tabs.items():
            tab = book.add_worksheet(name)
            for number, row in enumerate(rows):
                tab.write_row(number, 0, row)
    return Path("book.xlsx")


def read(text, **options):
    """Each column's type and values, with no database."""
    sheet = Sheet(saved(text), Options(**options))
    _, columns = read_columns(sheet, dict.fromkeys(range(len(sheet.names))) | asked_types(sheet))
    batches = list(sheet.batches(""))
    return {
        column.name: (column.type, *(v and str(v) for b in batches for v in column.convert(b.columns[index])))
        for index, column in columns.items()
    }


def refused(function, *args, **kwargs):
    with pytest.raises(InvalidInput) as error:
        function(*args, **kwargs)
    return str(error.value)


def query(sql):
    with reading() as connection:
        return [tuple(row) for row in connection.execute(sa.text(sql))]
