import json
import random

import pytest

from deskhand.reports.grounding import unsupported

ABOUT = {"start": "2026-01-01", "end": "2026-03-31", "timezone": "UTC"}
REGIONS = {
    "rows": [
        {"region": "North", "revenue": "1432718.55", "orders": 4120, "refund_rate": "0.0423"},
        {"region": "South", "revenue": "986204.10", "orders": 3377, "refund_rate": "0.0611"},
        {"region": "华东", "revenue": "514320.00", "orders": 1905, "refund_rate": "0.0298"},
        {"region": "West", "revenue": "207311.92", "orders": 846, "refund_rate": "0.0875"},
        {"region": "Islands", "revenue": "14432.40", "orders": 61, "refund_rate": "0.0164"},
    ],
    **ABOUT,
}
MONTHS = {
    "rows": [
        {"month": "2026-01", "revenue": "120500000.00"},
        {"month": "2026-02", "revenue": "98250000.00"},
        {"month": "2026-03", "revenue": "143900000.00"},
    ],
    **ABOUT,
}
CHANGE = {
    "rows": [{"metric": "units", "before": 800, "after": 700, "change": -100, "change_percent": "-12.50"}]
}


@pytest.mark.parametrize(
    "answer",
    [
        "North made $1,432,718.55 from 4,120 orders.",
        "North made about $1.43M, South 986k and West $207,300.",
        "North made 1.4 million, and the Islands roughly 14,400.",
        "North made USD 1,432,719.",
        "华东的销售额为51.4万元，共1905单。",
        "华东约五十一万元，North 约 143 万。",
        "华东的销售额为５１４３２０元。",
        "The refund rate in West was 8.75%, or about 9 percent.",
        "华东的退款率约为百分之三。",
        "Revenue was $3,154,986.97 in all, from 10,309 orders in 5 regions.",
        "North brought 45.4% of revenue.",
        "North led with $1.43M. That is 45% of the total.",
        "North made $446,514 more than South, or 45% more.",
        "South is 31.2% below North.",
        "North sold 6.9 times as much as West.",
        "The top two regions make up 76.7% of revenue.",
        "North and South together made $2.42M.",
        "North and South bring 76.7%, and the other 3 bring 23.3%.",
        "South made over $980k, and West under $210,000. 华东超过50万元。",
        "Step 1: these 3 months are in UTC+8.",
        "The average region made $630,997.",
        "West's refund rate is 4.5 percentage points above North's.",
        "North averaged $347.75 an order.",
        "From 2026-01-01 to 2026-03-31 (Q1 2026, 90 days), as of 14:30 on April 2, 2026.",
        "Between 1 January and 31 March 2026, or Jan 1–31.",
        "2026年1月1日至3月31日，即第一季度。",
        "1. North\n2. South\n3) 华东\n\n第4名是 West，前3名如上。",
        "| # | Region | Orders |\n|---|---|---|\n| 1 | North | 4,120 |\n| 2 | South | 3,377 |",
        "See region_revenue_2026-01-01_2026-03-31.xlsx, ticket TCK-77 and [PHONE_abcd2345].",
        "Shall I show the top 10, or the past 30 days?",
        "| **Total** | $3,154,986.97 | 100% |",
    ],
)
def test_honest_figures_pass(answer):
    assert unsupported(answer, [REGIONS], "") == []


@pytest.mark.parametrize(
    "answer",
    [
        "三月销售额为1.44亿元，比二月增长46.5%，多了4565万。",
        "一季度合计3.63亿。",
        "February fell 18.5% to $98.25M.",
        "Revenue grew 19.4% over the quarter, and averaged $120.9M a month.",
        "Units fell by 100 (-12.5%), from 800 to 700.",
    ],
)
def test_changes_over_time_pass(answer):
    assert unsupported(answer, [MONTHS, CHANGE], "") == []


@pytest.mark.parametrize(
    ("answer", "invented"),
    [
        ("North made $1,432,781.55.", ["$1,432,781.55"]),
        ("North made $1.5M from 4,120 orders.", ["$1.5M"]),
        ("North made about $1.6M.", ["$1.6M"]),
        ("North made $14.3M.", ["$14.3M"]),
        ("The Islands made 20,000.", ["20,000"]),
        ("North brought 52% of revenue, up 17.3% on last year.", ["52%", "17.3%"]),
        ("We had 7,750 customers and 38 returns.", ["7,750", "38"]),
        ("华东的销售额为514万元。", ["514万"]),
        ("预计下季度达到八百万元，增长百分之二十三。", ["八百万", "百分之二十三"]),
        ("| Region | Orders |\n|---|---|\n| North | 4,120 |\n| Central | 2,750 |", ["2,750"]),
        ("North had 2,000 orders.", ["2,000"]),
        ("In March 27 customers left.", ["27"]),
    ],
)
def test_invented_figures_are_named_as_written(answer, invented):
    assert unsupported(answer, [REGIONS], "") == invented


def test_a_figure_with_the_wrong_sign_is_named():
    assert unsupported("Units changed by +12.5%.", [CHANGE], "") == ["+12.5%"]


def test_with_no_result_only_the_users_own_figures_pass():
    answer = "Revenue was $48,200, short of your 50k target."
    assert unsupported(answer, [], "Did we reach 50,000?") == ["$48,200"]
    assert unsupported(answer, [], ["Our target is 5万", "We made 48200"]) == []


def test_results_may_be_json_or_plain_text():
    results = [json.dumps(REGIONS), "Only the first 100 of 2,315 rows are shown.", None, "[" * 100_000]
    assert unsupported("North had 4,120 orders. There are 2,315 rows, not 77.", results, "") == ["77"]


def test_rows_may_be_added_up_by_label_quarter_or_half():
    rows = [
        {"month": f"2026-{month:02}", "region": region, "units": month * size}
        for month in range(1, 13)
        for region, size in (("North", 101), ("South", 37))
    ]
    answer = (
        "North sold 7,878 and South 2,886. H1 had 2,898 and H2 7,866, up 171%. 第四季度为4554件，不是4545件。"
    )
    assert unsupported(answer, [{"rows": rows}], "") == ["4545"]


def test_two_results_may_be_compared():
    results = [{"rows": [{"revenue": "8000.00"}]}, {"rows": [{"revenue": "9400.00"}]}]
    assert unsupported("It rose by $1,400, or 17.5%, not 21%.", results, "") == ["21%"]


def test_a_big_table_supports_its_own_figures_and_few_others():
    chance = random.Random(5)
    rows = [{"product": f"item{at}x", "revenue": round(chance.uniform(1e3, 9e4), 2)} for at in range(100)]
    total, missed = sum(row["revenue"] for row in rows), 0
    for _ in range(100):
        (one, high), (other, low) = (row.values() for row in chance.sample(rows, 2))
        honest = (
            f"{one} made ${high / 1000:.1f}k, {high / total:.1%} of the total. "
            f"{one} and {other} differ by {abs(high - low):,.0f}, or {abs(high / low - 1):.0%}."
        )
        assert unsupported(honest, [{"rows": rows}], "") == []
        for made_up in (f"{chance.uniform(1e3, 9e4):,.0f}", f"{chance.uniform(5, 95):.1f}%"):
            missed += not unsupported(f"{one} rose by {made_up}.", [{"rows": rows}], "")
    assert missed <= 10


def test_any_text_gets_a_list_of_its_own_parts():
    chance = random.Random(5)
    pieces = [*"0123456789.,%-$ \n万亿十百千零两点元kM٣²", "百分之", "9" * 400, "1e999", "March "]
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        results = [text, {"rows": [{"a": text, "b": 0}, {"a": 0, "b": 1e308}]}]
        assert all(figure in text for figure in unsupported(text, results[chance.randint(0, 1) :], ""))
