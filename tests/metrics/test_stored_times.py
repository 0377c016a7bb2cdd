"""Random times, in each form that teams store them, against plain Python."""

from collections import Counter
from datetime import UTC, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from deskhand import ConfigError
from deskhand.metrics.draft import draft
from tests.metrics.support import asking, configure, run
from tests.metrics.test_shop import ZONES, buckets, edge_days, moments

FORMS = {
    "date": lambda at: str(at.date()),
    "bare": lambda at: str(at.replace(tzinfo=None)),
    "with T": lambda at: at.replace(tzinfo=None).isoformat(),
    "Z": lambda at: at.isoformat().replace("+00:00", "Z"),
    "offset": lambda at: at.astimezone(timezone(timedelta(hours=-9.5))).isoformat(),
    "Sequelize": lambda at: f"{at:%F %T.%f}"[:-3] + " +00:00",
    "Rails": lambda at: f"{at:%F %T} UTC",
    "spaced": lambda at: f"{at.astimezone(timezone(timedelta(hours=8))):%F %T %z}",
    "blank": lambda at: "",
}


@hypothesis_settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(
    data=st.data(),
    forms=st.lists(st.sampled_from(list(FORMS)), min_size=1, max_size=2),
    stored=st.sampled_from(["", "stored_times: UTC", "stored_times: local"]),
    unit=st.sampled_from(list(buckets(None))),
    days=st.none() | st.lists(edge_days, min_size=2, max_size=2).map(sorted),
    zone=st.sampled_from(ZONES),
)
def test_times_in_text_agree_with_plain_python(
    analytics_url, monkeypatch, tmp_path, data, forms, stored, unit, days, zone
):
    rows = [
        (data.draw(st.sampled_from(forms)), at)
        for at in data.draw(st.lists(moments, min_size=5, max_size=20))
    ]
    rows.append(("date" if forms[0] == "blank" else forms[0], rows[0][1]))
    values = ", ".join(f"('{FORMS[form](at)}')" for form, at in rows)
    run(analytics_url, f"DROP TABLE IF EXISTS t; CREATE TABLE t (at text); INSERT INTO t VALUES {values}")
    configure(monkeypatch, analytics_url=analytics_url, timezone=zone)
    (tmp_path / "m.yaml").write_text(f"metrics: {{n: {{table: t, count: '*', time: at}}}}\n{stored}")

    expected = Counter()
    for form, at in rows:
        moves = form not in ("date", "bare", "with T") or (form != "date" and "UTC" in stored)
        day = None if form == "blank" else at.astimezone(ZoneInfo(zone) if moves else UTC).date()
        if not days or (day and days[0] <= day <= days[1]):
            expected[buckets(day)[unit]] += 1

    got = asking(tmp_path / "m.yaml")("n", unit, period=days and f"{days[0]} to {days[1]}")
    assert got == sorted(expected.items(), key=lambda row: row[0] or "last")


@hypothesis_settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(moments, st.sampled_from([1, 10**3, 10**6])), min_size=5, max_size=20),
    unit=st.sampled_from(list(buckets(None))),
    days=st.none() | st.lists(edge_days, min_size=2, max_size=2).map(sorted),
    zone=st.sampled_from(ZONES),
)
def test_times_in_numbers_agree_with_plain_python(analytics_url, monkeypatch, rows, unit, days, zone):
    values = "".join(f", ({round(at.timestamp() * 10**6) * per_second // 10**6})" for at, per_second in rows)
    run(analytics_url, f"DROP TABLE IF EXISTS t; CREATE TABLE t (x bigint); INSERT INTO t VALUES (0){values}")
    configure(monkeypatch, analytics_url=analytics_url, timezone=zone)
    Path("m.yaml").write_text("metrics: {n: {table: t, count: '*', time: x}}")
    found = [None, *(at.astimezone(ZoneInfo(zone)).date() for at, _ in rows)]
    expected = Counter(buckets(day)[unit] for day in found if not days or (day and days[0] <= day <= days[1]))
    got = asking("m.yaml")("n", unit, period=days and f"{days[0]} to {days[1]}")
    assert got == sorted(expected.items(), key=lambda row: row[0] or "last")


def measure(metric, by="", **where):
    Path("m.yaml").write_text(f"metrics: {{m: {{table: t, {metric}}}}}")
    return asking("m.yaml")("m", by, **where)


def test_a_number_that_is_named_like_a_time_is_drafted_and_compared_as_one(analytics_url, monkeypatch):
    run(
        analytics_url,
        """CREATE TABLE t (create_time integer, "paidAt" bigint, plays integer, slot integer, views integer);
        INSERT INTO t VALUES (1767261600, 1767268800000, 90, 2026010110, 1767261600),
        (1769940000, 0, 30, NULL, NULL)""",
    )
    configure(monkeypatch, analytics_url=analytics_url)
    draft(Path("drafted.yaml"))
    ask = asking("drafted.yaml")
    assert ask("t_plays_sum t_views_sum", "month") == [("2026-01", 90, 1767261600), ("2026-02", 30, 0)]
    assert ask("t_count", t_paid_at="2026-01-01") == ask("t_count", t_create_time={">": "2026-01"}) == [(1,)]
    assert measure("avg: 'hours_between(create_time, paidAt)'") == [(2,)]
    assert measure("sum: plays, where: create_time >= '2026-01-15'") == [(30,)]
    assert measure("sum: plays, where: paidAt > 0") == [(90,)]
    with pytest.raises(ConfigError, match="does not hold times"):
        measure("count: '*', time: slot")


def test_sqlites_datetime_may_hold_numbers_beside_text(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/prisma.sqlite"
    run(
        url,
        """CREATE TABLE t (n integer, opened datetime, closed datetime);
        INSERT INTO t VALUES (1, 1767286800000, '2026-01-02 02:00:00.5 +0800 CST m=+0.1'),
        (2, '2026-01-01 10:00:00.000 +00:00', '2026-01-01 13:00:00 UTC'), (4, NULL, NULL)""",
    )
    configure(monkeypatch, analytics_url=url, timezone="Asia/Shanghai")
    assert measure("sum: n, time: opened", "day") == [("2026-01-01", 2), ("2026-01-02", 1), (None, 4)]
    assert measure("sum: n, time: opened", period="2026-01-02") == [(1,)]
    assert measure("sum: n, where: opened > '2026-01-01 12:00'") == [(1,)]
    assert measure("sum: 'hours_between(opened, closed)', round: 2") == [(4,)]
    assert measure("max: opened") == [("2026-01-01 17:00:00Z",)]
    with pytest.raises(ConfigError, match="does not hold numbers"):
        measure("sum: closed - opened")


@pytest.mark.parametrize(
    ("server", "kind"), [("postgres", "interval"), pytest.param("mariadb", "time", marks=pytest.mark.slow)]
)
def test_a_length_of_time_is_read_in_seconds(request, monkeypatch, server, kind):
    url = request.getfixturevalue(f"{server}_url")
    run(
        url,
        f"CREATE TABLE t (wait {kind}, body json); "
        "INSERT INTO t VALUES ('26:00:00', '[]'), ('00:01:30', NULL), (NULL, NULL)",
    )
    configure(monkeypatch, analytics_url=url)
    for metric, seconds in [("sum", 93690), ("avg", 46845), ("median", 46845), ("min", 90), ("max", 93600)]:
        assert measure(f"{metric}: wait") == [(seconds,)]
    assert (
        measure("count: '*', where: wait > 3600") == measure("count: '*', where: wait > '01:00:00'") == [(1,)]
    )
    with pytest.raises(ConfigError, match="does not hold numbers"):
        measure("sum: body")
    draft(Path("drafted.yaml"))
    ask = asking("drafted.yaml")
    assert ask("t_wait_sum", t_wait={"<": "100"}) == [(90,)]
    assert "in seconds" in ask.notes
