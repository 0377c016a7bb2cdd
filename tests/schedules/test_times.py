from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand import InvalidInput
from deskhand.engine.schedules.times import next_time


def times(cron, zone, after, count):
    ms, found = int(1000 * datetime.fromisoformat(after).timestamp()), []
    for _ in range(count):
        ms = next_time(cron, zone, ms)
        found.append(f"{datetime.fromtimestamp(ms / 1000, ZoneInfo(zone)):%m-%d %H:%M%z}")
    return found


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("0 8 * * mon", "Asia/Shanghai", "2027-01-04T00:00Z", ["01-11 08:00+0800", "01-18 08:00+0800"]),
        (" @Monthly ", "UTC", "2027-01-31T23:59:59.9Z", ["02-01 00:00+0000"]),
        ("0 18 L * *", "UTC", "2028-02-01T00:00Z", ["02-29 18:00+0000"]),
        ("0 18 LW * *", "UTC", "2027-01-01T00:00Z", ["01-29 18:00+0000"]),
        ("0 9 * * MON#1", "UTC", "2027-01-05T00:00Z", ["02-01 09:00+0000"]),
        ("0 9 1 * MON", "UTC", "2027-03-28T00:00Z", ["03-29 09:00+0000", "04-01 09:00+0000"]),
        # The skipped hour.
        ("30 2 * * *", "America/New_York", "2027-03-14T00:00Z", ["03-14 03:00-0400", "03-15 02:30-0400"]),
        ("0,30 2 * * *", "America/New_York", "2027-03-14T00:00Z", ["03-14 03:00-0400", "03-15 02:00-0400"]),
        ("30 * * * *", "America/New_York", "2027-03-14T06:00Z", ["03-14 01:30-0500", "03-14 03:30-0400"]),
        ("0 0 * * *", "America/Havana", "2027-03-13T12:00Z", ["03-14 01:00-0400", "03-15 00:00-0400"]),
        # The repeated hour: from before it, and from within its second pass.
        ("30 1 * * *", "America/New_York", "2027-11-07T00:00Z", ["11-07 01:30-0400", "11-08 01:30-0500"]),
        ("30 1 * * *", "America/New_York", "2027-11-07T06:10Z", ["11-08 01:30-0500"]),
        ("30 * * * *", "America/New_York", "2027-11-07T05:00Z", ["11-07 01:30-0400", "11-07 01:30-0500"]),
    ],
)
def test_the_next_times(cron, zone, after, expected):
    assert times(cron, zone, after, len(expected)) == expected


@pytest.mark.parametrize(
    ("cron", "zone", "why"),
    [
        ("0 0 8 * * *", "UTC", "five fields"),
        ("every monday", "UTC", "five fields"),
        ("0 24 * * *", "UTC", "bad hour"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        (None, "UTC", "must be a string"),
        ("0 8 * * *", "asia/shanghai", "Did you mean 'Asia/Shanghai'"),
        ("0 8 * * *", "+08:00", "IANA name"),
        ("0 8 * * *", "Asia", "no time zone"),
        ("0 8 * * *", "../x", "no time zone"),
        ("0 8 * * *", 8, "must be a string"),
    ],
)
def test_what_is_wrong_is_named(cron, zone, why):
    with pytest.raises(InvalidInput, match=why):
        next_time(cron, zone, 0)


FIELD = st.one_of(st.just("*"), st.integers(1, 7).map(str), st.text("*/,-#012LW²", min_size=1, max_size=4))


@settings(max_examples=200)
@given(
    st.lists(FIELD, min_size=5, max_size=5),
    st.sampled_from(["Europe/London", "Australia/Lord_Howe", "America/Santiago"]),
    st.integers(1_790_000_000_000, 1_830_000_000_000),
)
def test_any_expression_gives_a_later_minute_or_is_refused(fields, zone, after):
    try:
        due = next_time(" ".join(fields), zone, after)
    except InvalidInput:
        return
    assert due is None or (due > after and due % 60_000 == 0)
