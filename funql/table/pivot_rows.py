"""The subtotals of a pivot table in compact layout, where each group's row stands above the rows that it sums."""

import math
from collections.abc import Iterable

import numpy as np

from funql.columns import Mask
from funql.columns.decimals import Floats

_MAX_DEPTH = 5
_RELATIVE_TOLERANCE = 5e-5


def _parse_groups(values: list[float], depth: int) -> list[int] | None:
    """Return the indices of the groups' rows if `values` are a sequence of trees of `depth` levels."""
    group_indices: list[int] = []

    def parse_node(index: int, levels_below: int) -> int | None:
        """Return the index after the node at `index` and its descendants."""
        if not levels_below:
            return index + 1
        group_indices.append(index)
        child: int | None = index + 1
        total = 0.0
        while child is not None and child < len(values):
            total += values[child]
            child = parse_node(child, levels_below - 1)
            if math.isclose(total, values[index], rel_tol=_RELATIVE_TOLERANCE, abs_tol=1e-9):
                return child
        return None

    index: int | None = 0
    while index is not None and index < len(values):
        index = parse_node(index, depth - 1)
    return None if index is None else group_indices


def find_pivot_subtotals(number_columns: Iterable[Floats], data: Mask, total_row: int | None) -> Mask:
    """Return the groups' rows, or none unless every one of `data` fits. `total_row` is that of the grand total."""
    subtotals, rows = np.zeros_like(data), data.nonzero()[0]
    for column in number_columns:
        values = np.nan_to_num(column[rows])
        for depth in range(_MAX_DEPTH, 1, -1):
            is_plausible = total_row is None or math.isclose(values.sum(), depth * column[total_row], rel_tol=1e-3)
            if is_plausible and len(set(values.tolist())) > 1 and (indices := _parse_groups(values.tolist(), depth)):
                subtotals[rows[indices]] = True
                return subtotals
    return subtotals
