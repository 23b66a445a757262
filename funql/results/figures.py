"""A chart as a Plotly figure in JSON, which the page, a report and a notebook all draw."""

import html
import math
import re
import textwrap
from itertools import pairwise
from typing import Any

from funql.columns import Kind
from funql.columns.dates import Date
from funql.execution.relations import format_item
from funql.results.charts import Chart, ChartKind, Series

type Figure = dict[str, Any]

_COLORS = ("#2f6fd0", "#e08a1e", "#2a9d6f", "#cf4a5a", "#8563c9", "#1fa3b8", "#a0764b", "#7f8896")
_TEXT_COLOR, _GRID_COLOR = "#7a818c", "rgba(128, 135, 146, 0.22)"  # these read on a light and on a dark page
_MAX_LABEL_LENGTH, _MAX_MARKED_POINTS = 28, 40
_PANEL_HEIGHT, _BAR_HEIGHT, _LEGEND_HEIGHT, _PANEL_GAP = 220, 21, 70, 0.08
_LEGEND_POSITION = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "maxheight": 1}
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d.*")


def _escape_label(text: str, max_length: int = 200) -> str:
    """Plotly reads some HTML in every label."""
    text = " ".join(text.split())
    return html.escape(text if len(text) <= max_length else f"{text[: max_length - 1]}…", quote=False)


def _number_periods(chart: Chart) -> list[int]:
    """Return consecutive numbers for consecutive years, quarters or months on a line, or else an empty list."""
    if chart.kind is not ChartKind.LINES or chart.axis.kind is Kind.TEXT or not chart.axis.is_period:
        return []
    keys = chart.axis.numbers[chart.category_indices].tolist()
    if not all(map(math.isfinite, keys)) or chart.axis.kind is Kind.NUMBER:
        return [int(key) for key in keys] if all(key % 1 == 0 for key in keys) else []
    dates = list(map(Date.from_key, keys))
    is_monthly = all(date.month and not date.day for date in dates)
    return [(date.year * 12 + date.month - 1) // (3 if date.hhmmss else 1) for date in dates] if is_monthly else []


def _break_line(trace: Figure, periods: list[int]) -> None:
    """Leave a gap at a period that has no rows, unless the periods are regularly further apart, as censuses are."""
    steps = [later - earlier for earlier, later in pairwise(periods)]
    for index in reversed([index for index, step in enumerate(steps, 1) if step > 1] if 1 in steps else []):
        for name in ("x", "y", "customdata", "hovertext"):
            trace[name].insert(index, None)
        trace["mode"] = "lines+markers"


def _build_category_axis(chart: Chart) -> tuple[Figure, list[Any]]:
    """Return the axis, and each category's coordinate on it. Time keeps its scale, so that a gap shows."""
    if chart.kind is not ChartKind.BARS and chart.axis.kind is not Kind.TEXT:
        keys = chart.axis.numbers[chart.category_indices].tolist()
        if chart.axis.kind is Kind.NUMBER:
            ticks = {"tickformat": "d", "dtick": 1 if len(keys) < 12 else None} if chart.axis.is_period else {}
            return {"type": "linear"} | ticks, [key if math.isfinite(key) else None for key in keys]
        dates = [format_item(Kind.DATE, key) if math.isfinite(key) else "" for key in keys]
        if all(map(_ISO_DATE.fullmatch, dates)):
            return {"type": "date"} | ({"dtick": "M1"} if len(dates) < 7 and len(dates[0]) == 7 else {}), dates
    positions = _number_periods(chart) or list(range(len(chart.categories)))
    stride = 1 + len(positions) // 25 * (chart.kind is ChartKind.LINES)
    labels = [_escape_label(label, _MAX_LABEL_LENGTH) for label in chart.categories]
    return {"tickvals": positions[::stride], "ticktext": labels[::stride], "zeroline": False}, positions


def _build_trace(chart: Chart, series: Series, coordinates: list[Any], is_horizontal: bool) -> Figure:
    names = list(dict.fromkeys(item.name for item in chart.series))
    panel, color = chart.measures.index(series.measure), _COLORS[names.index(series.name) % len(_COLORS)]
    category_axis, value_axis = ("y", "x") if is_horizontal else ("x", "y")
    prefix = f"{series.name}, " * bool(chart.legend_title)
    texts = zip(series.positions, series.measure.get_readable_texts(series.indices), strict=True)
    trace: Figure = {
        "name": _escape_label(series.name, _MAX_LABEL_LENGTH),
        category_axis: [coordinates[position] for position in series.positions],
        value_axis: [
            value if math.isfinite(value) else None for value in series.measure.numbers[series.indices].tolist()
        ],
        f"{value_axis}axis": f"{value_axis}{panel + 1}" if panel else value_axis,
        "customdata": series.indices.tolist(),
        "hovertext": [_escape_label(f"{prefix}{chart.categories[position]}: {text}") for position, text in texts],
        "hoverinfo": "text",
        "legendgroup": str(names.index(series.name)),
        "showlegend": bool(chart.legend_title) and not panel,
        "marker": {"color": color},
    }
    if chart.kind is ChartKind.BARS:
        return trace | {"type": "bar", "orientation": "h" if is_horizontal else "v"}
    mode = "lines+markers" if len(coordinates) <= _MAX_MARKED_POINTS else "lines"
    trace |= {"type": "scatter", "mode": "markers" if chart.kind is ChartKind.POINTS else mode}
    if periods := _number_periods(chart):
        _break_line(trace, [periods[position] for position in series.positions])
    return trace


def build_figure(chart: Chart) -> Figure:
    """Each point's `customdata` is its row's index in the display."""
    is_horizontal = chart.kind is ChartKind.BARS and chart.axis.kind is Kind.TEXT and not chart.axis.is_period
    category_name, value_name = ("yaxis", "xaxis") if is_horizontal else ("xaxis", "yaxis")
    category_axis, coordinates = _build_category_axis(chart)
    panel_count, style = (
        len(chart.measures),
        {"automargin": True, "gridcolor": _GRID_COLOR, "zerolinecolor": _TEXT_COLOR},
    )
    row_height = _BAR_HEIGHT * max(1, len(chart.series) / panel_count / 2.5)
    layout: Figure = {
        category_name: style | category_axis | {"showgrid": chart.kind is ChartKind.POINTS},
        "height": round(
            100 + (row_height * len(chart.categories) if is_horizontal else _PANEL_HEIGHT * panel_count**0.7)
        ),
        "margin": {"l": 10, "r": 16, "t": 30 if chart.caption else 10, "b": 10},
        "title": {"text": chart.caption and f"Showing {chart.caption}", "font": {"size": 12}, "x": 0, "xref": "paper"},
        "legend": {"title": {"text": _escape_label(chart.legend_title, _MAX_LABEL_LENGTH)}, **_LEGEND_POSITION},
        "font": {"family": "system-ui, sans-serif", "color": _TEXT_COLOR},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
        "dragmode": False,
    }
    if is_horizontal:
        layout[category_name] |= {"range": [len(coordinates) - 0.5, -0.5], "ticksuffix": " ", "ticklabelstandoff": 6}
    else:
        layout[category_name] |= {"title": {"text": _escape_label(chart.axis.header)}}
        layout[category_name] |= {"anchor": f"y{panel_count}" if panel_count > 1 else "y"}
    layout["height"] += _LEGEND_HEIGHT * bool(chart.legend_title)
    title_width = _MAX_LABEL_LENGTH - 6 * (panel_count - 1)
    for panel, measure in enumerate(chart.measures):
        start = (panel if is_horizontal else panel_count - 1 - panel) * (1 + _PANEL_GAP) / panel_count
        layout[value_name + (str(panel + 1) if panel else "")] = style | {
            "title": {"text": "<br>".join(map(_escape_label, textwrap.wrap(measure.header, title_width, max_lines=3)))},
            "domain": [start, min(1, start + (1 + _PANEL_GAP) / panel_count - _PANEL_GAP)],
            "anchor": category_name[0],
            "rangemode": "normal" if chart.kind is ChartKind.POINTS else "tozero",
        }
    return {
        "data": [_build_trace(chart, series, coordinates, is_horizontal) for series in chart.series],
        "layout": layout,
    }
