import csv
import json
from collections import Counter
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from deskhand.importing.options import Options
from deskhand.importing.tables import import_table
from tests.support.commands import deskhand
from tests.support.needs import shared_data


@pytest.mark.slow
def test_import_then_init_then_query_gives_the_files_own_days(database):
    # Eleven hours from UTC, these sales by daylight straddle its midnight.
    zone, path = "Australia/Sydney", shared_data("sheets/online-retail.csv")
    import_table(path, "retail", Options(timezone=ZoneInfo(zone)))
    deskhand("metrics", "init")
    done = deskhand("metrics", "query", "retail_gross", "--by", "day", "--json", DESKHAND_TIMEZONE=zone)
    expected = Counter()
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            expected[row["InvoiceDate"][:10]] += Decimal(row["UnitPrice"]) * int(row["Quantity"])
    found = json.loads(done.stdout, parse_float=Decimal)["rows"]
    assert {row["day"]: Decimal(row["retail_gross"]) for row in found} == expected
