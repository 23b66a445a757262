"""The table within a grid of cells: below its header, above its footer, with merged cells resolved."""

import re
from collections.abc import Sequence

from funql.columns import Cells
from funql.columns.dates import is_year
from funql.columns.numbers import parse_any_quantity
from funql.columns.text import split_header
from funql.errors import TableError
from funql.readers.contents import Contents
from funql.readers.footer import check_single_table, find_footer
from funql.readers.header import Header, find_header, spread_merges
from funql.readers.rows import Merge, Row, clear_rules, count_filled

_TOTAL_LABEL = re.compile(r"(?i)\s*(?:grand )?totals?\s*")
_IDENTIFIER_WORDS = frozenset({"id", "no", "nr", "number", "code", "rank", "year", "week", "round", "order", "invoice"})


def normalize_rows(rows: list[Row], header: Header, first_index: int, name: str, separator: str) -> list[Row]:
    """Return the rows that are not empty, each as wide as the header. `rows[0]` has the index `first_index`."""
    width = len(header.names)
    check_single_table(rows, header.names, first_index, name)
    for number, row in enumerate(rows, first_index + 1):
        if len(row) == width:
            continue
        if count_filled(row[width:]) == 1 and _TOTAL_LABEL.fullmatch(row[-1]) and not row[0].strip():
            row[0] = row.pop()  # Google Analytics labels a total in an extra cell
        if count_filled(row[width:]):
            raise TableError(
                f"row {number} of {name} has {len(row)} cells, but the header has {width}",
                hint=f"Quote any cell that holds {separator!r}, add the missing header, or give --header-row.",
            )
        row[:] = (row + [""] * width)[:width]
    return [row for row in rows if row[0].strip() or count_filled(row)]


def split_footer(rows: list[Row], first_index: int) -> tuple[list[Row], tuple[str, ...]]:
    """Return `rows` without their footer, and a note if there is one."""
    clear_rules(rows[-3:])
    stop = find_footer(rows)
    has_footer = any(map(count_filled, rows[stop:]))
    return rows[:stop], (f"skipped the notes from row {first_index + stop + 1} on",) * has_footer


def build_contents(
    header: Header, columns: Sequence[Cells], format_name: str, notes: Sequence[str], separator: str = ""
) -> Contents:
    """Return the table of `columns`, less those with neither a header nor a cell."""
    used = [
        index for index, name in enumerate(header.names) if name.strip() or any(map(str.strip, columns[index].texts))
    ]
    headers, used_columns = [header.names[index] for index in used], [columns[index] for index in used]
    return Contents(headers, used_columns, format_name, (*header.notes, *notes), separator)


def _deduplicate_merged_amounts(rows: list[Row], merges: Sequence[Merge], header: Header) -> list[str]:
    """Keep a merged amount in its first cell only, so that a sum counts it once. Return a note for each column."""
    notes: dict[str, None] = {}
    for merge in (merge for merge in merges if merge.rows.start >= header.stop):
        row_index, column_index = merge.rows.start, merge.columns.start
        text, column_name = rows[row_index][column_index], header.names[column_index]
        is_key = is_year(text) or split_header(column_name)[-1] in _IDENTIFIER_WORDS
        is_key = is_key or (column_index == 0 and text.isdecimal())
        if not is_key and parse_any_quantity(text.strip()):
            for index in merge.rows:
                rows[index][column_index : merge.columns.stop] = [""] * len(merge.columns)
            rows[row_index][column_index] = text
            notes[f"a merged number in {column_name or 'a column'} counts once, in its first row"] = None
    return list(notes)


def read_grid(
    rows: list[Row],
    name: str,
    format_name: str,
    header_row: int | None,
    merges: Sequence[Merge] = (),
    separator: str = "",
    notes: Sequence[str] = (),
) -> Contents:
    """`rows` are modified. The text of a merged cell is in its first row and column."""
    banners = {merge for merge in merges if len(merge.columns) > 1 and count_filled(rows[merge.rows[0]]) == 1}
    cell_merges = [merge for merge in merges if merge not in banners]
    spread_merges(rows, cell_merges)
    header = find_header(rows, name, header_row, merges)
    body, footer_notes = split_footer(rows[header.stop :], header.stop)
    # Within the table, a banner is the title of a section.
    spread_merges(rows, [merge for merge in banners if header.start < merge.rows[0] < header.stop + len(body)])
    merge_notes = _deduplicate_merged_amounts(rows, cell_merges, header)
    body = normalize_rows(body, header, header.stop, name, separator)
    encode = Cells.encode if separator else Cells.encode_typed
    columns = [encode([row[index] for row in body]) for index in range(len(header.names))]
    return build_contents(header, columns, format_name, (*notes, *merge_notes, *footer_notes), separator)
