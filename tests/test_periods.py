import calendar
from contextlib import suppress
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.errors import InvalidInput
from deskhand.periods import Period, find, resolve

TODAY = date(2026, 5, 13)  # a Wednesday
DAY = timedelta(days=1)
days = st.dates(date(1950, 1, 1), date(2090, 12, 31))

MEANINGS = {
    "2026-05-13 2026-05-13": ["today", "今天", "今日"],
    "2026-05-12 2026-05-12": ["Yesterday", "昨天", "a day ago"],
    "2026-05-11 2026-05-11": ["day before yesterday", "前天", "2 days ago", "两天前", "本周一"],
    "2026-05-11 2026-05-17": ["this week", "本周", "这个星期", "這週", "这一周"],
    "2026-05-04 2026-05-10": ["last week", "上周", "上个礼拜", "上一周"],
    "2026-05-08 2026-05-08": ["上周五"],
    "2026-05-01 2026-05-31": ["this month", "本月", "这个月", "May", "5月"],
    "2026-04-01 2026-04-30": ["last month", "previous  month", "上个月", "上月", "上個月", "Apr"],
    "2026-03-01 2026-03-31": [
        "March",
        "三月份",
        "上上个月",
        "the month before last",
        "2 months ago",
        "今年3月",
        "March this year",
    ],
    "2025-06-01 2025-06-30": ["June", "六月"],
    "2025-11-01 2025-11-30": ["十一月", "去年11月份", "November of last year"],
    "2026-01-01 2026-03-31": ["last quarter", "上季度", "Q1", "first quarter", "一季度", "1-3月", "Jan-Mar"],
    "2026-01-01 2026-12-31": ["this year", "今年", "本年度", "January to December"],
    "2025-01-01 2025-12-31": [
        "last year",
        "去年",
        "上年",
        "上一年",
        "上年度",
        "2025",
        "2025年",
        "二〇二五年",
        "２０２５年全年",
    ],
    "2026-04-14 2026-05-13": [
        "past 30 days",
        "last thirty days",
        "最近30天",
        "近三十天",
        "past month",
        "30天内",
    ],
    "2026-04-30 2026-05-13": ["past 2 weeks", "过去两周"],
    "2025-11-14 2026-05-13": ["last six months", "近半年", "最近6个月"],
    "2026-01-01 2026-05-13": [
        "year to date",
        "YTD",
        "今年以来",
        "年初至今",
        "so far this year",
        "this year so far",
    ],
    "2025-07-01 2025-09-30": ["Q3 2025", "2025 Q3", "2025-Q3", "2025Q3", "third quarter of 2025", "2025年Q3"],
    "2025-10-01 2025-12-31": ["去年第四季度", "Q4 last year", "last year's Q4", "Q4", "2025年4季度"],
    "2025-01-01 2025-06-30": ["2025年上半年", "H1 2025", "first half of 2025", "2025上半年"],
    "2025-03-01 2025-03-31": ["March 2025", "Mar. 2025", "2025-03", "2025年3月", "2025 年 3 月", "03/2025"],
    "2025-03-15 2025-03-15": [
        *("2025-03-15", "2025/3/15", "March 15, 2025", "15th of March 2025", "15-Mar-2025"),
        *("2025年3月15日", "15/03/2025", "03/15/2025", "20250315"),
    ],
    "2025-03-01 2025-03-15": [
        *("2025-03-01 to 2025-03-15", "2025-03-01..2025-03-15", "2025-03-01 – 2025-03-15"),
        *("between 2025-03-01 and 2025-03-15", "March 1-15, 2025", "1-15 March 2025"),
        *("2025年3月1日到15日", "从2025年3月1日至3月15日", "from March 1 to March 15, 2025"),
    ],
    "2024-11-01 2025-02-28": ["November to February 2025", "2024年11月到2月", "2024-11 to 2025-02"],
    "2025-01-01 2025-03-31": ["2025年1-3月", "Jan - Mar 2025"],
    "2024-01-01 2025-12-31": ["2024-2025", "2024 to 2025"],
    "2026-03-01 2026-05-13": ["since March", "3月以来", "从3月至今", "March to today", "after February"],
    "2026-03-02 2026-03-08": [
        *(
            "the week of March 2, 2026",
            "week of 2026-03-05",
            "the week ending March 8",
            "3月4日那周",
            "3月4日所在周",
        ),
        "week starting 2 March",
    ],
    "2026-03-04 2026-03-10": ["the week beginning March 4", "w/c 4 March"],
    "2026-02-01 2026-02-28": ["上上上个月", "the month of February"],
    "2026-04-27 2026-05-03": ["the week before last", "上上周"],
    "2024-01-01 2024-12-31": ["the year before last", "上上年", "前年"],
    "2024-02-29 2024-02-29": ["February 29"],
}
SPELLINGS = [(text, dates) for dates, texts in MEANINGS.items() for text in texts]
REFUSED = [
    *("01/02/2025", "1/2/25", "3/4", "2025-02-30", "2025-13", "H3 2025", "February 30", "past 0 days"),
    *("before March 2025", "end of last month", "first week of March", "last week of March"),
    *("same period last year", "last few days", "last Friday", "2025-03-15 to 2025-03-01", "March '25"),
    *("去年同期", "上个月15号", "3月上旬", "25年3月", "今年前三个月", "最近几天", "2025年之前", "上周末"),
    *("2025-03-01T10:00:00Z", "past 24 hours", "past 9999 years", "last March"),
    *("the month of March 2, 2026", "the week of March", "the month before March", "2025 - Q3"),
    *("the last twenty four months", "yesterday morning", "March 2025 or later", "March 3 and 5", "Q1 25"),
    *("last year to date", "every March", "recently", "the 15th", "March 15-1", "2025-03-01..", "to March"),
    *("March quarter", "week one", "30 days from March 1", "March-end", "last week's Monday"),
    *("not in March", "other than last month", "apart from March", "2025 without December", "w/e 8 March"),
    *("非3月", "排除上个月", "不算上周", "in '25"),
    *("前一年", "上半月", "最近一个半月", "昨晚", "3月前", "每年3月", "上个月的上个月", "3、4月", "每周一"),
]


def found(sentence):
    return [sentence[start:end] for start, end in find(sentence)]


@pytest.mark.parametrize(("text", "dates"), SPELLINGS)
def test_a_spelling_gives_its_days(text, dates):
    assert resolve(text, TODAY) == Period(*map(date.fromisoformat, dates.split()))


@pytest.mark.parametrize("text", [text for text, _ in SPELLINGS] + REFUSED)
def test_a_period_is_found_whole_in_a_sentence(text):
    assert found(f"Show revenue for {text}, by region") == [text]
    assert found(f"请统计{text}的销售数据") == [text]


@pytest.mark.parametrize("text", [*REFUSED, "", "soon", "last month or so", "March and June", "2025 sales"])
def test_what_is_not_wholly_understood_is_refused_by_name(text):
    with pytest.raises(InvalidInput, match="2025-03-01") as refusal:
        resolve(text, TODAY)
    assert text in str(refusal.value)


def test_leading_words_that_change_nothing_are_allowed():
    assert resolve(" in the past 30 days. ", TODAY) == resolve("past 30 days", TODAY)


@pytest.mark.parametrize(
    "sentence",
    [
        *("Where is ORD-2025?", "status of #W2378156", "order 2025", "ticket #2024", "我的订单2025到哪了"),
        *("May I have a refund?", "it may be lost", "sales may drop", "what I paid for may be broken"),
        *("refund $2000", "refund 2000 dollars", "退款2000元", "2025.50", "top 2000 products", "ORD-2025-03"),
        *("call 555-2025", "june@example.com", "marching orders", "revenue by month", "按月统计销售额"),
        *("日本月销量", "查一下月销售额", "目前年收入", "SKU2025", "20252025", "2025-0001"),
    ],
)
def test_ids_amounts_and_verbs_are_not_periods(sentence):
    assert found(sentence) == []


@pytest.mark.parametrize(
    ("sentence", "periods"),
    [
        ("compare March 2025 with last month", ["March 2025", "last month"]),
        ("May I see sales in may?", ["may"]),
        ("the change in March from February", ["March", "February"]),
        ("orders from March", ["March"]),
        ("last month's top 5 products", ["last month"]),
        ("上周一共有多少订单", ["上周"]),
        ("查一下上个月的销售数据", ["上个月"]),
        ("对比今年和去年", ["今年", "去年"]),
    ],
)
def test_periods_are_found_in_order(sentence, periods):
    assert found(sentence) == periods


@given(days, days, days, st.sampled_from(["{} to {}", "{}..{}", "{}到{}", "between {} and {}", "{} - {}"]))
def test_iso_ranges_round_trip(one, other, today, form):
    start, end = sorted((one, other))
    text = form.format(start, end)
    assert resolve(text, today) == Period(start, end)
    assert found(f"sales {text}?") == [text]


@given(days, days)
def test_a_month_is_the_same_in_each_spelling(day, today):
    month = Period(day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1]))
    for text in (f"{day:%B %Y}", f"{day:%Y-%m}", f"{day.year}年{day.month}月"):
        assert resolve(text, today) == month


@given(days, st.sampled_from(["week", "month", "quarter", "year"]))
def test_last_ends_where_this_begins(today, unit):
    this, last = resolve(f"this {unit}", today), resolve(f"last {unit}", today)
    assert this.start <= today <= this.end
    assert last.end + DAY == this.start
    assert resolve(f"this {unit}", last.start) == last


@given(days, st.integers(1, 3000))
def test_past_days_count_today(today, count):
    assert resolve(f"past {count} days", today) == Period(today - DAY * (count - 1), today)


WORDS = [*{word for text, _ in SPELLINGS for word in text.split()}, *"年月日到至前半十0129-/. "]


@given(st.text() | st.lists(st.sampled_from(sorted(WORDS)), max_size=6).map("".join), st.dates())
def test_any_text_is_resolved_or_refused(text, today):
    with suppress(InvalidInput):
        period = resolve(text, today)
        assert period.start <= period.end
    edges = [edge for span in find(text) for edge in span]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)
