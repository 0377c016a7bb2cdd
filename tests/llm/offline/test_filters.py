import pytest

from tests.llm.offline.shop import Thread, shipped


@pytest.fixture
def analyst():
    return Thread(shipped("analytics"))


def where(calls):
    [(_, arguments)] = calls
    return arguments.get("where")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("revenue region=North last month", {"period": "last month", "region": "North"}),
        ("revenue for region North", {"region": "North"}),
        ("sales in the North region", {"region": "North"}),
        ("地区是North的上个月销售额", {"period": "上个月", "region": "North"}),
        ("状态是已取消的订单数", {"status": "已取消"}),
        ("revenue product=Office Chair region=US", {"product": "Office Chair", "region": "US"}),
        ('revenue product="Salt and Pepper"', {"product": "Salt and Pepper"}),
        ("revenue for region North and South", {"region": ["North", "South"]}),
        ("How much revenue did we bring in last month?", {"period": "last month"}),
        ("how many tickets were opened this week", {"period": "this week"}),
        ("top 3 products by revenue", {"top": "3"}),
        ("哪个地区是销售额最高的", None),
        ("top three products by revenue", {"top": "3"}),
        ("销售额前五的产品", {"top": "5"}),
        ("revenue region wise", None),
        ("Hi team! Could you grab revenue for last month? Cheers!", {"period": "last month"}),
        ("老板想知道上个月的营收，麻烦拉一下", {"period": "上个月"}),
    ],
)
def test_a_named_filter_is_applied(analyst, text, expected):
    assert where(analyst.say(text)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("revenue in the North last month", "North"),
        ("export revenue in the US", "US"),
        ("华北上个月的销售额", "华北"),
        ("how many open tickets by priority", "open"),
        ("revenue excluding refunds", "excluding"),
        ("revenue not in region North", "not"),
        ("revenue region != North", "!= North"),
        ("sales over 500", "500"),
        ("revenue for my slides on Europe", "Europe"),
        ("revenue in nice", "nice"),
        ("revenue for Best Buy", "Best Buy"),
        ("revenue by region product mix", "mix"),
        ("top twenty products by revenue", "twenty"),
        ("拉一下拉萨的销售额", "拉萨"),
    ],
)
def test_no_figure_ignores_a_condition(analyst, text, words):
    assert analyst.say(text) == []
    assert f"“{words}”" in analyst.answer


def test_a_purpose_sets_nothing_and_is_owned_up_to(analyst):
    assert analyst.say("revenue for the weekly meeting") == [("query_metrics", {"metrics": ["revenue"]})]
    assert "did not use “for the weekly meeting”" in analyst.answer


@pytest.mark.parametrize(
    ("text", "tool"),
    [
        ("辛苦给下上季度的客单价", "query_metrics"),
        ("revenue last month for my report", "query_metrics"),
        ("revenue by region last month as a chart", "draw_chart"),
        ("本季度退款同比", "compare_periods"),
    ],
)
def test_the_words_beside_the_values_choose_among_reads_of_one_subject(analyst, text, tool):
    assert [name for name, _ in analyst.say(text)] == [tool]


def test_unplaced_words_are_placed_one_by_one_and_kept_for_follow_ups(analyst):
    analyst.say("cancelled orders in the North last month")
    assert analyst.say("status=cancelled") == []
    kept = {"period": "last month", "status": "cancelled"}
    assert where(analyst.say("region")) == kept | {"region": "North"}
    assert analyst.say("what about the South?") == []
    assert where(analyst.say("region=South")) == kept | {"region": "South"}
    assert "status=cancelled, region=South" in analyst.answer


def test_a_negation_is_never_placed_but_may_be_given_up(analyst):
    analyst.say("revenue not in the North")
    assert analyst.say("region") == []
    assert where(analyst.say("ignore that")) is None
