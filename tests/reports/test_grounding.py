import json
import random

import pytest

from deskhand.llm.offline.markdown import parse, render
from deskhand.llm.offline.wording import CHINESE, ENGLISH
from deskhand.reports.grounding import unsupported
from tests.metrics import chinook
from tests.metrics.support import configure
from tests.reports.answers.results import chinook_metrics, scenes
from tests.reports.answers.score import mistakes
from tools.analytics import query_metrics

ABOUT = {"start": "2026-01-01", "end": "2026-03-31", "timezone": "UTC"}


def table(columns, *rows, **more):
    return {"rows": [dict(zip(columns.split(), row, strict=True)) for row in rows], **ABOUT, **more}


REGIONS = table(
    "region revenue revenue_share orders refund_rate",
    ("North", "1432718.55", "0.454112", 4120, "0.0423"),
    ("South", "986204.10", "0.312586", 3377, "0.0611"),
    ("华东", "514320.00", "0.163018", 1905, "0.0298"),
    ("West", "207311.92", "0.065709", 846, "0.0875"),
    ("Islands", "14432.40", "0.004574", 61, "0.0164"),
    totals={"revenue": "3154986.97", "orders": 10309},
)
MONTHS = table(
    "month revenue revenue_change revenue_change_percent",
    ("2026-01", "120500000.00", None, None),
    ("2026-02", "98250000.00", "-22250000.00", "-18.46"),
    ("2026-03", "143900000.00", "45650000.00", "46.46"),
    totals={"revenue": "362650000.00"},
)
CHANGE = {
    "rows": [{"metric": "units", "before": 800, "after": 700, "change": -100, "change_percent": "-12.50"}],
    "before": {"start": "2024-01-01", "end": "2024-12-31"},
    "after": {"start": "2025-01-01", "end": "2025-12-31"},
}

TWO_METRICS = table(
    "month revenue revenue_share revenue_change revenue_change_percent "
    "orders orders_share orders_change_percent buyers",
    ("2026-01", "5200.00", "0.4", None, None, 31, "0.62", None, 17),
    ("2026-02", "7800.00", "0.6", "2600.00", "50.00", 19, "0.38", "-38.71", 14),
    metrics=["revenue", "orders", "buyers"],
)
TWO_COMPARED = CHANGE | {
    "rows": [
        {"metric": "revenue", "before": 900, "after": 990, "change": 90, "change_percent": "10.00"},
        {"metric": "orders", "before": 40, "after": 50, "change": 10, "change_percent": "25.00"},
    ]
}


@pytest.mark.parametrize(
    ("wording", "right", "wrong"),
    [
        ("January had {} of all orders.", "62%", "40%"),
        ("January: 31 orders, {} of sales.", "40%", "62%"),
        ("January had {} customers.", "17", "31"),
        ("| Month | Order share |\n|---|---|\n| January | {} |", "62%", "40%"),
        ("Revenue in February was {}.", "$7,800", "$2,600"),
        ("February's revenue rose by {}.", "$2,600", "$7,800"),
        ("Orders grew {} in 2025.", "25%", "10%"),
        ("1月的订单占比为{}。", "62%", "40%"),
        ("1月有{}位客户。", "17", "31"),
        ("2025年销售额增长{}。", "10%", "25%"),
    ],
)
def test_one_column_of_a_row_does_not_pass_for_another(wording, right, wrong):
    results = [TWO_METRICS, TWO_COMPARED]
    assert unsupported(wording.format(right), results, "") == []
    assert unsupported(wording.format(wrong), results, "") == [wrong]


def test_a_change_from_the_month_before_is_not_one_on_the_year():
    assert unsupported("February's revenue was up 50% year over year.", [TWO_METRICS], "") == ["50%"]


@pytest.mark.parametrize(
    "answer",
    [
        "January's 31 orders made up 40% of sales.",
        "In January, spending by customers was 5,200.",
        "January had 31 sales.",
        "Revenue and orders rose 10% and 25%.",
        "January and February differ, as January had more orders: 31 versus 19.",
        "1月的销售额和订单占比分别为40%和62%。",
    ],
)
def test_another_metric_may_stand_near_a_figure(answer):
    assert unsupported(answer, [TWO_METRICS, TWO_COMPARED], "") == []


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
        "North made up 45.4% of revenue.",
        "North led with $1.43M. That is 45% of the total.",
        "South made over $980k, and West under $210,000. 华东超过50万元。",
        "Step 1: these 3 months are in UTC+8.",
        "From 2026-01-01 to 2026-03-31 (Q1 2026, 90 days), as of 14:30 on April 2, 2026.",
        "Between 1 January and 31 March 2026, or Jan 1–31.",
        "2026年1月1日至3月31日，即第一季度。",
        "1. North\n2. South\n3) 华东\n\n第4名是 West，前3名如上。",
        "| # | Region | Orders |\n|---|---|---|\n| 1 | North | 4,120 |\n| 2 | South | 3,377 |",
        "| 地区 | 销售额（万元） | 占比 (%) |\n|---|---|---|\n| 华东 | 51.4 | 16.3 |",
        "| | North | South |\n|---|---|---|\n| Orders | 4,120 | 3,377 |",
        "See region_revenue_2026-01-01_2026-03-31.xlsx, ticket TCK-77 and [PHONE_abcd2345].",
        "Shall I show the top 10, or the past 30 days?",
        "| **Total** | $3,154,986.97 | 100% |",
        "### South\n- Revenue: $986k\n- Orders: 3,377",
        "The best region made $1.43M, and the smallest $14.4k.",
        "South came second, behind North, with 3,377 orders.",
        "South trails North, which had 4,120 orders.",
        "North had 4,120 orders, ahead of South (3,377), for a 45% share.",
        "North and South lead, with 4,120 orders in North and 3,377 in South.",
        "Orders were 4,120 and 3,377 in North and South.",
        "Of the $3.15M total, North brought $1.43M (45.4%).",
        "Revenue was $3.15M, led by North.",
        "北方的销售额为143万元。",
    ],
)
def test_right_figures_pass(answer):
    assert unsupported(answer, [REGIONS], "") == []


@pytest.mark.parametrize(
    "answer",
    [
        "三月销售额为1.44亿元，比二月增长46.5%，多了4565万。",
        "一季度合计3.63亿。",
        "From January to March, revenue was $362.7M.",
        "February fell 18.5% to $98.25M.",
        "March made $143.9M, up from $98.25M, or 46% on February.",
        "March made $143.9M, against $98.25M the month before.",
        "Units fell by 100 (-12.5%), from 800 to 700.",
        "We sold 800 units in 2024 and 700 in 2025.",
    ],
)
def test_changes_that_a_result_holds_pass(answer):
    assert unsupported(answer, [MONTHS, CHANGE], "") == []


@pytest.mark.parametrize(
    ("answer", "wrong"),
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
        ("| Region | Orders |\n|---|---|\n| North | 4,120 |\n| Central | 3,377 |", ["3,377"]),
        ("North had 2,000 orders.", ["2,000"]),
        ("In March 27 customers left.", ["27"]),
        # Of another row.
        ("North made $986,204.10.", ["$986,204.10"]),
        ("North had 3,377 orders and South 4,120.", ["3,377", "4,120"]),
        ("North和South分别有3377单和4120单。", ["3377", "4120"]),
        ("North led. It made $986k.", ["$986k"]),
        ("South trails North, with 4,120 orders.", ["4,120"]),
        ("North made $3.15M.", ["$3.15M"]),
        ("North led, with $3.15M.", ["$3.15M"]),
        ("Total revenue was $1.43M.", ["$1.43M"]),
        ("March made $98.25M.", ["$98.25M"]),
        ("二月较上月+4565万。", ["+4565万"]),
        ("| Region | Revenue | Orders |\n|---|---|---|\n| North | $1.43M | 5 |", ["5"]),
        ("February 2025 made $98.25M.", ["$98.25M"]),
        ("We sold 700 units in 2024.", ["700"]),
        # Of another meaning.
        ("North grew 45.4%.", ["45.4%"]),
        ("North made $4,120.", ["$4,120"]),
        ("February grew 18.5%.", ["18.5%"]),
        ("Units changed by +12.5%.", ["+12.5%"]),
        ("Units went from 700 to 800.", ["700"]),
        # Worked out by the model, even if rightly.
        ("North and South together made $2.42M.", ["$2.42M"]),
        ("North made $446,514 more than South.", ["$446,514"]),
    ],
)
def test_wrong_figures_are_named_as_written(answer, wrong):
    assert unsupported(answer, [REGIONS, MONTHS, CHANGE], "") == wrong


@pytest.fixture
def music_shop(monkeypatch):
    configure(monkeypatch, analytics_url=chinook.sqlite_url())


def test_a_share_is_of_all_rows_and_not_of_those_shown(music_shop, tmp_path):
    with chinook_metrics(tmp_path, 1):
        top = query_metrics(["revenue"], ["country"], {"period": "2024", "top": "3", "show": "share"})
    assert unsupported("USA is 57.1% of all revenue.", [top], "") == ["57.1%"]
    assert unsupported("USA is 26.8% of all revenue.", [top], "") == []


def test_distinct_counts_do_not_add_up(music_shop, tmp_path):
    with chinook_metrics(tmp_path, 1):
        quarters = query_metrics(["buyers"], ["quarter"], {"period": "2024"})
    assert sum(row["buyers"] for row in quarters["rows"]) == 79
    assert unsupported("We had 79 customers in 2024.", [quarters], "") == ["79"]
    assert unsupported("We had 47 customers in 2024.", [quarters], "") == []


def test_no_growth_passes_without_an_earlier_period():
    for percent in range(1, 100):
        for claim in ("Revenue grew {}%.", "North grew {}%.", "华东增长了{}%。", "That is a {}% increase."):
            assert unsupported(claim.format(percent), [REGIONS], "") == [f"{percent}%"]


def test_a_filter_or_a_period_labels_its_whole_result():
    results = [
        table("orders", (4120,), where={"region": ["North"]}),
        table("orders", (3377,), where={"region": ["South"]}),
        table("orders", (912,), start="2026-03-01"),
    ]
    assert unsupported("North had 4,120 orders and South 3,377. March had 912.", results, "") == []
    assert unsupported("North had 3,377 orders. February had 912.", results, "") == ["3,377", "912"]


def test_labels_may_hold_digits_or_each_other():
    genres = table(
        "genre tracks", ("Rock", 1297), ("Rock And Roll", 12), ("90’s Music, Vol. 2", 1477), ("ON", 8)
    )
    answer = "Rock And Roll has 12, and 90’s Music, Vol. 2 has 1,477. Rock has 1,297 on file."
    assert unsupported(answer, [genres], "") == []
    assert unsupported("Sao Paulo had 14.", [table("city orders", ("São Paulo", 14), ("Rio", 7))], "") == []
    assert unsupported("Rock And Roll has 1,297.", [genres], "") == ["1,297"]


def test_with_no_result_only_the_users_own_figures_pass():
    answer = "Revenue was $48,200, short of your 50k target."
    assert unsupported(answer, [], "Did we reach 50,000?") == ["$48,200"]
    assert unsupported(answer, [], ["Our target is 5万", "We made 48200"]) == []


def test_results_may_be_json_or_plain_text():
    results = [json.dumps(REGIONS), "Only the first 100 of 2,315 rows are shown.", None, "[" * 100_000]
    assert unsupported("North had 4,120 orders. There are 2,315 rows, not 77.", results, "") == ["77"]


@pytest.mark.slow
def test_the_offline_models_answers_pass(music_shop, tmp_path):
    for results in scenes(tmp_path).values():
        for _, result in results:
            for wording in (ENGLISH, CHINESE):
                answer = render(parse(json.dumps(result | {"rows": result["rows"][:50]})), wording)
                assert unsupported(answer, [result], "") == [], answer


@pytest.mark.slow
def test_generated_answers(music_shop, tmp_path):
    for phrasings in ("tuned", "held_out"):
        missed, flagged = mistakes(scenes(tmp_path), phrasings)
        assert len(missed) <= 4, missed
        assert len(flagged) <= 4, flagged


def test_any_text_gets_a_list_of_its_own_parts():
    chance = random.Random(5)
    pieces = [
        *"0123456789.,%-$ \n|()万亿十百千零两点元月日kM٣²İ",
        "百分之",
        "9" * 400,
        "1e999",
        "March ",
        "|---|\n",
        "2026-",
    ]
    for _ in range(1000):
        text, label = ("".join(chance.choices(pieces, k=chance.randint(1, size))) for size in (12, 2))
        results = [
            text,
            {"rows": [{"a": label, "b": 0}, {"a": 0, "b": 1e308}, label], "where": {"a": [label]}},
        ]
        assert all(figure in text for figure in unsupported(text, results[chance.randint(0, 1) :], ""))
