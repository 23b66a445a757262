"""Detection of what follows a grid's table: notes, or a second table."""

import re
from collections.abc import Sequence

from funql.errors import TableError
from funql.readers.rows import Row, count_filled, find_typed_columns, get_cell, is_typed, is_word

_NOTE = re.compile(
    r"```$|[#*†‡©](?!\d+$)|\(?[\d,.]+ (?:rows?|records?|results?|items?)\b|(?:notes?|sources?|quelle)\s*(?:[:.–-]|\d|$)"
    r"|(?:generated|exported|printed|downloaded|created|updated|prepared)(?::|$| (?:on|by|at|from|with|\d))"
    r"|(?:copyright|confidential|end of (?:report|file|data)|page \d|(?:row|record) count|number of (?:rows|records)"
    r"|last updated|(?:data )?as of)\b|(?:applied )?filters?\b.*:",
    re.IGNORECASE,
)
_TOTAL_WORD = re.compile(r"(?i)total|\b(?:sum|average|mean)\b|summe|gesamt")
_MAX_FOOTER_ROWS, _CONTEXT_ROW_COUNT = 30, 30
_MIN_SENTENCE_WORDS = 4


def _is_note(row: Row, data_rows: Sequence[Row], typed_columns: Sequence[int], *, follows_gap: bool) -> bool:
    """Return whether `row` is a note, judged by how little it resembles the `data_rows` above it."""
    column_index, first = next((index, cell.strip()) for index, cell in enumerate(row) if cell.strip())
    column = [cell for data_row in data_rows if (cell := get_cell(data_row, column_index))]
    filled_count, usual_count = count_filled(row), max(map(count_filled, data_rows), default=0)
    is_marked = bool(_NOTE.match(first)) and not any(map(_NOTE.match, column))
    if filled_count > 1:
        if _TOTAL_WORD.search(first):
            return False
        mismatch_count = sum(is_word(get_cell(row, index)) for index in typed_columns)
        is_partial = filled_count < usual_count
        is_key = is_marked or (first.endswith(":") and not any(cell.endswith(":") for cell in column))
        return (is_key and (follows_gap or is_partial)) or (follows_gap and 2 * mismatch_count > len(typed_columns))
    is_sentence = len(first.split()) >= max(_MIN_SENTENCE_WORDS, 2 * max((len(c.split()) for c in column), default=0))
    is_mistyped = column_index in typed_columns and is_word(first)
    if usual_count == 1:
        return follows_gap and (is_marked or (is_sentence and is_mistyped))
    is_narrow = all(len(row) < len(data_row) for data_row in data_rows)
    return (
        is_marked
        or (is_sentence and (follows_gap or is_mistyped))
        or (follows_gap and (is_mistyped or is_narrow or ":" in first))
    )


def find_footer(rows: list[Row]) -> int:
    """Return the index at which the notes below the table start, in `rows` that end the grid."""
    stop = len(rows)
    while stop and not count_filled(rows[stop - 1]):
        stop -= 1
    footer_start = stop
    for start in range(stop - 1, max(0, stop - _MAX_FOOTER_ROWS - 1), -1):
        if not count_filled(rows[start]):
            continue
        follows_gap = not count_filled(rows[start - 1])
        if not follows_gap and count_filled(rows[start]) > 2 and not _NOTE.match("".join(rows[start]).strip()):
            continue
        data_rows = [row for row in rows[max(0, start - _CONTEXT_ROW_COUNT) : start] if count_filled(row)]
        typed_columns = find_typed_columns(data_rows)
        later_rows = [row for row in rows[start + 1 : footer_start] if count_filled(row)]
        # Once a note has started, a lone cell continues it.
        if _is_note(rows[start], data_rows, typed_columns, follows_gap=follows_gap) and all(
            (count_filled(row) == 1 and max(map(count_filled, data_rows), default=0) > 1)
            or _is_note(row, data_rows, typed_columns, follows_gap=follows_gap)
            or (follows_gap and _is_mistyped_block(rows[start], row, typed_columns))
            for row in later_rows
        ):
            footer_start = start
    return footer_start


def _is_mistyped_block(first_row: Row, row: Row, typed_columns: Sequence[int]) -> bool:
    """Return whether both rows have a word in a first column that is otherwise typed, as a legend's rows do."""
    return 0 in typed_columns and is_word(get_cell(first_row, 0)) and is_word(get_cell(row, 0))


def check_single_table(rows: list[Row], headers: Sequence[str], first_index: int, name: str) -> None:
    """Raise if a second header follows an empty row. `rows[0]` has the index `first_index` in the file."""
    gaps = (index for index, row in enumerate(rows) if index and not (row and row[0]) and not count_filled(row))
    for gap in gaps:
        if not count_filled(rows[gap - 1]):
            continue
        above = [row for row in rows[max(0, gap - 3) : gap] if count_filled(row) > 1]
        below = [(index, rows[index]) for index in range(gap, min(gap + 8, len(rows))) if count_filled(rows[index]) > 1]
        if not above or len(below) < 2 or below[0][1][: len(headers)] == list(headers):
            continue
        (index, row), (_, next_row) = below[:2]
        if any(map(is_typed, row)):
            continue
        labels = [get_cell(row, column_index) for column_index, cell in enumerate(next_row) if is_typed(cell)]
        was_typed = any(is_typed(cell) and is_word(get_cell(row, i)) for i, cell in enumerate(above[-1]))
        is_wider = count_filled(row) > len(headers)
        if is_wider or (labels and all(map(is_word, labels)) and (was_typed or len(labels) > 1 or index > gap + 1)):
            raise TableError(
                f"a second table starts in row {first_index + index + 1} of {name}",
                hint="Save each table in a file or sheet of its own, or name the last one's header with --header-row.",
            )
