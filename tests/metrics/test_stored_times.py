"""Random times, in each form that teams store them, against plain Python."""

from collections import Counter
from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.metrics.support import asking, configure, run
from tests.metrics.test_shop import ZONES, buckets, edge_days, moments

FORMS = {
    "date": lambda at: str(at.date()),
    "bare": lambda at: str(at.replace(tzinfo=None)),
    "with T": lambda at: at.replace(tzinfo=None).isoformat(),
    "Z": lambda at: at.isoformat().replace("+00:00", "Z"),
    "offset": lambda at: at.astimezone(timezone(timedelta(hours=-9.5))).isoformat(),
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
        moves = form in ("Z", "offset") or (form != "date" and "UTC" in stored)
        day = None if form == "blank" else at.astimezone(ZoneInfo(zone) if moves else UTC).date()
        if not days or (day and days[0] <= day <= days[1]):
            expected[buckets(day)[unit]] += 1

    got = asking(tmp_path / "m.yaml")("n", unit, period=days and f"{days[0]} to {days[1]}")
    assert got == sorted(expected.items(), key=lambda row: row[0] or "last")
