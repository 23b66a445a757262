"""Rows that repeat the header, or that are the heading of a section."""

from collections.abc import Sequence

import numpy as np

from funql.columns import Column, Kind, Mask
from funql.errors import TableError


def _estimate_cost(column: Column) -> int:
    return column.row_count if column.is_deferred else len(column.texts)


def _find_repeated_headers(columns: Sequence[Column]) -> Mask:
    is_header = np.full(columns[0].row_count, len(columns) > 1)
    for column in sorted(columns, key=_estimate_cost):
        if not is_header.any() or column.header not in column.texts:
            return np.zeros_like(is_header)
        is_header &= column.codes == column.texts.index(column.header)
    return is_header


def _check_header_order(columns: Sequence[Column]) -> None:
    """Refuse a row that repeats the headers in another order, since the rows below it would be in the wrong columns."""
    headers, is_header = {column.header for column in columns}, np.ones(columns[0].row_count, np.bool_)
    for column in sorted(columns, key=_estimate_cost):
        if len(headers) < max(3, len(columns)) or not is_header.any() or headers.isdisjoint(column.texts):
            return
        is_header &= np.array([text in headers for text in column.texts])[column.codes]
    for row in is_header.nonzero()[0].tolist():
        cells = [column[row] for column in columns]
        is_reordered = set(cells) == headers and cells != [column.header for column in columns]
        if is_reordered and any(column.kind is not Kind.TEXT for column in columns):
            hint = "Put the columns of each part in one order."
            raise TableError(f"data row {row + 1} repeats the header in another order: {', '.join(cells)}", hint=hint)


def _find_banners(columns: Sequence[Column]) -> Mask:
    """Return the rows that hold one title in every column, as a merged cell does."""
    is_banner = np.zeros(columns[0].row_count, dtype=np.bool_)
    if len(columns) < 2:
        return is_banner
    by_size = sorted(columns, key=_estimate_cost)
    titles = set(by_size[0].texts) if len(columns) >= 3 or columns[-1].kind is not Kind.TEXT else set()
    for column in by_size[1:]:
        titles = titles and titles.intersection(column.texts)
    titles = {title for title in titles if sum(map(str.isalpha, title)) > 3}
    if not titles:
        return is_banner
    has_title = [np.array([text in titles for text in column.texts])[column.codes] for column in columns]
    rows = np.logical_and.reduce(has_title).nonzero()[0].tolist()
    is_banner[[row for row in rows if all(column[row] == columns[0][row] for column in columns)]] = True
    # Columns of one vocabulary, such as survey answers, agree by chance, but also differ.
    is_vocabulary = all((mask & ~is_banner).any() or not (~is_banner).any() for mask in has_title[-2:])
    is_text = all(column.kind is Kind.TEXT for column in columns)
    if is_vocabulary or (is_text and 2 * np.count_nonzero(is_banner) > len(is_banner)):
        is_banner[:] = False
    return is_banner


def find_dividers(columns: Sequence[Column]) -> Mask:
    """Return the rows that repeat the header or are a banner. Neither can be in a typed column."""
    if any(column.declared_kind for column in columns):
        return np.zeros(columns[0].row_count, np.bool_)
    _check_header_order(columns)
    return _find_repeated_headers(columns) | _find_banners(columns)


def find_section_headings(columns: Sequence[Column], data: Mask) -> Mask:
    """Return the rows that fill only the first column, if the rows below each leave that column blank."""
    has_label = ~columns[0].blank_rows & data
    is_heading = has_label.copy()
    if len(columns) < 2 or not is_heading.any() or not is_heading[data.argmax()]:
        return np.zeros_like(data)
    for column in columns[1:]:
        if not (is_heading := is_heading & column.blank_rows).any():
            return is_heading
    has_members = (data & ~has_label).any()
    other_labels = {columns[0][row].lower() for row in (has_label & ~is_heading).nonzero()[0][:1000].tolist()}
    return is_heading & (has_members and all("total" in label for label in other_labels))
