"""A result as HTML, for notebooks: its items, then the rows that they came from with their cells marked."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from funql.columns import Indices, Mask
from funql.results.display import Display
from funql.table import Table

_MAX_ITEMS, _MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT_LENGTH = 20, 12, 20, 120
_MARKED_STYLE = ' style="background: #ffe98a; color: #000"'


def _escape_text(text: str, max_length: int = _MAX_TEXT_LENGTH) -> str:
    """A notebook would typeset what stands between two dollar signs."""
    return escape(text[:max_length] + "…" * (len(text) > max_length)).replace("$", "<span>$</span>")


def _render_remainder(count: int, shown_count: int, noun: str) -> str:
    return f"<p><small>and {count - shown_count:,} more {noun}</small></p>" if count > shown_count else ""


def _render_row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_escape_text(cell)}</{tag}>' for cell in cells[:_MAX_COLUMNS])}</tr>"


def _render_source_rows(table: Table, masks: Mapping[int, Mask], rows: Indices) -> str:
    shown = range(len(table)) if len(table) <= _MAX_ROWS else rows[:_MAX_ROWS].tolist()
    marked_first = sorted(table.columns, key=lambda column: column.index not in masks)
    columns = sorted(marked_first[:_MAX_COLUMNS], key=lambda column: column.index)
    lines = ["<tr><th></th>" + "".join(f"<th>{_escape_text(column.title)}</th>" for column in columns) + "</tr>"]
    for row in shown:
        styles = (_MARKED_STYLE * bool(column.index in masks and masks[column.index][row]) for column in columns)
        cells = (f"<td{style}>{_escape_text(column[row])}</td>" for style, column in zip(styles, columns, strict=True))
        lines.append(f"<tr><th>{row + 1}</th>{''.join(cells)}</tr>")
    return f"<table>{''.join(lines)}</table>{_render_remainder(len(rows), _MAX_ROWS, 'rows')}"


def render_result(
    display: Display,
    remarks: Sequence[str],
    table: Table,
    cell_masks: Mapping[int, Mask],
    source_rows: Indices,
) -> str:
    """One column is shown as a list, and several as a table."""
    rows = display.get_readable_rows(display.indices[:_MAX_ITEMS])
    if rows and len(display.columns) > 1:
        answer = f"<table>{_render_row('th', display.headers)}{''.join(_render_row('td', row) for row in rows)}</table>"
    else:
        answer = f"<p><b>{'<br>'.join(_escape_text(row[0]) for row in rows) or 'no answer'}</b></p>"
    paragraphs = "".join(
        f"<p><small>{_escape_text(remark, len(remark))}</small></p>" for remark in dict.fromkeys(remarks)
    )
    sources = _render_source_rows(table, cell_masks, source_rows) if len(source_rows) else ""
    return f"<div>{answer}{_render_remainder(len(display), _MAX_ITEMS, 'items')}{paragraphs}{sources}</div>"


def show_in_notebook(item: Any, figure: object | None) -> None:
    """Show `figure`, and then `item` as HTML, or as text where IPython runs in a terminal."""
    from IPython import get_ipython
    from IPython.display import display

    if figure is not None and hasattr(get_ipython(), "kernel"):  # in a terminal, Plotly would open a browser
        display(figure)  # type: ignore[no-untyped-call]
    display({"text/html": item._repr_html_(), "text/plain": repr(item)}, raw=True)  # type: ignore[no-untyped-call]
