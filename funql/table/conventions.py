"""The locale of a table: how to read 1.234 and 03/04/2023 in a column whose own cells do not show it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from funql.columns import Column, Conventions
from funql.columns.durations import has_start_times
from funql.columns.timestamps import parse_utc_offset
from funql.readers import ReadOptions

type ConventionName = Literal["day_first", "decimal_comma"]

_EUROPEAN = re.compile(r"\b\d\d\.\d\d\.\d{4}\b|\d ?(?:€|₺|(?:kr|TL|zł|Kč)\b)|(?:₺|\bkr\.?) ?\d")
_DOTTED, _HUNDREDS = (
    re.compile(r"(?m)^(?:\$ ?)?[1-9]\d?\.\d{3}$"),
    re.compile(r"(?m)^(?:\$ ?)?[1-9]\d\d$"),
)  # 1.200 beside 950
_AMBIGUOUS_CELLS = {
    "day_first": re.compile(r"(?<![\d./-])(\d\d?)[/-](?!\1\b)\d\d?[/-](?:\d\d){1,2}\b"),
    "decimal_comma": re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,])"),
}
_MAX_DAYLIGHT_SAVING_MINUTES = 60


def _infer_decimal_comma(columns: Sequence[Column], separator: str) -> tuple[bool, bool]:
    """Return whether the decimal mark is a comma, and whether that is a guess."""
    marks = {column.decimal_comma for column in columns} - {None}
    if marks == {False} or (marks == {True} and separator != ","):
        return marks == {True}, False
    samples = ["\n".join(column.untyped_sample) for column in columns]
    is_european = any(_EUROPEAN.search(text) or (_DOTTED.search(text) and _HUNDREDS.search(text)) for text in samples)
    return False, separator == ";" or True in marks or is_european


def _infer_utc_offset(columns: Sequence[Column]) -> int | None:
    """Return the commonest offset if the table's times are in several zones."""
    texts = (text for column in columns for text in column.sample[:50] if ":" in text[:20] and len(text) < 40)
    offsets = Counter(offset for text in texts if (offset := parse_utc_offset(text)) is not None)
    has_several_zones = offsets and max(offsets) - min(offsets) > _MAX_DAYLIGHT_SAVING_MINUTES
    return offsets.most_common(1)[0][0] if has_several_zones else None


def infer_conventions(
    columns: Sequence[Column], separator: str, options: ReadOptions
) -> tuple[Conventions, list[ConventionName]]:
    """Take the conventions from `options`, or else from `columns`. Also return the names of those that are guesses."""
    orders = {options.dates == "day-first"} if options.dates else {column.day_first for column in columns} - {None}
    decimal_comma, is_guess = (
        (options.decimal == "comma", False) if options.decimal else _infer_decimal_comma(columns, separator)
    )
    guessed: list[ConventionName] = ["day_first"] if len(orders) != 1 else []
    if is_guess:
        guessed.append("decimal_comma")
    has_start = any(has_start_times(column.header, column.sample) for column in columns)
    return Conventions(decimal_comma, orders == {True}, _infer_utc_offset(columns), has_start), guessed


def find_ambiguous_cell(column: Column, convention: ConventionName) -> str:
    """Return a cell of `column` whose value depends on `convention`, or empty."""
    if getattr(column, convention) is not None:
        return ""
    match = _AMBIGUOUS_CELLS[convention].search("\n".join(column.untyped_sample))
    return match[0] if match else ""
