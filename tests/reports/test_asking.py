"""The three tools as people reach them: through the offline model, and through workers."""

from datetime import date
from decimal import Decimal

import pytest

from deskhand.reports import two_periods
from deskhand.testing.scripted import call, plan
from tests.llm.offline.shop import Thread, shipped


@pytest.fixture(scope="module")
def tools():
    return shipped("analytics")


@pytest.mark.parametrize(
    ("text", "tool", "by", "where"),
    [
        ("chart revenue by month this year", "draw_chart", ["month"], {"period": "this year"}),
        ("上个月各地区销售额柱状图", "draw_chart", ["region"], {"period": "上个月"}),
        (
            "compare revenue this month with last month",
            "compare_periods",
            None,
            {"period": "this month", "baseline": "last month"},
        ),
        ("对比本月和上月的销售额", "compare_periods", None, {"period": "本月", "baseline": "上月"}),
        ("导出去年各地区销售额", "export_report", ["region"], {"period": "去年"}),
        ("export revenue by day as CSV", "export_report", ["day"], {"format": "csv"}),
        ("revenue by month this year", "query_metrics", ["month"], {"period": "this year"}),
        ("share of revenue by region", "query_metrics", ["region"], {"show": ["share"]}),
        ("各地区销售额占比", "query_metrics", ["region"], {"show": ["share"]}),
        ("revenue by month with the change", "query_metrics", ["month"], {"show": ["change"]}),
        ("revenue this month", "query_metrics", None, {"period": "this month"}),
        ("去年各地区销售额", "query_metrics", ["region"], {"period": "去年"}),
    ],
)
def test_the_offline_model_picks_the_tool_and_fills_it(tools, text, tool, by, where):
    ((name, arguments),) = Thread(tools).say(text)
    assert (name, arguments["metrics"], arguments.get("by"), arguments["where"]) == (
        tool,
        ["revenue"],
        by,
        where,
    )


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("上个月销售额同比", "2024-03-01", "2025-03-01"),
        ("二月销售额环比增长多少", "2025-01-01", "2025-02-01"),
        ("销售额环比", "2025-02-01", "2025-03-01"),
        ("revenue last month year over year", "2024-03-01", "2025-03-01"),
        ("year-over-year revenue growth in Q4", "2023-10-01", "2024-10-01"),
        ("revenue YoY", "2024-01-01", "2025-01-01"),
        ("compare revenue last month with the year before", "2024-03-01", "2025-03-01"),
    ],
)
def test_a_baseline_named_from_the_period(tools, text, before, after):
    ((name, arguments),) = Thread(tools).say(text)
    found = two_periods(
        arguments["where"].get("period", ""), arguments["where"]["baseline"], date(2025, 4, 10)
    )
    assert (name, *(str(period.start) for period in found)) == ("compare_periods", before, after)


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("top 3 products by revenue", {"top": "3"}),
        ("销售额前3的产品", {"top": "3"}),
        ("the 2 worst products by revenue", {"top": "2", "sort": "asc"}),
        ("哪个产品销售额最低", {"sort": "asc"}),
    ],
)
def test_a_ranking_keeps_its_length_and_its_end(tools, text, where):
    assert Thread(tools).say(text) == [
        ("query_metrics", {"metrics": ["revenue"], "by": ["product"], "where": where})
    ]


def test_a_total_is_not_given_for_something_else(tools):
    for text in ("average revenue", "平均销售额", "compare revenue by month this year", "top 10% of revenue"):
        assert Thread(tools).say(text) == [], text
    for text in ("average order value", "average resolution time", "平均首次响应时间", "平均客单价是多少"):
        assert "query_metrics" in dict(Thread(tools).say(text)), text


def test_a_share_in_a_metrics_name_is_not_an_option(tools):
    assert Thread(tools).say("share of conversations resolved with no person") == [
        ("query_metrics", {"metrics": ["self_service_rate"]})
    ]


def test_the_last_query_can_be_drawn_or_exported(tools):
    thread = Thread(tools)
    ((_, asked),) = thread.say("revenue by region last month")
    assert thread.say("chart that") == [("draw_chart", asked)]
    assert thread.say("export that") == [("export_report", asked)]


def test_files_progress_and_inner_calls_come_back_from_workers(desk):
    asked = {"metrics": ["revenue"], "by": ["region"], "where": {"period": "past 90 days"}}
    calls = [call(name, **asked) for name in ("compare_periods", "draw_chart", "export_report")]
    job = desk.submit(plan(calls, "Here you are."), agent="analytics", roles=["analyst"])
    result = job.wait(timeout=60)
    assert {each.status for each in result.calls} == {"ok"}
    comparison = next(each for each in result.calls if each.name == "compare_periods")
    assert [each.name for each in result.calls if each.parent == comparison.id] == ["query_metrics"] * 2
    assert all(
        Decimal(row["change"]) == Decimal(row["after"]) - Decimal(row["before"]) != 0
        for row in comparison.result["rows"]
    )
    assert sorted(file.content[:2] for file in result.files) == [b"<s", b"PK"]
    assert {file.name for file in result.files} == {each.result.get("file") for each in result.calls} - {None}
    assert [event.data["fraction"] for event in job.events() if event.type == "progress"] == [0, 1]
