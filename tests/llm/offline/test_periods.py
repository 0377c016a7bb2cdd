"""A phrase about time reaches the tool whole, or the offline model asks. It is never cut short or dropped."""

import random
from datetime import date

import pytest
from langchain_core.messages import HumanMessage

from deskhand.errors import InvalidInput
from deskhand.llm.offline.model import OfflineModel
from deskhand.periods import resolve
from tests.llm.offline.shop import shipped

TODAY = date(2026, 5, 13)
ENGLISH = (
    "March|March 2025|March 2, 2026|2025|Q3|Q1 2025|last month|last year|this week|yesterday|2025-03-01|Friday",
    "the week of {}|the month of {}|the day before {}|the week after {}|two weeks before {}|the end of {}|since {}"
    "|the first half of {}|the last ten days of {}|early {}|before {}|until {}|the 3 months to {}|weekends in {}"
    "|{} onwards|{} to date|{} or earlier|{} to yesterday|{} a year ago|{} evening|the quarter ending {}|{}",
    ["revenue for {}", "What was our revenue {}?", "{}: revenue by region", "chart orders {} please"],
)
CHINESE = (
    "3月|2025年3月|3月2日|去年|上年|上上上个月|上周|本季度|昨天|前天|最近30天|第三季度|周五|大前年",
    "{}之前|{}以后|{}以来|{}的前一周|{}的最后三天|{}那周|{}初|{}底|截至{}|从{}起|{}到昨天|{}同期|{}上午|{}的周末"
    "|{}前后|{}的上个月|{}下旬|{}",
    ["{}的销售额", "查一下{}各地区销售额", "帮我统计{}的订单数", "销售额，{}"],
)


@pytest.fixture(scope="module")
def model():
    return OfflineModel(tools=shipped("analytics"))


def periods_asked(model, text):
    calls = [(call["name"], call["args"]) for call in model.invoke([HumanMessage(text)]).tool_calls]
    wheres = [arguments.get("where", {}) for name, arguments in calls if name != "list_metrics"]
    return [[where.get(key) for key in ("period", "baseline") if key in where] for where in wheres]


def meaning(phrase):
    try:
        return resolve(phrase, TODAY)
    except InvalidInput:
        return None


@pytest.mark.parametrize(("cores", "frames", "sentences"), [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_a_phrase_means_in_a_sentence_what_it_means_alone(model, cores, frames, sentences):
    chance, read = random.Random(18), 0
    for _ in range(150):
        phrase = chance.choice(cores.split("|"))
        for frame in chance.choices(frames.split("|"), k=chance.randint(1, 2)):
            phrase = frame.format(phrase)
        text = chance.choice(sentences).format(phrase)
        for asked in periods_asked(model, text):
            assert asked, f"{text} became all time"
            assert meaning(asked[0]) == meaning(phrase), text
            read += meaning(phrase) is not None
    assert read >= 10


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("revenue for the week of March 2, 2026", [["the week of March 2, 2026"]]),
        ("上年的销售额", [["上年"]]),
        ("revenue the month before last", [["the month before last"]]),
        ("上上上个月的销售额", [["上上上个月"]]),
        ("best month of 2025 by revenue", [["2025"]]),
        ("revenue last year month by month", [["last year"]]),
        ("今年哪个月销售额最高", [["今年"]]),
        ("上个月前5名产品销售额", [["上个月"]]),
        ("revenue for March and June 2025", [["March 2025"], ["June 2025"]]),
        ("2025 revenue for March", [["March 2025"]]),
        ("revenue last year, in Q3", [["Q3 last year"]]),
        ("对比2025年3月和4月的销售额", [["2025年3月", "2025年4月"]]),
        ("compare revenue in March and March 2025", [["March", "March 2025"]]),
        ("compare revenue this month to last month", [["this month", "last month"]]),
        ("compare revenue in March with last year", [["March", "last year"]]),
        ("compare revenue in March, April and May", [["March, April, May"]]),
        ("revenue in the past", []),
        ("之前的销售额", []),
    ],
)
def test_the_periods_of_a_sentence(model, text, asked):
    assert periods_asked(model, text) == asked
