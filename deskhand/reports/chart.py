"""Renders a plot as SVG, through Vega-Lite.

It is never a PNG: that would be drawn with this machine's fonts, which may have no Chinese. For the same reason the
room for each label is worked out here, and not from the fonts.
"""

import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from math import ceil
from typing import Any

from deskhand.codec import dumps
from deskhand.reports.labels import dates, filters, heading, shortened, width
from deskhand.reports.plot import COLOURS, Plot

Spec = dict[str, Any]

_WIDTH, _FONT_SIZE, _LABEL_EMS = 640, 12, 18
_TEXT_COLOUR, _MUTED_COLOUR, _GRID = "#1f2933", "#5f6b7a", "#e6e9ee"
_FONT = "Helvetica, Arial, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"
_VALUE = {"field": "value", "type": "quantitative"}
_LABELS = {"labelFontSize": _FONT_SIZE, "labelColor": _TEXT_COLOUR, "labelLimit": 0, "title": None}
_CONFIG = {
    "font": _FONT,
    "aria": False,
    "view": {"stroke": None},
    "axis": _LABELS | {"ticks": False, "domain": False, "labelPadding": 8, "gridColor": _GRID},
    "legend": _LABELS | {"symbolType": "circle", "rowPadding": 6},
    "title": {
        "anchor": "start",
        "color": _TEXT_COLOUR,
        "subtitleColor": _MUTED_COLOUR,
        "subtitleFontSize": _FONT_SIZE,
    },
}
# vl-convert holds the GIL while it starts and draws, which would stall every job and lease of the worker.
_RENDER_SCRIPT = """
import sys, vl_convert
svg = vl_convert.vegalite_to_svg(sys.stdin.buffer.read().decode(), allowed_base_urls=[])
sys.stdout.buffer.write(svg.encode())
"""
_RENDER_SECONDS = 25


def to_svg(plot: Plot, about: Mapping[str, Any]) -> bytes:
    lines = [dates(about), *filters(about), *plot.notes]
    spec = {
        "config": _CONFIG,
        "padding": 24,
        "spacing": 28,
        "title": {
            "text": shortened(plot.title, _WIDTH / 20),
            "subtitle": [shortened(line, _WIDTH / _FONT_SIZE) for line in lines],
            "fontSize": 18,
            "subtitlePadding": 8,
            "subtitleLineHeight": 17,
            "offset": 20,
        },
        # Marks hold only positions in these lists, so no one's text becomes a field name or an expression.
        "params": [
            {"name": "categories", "value": _shorten_all(plot.categories)},
            {"name": "names", "value": _shorten_all(plot.series)},
        ],
        # One panel a metric: money and counts cannot share a scale.
        "vconcat": [_panel(plot, metric) for metric in plot.metrics],
        "resolve": {"scale": {"color": "independent"}},
    }
    command = [sys.executable, "-P", "-c", _RENDER_SCRIPT]
    drawn = subprocess.run(command, input=dumps(spec).encode(), capture_output=True, timeout=_RENDER_SECONDS)
    if drawn.returncode:
        raise RuntimeError(f"vl-convert could not draw the chart: {drawn.stderr.decode(errors='replace')}")
    return drawn.stdout


def _panel(plot: Plot, metric: str) -> Spec:
    points = list(_points(plot.values(metric)))
    layers = _lines(plot, points) if plot.is_line else _bars(plot, points)
    if plot.series:
        # An invisible mark that reserves room for the legend.
        edge = _WIDTH + 40 + _label_width(_shorten_all(plot.series))
        spacer = {"mark": {"type": "rule", "opacity": 0}, "encoding": {"x": {"value": edge}}}
        layers.append({"data": {"values": [{}]}} | spacer)
    panel = {"data": {"values": points}, "width": _WIDTH, "height": _height(plot), "layer": layers}
    named = {"title": {"text": heading(metric), "fontSize": 13, "frame": "group", "offset": 10}}
    return panel | named if len(plot.metrics) > 1 else panel


def _points(series: Sequence[Sequence[Any]]) -> Iterator[Spec]:
    for number, values in enumerate(series):
        for at, value in enumerate(values):
            shown = (
                {"value": None} if value is None else {"value": float(value), "text": f"{Decimal(value):,f}"}
            )
            yield {"at": at, "series": number} | shown


def _height(plot: Plot) -> int:
    if plot.is_line:
        return 300 if len(plot.metrics) == 1 else 180
    return len(plot.categories) * (12 + 18 * max(len(plot.series), 1))


def _lines(plot: Plot, points: list[Spec]) -> list[Spec]:
    count = len(plot.categories)
    every = ceil(count * (_label_width(plot.categories) + 4) / _WIDTH)
    axis = {"values": list(range(0, count, every)), "labelExpr": "categories[datum.value]", "grid": False}
    x = {
        "field": "at",
        "type": "quantitative",
        "scale": {"domain": [-0.5, count - 0.5], "nice": False, "zero": False},
        "axis": axis | {"labelFlush": False, "labelOverlap": False},
    }
    all_integers = all(point["value"] is None or point["value"].is_integer() for point in points)
    ticks = {"format": ",~f", "tickCount": 5, "tickMinStep": int(all_integers), "labelColor": _MUTED_COLOUR}
    encoding = {"x": x, "y": _VALUE | {"axis": ticks}, "color": _colour(plot)}
    layers: list[Spec] = [
        {"mark": {"type": "line", "strokeWidth": 2.25 if count <= 62 else 1.25, "strokeJoin": "round"}},
        # Without its dot, a value between two gaps would not show.
        {"mark": {"type": "circle", "size": 42 if count <= 31 else 8, "opacity": 1}},
    ]
    return [layer | {"encoding": encoding} for layer in layers]


def _bars(plot: Plot, points: list[Spec]) -> list[Spec]:
    label_width = _label_width(_shorten_all(plot.categories)) + 8
    axis = {"labelExpr": "categories[datum.value]", "minExtent": label_width, "maxExtent": label_width}
    values = [0, *(point["value"] or 0 for point in points)]
    low, high = min(values), max(values)
    # Each value label goes to the right of its bar, or of zero.
    spare = _label_width([point.get("text", "") for point in points]) / _WIDTH * 1.3 * (high - low or 1)
    x = _VALUE | {"axis": None, "scale": {"domain": [low, high + spare], "nice": False}}
    position = {
        "y": {
            "field": "at",
            "type": "ordinal",
            "axis": axis,
            "scale": {"domain": list(range(len(plot.categories))), "paddingInner": 0.25},
        },
        "yOffset": {"field": "series", "type": "ordinal"},
    }
    bars = {
        "mark": {"type": "bar", "cornerRadiusEnd": 2},
        "encoding": position | {"x": x | {"stack": None}, "color": _colour(plot)},
    }
    value_labels = {
        "transform": [{"filter": "isValid(datum.value)"}, {"calculate": "max(datum.value, 0)", "as": "end"}],
        "mark": {"type": "text", "fontSize": 11, "color": _TEXT_COLOUR, "align": "left", "dx": 6},
        "encoding": position | {"x": x | {"field": "end"}, "text": {"field": "text"}},
    }
    return [bars, value_labels]


def _colour(plot: Plot) -> Spec:
    if not plot.series:
        return {"value": COLOURS[0]}
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": list(range(len(plot.series))), "range": COLOURS},
        "legend": {"labelExpr": "names[datum.value]", "orient": "none", "legendX": _WIDTH + 16, "legendY": 0},
    }


def _shorten_all(labels: Sequence[str]) -> list[str]:
    return [shortened(text, _LABEL_EMS) for text in labels]


def _label_width(labels: Sequence[str]) -> int:
    return ceil(max(map(width, labels)) * _FONT_SIZE)
