"""Detection of a grid's header: below any title block, and on one or several rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from funql.columns.date_parsing import find_date, is_date_cell
from funql.columns.dates import is_year
from funql.columns.numbers import parse_quantity
from funql.columns.text import to_identifier
from funql.columns.units import UNITS
from funql.errors import TableError
from funql.readers.rows import (
    SAMPLE_ROW_COUNT,
    Merge,
    Row,
    clear_rules,
    count_filled,
    find_typed_columns,
    format_row_range,
    get_cell,
    is_label,
    is_typed,
    is_word,
)

_MAX_TITLE_BLOCK_ROWS, _LOOKAHEAD_ROW_COUNT = 10, 8
_TITLE_MARKER = re.compile(r".*:|(?:Q[1-4]|H[12]|FY)[ /-]?(?:19|20)?\d\d|\d{5,}")
_QUESTION_OR_UNIT = re.compile(r"[(\[{].*|.*[?%]|.+!!.+|in (?:thousand|[mb]illion|percent).*|#[a-z]\w+(?: ?\+\w+)*")
_PHRASE = re.compile(r"in .+|(?:\S+ ){3,}\S+")


class Header(NamedTuple):
    names: list[str]
    start: int
    """The index of the first header row."""
    stop: int
    """The index of the first row below the header."""
    notes: tuple[str, ...]


def _get_next_rows(rows: list[Row], index: int) -> list[Row]:
    return [row for row in rows[index + 1 : index + 1 + _LOOKAHEAD_ROW_COUNT] if count_filled(row)]


def _labels_typed_columns(rows: list[Row], index: int) -> bool:
    """Return whether row `index` has only labels, and a word above each column of numbers or dates below it."""
    typed_columns = find_typed_columns(_get_next_rows(rows, index))
    cells = [get_cell(rows[index], column_index) for column_index in typed_columns]
    return (
        any(cells)
        and all(is_word(cell) or is_year(cell) for cell in filter(None, cells))
        and all(is_label(cell) for cell in rows[index] if cell.strip())
    )


def _is_title_above_header(rows: list[Row], index: int, merges: Sequence[Merge]) -> bool:
    """Return whether row `index`, of several cells, is a title such as `Sales report, Q1 2024`."""
    row, below = rows[index], index + 1
    while below < len(rows) and not count_filled(rows[below]):
        below += 1
    if below >= len(rows) - 1 or any(merge.rows.start == index for merge in merges):
        return False
    filled_count, filled_below = count_filled(row), count_filled(rows[below])
    if filled_count > 2 and row[0].strip().endswith(":") and _labels_typed_columns(rows, below):
        return True
    if filled_count > filled_below or not all(map(str.strip, row[:filled_count])):
        return False
    if filled_count == filled_below:
        is_marked = any(_TITLE_MARKER.fullmatch(cell.strip()) or is_date_cell(cell.strip()) for cell in row)
        return (is_marked or (filled_count == 2 and below > index + 1)) and _labels_typed_columns(rows, below)
    if _labels_typed_columns(rows, below):
        return True
    is_key_and_value = row[0].strip().endswith(":") or (is_typed(get_cell(row, 1)) and not is_year(row[1]))
    is_above_labels = 2 * filled_count <= filled_below and not any(map(is_typed, rows[below]))
    return filled_count == 2 and (is_key_and_value or is_above_labels)


def _is_complemented(rows: list[Row], index: int) -> bool:
    """Return whether the row below `index` names just the leading columns that it leaves blank, as pandas writes."""
    if index + 2 >= len(rows) or len(rows[index]) != len(rows[index + 1]):
        return False
    upper, lower = rows[index : index + 2]
    index_count = count_filled(lower)
    is_split = all(map(str.strip, lower[:index_count] + upper[index_count:])) and not count_filled(upper[:index_count])
    return (
        is_split
        and 0 < index_count < len(upper)
        and all(map(is_label, lower[:index_count]))
        and bool(get_cell(rows[index + 2], 0))
    )


def _find_header_start(rows: list[Row], merges: Sequence[Merge]) -> int:
    """Return the index of the first row that is not part of a title block."""
    sample = rows[:SAMPLE_ROW_COUNT]
    counts = [count_filled(row) for row in sample]
    max_count = max(counts)
    widths = Counter(len(row) for row, count in zip(sample, counts, strict=True) if count > 1)
    usual_width = widths.most_common(1)[0][0] if widths else 0
    for index, (row, count) in enumerate(zip(sample, counts, strict=True)):
        if count == 0 or (row[0].startswith("# ") and count < max_count):
            continue
        if _is_complemented(sample, index):
            return index
        is_lone = count == 1 and max_count > 1 and (max_count > 2 or bool(row[0].strip()))
        is_key_and_value = count == 2 < max_count and row[0].strip().endswith(":")
        is_narrow = 2 * len(row) <= usual_width
        block_stop = next((stop for stop in range(index, len(counts)) if not counts[stop]), len(counts))
        later_counts = counts[block_stop:] if len(row) < usual_width else counts[block_stop:][:2]
        is_separate_block = block_stop - index <= _MAX_TITLE_BLOCK_ROWS and max(counts[index:block_stop]) < max(
            later_counts, default=0
        )
        is_lone_title = (
            max_count == 1
            and block_stop == index + 1
            and _labels_typed_columns(sample, min(index + 2, len(sample) - 1))
        )
        if not (
            is_lone
            or is_key_and_value
            or is_narrow
            or is_separate_block
            or is_lone_title
            or _is_title_above_header(sample, index, merges)
        ):
            return index
    return next(index for index, row in enumerate(rows) if count_filled(row))


def spread_merges(rows: list[Row], merges: Sequence[Merge]) -> None:
    for merge in merges:
        text = rows[merge.rows[0]][merge.columns[0]]
        for row_index in merge.rows:
            rows[row_index][merge.columns.start : merge.columns.stop] = [text] * len(merge.columns)


def _count_header_rows(rows: list[Row], start: int, merges: Sequence[Merge]) -> int:
    """A header that is merged across columns continues in the row below, if that row has labels."""
    depth = 1
    while start + depth < len(rows) - 1:
        wide_merges = [merge for merge in merges if merge.rows.stop == start + depth and len(merge.columns) > 1]
        below = [rows[start + depth][column_index] for merge in wide_merges for column_index in merge.columns]
        if not below or not all(map(is_label, below)):
            break
        depth += 1
    return depth


def _infer_merges(rows: list[Row], start: int) -> list[Merge]:
    """Saved as text, a header that was merged across columns is a label followed by empty cells."""
    if len(rows) < start + 3 or len(rows[start]) != len(rows[start + 1]):
        return []
    upper, lower, first = rows[start : start + 3]
    gaps = [index for index, cell in enumerate(upper) if not cell.strip()]
    labels_numbers = any(parse_quantity(get_cell(first, index)) and is_label(lower[index]) for index in gaps)
    if len(gaps) < 2 or not labels_numbers or not all(is_label(cell) for cell in lower if cell.strip()):
        return []
    starts = [index for index, cell in enumerate(upper) if cell.strip()]
    spans = (range(left, right) for left, right in pairwise([*starts, len(upper)]))
    return [Merge(range(start, start + 1), span) for span in spans if len(span) > 1]


def _is_full_date(cell: str) -> bool:
    match = find_date(cell.lower()) or find_date(cell.lower(), day_first=True)
    return bool(match and match.date.day and match.date.year and match.end - match.start == len(cell))


def _is_data_row(rows: list[Row], index: int) -> bool:
    """A date heads no column of dates, and a header does not have a number above every column of numbers."""
    pairs = [
        (a.strip(), b.strip())
        for below in rows[index + 1 : index + 2]
        for a, b in zip(rows[index], below, strict=False)
    ]
    if any(_is_full_date(upper) and _is_full_date(lower) for upper, lower in pairs):
        return True
    cells = [get_cell(rows[index], column_index) for column_index in find_typed_columns(_get_next_rows(rows, index))]
    numbers = [quantity.value for cell in cells if not is_label(cell) and (quantity := parse_quantity(cell))]
    # Numbers that rise from column to column, such as weeks or sizes, are headers.
    is_scale = (
        len(numbers) > 1 and numbers == sorted(set(numbers)) and (len(numbers) > 2 or numbers[1] == numbers[0] + 1)
    )
    return (
        bool(cells)
        and len(numbers) == len(cells)
        and not is_scale
        and not all(quantity.unit for cell in cells if (quantity := parse_quantity(cell)))
    )


def _has_column_levels(rows: list[Row], start: int) -> bool:
    """Return whether two full rows of labels and the name of the index precede typed rows, as pandas writes."""
    if len(rows) < start + 4 or len({len(row) for row in rows[start : start + 4]}) > 1:
        return False
    upper, lower, index_row, first = rows[start : start + 4]
    is_index_name = count_filled(index_row) == 1 < len(index_row) and is_word(index_row[0])
    has_levels = all(map(is_label, upper[1:])) and all(map(is_word, lower[1:]))
    has_index = is_typed(first[0]) and not is_typed(lower[0]) if lower[0] else not upper[0] and bool(first[0])
    return is_index_name and has_levels and has_index and all(map(is_typed, first[1:]))


def _join_header_rows(rows: list[Row], start: int, merges: Sequence[Merge]) -> tuple[list[str], int]:
    """Return the names, and the index of the first row below them."""
    if not merges and _has_column_levels(rows, start):
        upper, lower, (index_name, *_) = rows[start : start + 3]
        names = upper[1:] if len(set(lower[1:])) == 1 else map(" ".join, zip(upper[1:], lower[1:], strict=True))
        return [index_name, *names], start + 3
    if not merges and (merges := _infer_merges(rows, start)):
        lower = rows[start + 1]
        if len(set(lower)) == count_filled(lower) == len(lower) and not any(map(is_year, lower)):
            return lower, start + 2  # it names every column by itself
        spread_merges(rows, merges)
    stop = start + _count_header_rows(rows, start, merges)
    stop += _is_complemented(rows, stop - 1)
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*rows[start:stop], strict=True)], stop


def _is_second_header(rows: list[Row], index: int) -> bool:
    """Return whether row `index` holds units or full questions: words above columns that are otherwise typed."""
    following = [row for row in rows[index + 1 : index + 4 * _LOOKAHEAD_ROW_COUNT] if count_filled(row)]
    if index >= len(rows) or len(following) < 2:
        return False
    typed_columns = [
        column_index
        for column_index in find_typed_columns(following[1:])
        if not any(is_word(get_cell(row, column_index)) for row in following[1:])
    ]
    labels = [cell for column_index in typed_columns if (cell := get_cell(rows[index], column_index))]
    if any(map(is_typed, rows[index])) or not all(map(is_word, labels)):
        return False
    if not get_cell(rows[index], 0) and all(get_cell(row, 0) for row in following):  # it leaves the key column blank
        return bool(labels) or any(cell.strip().endswith("Response") for cell in rows[index])
    repeats_header = any(
        to_identifier(a).replace("_", "") == to_identifier(b).replace("_", "") != ""
        for a, b in zip(rows[index], rows[index - 1], strict=False)
    )
    if not labels or (repeats_header and len(labels) > 1):
        return bool(labels)
    if all(_is_unit(label.strip("()[]{}").removeprefix("in ")) for label in labels):
        return len(labels) == 1 or len(set(labels)) > 1 or len(labels[0]) > 1  # L in each column is a code
    return _has_header_phrases(rows[index], labels, following)


def _has_header_phrases(row: Row, labels: list[str], following: list[Row]) -> bool:
    """Return whether `labels`, the words of `row` above typed columns, are no answer such as "Prefer not to say"."""
    cells = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
    marked = [cell for cell in cells.values() if _QUESTION_OR_UNIT.fullmatch(cell) or _is_unit(cell)]
    is_remark = labels[0][0] in "([{" and 2 * len(marked) < len(cells)  # such as "(unknown)"
    if set(marked).issuperset(labels) and not is_remark:
        return True
    phrases = {*marked, *filter(_PHRASE.fullmatch, cells.values())}
    recurs = any(get_cell(other, index) == cell for other in following for index, cell in cells.items())
    return phrases.issuperset(labels) and not recurs and (len(set(labels)) > 1 or len(phrases) > 2)


def _is_unit(label: str) -> bool:
    quantity = parse_quantity(f"1 {label}")
    return bool(
        quantity and (quantity.currency or quantity.unit in UNITS or quantity.unit[:1] == "°" or "/" in quantity.unit)
    )


def find_header(rows: list[Row], name: str, header_row: int | None, merges: Sequence[Merge] = ()) -> Header:
    """Find the header in the first `SAMPLE_ROW_COUNT` of `rows`, which are modified. `header_row` counts from 1."""
    clear_rules(rows[:SAMPLE_ROW_COUNT])
    if not any(map(count_filled, rows)):
        raise TableError(f"{name} is empty")
    if header_row and (header_row > len(rows) or not count_filled(rows[header_row - 1])):
        raise TableError(f"header_row is {header_row}, but that row of {name} is empty")
    start = _find_header_start(rows, merges) if header_row is None else max(0, header_row - 1)
    notes = []
    if not header_row and any(map(count_filled, rows[:start])):
        notes.append(f"skipped the title in {format_row_range(0, start)}")
    if header_row == 0 or (header_row is None and _is_data_row(rows, start)):
        notes += ["found no header, so the columns are numbered"] * (header_row is None)
        return Header([""] * max(map(len, rows[start : start + SAMPLE_ROW_COUNT])), start, start, tuple(notes))
    names, first_data_index = _join_header_rows(rows, start, merges)
    stop = first_data_index
    while _is_second_header(rows, stop) and stop < first_data_index + 2:
        stop += 1
    if stop > first_data_index:
        notes.append(f"skipped {format_row_range(first_data_index, stop)}, which continues the header")
    return Header(list(map(str, names)), start, stop, tuple(notes))
