"""Results and answers as text: readable in a terminal, and exact in a pipe."""

import json
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from textwrap import indent, shorten
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

import funql
from funql import Result
from funql.binding import Scope
from funql.columns.text import format_count
from funql.results.description import DatabaseDescription, Description
from funql.results.display import round_number
from funql_app.configured_parser import list_alternatives

if TYPE_CHECKING:
    from parser_model import Answer

_MAX_LISTED_ITEMS, _MAX_PADDED_WIDTH = 5, 50
_JOINER = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")  # emoji and several scripts need these


def replace_controls(text: str, keep: str = "") -> str:
    """Replace control characters with spaces, so that a cell cannot send the terminal an escape sequence."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep or _JOINER.match(c) else " " for c in text)


def print_csv(text: str) -> None:
    print(replace_controls(text.replace("\r\n", "\n"), keep="\n") if sys.stdout.isatty() else text, end="")


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, default=str))


def _measure_width(text: str) -> int:
    if text.isascii() or not sys.stdout.isatty():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_grid(rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> None:
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        texts = list(map(replace_controls, cells))
        widths = list(map(_measure_width, texts))
        full_width = max(widths[0], min(_MAX_PADDED_WIDTH, max(widths)))
        pad = str.rjust if index in right_aligned else str.ljust
        columns.append([pad(text, full_width + len(text) - width) for text, width in zip(texts, widths, strict=True)])
    print("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def _print_labelled(lines: Iterable[tuple[str, str]], file: TextIO) -> None:
    for label, text in lines:
        if text:
            print(f"  {label:<12}{replace_controls(text)}", file=file)


def _print_statistics(description: Description) -> None:
    measures = [column for column in description.columns if "mean" in column.statistics]
    names = list(dict.fromkeys(name for column in measures for name in column.statistics))
    format_number = round_number if sys.stdout.isatty() else str
    rows = [[column.name, *(format_number(column.statistics.get(name, "")) for name in names)] for column in measures]
    if rows:
        print()
        print_grid([["column", *names], *rows], range(1, len(names) + 1))


def print_description(description: Description | DatabaseDescription) -> None:
    if isinstance(description, DatabaseDescription):
        for name, table in description.tables.items():
            print(f"{name}: ", end="")
            print_description(table)
            print()
        print("keys" if description.keys else "no keys", *(f"  {key}" for key in description.keys), sep="\n")
        _print_labelled((("note", remark) for remark in description.remarks), sys.stdout)
        return
    size = f"{format_count(description.rows, 'row')} and {format_count(len(description.columns), 'column')}"
    print(replace_controls("; ".join([size, *description.remarks])))
    rows = [["column", "type", "blank", "distinct", "values", ""]]
    for column in description.columns:
        commonest, frequency = column.statistics.get("commonest", ""), int(column.statistics.get("frequency", 0))
        remarks = [f"commonest: {commonest[:_MAX_PADDED_WIDTH]} ({frequency:,})"] * (frequency > 1) + [*column.remarks]
        values = shorten(column.values, _MAX_PADDED_WIDTH, placeholder=" ...")
        rows.append(
            [column.name, column.kind, f"{column.blanks:,}", f"{column.distinct:,}", values, "; ".join(remarks)]
        )
    print_grid(rows)
    _print_statistics(description)


def print_error(error: Exception) -> None:
    print(f"error: {replace_controls(str(error), keep='\n')}", file=sys.stderr)


def _print_readable(result: Result, max_rows: int | None) -> None:
    display = result.display
    rows = display.get_readable_rows(display.indices[:max_rows])
    if len(display.columns) > 1 or result.is_table:
        print_grid([display.headers, *rows], [index for index, item in enumerate(display.columns) if item.is_measure])
    else:
        print("\n".join(replace_controls(text) for (text,) in rows) or "no answer")


def print_result(result: Result, max_rows: int | None = None) -> None:
    if sys.stdout.isatty():
        _print_readable(result, max_rows)
    elif result.is_table:
        print_grid([result.headers, *result.rows[:max_rows]])
    elif result.texts:
        print("\n".join(map(replace_controls, result.texts[:max_rows])))
    else:
        print("no answer", file=sys.stderr)
    if max_rows and len(result.display) > max_rows:
        print(f"and {len(result.display) - max_rows:,} more")


def _join_first_items(items: Sequence[str], count: int, separator: str) -> str:
    shown = items[:_MAX_LISTED_ITEMS]
    return separator.join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def _describe_cells(result: Result) -> str:
    named = [
        f"{result.table.columns[index].title} in row {row + 1}"
        for row in result.source_rows[:_MAX_LISTED_ITEMS].tolist()
        for index, mask in result.cell_masks.items()
        if mask[row]
    ]
    return _join_first_items(named, sum(map(np.count_nonzero, result.cell_masks.values())), ", ")


def print_notes(result: Result) -> None:
    _print_labelled((("note", note) for note in result.notes), sys.stderr)


def _list_caveats(answer: Answer) -> list[tuple[str, str]]:
    return [("guess", guess) for guess in answer.guesses] + [("note", note) for note in answer.notes]


def print_caveats(answer: Answer) -> None:
    """Print the outcome, the guesses and the notes to standard error."""
    if not answer.result:
        print(replace_controls(f"{answer.outcome}: {answer.reason}"), file=sys.stderr)
    _print_labelled(_list_caveats(answer), sys.stderr)


def print_answer(answer: Answer, max_rows: int | None = None, *, numbers_alternatives: bool = False) -> None:
    lines = [("form", answer.form), ("reading", answer.explanation)]
    if answer.result:
        print_result(answer.result, max_rows)
        lines += [("cells", _describe_cells(answer.result)), ("confidence", f"{answer.confidence:.2f}")]
    else:
        print(replace_controls(f"{answer.outcome}: {answer.reason}"))
    lines += _list_caveats(answer)
    for number, other in enumerate(list_alternatives(answer), 1):
        text = f"{_join_first_items(other.texts, len(other.texts), '; ')}  ({other.confidence:.2f})  {other.form}"
        lines.append((("or" if answer.result else "perhaps") + f" :{number}" * numbers_alternatives, text))
    _print_labelled(lines, sys.stdout)


def print_steps(form: str, scope: Scope) -> None:
    print("\nsteps")
    for number, step in enumerate(funql.trace(form, scope), 1):
        size = format_count(step.size, step.unit.removesuffix("s"))
        shown = f": {_join_first_items(step.examples, step.size, ', ')}" if step.examples else ""
        print(replace_controls(f"  {number}. {step.form}"), replace_controls(f"     {size}{shown}"), sep="\n")
    print("\nSQL", indent(replace_controls(funql.to_sql(form, scope), keep="\n"), "  "), sep="\n")
