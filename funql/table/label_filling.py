"""Labels that are written once for several rows, as pivot tables, ledgers and order exports do."""

from collections.abc import Iterator, Sequence

import numpy as np

from funql.columns import Column, Indices, Kind, Mask
from funql.columns.dates import is_year

_MIN_BLANK_SHARE = 0.25
_MAX_KEY_COLUMN_INDEX = 2


def _find_sources(is_source: Mask) -> Indices:
    """Return, for each row, the nearest row at or above it that `is_source`."""
    return np.maximum.accumulate(np.where(is_source, np.arange(len(is_source)), 0))


def _is_outline_column(column: Column, detail: Column, data: Mask, is_labelled: Mask, is_outline: bool) -> bool:
    """Return whether `column` names each block of rows once, while the `detail` column's values recur across blocks."""
    labels, block_ids = column.codes[is_labelled & data], is_labelled.cumsum()[data]
    if is_outline or not is_labelled[data.argmax()] or (~is_labelled[data]).mean() < _MIN_BLANK_SHARE:
        return is_outline and bool(is_labelled[data.argmax()])
    if column.kind is Kind.NUMBER and not all(map(is_year, column.sample)):
        return False
    details = detail.codes[data]
    is_unique_in_block = len(np.unique(block_ids * len(detail.texts) + details)) == len(details)
    return (
        len(set(labels.tolist())) == len(labels) > 1
        and is_unique_in_block
        and len(set(details.tolist())) < len(details)
    )


def _iter_outline_fills(
    columns: Sequence[Column], data: Mask, headings: Mask, is_outline: bool
) -> Iterator[tuple[Column, Indices]]:
    if headings.any():
        yield columns[0], _find_sources(headings)
        return
    detail = next((column for column in columns if not column.blank_rows[data].any()), None)
    if detail is None or (detail.kind is Kind.NUMBER and not is_outline and detail is columns[-1]):
        return
    for column in columns[: detail.index]:
        is_labelled = ~column.blank_rows & data
        # An inner level's labels recur, so the outermost level decides for it.
        if not (_is_outline_column(column, detail, data, is_labelled, is_outline) or column.index):
            return
        if is_labelled[data.argmax()]:
            yield column, _find_sources(is_labelled)


def _iter_order_fills(columns: Sequence[Column], data: Mask) -> Iterator[tuple[Column, Indices]]:
    """An order export repeats the order's id on each line, and fills the order's own columns on the first line only."""
    sparse_columns = [column for column in columns if column.blank_rows.any() and not column.blank_rows.all()]
    for key in columns[:_MAX_KEY_COLUMN_INDEX] if len(sparse_columns) > 1 else ():
        continues = np.append(False, key.codes[1:] == key.codes[:-1]) & data & ~key.blank_rows
        is_first = data & ~continues
        if np.count_nonzero(continues) < 2 or len(np.unique(key.codes[is_first])) < np.count_nonzero(is_first):
            continue
        order_columns = [column for column in sparse_columns if column.blank_rows[continues].all()]
        if sum(not column.blank_rows[is_first].any() for column in order_columns) > 1:
            # An amount stays on the first line, so that a sum counts it once.
            yield from ((column, _find_sources(is_first)) for column in order_columns if column.kind is not Kind.NUMBER)
            return


def find_label_fills(
    columns: Sequence[Column], data: Mask, headings: Mask, *, is_outline: bool
) -> dict[Column, Indices]:
    """Return the new codes of each column whose blanks stand for the label above them.

    `is_outline` says that the user or the table's subtotals have shown it to be an outline.
    """
    if not data.any() or not any(column.blank_rows.any() for column in columns):
        return {}
    sources = dict(_iter_outline_fills(columns, data, headings, is_outline)) or dict(_iter_order_fills(columns, data))
    return {
        column: np.where(data & column.blank_rows, column.codes[rows], column.codes) for column, rows in sources.items()
    }


def has_possible_outline(columns: Sequence[Column], data: Mask) -> bool:
    """Return whether the first column names blocks of rows in a way that might be an outline, with no proof."""
    first = columns[0]
    if len(columns) < 2 or not first.blank_rows.any() or not data.any() or first.kind is not Kind.TEXT:
        return False
    is_labelled = ~first.blank_rows[data]
    return bool(is_labelled[0] and (~is_labelled).mean() >= _MIN_BLANK_SHARE)
