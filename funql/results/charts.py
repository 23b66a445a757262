"""The chart that suits a result: lines over time, bars for categories, and a series for each value of a second key."""

import enum
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from funql.columns import Indices, Kind
from funql.execution.programs import RowsType
from funql.execution.relation_types import GroupsType
from funql.results.display import Display, DisplayColumn

MAX_BARS, MAX_SERIES, MAX_MEASURES, MAX_POINTS = 30, 8, 3, 20_000
_MAX_LABEL_COLUMNS, _MIN_LINE_POINTS = 3, 3


class ChartKind(enum.Enum):
    LINES = enum.auto()
    BARS = enum.auto()
    POINTS = enum.auto()


@dataclass(frozen=True)
class Series:
    name: str
    measure: DisplayColumn
    indices: Indices
    """Of its rows in the display's columns."""
    positions: list[int]
    """Of each row's category."""


@dataclass(frozen=True)
class Chart:
    kind: ChartKind
    axis: DisplayColumn
    categories: list[str]
    category_indices: Indices
    """The first row of each category."""
    measures: list[DisplayColumn]
    """Each has a panel."""
    series: list[Series]
    legend_title: str = ""
    caption: str = ""
    """What the chart leaves out."""


def _group_indices(indices: Indices, columns: list[DisplayColumn]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    labels = zip(*(column.get_exact_texts(indices) for column in columns), strict=True)
    for index, parts in zip(indices.tolist(), labels, strict=True):
        groups[", ".join(filter(None, parts))].append(index)
    return groups


def _split_labels(labels: list[DisplayColumn], indices: Indices) -> tuple[list[DisplayColumn], DisplayColumn | None]:
    """Return the columns along the axis, and the one that tells the series apart, if the two cross."""
    if len(labels) != 2:
        return labels, None
    counts = [len(set(column.get_exact_texts(indices))) for column in labels]
    if min(counts) == 1:
        return [labels[counts.index(max(counts))]], None
    if max(counts) == len(indices) or len(_group_indices(indices, labels)) < len(indices):
        return labels, None
    axis = max(range(2), key=lambda index: (labels[index].is_period, counts[index]))
    return [labels[axis]], labels[1 - axis]


def _keep_largest(
    groups: list[tuple[str, list[int]]], measure: DisplayColumn, limit: int
) -> list[tuple[str, list[int]]]:
    sizes = np.nan_to_num(np.abs(measure.numbers))
    kept = sorted(range(len(groups)), key=lambda index: -sizes[groups[index][1]].sum())[:limit]
    return [groups[index] for index in sorted(kept)]


def _order_categories(
    display: Display, axis: DisplayColumn, groups: list[tuple[str, list[int]]], measure: DisplayColumn, is_line: bool
) -> tuple[list[tuple[str, list[int]]], str]:
    """Return the categories to draw, in order, and a caption if some are left out."""
    if is_line:
        if axis.kind is Kind.TEXT:
            return groups, ""
        known = [item for item in groups if np.isfinite(axis.numbers[item[1][0]])]
        return sorted(known, key=lambda item: axis.numbers[item[1][0]]), f"the rows that have a {axis.header}" * (
            len(known) < len(groups)
        )
    caption = f"the {'first {}' if display.is_ranked else '{} largest'} of {len(groups):,}".format(MAX_BARS)
    kept = groups[:MAX_BARS] if display.is_ranked else _keep_largest(groups, measure, MAX_BARS)
    has_own_order = axis.kind is not Kind.TEXT or axis.is_period or axis.header.startswith("weekday of")
    if not display.is_ranked and not has_own_order:
        kept.sort(key=lambda item: -np.nansum(measure.numbers[item[1]]))
    return kept, caption * (len(kept) < len(groups))


def _is_line(display: Display, axis: DisplayColumn, category_count: int, row_count: int) -> bool:
    """Rows that are ranked by a measure are bars, even if they are periods."""
    steps = np.diff(axis.numbers[display.indices]) if axis.kind is not Kind.TEXT else np.array([-1, 1])
    is_ordered = not display.is_ranked or row_count > category_count or (steps >= 0).all() or (steps <= 0).all()
    is_continuous = axis.is_period or (axis.kind is Kind.NUMBER and category_count > MAX_BARS)
    return bool(is_continuous and is_ordered and category_count >= _MIN_LINE_POINTS)


def _choose_point_chart(indices: Indices, measures: list[DisplayColumn]) -> Chart:
    axis, measure = measures
    series = Series(measure.header, measure, indices, list(range(len(indices))))
    return Chart(ChartKind.POINTS, axis, axis.get_exact_texts(indices), indices, [measure], [series])


def choose_chart(display: Display) -> Chart | None:
    """Return None for one value, a list, whole rows, or a table with no measure."""
    rows_type, indices = display.program.type, display.indices
    if not isinstance(rows_type, RowsType) or not (rows_type.outputs or isinstance(rows_type.relation, GroupsType)):
        return None
    measures = [column for column in display.columns if column.is_measure and np.isfinite(column.numbers).any()]
    labels = [column for column in display.columns if not column.is_measure]
    if not measures or not 1 < len(indices) <= MAX_POINTS or len(labels) > _MAX_LABEL_COLUMNS:
        return None
    if not labels:
        return _choose_point_chart(indices, measures) if len(measures) == 2 else None
    axes, series_column = _split_labels(labels, indices)
    groups = list(_group_indices(indices, axes).items())
    if series_column is None and len(groups) < len(indices):  # rows with one label each keep their own bar
        if len(indices) > MAX_BARS and not display.is_ranked:
            return None
        groups = sorted(((label, [index]) for label, group in groups for index in group), key=lambda item: item[1])
    is_line = len(axes) == 1 and len(dict(groups)) == len(groups)
    is_line = is_line and _is_line(display, axes[0], len(groups), len(indices))
    groups, caption = _order_categories(display, axes[0], groups, measures[0], is_line)
    positions = {index: position for position, (_, group) in enumerate(groups) for index in group}
    shown = np.array(list(positions), dtype=np.intp)
    named_groups = list(_group_indices(np.sort(shown), [series_column] if series_column else axes).items())
    if series_column is None:
        named_groups = [("", shown.tolist())]
    kept = _keep_largest(named_groups, measures[0], MAX_SERIES)
    captions = [caption, f"the {len(kept)} largest of {len(named_groups):,} series" * (len(kept) < len(named_groups))]
    captions.append(f"the first {MAX_MEASURES} of {len(measures)} measures" * (len(measures) > MAX_MEASURES))
    series = [
        Series(name or measure.header, measure, np.array(ordered), [positions[index] for index in ordered])
        for measure in measures[:MAX_MEASURES]
        for name, group in kept
        for ordered in [sorted(group, key=positions.__getitem__)]
    ]
    return Chart(
        ChartKind.LINES if is_line else ChartKind.BARS,
        axes[0],
        [label for label, _ in groups],
        np.array([group[0] for _, group in groups]),
        measures[:MAX_MEASURES],
        series,
        series_column.header if series_column else "",
        "; ".join(filter(None, captions)),
    )
