from xml.etree import ElementTree

import pytest

from deskhand import ToolError, reports
from tests.reports.shop import sale, sell
from tools.reports import METRICS, draw_chart


def texts(call, found):
    picture = ElementTree.fromstring(call.attached[found["file"]])
    assert not [node for node in picture.iter() if node.tag.endswith(("script", "image", "}a"))]
    return list(picture.itertext())


def plot(call, metrics, by, period=None):
    with METRICS.query(metrics, by, period, now=call.now) as answer:
        return reports.Plot(METRICS.model, answer, list(answer.rows), call.now.date())


def test_bars_keep_every_label_as_text(sqlite, call):
    names = ["无线耳机", "<script>a</script>", "'] + datum.x", "A\x01&\nB"]
    sell(sqlite, *(sale("2025-03-05", 123450 + at, name) for at, name in enumerate(names)))
    found = draw_chart(["revenue"], ["product"], {"period": "March"})
    shown = set(texts(call, found))
    assert shown >= {*names[:3], "A & B", "1,234.50", "Revenue by product", "2025-03-01 to 2025-03-31 (UTC)"}
    assert [row["product"] for row in found["rows"]] == names[::-1]


def test_lines_have_a_legend_and_a_panel_for_each_metric(sqlite, call):
    sell(sqlite, sale("2025-01-05", 100), sale("2025-03-05", 300, customer="bo"))
    found = draw_chart(["revenue", "orders"], ["month", "region"], {"period": "this year"})
    assert set(texts(call, found)) >= {"华东", "North", "2025-02", "Revenue", "Orders"}


def test_with_no_breakdown_it_draws_time_and_filters_tell_files_apart(sqlite, call):
    sell(sqlite, sale("2025-03-05", 100))
    found = draw_chart(["orders"], where={"period": "March", "region": "North"})
    assert found["rows"] == [{"day": "2025-03-05", "orders": 1}]
    assert "Region: North" in texts(call, found)
    assert found["file"] != "day_orders_2025-03-01_2025-03-31.svg"


def test_a_line_shows_empty_months_up_to_today_and_names_the_unfinished_one(sqlite, call):
    sell(sqlite, sale("2025-02-05", 100))
    drawn = plot(call, ["revenue", "average_order_value"], ["month"], "this year")
    assert drawn.categories == ["2025-01", "2025-02", "2025-03", "2025-04"]
    assert drawn.values("revenue") == [[0, 1, 0, 0]]
    assert drawn.values("average_order_value") == [[None, 1, None, None]]
    assert drawn.notes == ["Not a whole month: 2025-04."]


@pytest.mark.parametrize("picked", [{"top": "2"}, {"revenue": {">": "1.5"}}])
def test_months_that_were_picked_are_bars_and_the_others_are_not_zero(sqlite, call, picked):
    sell(sqlite, sale("2025-01-05", 300), sale("2025-02-05", 100), sale("2025-03-05", 200))
    where = {"period": "Q1", "sort": "revenue desc"} | picked
    with METRICS.query(["revenue"], ["month"], None, where, now=call.now) as answer:
        drawn = reports.Plot(METRICS.model, answer, list(answer.rows), call.now.date())
    assert (drawn.categories, drawn.is_line) == (["2025-01", "2025-03"], False)


def test_what_is_left_out_is_said(sqlite, call):
    sell(sqlite, *(sale("2025-03-05", 100 + number, f"P{number}") for number in range(40)))
    bars, lines = (plot(call, ["revenue"], by, "Q1") for by in (["product"], ["month", "product"]))
    assert (bars.categories[0], bars.notes) == (
        "P39",
        ["Only the first 30 of 40 values of product are drawn."],
    )
    assert (lines.series[0], lines.notes) == (
        "P39",
        ["Only the 6 largest of 40 values of product are drawn."],
    )


@pytest.mark.parametrize(("period", "reason"), [("2020", "no figures"), ("since 2020", "too many to draw")])
def test_a_chart_that_would_show_nothing_is_refused(sqlite, call, period, reason):
    sell(sqlite, sale("2025-03-05", 100))
    with pytest.raises(ToolError, match=reason):
        draw_chart(["revenue"], ["day"], {"period": period})
    assert not call.attached


def test_half_a_week_is_never_drawn_as_the_whole(sqlite, call):
    sell(sqlite, sale("2025-03-31", 100), sale("2025-04-01", 100))
    with pytest.raises(ToolError, match="one time step"):
        draw_chart(["revenue"], ["week", "month"])
