"""Rows that only hold what a formula or a checkbox shows when it is filled down past the data."""

import re
from collections.abc import Sequence

import numpy as np

from funql.columns import Column, Mask

_FILLER = re.compile(r"(?i)false|#(?:div/0|value|num)!|[$€£]? ?(?:0(?:[.,:]0+)*|-)? ?[%€]?")
_MAX_CLOSING_ROWS = 3


def find_filler_rows(columns: Sequence[Column]) -> Mask:
    """Return the run of equal rows, with no first cell and only zeros or FALSE, that ends the data or precedes totals.

    Every row above the run must have a first cell.
    """
    is_blank, is_filler = columns[0].blank_rows, np.zeros(columns[0].row_count, np.bool_)
    if not (start := int(is_blank.argmax())) or np.count_nonzero(~is_blank[start:]) > _MAX_CLOSING_ROWS:
        return is_filler
    rows = np.arange(start, len(is_blank))
    is_repeat = is_blank[start:].copy()
    for column in columns[1:]:
        cells = column.read_cells(rows)
        if not _FILLER.fullmatch(cells[0].strip()):
            return is_filler
        is_repeat &= np.array([cell == cells[0] for cell in cells])
    count = int(np.append(is_repeat, False).argmin())
    is_filler[start : start + count] = len(columns) > 1 and count > 1 and len(rows) - count <= _MAX_CLOSING_ROWS
    return is_filler
