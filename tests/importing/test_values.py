from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.importing import numbers, times
from deskhand.importing.names import column_names
from deskhand.importing.traits import trait
from tests.importing.helpers import read, refused


def column(cells, header="x", **options):
    text = f"k;{header}\n" + "".join(f"k;{cell}\n" for cell in cells.split("|"))
    return "|".join(value or "" for value in list(read(text, **options).values())[1])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("$125,000.00|$162500.50|($3.00)|-$4|$ -", "decimal|125000.00|162500.50|-3.00|-4|"),
        ("1.234,5 €|2,50 €|1 000 EUR|1.234", "decimal|1234.5|2.50|1000|1234"),
        ("30.00%|-15%|0", "decimal|0.3000|-0.15|0"),
        ("¥1.2万|３００元|2亿|−5|5-", "integer|12000|300|200000000|-5|-5"),
        ("17850.0|12|n/a|", "integer|17850|12||"),
        ("1,23,456.5|1'000|2.5e-3", "decimal|123456.5|1000|0.0025"),
        ("0.125|0.5|1.250", "decimal|0.125|0.5|1.250"),
        ("1,500|2,500|1,234,567", "integer|1500|2500|1234567"),
        ('00123|456|="007"', "text|00123|456|007"),
        ("1234567890123456789|1", "text|1234567890123456789|1"),
        ("+8613800138000|+14155550100", "text|+8613800138000|+14155550100"),
        ("12E3|10²|1.2.10|NA", "text|12E3|10²|1.2.10|NA"),
        ("4G|5G|1.2M", "text|4G|5G|1.2M"),
        ("2026年3月1日|2026/3/2|2026年5月", "date|2026-03-01|2026-03-02|2026-05-01"),
        ("3 March 2026|Mar 4th, 2026", "date|2026-03-03|2026-03-04"),
        ("01/02/2026|13/02/2026", "date|2026-02-01|2026-02-13"),
        ("1/2/26|2/13/26", "date|2026-01-02|2026-02-13"),
        ("2026-03-01 00:00:00|2026-03-02", "date|2026-03-01|2026-03-02"),
        ("21/Oct/26 9:12 AM|21/Oct/26 12:05 AM", "time|2026-10-21 09:12:00+00:00|2026-10-21 00:05:00+00:00"),
        ("2026年3月1日 下午3:05|2026年3月1日9时5分", "time|2026-03-01 15:05:00+00:00|2026-03-01 09:05:00+00:00"),
        ("Sun, 01 Mar 2026 01:00:00 +0800", "time|2026-02-28 17:00:00+00:00"),
        ("2026-03-01T01:00Z", "time|2026-03-01 01:00:00+00:00"),
        ("09:30|10:00", "text|09:30|10:00"),
    ],
)  # fmt: skip
def test_a_column_is_read(cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Resolution time (in hrs)", "26:30:00|00:15:00", "decimal|26.5|0.25"),
        ("Duration (in hrs)", "10:00:00|00:00:00", "decimal|10|0"),
        ("InvoiceNo", "536365|536366|C536379", "text|536365|536366|C536379"),
        ("订单号", "1|2|A3", "text|1|2|A3"),
        ("Version", "1.10|1.1", "text|1.10|1.1"),
        ("Phone", "555 123 456|555 123 457", "text|555 123 456|555 123 457"),
        ("日期", "20260301|46083", "date|2026-03-01|2026-03-02"),
        ("Sales to date", "46083|46084", "integer|46083|46084"),
    ],
)
def test_the_header_tells_what_the_cells_cannot(header, cells, expected):
    assert column(cells, header) == expected


@pytest.mark.parametrize(
    ("cells", "message", "option", "expected"),
    [
        ("01/02/2026|03/04/2026", "row 2: '01/02/2026' does not show", {"dates": "mdy"}, "date|2026-01-02|2026-03-04"),
        ("26/03/01", "--dates dmy or --dates ymd", {"dates": "ymd"}, "date|2026-03-01"),
        ("5|1.234", "row 3: '1.234' may have a decimal mark", {"decimal": ","}, "integer|5|1234"),
        ("1,500|2,250|12,50", "row 2: '1,500' may have a decimal mark", None, None),
        ("1|2|Closed", "row 4: 'Closed' is not a number", {"empty": ["Closed"]}, "integer|1|2|"),
        ("1|#DIV/0!", "row 3: '#DIV/0!' is not a number", {"types": {"x": "text"}}, "text|1|#DIV/0!"),
        ("2026-02-28|2026-02-30", "row 3: '2026-02-30' is not a date", None, None),
        ("13/02/2026|02/13/2026", "row 3: '02/13/2026' has another order of day and month", None, None),
        ("1.5|2,5", "row 3: '2,5' has another decimal mark than '1.5' in row 2", None, None),
        ("$1,2000.00|$3,4000.00", "row 2: '$1,2000.00' is not a number", None, None),
        ("$5|6|€7", "row 4: '€7' is not in the same unit as '$5'", None, None),
        ("30%|30", "row 3: '30' is not in the same unit", None, None),
    ],
)  # fmt: skip
def test_doubt_is_refused_with_the_column_and_row(cells, message, option, expected):
    said = refused(column, cells)
    assert said.startswith("Column 'x', row ")
    assert message in said
    if option:
        assert column(cells, **option) == expected


def test_the_rest_of_the_file_settles_the_decimal_mark():
    assert read("a;b\n1.234;2,5\n")["a"] == ("integer", "1234")
    assert read('a,b\n"1,234",x\n')["a"] == ("integer", "1234")


def test_a_fault_far_down_is_found():
    assert "row 30002: 'oops'" in refused(column, "1|" * 30_000 + "oops")


def test_times_with_no_zone_are_local():
    found = column(
        "2026-03-01 07:00|2026-07-01 07:00|9999-12-31 23:59", timezone=ZoneInfo("America/New_York")
    )
    assert found == "time|2026-03-01 12:00:00+00:00|2026-07-01 11:00:00+00:00|9999-12-31 23:59:00+00:00"


def test_names_are_unique_and_fit_both_databases():
    headers = [
        "Comment",
        "comment",
        "Comment 2",
        "2016",
        "",
        "xmin",
        "Order #",
        "金额（元）",
        "长" * 40,
        "长" * 41,
    ]
    assert column_names(headers) == [
        *("comment", "comment_2", "comment_2_2", "column_2016", "column_5", "xmin_2", "order_number"),
        *("金额_元", "长" * 19, "长" * 19 + "_2"),
    ]


@given(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "¥ {}"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_any_amount_is_read_back(amount, marks, money, negative):
    text = money.format(f"{abs(amount):,}".translate(str.maketrans(",.", marks)))
    text = negative.format(text) if amount < 0 else text
    assert numbers.read(text).readings == {marks[1]: amount}
    assert bool(trait(text).fractional) == (amount % 1 != Decimal(0))


@given(
    st.datetimes(datetime.fromisoformat("1970-01-01"), datetime.fromisoformat("2068-01-01")),
    st.sampled_from(
        ["dmy %d/%m/%Y", "dmy %d.%m.%y", "mdy %m-%d-%Y", " %d/%b/%y", " %B %d, %Y", " %Y年%m月%d日"]
    ),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", " %H时%M分%S秒"]),
)
def test_any_time_is_read_back(moment, day, clock):
    order, form = day.split(" ", 1)
    assert times.read(moment.strftime(form + clock))[order] == moment.replace(microsecond=0)


@given(st.text("0123456789.,:-+/()e%$万年月日 T٣", max_size=20))
def test_no_cell_crashes_the_readers(text):
    assert trait(text).kind in ("empty", "text", "number", "time", "duration")


def test_a_header_that_says_utc_is_believed():
    text = "Created (UTC),Paid (UTC+8)\n2025-03-01 23:30,2025-03-01 23:30\n"
    assert list(read(text, timezone=ZoneInfo("Asia/Shanghai")).values()) == [
        ("time", "2025-03-01 23:30:00+00:00"),
        ("time", "2025-03-01 15:30:00+00:00"),
    ]
