"""Classification of a grid's cells and rows, shared by the detection of headers and footers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from funql.columns.blanks import find_blanks
from funql.columns.date_parsing import is_date_cell
from funql.columns.dates import is_year
from funql.columns.numbers import parse_any_quantity, parse_duration, parse_quantity

type Row = list[str]

SAMPLE_ROW_COUNT = 200
_RULE = re.compile(r"[-=+: ]++")
_PERIOD_LABEL = re.compile(r"\d+(?:st|nd|rd|th)?\s?[^\W\d_]{2,}.*", re.DOTALL)


class Merge(NamedTuple):
    rows: range
    columns: range


def count_filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def get_cell(row: Sequence[str], column_index: int) -> str:
    return row[column_index].strip() if column_index < len(row) else ""


def is_typed(cell: str) -> bool:
    """Return whether `cell` is a number, a date or a duration."""
    cell = cell.strip()
    if not any(map(str.isdigit, cell[:20])):
        return False
    return bool(parse_any_quantity(cell) or is_date_cell(cell)) or parse_duration(cell) is not None


def is_label(cell: str) -> bool:
    """Return whether `cell` could be a header, as a word, a year or "1st half" could."""
    cell = cell.strip()
    return bool(cell) and (
        is_year(cell) or not is_typed(cell) or bool(_PERIOD_LABEL.fullmatch(cell) and not parse_quantity(cell))
    )


def is_word(cell: str) -> bool:
    """Return whether `cell` is filled, and neither typed nor a placeholder such as N/A."""
    return bool(cell.strip()) and not is_typed(cell) and not find_blanks([cell.strip()])[0]


def find_typed_columns(rows: Sequence[Row]) -> list[int]:
    """Return the indices of the columns in which most filled cells of `rows` are typed."""
    typed_columns = []
    for column_index in range(max(map(len, rows), default=0)):
        cells = [cell for row in rows if (cell := get_cell(row, column_index))]
        if 2 * sum(map(is_typed, cells)) > len(cells):
            typed_columns.append(column_index)
    return typed_columns


def clear_rules(rows: Sequence[Row]) -> None:
    """Empty the rows that are a line of dashes, as Markdown and database shells draw."""
    for row in rows:
        if row and row[0][:1] in "-=+: " and _RULE.fullmatch(line := "".join(row)) and ("--" in line or "==" in line):
            row[:] = [""] * len(row)


def format_row_range(start: int, stop: int) -> str:
    """Return the rows with indices in [start, stop) as a spreadsheet numbers them."""
    return f"row {stop}" if stop == start + 1 else f"rows {start + 1} to {stop}"
