"""A sheet that is sent in chat: the same figures as `deskhand import`, on its own thread alone."""

import csv
import io
import json
import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from deskhand import InvalidInput, acting_as
from deskhand.importing import tables
from deskhand.importing.options import Options
from deskhand.importing.sent_sheets import sent_sheets
from deskhand.metrics import Metrics
from deskhand.metrics.draft import draft
from deskhand.settings import settings
from deskhand.testing.scripted import call, plan
from deskhand.uploads.recent import Recent
from tests.support import postgres as servers
from tests.support.archive import archive_now, is_archived
from tests.support.needs import missing, shared_data, wait_for
from tests.support.stack import Stack

SALES = (
    "Q1 sales.csv",
    b"Date,Region,Customer name,Amount\n"
    b"2025-01-05,North,Ada King,10.10\n2025-02-06,South,Bob Ray,20.20\n2025-02-07,North,Ada King,5\n",
)
IN_GBK = ("销售.csv", "地区,金额\n华东,1.5\n华北,2\n".encode("gbk"))
AMOUNT, REGION = "q1_sales_amount_sum", "q1_sales_region"
SHEETS = [
    "kaggle-customer_support_tickets.csv",
    "online-retail.csv",
    "sales-messy-money.csv",
    "sales-six-tabs.xlsx",
    "sales-text-dates.xlsx",
    "superstore.csv",
    "zendesk-fivetran-tickets.csv",
]


@pytest.fixture
def analyst(desk, tag):
    """Send a message whose script makes these calls. It gives the result, and all that the model was sent."""

    def send(*calls, thread="t", files=None, roles=("analyst",), agent=None):
        text = plan(*calls, "Done.")
        result = desk.run(text, user=tag, thread=thread, roles=roles, agent=agent, files=files)
        return result, json.dumps(desk.model.requests_for(text), ensure_ascii=False)

    return send


def test_figures_charts_and_exports_also_on_another_worker_and_from_the_archive(analyst, desk, tag):
    asked = {"metrics": [AMOUNT], "by": [REGION]}
    result, sent = analyst(call("query_metrics", **asked), files=[SALES], roles=["customer", "analyst"])
    found = result.calls[0].result
    assert [(row[REGION], Decimal(row[AMOUNT])) for row in found["rows"]] == [
        ("South", Decimal("20.2")),
        ("North", Decimal("15.1")),
    ]
    assert found["notes"][0] == "From the file Q1 sales.csv."
    assert f'"{AMOUNT}"' in sent
    assert "personal or secret: customer_name" in sent
    assert "Ada King" not in sent

    archive_now(desk)
    assert is_archived(desk, tag, "t")
    months = {"period": "February 2025", "baseline": "January 2025"}
    result, _ = analyst(
        call("export_report", **asked, where={"format": "csv"}),
        call("draw_chart", **asked),
        call("compare_periods", metrics=["amount"], where=months),
        call("query_metrics", metrics=["revenue"], by=["region"]),
        roles=["customer", "analyst"],
    )
    _, _, compared, of_shop = (each for each in result.calls if not each.parent)
    exported, chart = (each.content.decode("utf-8-sig") for each in result.files)
    assert [(region, float(amount)) for region, amount in [*csv.reader(io.StringIO(exported))][1:]] == [
        ("South", 20.2),
        ("North", 15.1),
    ]
    assert "South" in chart
    assert Decimal(compared.result["rows"][0]["change"]) == Decimal("15.1")
    assert of_shop.result["notes"] == ["No period was given, so this covers all time."]


def test_no_other_thread_learns_of_it(analyst):
    analyst(call("list_metrics"), files=[SALES])
    result, sent = analyst(call("list_metrics"), thread="other", agent="analytics")
    assert result.calls[0].status == "ok"
    assert "q1_sales" not in sent
    assert 'read_sheet_again", "description' not in sent
    result, _ = analyst(call("query_metrics", metrics=[AMOUNT]), thread="other", agent="analytics")
    assert result.calls[0].status == "error"


def test_a_customers_sheet_is_not_opened(analyst):
    _, sent = analyst(files=[SALES], roles=["customer"])
    assert "Q1 sales.csv" in sent
    assert "q1_sales" not in sent


def test_a_refused_sheet_is_read_again_with_the_option_that_was_named(analyst):
    result, sent = analyst(call("query_metrics", metrics=["金额"]), files=[IN_GBK])
    assert "--encoding gbk" in sent
    assert "is not utf-8 text" in result.calls[0].error
    analyst(call("read_sheet_again", options={"encoding": "gbk"}))
    result, _ = analyst(call("export_report", metrics=["金额"], where={"format": "csv"}))
    assert result.files[0].content.split()[-1].rstrip(b"0") == b"3.5"


@pytest.mark.parametrize(
    ("names", "counts"),
    [
        (["a.csv", "a.csv", "A.CSV"], ["a_count", "a_2_count", "a_3_count"]),
        (["2025.csv", ".csv", "sqlite_x.tsv"], ["sheet_2025_count", "csv_count", "sheet_sqlite_x_count"]),
        (["表" * 250 + ".csv", 'x"; drop.csv'], ["表" * 24 + "_count", "x_drop_count"]),
    ],
    ids=["alike", "no words", "odd"],
)
def test_each_sheet_gets_a_table_of_its_own(names, counts):
    with acting_as("ada", files=[(name, SALES[1]) for name in names]):
        assert [next(iter(each.metrics.model.metrics)) for each in sent_sheets()] == counts


def test_what_is_no_table_or_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_IN_MEMORY", 2**16)
    files = [("a.xlsx", b"PK no workbook"), ("b.csv", b"a,b\n"), ("c.csv", b"a,b\n" + b"word,1\n" * 20_000)]
    with acting_as("ada", files=files):
        broken, empty, large = (each.refusal for each in sent_sheets())
    assert "Nothing was imported" in broken
    assert "has no rows" in empty
    assert "too large for a conversation" in large


def test_a_worker_keeps_only_the_newest_and_not_for_long():
    recent = Recent(most=2, seconds=0.2)
    for key in "abc":
        recent.put(key, key)
    assert recent.get("a") is None
    wait_for(lambda: not recent._entries)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHEETS)
def test_a_real_sheet_gives_the_figures_of_an_import_or_its_refusal(analyst, monkeypatch, name):
    path = shared_data("sheets") / name
    listed, _ = analyst(call("list_metrics"), files=[path])
    (sheet,) = listed.calls[0].result["files"]
    monkeypatch.setenv("DESKHAND_TIMEZONE", "Asia/Shanghai")
    settings.cache_clear()
    if "refused" in sheet:
        with pytest.raises(InvalidInput) as refusal:
            tables.import_table(path, "sales", Options())
        assert str(refusal.value) == sheet["refused"]
        return

    names = [each["name"] for each in sheet["metrics"]]
    table = names[0].removesuffix("_count")
    assert tables.import_table(path, table, Options()).rows == sheet["row_count"]
    imported = Metrics(draft(Path("metrics.yaml")).path)
    assert names == [name for name, metric in imported.model.metrics.items() if metric.table.endswith(table)]
    result, _ = analyst(*(call("query_metrics", metrics=names, by=by) for by in ([], ["year"])))
    for made in result.calls:
        with imported.query(names, made.arguments["by"], now=datetime.now(UTC)) as answer:
            assert made.result["rows"] == json.loads(json.dumps(list(answer.rows), default=str))


@pytest.mark.slow
def test_the_offline_model_answers_from_the_sheet_and_never_from_the_shop(server_binary, tmp_path):
    with closing(Stack(server_binary, tmp_path, DESKHAND_MODEL="offline")) as desk:
        desk.start_worker()

        def ask(text, *files):
            return desk.run(
                text, user="ann", thread="t", roles=["analyst", "customer"], agent=None, files=files
            )

        assert "35.3" in ask("总的 amount 是多少？", SALES).answer
        assert ask("", ("export revenue.jpg", b"x")).answer.startswith("文件已收到")
        assert "South" in ask("Chart amount by region").files[0].content.decode()
        refused = ask("Revenue by region?", IN_GBK)
        assert (refused.calls, "--encoding gbk" in refused.answer) == ([], True)
        assert ask("Revenue by region?").calls == []
        assert ask("encoding=gbk").calls[0].result["row_count"] == 2
        assert "3.5" in ask("金额是多少").answer


@pytest.mark.slow
def test_a_job_waits_for_an_archived_sheet_while_the_database_is_down(server_binary, tmp_path):
    if not servers.programs():
        missing("PostgreSQL's initdb is not installed")
    with servers.running() as postgres, closing(Stack(server_binary, tmp_path)) as desk:
        desk.environment["DESKHAND_DATABASE_URL"] = postgres.url("postgres")
        subprocess.run([sys.executable, "-m", "deskhand", "migrate"], env=desk.environment, check=True)
        desk.start_worker()
        ann = {"user": "ann", "thread": "t"}
        desk.run("Keep this", files=[SALES], roles=["customer"], **ann)  # Unopened, so no worker has a copy.
        archive_now(desk)
        desk.run("The thread is back, and its file is not", roles=["customer"], **ann)

        postgres.stop(signal.SIGINT)
        asked = plan(call("query_metrics", metrics=[AMOUNT]), "Done.")
        job = desk.submit(asked, roles=["customer", "analyst"], agent="analytics", **ann)
        first = next(each for each in job.events(timeout=60) if each.type in ("delayed", "ended"))
        assert first.data.get("reason") == "database", job.result()
        postgres.start()
        assert Decimal(job.wait(timeout=60).calls[0].result["rows"][0][AMOUNT]) == Decimal("35.3")
