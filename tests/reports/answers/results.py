"""What the shipped tools return on Chinook, at three sizes of amount."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from unittest.mock import patch

from deskhand import acting_as
from deskhand.metrics import Metrics
from deskhand.toolcalls.serializing import json_bytes
from tools import analytics, reports

FILE = """
metrics:
  revenue: {table: InvoiceLine, sum: UnitPrice * Quantity, time: Invoice.InvoiceDate, scale: SCALE}
  buyers: {table: InvoiceLine, count_distinct: Invoice.CustomerId, time: Invoice.InvoiceDate}
dimensions:
  country: {table: Invoice, column: BillingCountry}
  city: {table: Invoice, column: BillingCity}
  genre: {table: Genre, column: Name}
  artist: {table: Artist, column: Name}
"""
SCALES = (1, 1713, 2_870_411)
GROUPS = ("country", "city", "genre", "artist")


@contextmanager
def chinook_metrics(folder, scale):
    path = folder / f"{scale}.yaml"
    path.write_text(FILE.replace("SCALE", str(scale)))
    with (
        patch.object(analytics, "METRICS", metrics := Metrics(path)),
        patch.object(reports, "METRICS", metrics),
        acting_as("sam", ["analyst"], now=datetime(2026, 1, 15, tzinfo=UTC)),
    ):
        yield


@cache
def scenes(folder):
    """For each kind of result, a list of (year, result). DESKHAND_ANALYTICS_URL must name Chinook."""
    found = {"ranking": [], "series": [], "comparison": [], "grid": []}
    both = ["revenue", "buyers"]
    for at, scale in enumerate(SCALES):
        with chinook_metrics(folder, scale):
            for year, group, top in zip((2022, 2023, 2024, 2025), GROUPS[at:] + GROUPS, "3584", strict=False):
                where = {"period": str(year)}
                step = ("month", "quarter")[(year + at) % 2]
                results = {
                    "ranking": analytics.query_metrics(both, [group], where | {"top": top, "show": "share"}),
                    "series": analytics.query_metrics(both, [step], where | {"show": "change"}),
                    "comparison": reports.compare_periods(["revenue"], [group], where | {"top": "8"}),
                    "grid": analytics.query_metrics(both, ["country", "quarter"], where),
                }
                for kind, result in results.items():
                    found[kind].append((year, json.loads(json_bytes(result))))
    return found
